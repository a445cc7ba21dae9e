import { chmodSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { edit, read, shell, write } from '../support/calls.ts';
import { editing } from '../support/editing.ts';
import { openForTools } from '../support/editor.ts';
import { latch } from '../support/model.ts';
import { createRig } from '../support/rig.ts';
import { treeOf, workTreeOf } from '../support/tree.ts';

test.each(['disk', 'Zed'])(
  'undo takes back one turn at a time, byte for byte, and redo returns it (%s)',
  async (via) => {
    const files = { 'a.txt': '\uFEFFone  \r\ntwo', 'run.sh': 'echo one\n', 'other.txt': 'mine\n' };
    const { rig, run, say } = await editing({ files, git: false }, via);
    chmodSync(rig.path('run.sh'), 0o750);
    const otherTime = statSync(rig.path('other.txt')).mtimeMs;
    const states = [treeOf(rig.cwd)];
    await run(edit('a.txt', 'two', 'three'), edit('a.txt', 'three', 'four'), write('new/deep/b.txt', 'b\n'));
    states.push(treeOf(rig.cwd));
    await run(edit('run.sh', 'one', 'two'));
    states.push(treeOf(rig.cwd));

    expect(await say('/undo')).toBe('Undid the change for `Go on`:\n- `run.sh`: restored');
    expect(treeOf(rig.cwd)).toEqual(states[1]);
    expect(await say('/undo')).toContain('- `a.txt`: restored\n- `new/deep/b.txt`: deleted');
    expect(treeOf(rig.cwd)).toEqual(states[0]);
    expect(await say('/undo')).toContain('No change to undo');

    expect(await say('/redo')).toContain('`new/deep/b.txt`: recreated');
    expect(treeOf(rig.cwd)).toEqual(states[1]);
    await say('/redo');
    expect(treeOf(rig.cwd)).toEqual(states[2]);
    expect(await say('/redo')).toContain('No change to redo');
    expect(statSync(rig.path('other.txt')).mtimeMs).toBe(otherTime);
  },
);

test('the model hears of an undo', async () => {
  const { rig, run, say } = await editing({ files: { 'a.txt': 'old\n' } });
  await run(edit('a.txt', 'old', 'new'));
  await say('/undo');
  await say('hi');
  expect(rig.model.requests.at(-1).messages.at(-1).content).toContain('The user undid your changes to: a.txt');
});

test("undo merges around the user's later edits: on the next line, unsaved, or to the line endings", async () => {
  const files = Object.fromEntries(['near', 'unsaved', 'endings'].map((name) => [name, 'a\nb\nc\n']));
  const { rig, editor, run, say } = await editing({ files }, 'Zed');
  editor.buffers.set(rig.path('unsaved'), 'a\nb\nc\ntyped before\n');
  await run(...Object.keys(files).map((name) => edit(name, 'b\n', 'B\n')), write('made/a.txt', 'a\n'));
  rig.write('near', 'a!\nB\nc!\n');
  editor.buffers.set(rig.path('unsaved'), `typed after\n${rig.read('unsaved')}`);
  rig.write('endings', 'a\r\nB\r\nc\r\n');
  rig.write('made/mine.txt', 'mine\n');

  expect(await say('/undo')).toContain('`near`: restored, with the later edits kept');

  expect(['near', 'unsaved', 'endings', 'made/mine.txt'].map((name) => rig.read(name))).toEqual([
    'a!\nb\nc!\n',
    'typed after\na\nb\nc\ntyped before\n',
    'a\r\nb\r\nc\r\n',
    'mine\n',
  ]);
});

test('a real conflict stops the whole undo; skip does the rest, and redo returns only that', async () => {
  const names = ['clash', 'gone', 'linked', 'fine'];
  const { rig, run, say } = await editing({ files: Object.fromEntries(names.map((name) => [name, 'a\nb\n'])) });
  await run(...names.map((name) => edit(name, 'b', 'B')), write('made', 'x\n'));
  rig.write('clash', 'a\nB, and mine\n');
  rig.write('made', 'x\nmine\n');
  for (const name of ['gone', 'linked']) rmSync(rig.path(name));
  symlinkSync(rig.write('../outside', 'a\nB\n'), rig.path('linked'));
  const before = treeOf(rig.cwd);

  const stopped = await say('/undo');

  expect(treeOf(rig.cwd)).toEqual(before);
  expect(stopped).toMatch(/nothing was written[\s\S]*`clash`: the same lines have been edited since, near line 2/);
  expect(stopped).toMatch(
    /`gone`: it has been deleted[\s\S]*`linked`: it is now a link[\s\S]*`made`: it would be deleted/,
  );
  await say('/undo skip');
  expect(treeOf(rig.cwd)).toEqual({ ...before, fine: expect.stringContaining('a\nb\n') });
  await say('/redo');
  expect(treeOf(rig.cwd)).toEqual(before);
});

test('what commands did to tracked files is undone, in nested repositories too, without a write to any .git', async () => {
  const files = {
    clean: 'clean\n',
    dirty: 'v1\n',
    doomed: 'd\n',
    tool: 't\n',
    'logo.png': '\0\x01',
    'lib/inner': 'i\n',
  };
  const rig = await createRig({
    files: { ...files, '.gitignore': 'lib\n', '.gitattributes': '*.bat text eol=crlf\n', 'a.bat': 'a\r\nb\r\n' },
  });
  rig.git('init', '-q', 'lib');
  for (const folder of ['lib', '.']) rig.commit(folder);
  rig.write('dirty', 'uncommitted work\n');
  rig.git('update-index', '--skip-worktree', 'doomed');
  const before = workTreeOf(rig.cwd);
  const gitFolders = () => ['.git', 'lib/.git'].map((name) => treeOf(rig.path(name), { times: true }));
  const gitBefore = gitFolders();
  const { editor, run } = await openForTools(rig, { mode: 'edit' });

  await run(
    write('made.js', 'x\n'),
    shell('for f in clean dirty made.js logo.png a.bat lib/inner; do echo CLEAN > $f; done; rm doomed; chmod +x tool'),
    shell('touch stray'),
  );
  const { text } = await editor.prompt('/undo');

  expect(workTreeOf(rig.cwd)).toEqual({ ...before, stray: expect.any(String) });
  expect(text).toMatch(/`doomed`: recreated \(changed while `for f/);
  expect(text).toMatch(/Not covered:\n- What these commands did to untracked or ignored files.*`touch stray`/);
  expect(gitFolders()).toEqual(gitBefore);
});

test('uncommitted work that git threw away comes back, and a commit does not hide a change', async () => {
  const rig = await createRig({ files: { a: 'committed\n', b: 'b\n' } });
  rig.commit();
  rig.write('a', 'a day of work\n');
  const { editor, run } = await openForTools(rig, { mode: 'edit' });
  await run(shell('git reset -q --hard && echo B > b && git -c user.name=a -c user.email=a@example.com commit -qam B'));
  await editor.prompt('/undo');
  expect([rig.read('a'), rig.read('b')]).toEqual(['a day of work\n', 'b\n']);
});

test('undo says what it does not cover', async () => {
  const { rig, run, say } = await editing({ files: { mine: 'x\n' }, git: false });
  await run(write('a', 'a\n'), shell('echo more >> a; rm mine'), write('sub/.git/note', 'n\n'));
  await run(shell('sleep 60; touch b', { background: true }));

  const text = await say('/undo');

  expect([rig.exists('a'), rig.exists('sub/.git/note')]).toEqual([false, true]);
  expect(text).toMatch(
    /With no repository.*`echo more >> a; rm mine`\n.*in the background.*`sleep 60; touch b`\n.*`sub\/\.git\/note`/,
  );
});

test.each([
  ['after the write', true, 'old\n'],
  ['before the write', false, 'first\n'],
])('killed %s and before its record, Knack can still undo', async (_when, isWritten, undone) => {
  const { rig, editor, run } = await editing({ files: { 'a.txt': 'first\n' } }, 'Zed');
  await run(edit('a.txt', 'first', 'old'));
  editor.writeFile = async (path, content) => {
    if (isWritten) rig.write(path, content);
    await editor.kill();
  };
  await run(edit('a.txt', 'old', 'new')).catch(() => {});

  expect(await rig.knack(['undo'])).toMatchObject({ code: 0, stdout: expect.stringContaining('`a.txt`: restored') });
  expect(rig.read('a.txt')).toBe(undone);
});

test('an undo that is killed half way is finished by the next', async () => {
  const { rig, editor, run } = await editing({ files: { a: 'x\nx\nx\nend\n', b: 'old\n' } }, 'Zed');
  await run(edit('a', 'x\nend', 'end'), edit('b', 'old', 'new'));
  rig.write('a', 'x\nx\nend\nmine\n');
  editor.writeFile = async (path, content) => {
    rig.write(path, content);
    await editor.kill();
  };
  await editor.prompt('/undo').catch(() => {});

  await rig.knack(['undo']);

  expect([rig.read('a'), rig.read('b')]).toEqual(['x\nx\nx\nend\nmine\n', 'old\n']);
});

test('undo removes the outer folder that it made, also when the inner one is gone already', async () => {
  const { rig, run, say } = await editing({});
  await run(write('new/deep/a', 'a\n'));
  rmSync(rig.path('new/deep'), { recursive: true });

  await say('/undo');

  expect(rig.exists('new')).toBe(false);
});

test("knack undo takes back the project's last change, from any folder of it, but not under a running turn", async () => {
  const { rig, editor, run } = await editing({ files: { 'src/a.txt': 'old\n' } });
  await run(edit('src/a.txt', 'old', 'new'));
  const inSrc = { folder: rig.path('src') };
  expect((await rig.knack(['undo'], { folder: rig.user })).stdout).toBe('No change to undo.\n');
  expect(JSON.parse((await rig.knack(['undo', '--dry-run', '--json'])).stdout)).toMatchObject({
    status: 'previewed',
    files: [{ path: 'src/a.txt', action: 'restored' }],
  });

  const { opened, open } = latch();
  rig.model.script({ text: 'Busy', hold: opened });
  const turn = editor.prompt('more');
  await expect.poll(() => editor.since().text).toContain('Busy');
  expect(await rig.knack(['undo'])).toMatchObject({ code: 1, stderr: expect.stringContaining('busy') });
  open();
  await turn;

  await rig.knack(['undo'], inSrc);
  expect(rig.read('src/a.txt')).toBe('old\n');
  await rig.knack(['redo'], inSrc);
  rig.write('src/a.txt', 'mine\n');
  expect(await rig.knack(['undo'])).toMatchObject({ code: 1, stderr: expect.stringContaining('--skip-conflicts') });
});

test('storage stays under its cap, the oldest change goes first and is named, and deleting a session frees it', async () => {
  const big = (name) => `${name}\n${'0123456789\n'.repeat(20_000)}`;
  const files = { a: big('a'), b: big('b'), c: big('c'), huge: big('h').repeat(3).replace('h', 'H') };
  const { rig, editor, run, say } = await editing({ files, config: 'undo:\n  max_megabytes: 1\n' });
  const { default: Database } = await import('better-sqlite3');
  const stored = () =>
    new Database(join(rig.home, 'state.db')).prepare('SELECT total(length(bytes)) FROM blobs').pluck().get();
  for (const name of ['a', 'b']) await run(edit(name, name, 'changed'));
  await run(read('c'), edit('c', 'c', 'changed'), edit('huge', 'H', 'changed'));

  expect(stored()).toBeLessThanOrEqual(1024 * 1024);
  expect(await say('/undo')).toMatch(/`c`: restored[\s\S]*too large.*`huge`/);
  expect(await say('/undo')).toContain('`b`: restored');
  expect(await say('/undo')).toMatch(/No change to undo[\s\S]*dropped to stay under undo\.max_megabytes/);
  await editor.session('delete');
  expect(stored()).toBe(0);
});

test('an undo on a branch without the change names its branch, and leaves it to be undone there', async () => {
  const { rig, run, say } = await editing({ files: { 'a.txt': 'old\n' } });
  rig.commit();
  rig.git('branch', 'plain');
  rig.git('switch', '-qc', 'topic');
  await run(edit('a.txt', 'old', 'new'));
  rig.commit();
  // The reflog counts whole seconds.
  await sleep(1100);
  rig.git('switch', '-q', 'plain');

  expect(await say('/undo')).toContain('It was made on `topic`, and you are on `plain`. No file here holds it.');
  rig.write('a.txt', 'other\n');
  expect(await say('/undo')).toMatch(/In the way[\s\S]*made on `topic`.*switch back first/);
  rig.git('switch', '-qf', 'topic');
  expect(await say('/undo')).toContain('`a.txt`: restored');

  await say('/redo');
  rig.git('switch', '-q', 'plain');
  await say('/undo skip');
  expect(await say('/undo')).toContain('No change to undo');
});

test('a new branch at the same commit hinders no rewind, and `knack undo` goes ahead on any branch', async () => {
  const { rig, run, say } = await editing({ files: { 'a.txt': 'old\n' } });
  rig.commit();
  rig.git('branch', 'plain');
  await run(edit('a.txt', 'old', 'new'));
  await run(edit('a.txt', 'new', 'old'));
  await sleep(1100);
  rig.git('switch', '-qc', 'topic');
  expect(await say('/rewind 1 both confirm')).not.toContain('Switch back');

  await run(edit('a.txt', 'old', 'newer'));
  rig.commit();
  await sleep(1100);
  rig.git('switch', '-q', 'plain');
  const { code, stdout } = await rig.knack(['undo', '--json']);
  expect([code, JSON.parse(stdout).status]).toEqual([0, 'done']);
});

test('an undo of a stashed change says so, and its advice works', async () => {
  const { rig, run, say } = await editing({ files: { 'a.txt': 'old\n' } });
  rig.commit();
  await run(edit('a.txt', 'old', 'new'));
  rig.git('stash');

  expect(await say('/undo')).toMatch(/nothing was written\. If it is .*in a stash.*redo it and undo it again/);
  rig.git('stash', 'pop');
  await say('/redo');
  expect(await say('/undo')).toContain('`a.txt`: restored');
  expect(rig.read('a.txt')).toBe('old\n');
});

test('an undo through a slow editor says how far it has got, and a quick one does not', async () => {
  const rig = await createRig({ files: { 'a.txt': 'a\n', 'b.txt': 'b\n' } });
  const { editor, run } = await openForTools(rig, { mode: 'edit', via: 'Zed' });
  await run(edit('a.txt', 'a', 'A'), edit('b.txt', 'b', 'B'));
  const { writeFile } = editor;
  editor.writeFile = async (path, content) => {
    editor.writeFile = writeFile;
    await sleep(3100);
    await writeFile.call(editor, path, content);
  };

  const said = async (command) => JSON.stringify((await editor.prompt(command)).updates);
  expect(await said('/undo')).toContain('0 of 2 files are done');
  expect(rig.read('a.txt') + rig.read('b.txt')).toBe('a\nb\n');
  expect(await said('/redo')).not.toContain('files are done');
});
