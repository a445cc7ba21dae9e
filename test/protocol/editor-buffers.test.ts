import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { edit, read, shell, write } from '../support/calls.ts';
import { openForTools } from '../support/editor.ts';
import { latch } from '../support/model.ts';
import { createRig, put } from '../support/rig.ts';

async function open(files, mode = 'edit') {
  const rig = await createRig({ files });
  return { rig, ...(await openForTools(rig, { via: 'Zed', mode })) };
}

test("unsaved text is read and edited, and Knack's own change is not taken for the user's", async () => {
  const { rig, editor, run } = await open({ a: 'saved\n' });
  editor.buffers.set(rig.path('a'), 'saved\nunsaved\n');
  const { results } = await run(read('a'), edit('a', 'unsaved', 'edited'), read('a'), write('a', 'new\n'));
  expect(results).toEqual(['saved\nunsaved', 'Edited a at line 2.', 'saved\nedited', 'Wrote a.']);
  expect(rig.read('a')).toBe('new\n');
});

test('an editor that never answers a write fails that edit, and the turn goes on', { timeout: 120_000 }, async () => {
  const { rig, editor, run } = await open({ a: 'old\n' });
  editor.writeFile = () => latch().opened;
  const { results } = await run(edit('a', 'old', 'new'), read('a'));
  expect(results).toEqual([expect.stringMatching(/no answer in 60 s.*Read the file again/), 'old']);
  expect(rig.read('a')).toBe('old\n');
});

test('what the user types while an approval is open is kept', async () => {
  const { rig, editor, run } = await open({ a: 'old\n' }, 'ask');
  editor.approve = () => {
    editor.buffers.set(rig.path('a'), 'old\ntyped\n');
    return 'once';
  };
  const { results, writes } = await run(edit('a', 'old', 'new'));
  expect(results[0]).toMatch(/changed meanwhile/);
  expect(writes).toEqual([]);
});

test('the model is told what the editor changed on saving, and can go on from there', async () => {
  const { rig, run } = await open({});
  const { results, tools } = await run(write('a', 'one  \ntwo\n'), write('a', 'three\n'));
  expect(results[0]).toMatch(/changed it on saving.*\n-one {2}\n\+one\n/s);
  expect(tools[0].content).toMatchObject([{ newText: 'one\ntwo\n' }]);
  expect(rig.read('a')).toBe('three\n');
});

test('a write goes to the editor once, and not to the disk too', async () => {
  const { rig, editor, run } = await open({ a: 'old\n' });
  editor.writeFile = (path, content) => editor.buffers.set(path, content);
  const { writes, results } = await run(edit('a', 'old', 'new'), write('b', 'new\n'), read('a'), read('b'));
  expect(writes.map(({ path }) => path)).toEqual([rig.path('a'), rig.path('b')]);
  expect(results.slice(2)).toEqual(['new', 'new']);
  expect([rig.read('a'), rig.exists('b')]).toEqual(['old\n', false]);
});

test('the disk wins over a buffer that still holds the text from before a command', async () => {
  const { rig, editor, run } = await open({ a: 'old\nend\n', gone: 'old\n' });
  for (const name of ['a', 'gone']) editor.buffers.set(rig.path(name), rig.read(name));
  const { results } = await run(
    read('a'),
    read('gone'),
    shell('printf "new\\nend\\n" > a; rm gone'),
    read('a'),
    read('gone'),
    edit('a', 'end', 'END'),
  );
  expect(results.slice(3, 5)).toEqual(['new\nend', expect.stringMatching(/does not exist/)]);
  expect(rig.read('a')).toBe('new\nEND\n');
});

test('a lagging buffer that was never read is waited for, also after a further command', async () => {
  const { rig, editor, run } = await open({ a: 'old\nend\n' });
  const [fresh, stale] = [editor.readFile, ['old\nend\n']];
  editor.readFile = (path) => stale.shift() ?? fresh(path);
  const { results } = await run(shell('printf "new\\nend\\n" > a; sleep 0.05'), shell('true'), edit('a', 'end', 'END'));
  expect(results[2]).toBe('Edited a at line 2.');
  expect(rig.read('a')).toBe('new\nEND\n');
});

test('a client that reports missing files and makes no folders can create a file', async () => {
  const { rig, editor, run } = await open({});
  editor.readFile = (path) => readFileSync(path, 'utf8');
  editor.writeFile = (path, content) => writeFileSync(path, content);
  const { results, writes } = await run(write('new/deep/a', 'a\n'));
  expect(results).toEqual(['Created new/deep/a.']);
  expect(writes).toHaveLength(1);
  expect(rig.read('new/deep/a')).toBe('a\n');
});

test("a write that the editor refuses fails with the editor's words", async () => {
  const { rig, editor, run } = await open({ a: 'old\n' });
  editor.writeFile = () => Promise.reject(new Error('the buffer is locked'));
  const { results, tools } = await run(edit('a', 'old', 'new'));
  expect(results[0]).toContain('the buffer is locked');
  expect(tools[0].status).toBe('failed');
  expect(rig.read('a')).toBe('old\n');
});

test('approved files outside the project, which the editor does not serve, are used on disk', async () => {
  const { rig, run } = await open({});
  put(rig.path('../notes'), 'old\n');
  const { results } = await run(read('../notes'), edit('../notes', 'old', 'new'), write('../more/notes', 'more\n'));
  expect(results[0]).toBe('old');
  expect([rig.read('../notes'), rig.read('../more/notes')]).toEqual(['new\n', 'more\n']);
});

test('of two sessions that change one file at once, the later is refused and loses no text', async () => {
  const { rig, editor } = await open({ a: 'one\ntwo\n' }, 'ask');
  const sessions = [editor.sessionId, (await editor.newSession()).sessionId];
  const bothAsked = latch();
  let questions = 0;
  editor.approve = () => {
    if (++questions === 2) bothAsked.open('once');
    return bothAsked.opened;
  };
  rig.model.script(edit('a', 'one', '1'), edit('a', 'two', '2'));
  const turns = await Promise.all(sessions.map((id) => editor.prompt('Go on', id)));
  expect(turns.map(({ tools }) => tools[0].status).sort()).toEqual(['completed', 'failed']);
  expect(['1\ntwo\n', 'one\n2\n']).toContain(rig.read('a'));
});

test('an edit is refused where it could lose text: the editor cannot be read, or disk and buffer both changed', async () => {
  const { rig, editor, run } = await open({ a: 'one\ntwo\n', locked: 'old\n' });
  const served = editor.readFile;
  editor.readFile = (path) => (path.endsWith('locked') ? Promise.reject(new Error('it is locked')) : served(path));
  editor.buffers.set(rig.path('a'), 'one\ntwo\nunsaved\n');
  const { results } = await run(
    edit('locked', 'old', 'new'),
    read('a'),
    shell('echo ONE > a'),
    edit('a', 'two', 'TWO'),
  );
  expect([results[0], results[3]]).toEqual([
    expect.stringContaining('it is locked'),
    expect.stringContaining('save or reload'),
  ]);
  expect([rig.read('locked'), rig.read('a')]).toEqual(['old\n', 'ONE\n']);
});
