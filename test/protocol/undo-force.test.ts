// An undo that meets the user's later text never loses it.
import { readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { edit, read, write } from '../support/calls.ts';
import { editing } from '../support/editing.ts';
import { workTreeOf } from '../support/tree.ts';

const copyNamedIn = (answer, name) => readFileSync(join(answer.match(/ are in `(.+)`/)[1], name), 'utf8');

/** Knack has edited a line of `src/a`, and the user has then edited the same one. */
async function clashing(via) {
  const session = await editing({ files: { 'src/a': '1\n2\n3\n' } }, via);
  await session.run(edit('src/a', '2', 'two'));
  session.rig.write('src/a', '1\ntwo, and mine\n3\n');
  return session;
}

test.each(['disk', 'Zed'])(
  'a forced undo goes through a formatter, keeps edits elsewhere, and redo returns all of it (%s)',
  async (via) => {
    const files = { 'a.js': "one('a')\n\ntwo('b')\n\nthree('c')\n", gone: 'a\n' };
    const { rig, run, say } = await editing({ files }, via);
    await run(edit('a.js', "two('b')", "two('b',  'B')"), edit('gone', 'a', 'A'), write('made.js', "x('x')\n"));
    rig.write('a.js', 'one("a");\n\ntwo("b", "B");\n\nthree("c");\nmine();\n');
    rig.write('made.js', 'x("x");\n');
    rmSync(rig.path('gone'));
    const formatted = workTreeOf(rig.cwd);
    expect(await say('/undo')).toContain('`/undo force` takes such edits back too');

    expect(await say('/undo force')).toMatch(/`a.js`: restored, at the cost[\s\S]*`made.js`: deleted, at the cost/);

    expect(rig.read('a.js')).toBe('one("a");\n\ntwo(\'b\')\n\nthree("c");\nmine();\n');
    expect(rig.read('gone')).toBe('a\n');
    await say('/redo');
    expect(workTreeOf(rig.cwd)).toEqual(formatted);
  },
);

test('force has no later effect if it was only previewed or was stopped, and serves a rewind and the terminal', async () => {
  const { rig, run, say } = await editing({ files: { clash: 'a\n', linked: 'a\n' } });
  await run(edit('clash', 'a', 'A'), edit('linked', 'a', 'A'));
  await run(edit('clash', 'A', 'AA'));
  rig.write('clash', 'mine\n');
  rmSync(rig.path('linked'));
  symlinkSync(rig.write('../outside', 'A\n'), rig.path('linked'));

  expect((await rig.knack(['undo', '--force', '--dry-run'])).stdout).toContain('This would undo');
  expect(await say('/rewind 1 files confirm force')).toMatch(/nothing was written[\s\S]*confirm force skip`/);
  expect(await say('/undo')).toContain('nothing was written');
  expect(await say('/redo force')).toContain('Send `/redo` alone');
  expect(rig.read('clash')).toBe('mine\n');

  await say('/rewind 1 files confirm force skip');
  expect([rig.read('clash'), rig.read('../outside')]).toEqual(['a\n', 'A\n']);
  await say('/redo');
  expect(rig.read('clash')).toBe('mine\n');
  rig.write('clash', 'mine again\n');
  await rig.knack(['undo', '--force']);
  expect(rig.read('clash')).toBe('A\n');
});

test('a copy keeps what force took, also when a new attempt stands in the way of redo', async () => {
  const { run, say } = await clashing();
  const forced = await say('/undo force');
  await run(read('src/a'), edit('src/a', '2', 'zwei'));

  expect(await say('/redo')).toContain('nothing was written');
  expect(copyNamedIn(forced, 'src/a')).toBe('1\ntwo, and mine\n3\n');
});

test('when the cap drops a forced undo, redo says so and the copy stays', async () => {
  const { rig, run, say } = await editing({ files: { b: 'b\n' }, config: 'undo: { max_megabytes: 1 }' });
  const mine = 'My own work\n'.repeat(100_000);
  await run(write('made', 'x\n'));
  rig.write('made', mine);
  const forced = await say('/undo force');
  await run(edit('b', 'b', 'B'));

  expect(await say('/redo')).toMatch(/^Could not redo[\s\S]*dropped to stay under undo.max_megabytes/);
  expect(copyNamedIn(forced, 'made')).toBe(mine);
  await run(edit('b', 'B', 'C'));
  expect(await say('/undo')).toContain('`b`: restored');
});

test("after force and redo, or a force that failed, the edits are still the user's", async () => {
  const { rig, editor, say } = await clashing('Zed');
  const { writeFile } = editor;
  editor.writeFile = () => Promise.reject(new Error('no'));
  await say('/undo force').catch(() => {});
  editor.writeFile = writeFile;
  expect(await say('/undo')).toContain('nothing was written');

  await say('/undo force');
  await say('/redo');
  expect(await say('/undo')).toContain('nothing was written');

  rig.write('src/a', '1\ntwo\n3\n');
  await say('/undo');
  await say('/redo');
  expect(rig.read('src/a')).toBe('1\ntwo\n3\n');
});

test('a force that is killed half way has made its copies, and the next is redone exactly', async () => {
  const { rig, editor, run, say } = await editing({ files: { a: '1\n2\n', b: '1\n2\n' } }, 'Zed');
  await run(edit('a', '2', 'two'), edit('b', '2', 'two'));
  for (const name of ['a', 'b']) rig.write(name, `1\ntwo, and my ${name}\n`);
  const mine = workTreeOf(rig.cwd);
  editor.writeFile = async (path, content) => {
    rig.write(path, content);
    await editor.kill();
  };
  await say('/undo force').catch(() => {});

  const quarantine = join(rig.home, 'quarantine');
  expect(readdirSync(join(quarantine, ...readdirSync(quarantine)))).toEqual(['a', 'b']);
  await rig.knack(['undo', '--force']);
  await rig.knack(['redo']);
  expect(workTreeOf(rig.cwd)).toEqual(mine);
});

test('redo writes a deleted file that lives on as unsaved text', async () => {
  const { rig, editor, run, say } = await editing({}, 'Zed');
  await run(write('made', 'x\n'));
  editor.buffers.set(rig.path('made'), 'x\ntyped\n');
  await say('/undo force');
  expect(rig.exists('made')).toBe(false);

  expect(await say('/redo')).toContain('`made`: recreated');
  expect(rig.read('made')).toBe('x\ntyped\n');
});

test('where the editor does not give its text, only the saved file is undone', async () => {
  const { rig, editor, run, say } = await editing({ files: { a: 'old\n' } }, 'Zed');
  await run(edit('a', 'old', 'new'));
  editor.buffers.set(rig.path('a'), 'new\ntyped\n');
  editor.readFile = () => Promise.reject(new Error('busy'));

  await say('/undo');

  expect([rig.read('a'), editor.buffers.get(rig.path('a'))]).toEqual(['old\n', 'new\ntyped\n']);
});

test('redo works when the edit that an undo merged around is gone again', async () => {
  const { rig, run, say } = await editing({ files: { a: '1\n2\n3\n' } });
  await run(edit('a', '2\n', '2\nnew\n'));
  rig.write('a', '1\n2\nnew\n');
  await say('/undo');
  rig.write('a', '1\n2\n3\n');

  await say('/redo');

  expect(rig.read('a')).toBe('1\n2\nnew\n3\n');
});

test('a force that fails half way names its copies, and redo after the next returns the edits', async () => {
  const { rig, editor, run, say } = await editing({ files: { a: '1\n2\n3\n4\n', b: '1\n2\n' } }, 'Zed');
  await run(edit('a', '2', 'two'), edit('b', '2', 'two'));
  rig.write('a', '1\ntwo, and mine\n3\n4\n');
  const { writeFile } = editor;
  editor.writeFile = (path, text) => (path.endsWith('b') ? Promise.reject(new Error('no')) : rig.write(path, text));
  expect(await say('/undo force').catch(String)).toMatch(/did not write b[\s\S]*Copies .* are in .*quarantine/);
  editor.writeFile = writeFile;
  rig.write('a', '1\n2\n3\nfour\n');

  await say('/undo');
  await say('/redo');

  expect(rig.read('a')).toBe('1\ntwo, and mine\n3\nfour\n');
});

test('lines that another program wrote under unsaved text are kept in a copy', async () => {
  const { rig, editor, run, say } = await editing({ files: { a: '1\n2\n3\n', b: '1\n2\n3\n' } }, 'Zed');
  await run(edit('a', '2', 'two'));
  await run(edit('b', '2', 'two'));
  rig.write('b', '1\ntwo\n3\nsaved\n');
  editor.buffers.set(rig.path('b'), 'typed\n1\ntwo\n3\nsaved\n');
  expect(await say('/undo')).not.toContain('Copies');

  rig.write('a', '1\ntwo\n3\n1\n');
  editor.buffers.set(rig.path('a'), 'typed\n1\ntwo\n3\n');

  expect(copyNamedIn(await say('/undo'), 'a.on-disk')).toBe('1\ntwo\n3\n1\n');
});

test('previews show what force would cost, and keep it in the command that they offer', async () => {
  const { rig, say } = await clashing();

  expect(await say('/rewind 1 files force')).toMatch(/at the cost of[\s\S]*Send `\/rewind 1 files confirm force`/);
  expect(JSON.parse((await rig.knack(['undo', '--force', '--dry-run', '--json'])).stdout).files).toEqual([
    { path: 'src/a', action: 'restored', forced: true },
  ]);
  expect(readdirSync(rig.home)).not.toContain('quarantine');
});

test('deleting the session frees what a redo would have needed', async () => {
  const { rig, editor, say } = await clashing();
  await say('/undo force');
  await editor.session('delete');
  const { default: Database } = await import('better-sqlite3');
  expect(new Database(join(rig.home, 'state.db')).prepare('SELECT count(*) FROM blobs').pluck().get()).toBe(0);
});

test('a forced undo takes back all of a statement that was rewrapped to look like its neighbour', async () => {
  const wrapped = (name, from) => `import {\n  ${name},\n} from '${from}'\n`;
  const source = (middle) => `${wrapped('a', 'a')}${middle}${wrapped('c', 'c')}`;
  const original = source("import { b } from 'b'\n");
  const { rig, run, say } = await editing({ files: { 'a.js': original } });
  await run(edit('a.js', '{ b }', '{ longer }'));
  rig.write('a.js', `${source(wrapped('longer', 'b'))}mine()\n`);

  await say('/undo force');

  expect(rig.read('a.js')).toBe(`${original}mine()\n`);
});

test('the answer for a wide change starts with the file that lost an edit, and counts the rest', async () => {
  const names = Array.from({ length: 55 }, (_, index) => `f${index + 10}`);
  const { rig, run, say } = await editing({ files: Object.fromEntries(names.map((name) => [name, 'a\n'])) });
  await run(...names.map((name) => edit(name, 'a', 'A')));
  rig.write('f64', 'mine\n');

  const lines = (await say('/undo force')).split('\n');

  expect(lines[1]).toContain('`f64`: restored, at the cost');
  expect(lines[12]).toBe('- and 44 more restored, of 55 files in all');
  await say('And now?');
  expect(rig.model.requests.at(-1).messages.at(-1).content).toContain('f19, 45 more.');
});

test('a forced undo keeps new code that only ends like the lines in its way', async () => {
  const source = (name, value) => `function ${name}() {\n  return ${value};\n}\n`;
  const { rig, run, say } = await editing({ files: { 'a.js': source('a', 1) } });
  await run(edit('a.js', '1', '2'));
  rig.write('a.js', `${source('a', 3)}\n${source('mine', 4)}`);

  await say('/undo force');

  expect(rig.read('a.js')).toBe(`${source('a', 1)}\n${source('mine', 4)}`);
});
