import { chmodSync, rmSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { edit, shell, write } from '../support/calls.ts';
import { openForTools } from '../support/editor.ts';
import { KNACK_CLIENT, knackCalls } from '../support/knack-client.ts';
import { latch, together } from '../support/model.ts';
import { createRig } from '../support/rig.ts';
import { jsonOf, LOGGING, renameIn, statesOf } from '../support/skills.ts';

const TEXT = 'one\ntwo\nthree\nfour\nfive\nsix\n';

async function reviewing(files, ...calls) {
  const rig = await createRig({ files });
  rig.commit();
  const editor = await rig.open({ mode: 'edit', capabilities: KNACK_CLIENT });
  const knack = knackCalls(editor);
  async function turn(...replies) {
    rig.model.script(together(...replies));
    await editor.prompt('Go');
  }
  const change = async (name) => (await knack('change', { path: rig.path(name) })).change;
  async function onHunk(name, index, keep) {
    await knack('verdict', { keep, path: rig.path(name), hunk: { index, stamp: (await change(name)).stamp } });
  }
  if (calls.length > 0) await turn(...calls);
  return { rig, editor, knack, turn, change, onHunk };
}

test.each([
  ['LF', (text) => text],
  ['BOM and CRLF', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
  ['no final newline', (text) => text.trimEnd()],
])('hunks are kept and rejected one by one in a file with %s', async (_name, saved) => {
  const edits = [edit('a.txt', 'one', 'zero\nONE'), edit('a.txt', 'three\n', ''), edit('a.txt', 'six', 'SIX')];
  const { rig, editor, knack, change, onHunk } = await reviewing({ 'a.txt': saved(TEXT) }, ...edits);
  expect((await change('a.txt')).hunks).toEqual([
    { line: 0, baseLine: 0, added: 2, removed: 1 },
    { line: 3, baseLine: 2, added: 0, removed: 1 },
    { line: 5, baseLine: 5, added: 1, removed: 1 },
  ]);
  await onHunk('a.txt', 0, true);
  await onHunk('a.txt', 1, false);
  expect(rig.read('a.txt')).toBe(saved('zero\nONE\ntwo\nfour\nfive\nsix\n'));
  expect((await knack('changes')).files).toMatchObject([{ name: 'a.txt', status: 'changed', added: 0, removed: 1 }]);

  await editor.prompt('And now?');
  expect(rig.model.requests.at(-1).messages.at(-1).content).toMatch(/rejected these changes.*\na\.txt:6\nSIX/s);
});

test("turns add up, the user's own edits are no part of the review, and it outlives the process", async () => {
  const { rig, editor, turn, change } = await reviewing({ 'a.txt': TEXT }, edit('a.txt', 'two', 'deux'));
  rig.write('a.txt', rig.read('a.txt').replace('six', 'mine'));
  await turn(edit('a.txt', 'deux', 'zwei'), edit('a.txt', 'four', 'vier'));
  rig.write('a.txt', `top\n${rig.read('a.txt')}`);
  const mine = `top\n${TEXT.replace('six', 'mine')}`;
  expect(await change('a.txt')).toMatchObject({ base: mine, hunks: [{ line: 2 }, { line: 4 }] });

  await editor.kill();
  const second = rig.start();
  await second.initialize(KNACK_CLIENT);
  await second.load(editor.sessionId);
  expect(await knackCalls(second)('verdict', { keep: false })).toEqual({ files: [] });
  expect(rig.read('a.txt')).toBe(mine);
});

test('rejecting all brings back deleted files and removes new ones, and undo takes that back', async () => {
  const { rig, editor, knack, turn } = await reviewing({ 'run.sh': 'echo hi\r\n', 'logo.bin': Buffer.from([0, 1]) });
  chmodSync(rig.path('run.sh'), 0o755);
  await turn(write('new.txt', 'New\n'), shell('rm run.sh logo.bin'));
  expect((await knack('changes')).files.map(({ name, status }) => `${name} ${status}`)).toEqual([
    'new.txt added',
    'run.sh deleted',
  ]);
  await knack('verdict', { keep: false });
  expect([rig.exists('new.txt'), rig.read('run.sh'), statSync(rig.path('run.sh')).mode & 0o777]).toEqual([
    false,
    'echo hi\r\n',
    0o755,
  ]);
  await editor.prompt('/undo');
  expect(rig.read('new.txt')).toBe('New\n');
  await editor.prompt('And now?');
  expect(rig.model.requests.at(-1).messages.at(-1).content).toContain('The user restored your changes');
});

test('an undone rejection waits for a verdict again, and what was kept meanwhile does not', async () => {
  const edits = [edit('a.txt', 'one', 'ONE'), edit('a.txt', 'six', 'SIX'), write('new.txt', 'New\n')];
  const { rig, editor, knack, change, onHunk } = await reviewing({ 'a.txt': TEXT }, ...edits);
  const waiting = async () => (await knack('changes')).files.map(({ name, status }) => `${name} ${status}`);
  await onHunk('a.txt', 0, false);
  await onHunk('a.txt', 0, true);
  await knack('verdict', { keep: false });
  expect(await waiting()).toEqual([]);

  await editor.prompt('/undo');
  expect(await waiting()).toEqual(['new.txt added']);
  await rig.knack(['undo']);
  expect(await change('a.txt')).toMatchObject({ base: TEXT.replace('six', 'SIX'), hunks: [{ line: 0 }] });
  await editor.prompt('/redo');
  expect(await waiting()).toEqual(['new.txt added']);
  await editor.prompt('/undo');
  await knack('verdict', { keep: true });
  expect([await waiting(), rig.read('a.txt')]).toEqual([[], TEXT.replace('one', 'ONE').replace('six', 'SIX')]);
});

test('what was undone leaves the review, and comes back with a redo', async () => {
  const { editor, knack } = await reviewing({ 'a.txt': TEXT }, edit('a.txt', 'two', 'deux'));
  await editor.prompt('/undo');
  expect((await knack('changes')).files).toEqual([]);
  await editor.prompt('/redo');
  expect((await knack('changes')).files).toHaveLength(1);
});

test('a verdict on a hunk that has moved, or during a turn, changes nothing', async () => {
  const { rig, editor, knack, change } = await reviewing({ 'a.txt': TEXT }, edit('a.txt', 'two', 'deux'));
  const { stamp } = await change('a.txt');
  const text = rig.read('a.txt').replace('deux', 'deux, reworked');
  rig.write('a.txt', text);
  await expect(knack('verdict', { keep: false, path: rig.path('a.txt'), hunk: { index: 0, stamp } })).rejects.toThrow(
    'has changed since',
  );

  const hold = latch();
  rig.model.script({ text: 'Hm', hold: hold.opened });
  const turn = editor.prompt('Wait');
  await expect(knack('verdict', { keep: false })).rejects.toThrow('busy');
  hold.open();
  await turn;
  expect(rig.read('a.txt')).toBe(text);
});

test("a rejected place of a recipe's is spared from then on", async () => {
  const { rig, editor, knack } = await reviewing(LOGGING);
  renameIn(rig, 'src/a.js', 'src/b.js');
  const [{ name }] = (await jsonOf(rig, ['learn'])).skills;
  await editor.prompt(`/${name}`);
  await knack('verdict', { keep: false, path: rig.path('lib/e.js') });
  await editor.prompt(`/${name}`);
  expect([rig.read('lib/e.js'), rig.read('src/c.js')]).toEqual([
    LOGGING['lib/e.js'],
    expect.stringContaining('log.warning('),
  ]);
});

test('rejecting all spares what the user added to a new file, and does not bring back a file that they deleted', async () => {
  const { rig, knack } = await reviewing({ 'a.txt': TEXT }, edit('a.txt', 'two', 'deux'), write('new.txt', 'New\n'));
  rmSync(rig.path('a.txt'));
  rig.write('new.txt', 'New\nmy work\n');
  await knack('verdict', { keep: false });
  expect([rig.exists('a.txt'), rig.read('new.txt')]).toEqual([false, 'my work\n']);
});

test('a file that the user has put back or undone stays out of the review when they work on it', async () => {
  const { rig, editor, knack, turn } = await reviewing(
    { 'a.txt': TEXT, 'b.txt': TEXT },
    edit('a.txt', 'two', 'deux'),
    write('new.txt', 'New\n'),
  );
  await turn(edit('b.txt', 'two', 'deux'));
  await editor.prompt('/undo');
  rig.git('checkout', 'a.txt');
  rmSync(rig.path('new.txt'));
  expect((await knack('changes')).files).toEqual([]);
  for (const name of ['a.txt', 'b.txt', 'new.txt']) rig.write(name, TEXT.replace('two', 'my own'));
  expect((await knack('changes')).files).toEqual([]);
});

test('a recipe that came from rejected edits is dropped', async () => {
  const rename = (name) => edit(name, 'log.warn(', 'log.warning(');
  const files = Object.fromEntries(['a', 'b', 'c'].map((name) => [`${name}.js`, `log.warn(${name});\n`]));
  const { rig, knack } = await reviewing(files, rename('a.js'), rename('b.js'));
  expect(Object.values(await statesOf(rig))).toEqual(['candidate']);
  await knack('verdict', { keep: false, path: rig.path('a.js') });
  expect(await statesOf(rig)).toEqual({});
});

test('a look at the review in the middle of an undo loses no file from it', async () => {
  const rig = await createRig({ files: { 'a.txt': TEXT, 'b.txt': TEXT } });
  const { editor, run } = await openForTools(rig, { mode: 'edit', via: 'Zed' });
  const knack = knackCalls(editor);
  await run(edit('a.txt', 'two', 'deux'), edit('b.txt', 'two', 'deux'));
  const { writeFile } = editor;
  editor.writeFile = async (path, content) => {
    await writeFile.call(editor, path, content);
    await knack('changes');
  };

  await editor.prompt('/undo');
  await editor.prompt('/redo');

  expect((await knack('changes')).files.map(({ name }) => name)).toEqual(['a.txt', 'b.txt']);
});

/** The reflog counts whole seconds. */
const nextSecond = () => sleep(1100);

test('what the user has committed leaves the review, hunk by hunk, and a rejection spares it', async () => {
  const { rig, knack, turn, change } = await reviewing({ 'a.txt': TEXT, 'b.txt': TEXT, 'c.txt': TEXT, gone: 'x\n' });
  const edits = ['a.txt', 'b.txt', 'c.txt'].map((name) => edit(name, 'one', 'ONE'));
  await turn(...edits, edit('b.txt', 'six', 'SIX'), write('new.txt', 'New\n'), shell('rm gone'));
  await nextSecond();
  const half = TEXT.replace('one', 'ONE');
  rig.write('b.txt', half);
  rig.git('add', 'a.txt', 'b.txt', 'new.txt', 'gone');
  rig.git('commit', '-qm', 'Most of it');
  rig.write('b.txt', half.replace('six', 'SIX'));

  expect((await knack('changes')).files.map(({ name }) => name)).toEqual(['b.txt', 'c.txt']);
  await turn(edit('a.txt', 'four', 'FOUR'));
  expect(await change('a.txt')).toMatchObject({ base: half, hunks: [{ line: 3 }] });
  await knack('verdict', { keep: false });
  expect(rig.git('status', '--short')).toBe('');
});

test('what the model commits, or resets to the last commit, still waits', async () => {
  const { rig, knack, turn } = await reviewing({ 'a.txt': TEXT, 'b.txt': TEXT });
  rig.write('b.txt', 'A day of work\n');
  const commit = 'git -c user.name=a -c user.email=a@example.com commit -qm Mine a.txt';
  await turn(edit('a.txt', 'one', 'ONE'), shell(`${commit} && git checkout b.txt`));
  await nextSecond();
  rig.write('other', 'x\n');
  rig.commit();

  expect((await knack('changes')).files.map(({ name }) => name)).toEqual(['a.txt', 'b.txt']);
});

test("a later turn's commit and a pull are no verdicts, nor is a commit of other lines", async () => {
  const { rig, knack, turn } = await reviewing({ 'a.txt': TEXT });
  const waiting = async () => (await knack('changes')).files.map(({ name }) => name);
  rig.write('a.txt', TEXT.replace('one', 'A day of work'));
  await turn(shell('git checkout a.txt'));
  await nextSecond();
  rig.write('a.txt', TEXT.replace('six', 'SIX'));
  rig.commit();
  expect(await waiting()).toEqual(['a.txt']);
  await knack('verdict', { keep: true });

  await turn(edit('a.txt', 'two', 'TWO'));
  await nextSecond();
  await turn(shell('git -c user.name=a -c user.email=a@example.com commit -qam Mine'));
  expect(await waiting()).toEqual(['a.txt']);
  await knack('verdict', { keep: true });

  await turn(edit('a.txt', 'four', 'FOUR'));
  await nextSecond();
  rig.git('add', 'a.txt');
  rig.git('merge', '-q', rig.git('commit-tree', '-p', 'HEAD', '-m', 'Theirs', rig.git('write-tree').trim()).trim());
  expect(await waiting()).toEqual(['a.txt']);
});

test("on another branch, the hunks that came along still wait, and that branch's own lines do not", async () => {
  const { rig, knack, turn } = await reviewing({ 'a.txt': TEXT, 'b.txt': TEXT });
  const mine = TEXT.replace('two', 'my own');
  rig.git('checkout', '-qb', 'mine');
  rig.write('a.txt', mine);
  rig.commit();
  rig.git('checkout', '-q', '-');
  await turn(edit('a.txt', 'two', 'deux'), edit('b.txt', 'two', 'deux'));
  await nextSecond();

  rig.git('stash', '-q', '--', 'a.txt');
  rig.git('checkout', '-q', 'mine');
  rig.write('b.txt', `${rig.read('b.txt')}seven\n`);

  expect((await knack('changes')).files.map(({ name }) => name)).toEqual(['b.txt']);
  await knack('verdict', { keep: false });
  expect([rig.read('a.txt'), rig.read('b.txt')]).toEqual([mine, `${TEXT}seven\n`]);
});
