import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { edit, read } from '../support/calls.ts';
import { foldersAside } from '../support/damage.ts';
import { startLsp } from '../support/lsp.ts';
import { together } from '../support/model.ts';
import { openDatabase } from '../support/recall.ts';
import { createRig, KNACK, put } from '../support/rig.ts';
import { jsonOf, LOGGING, renameIn } from '../support/skills.ts';
import { moveToSmallDisk } from '../support/small-disk.ts';
import { treeOf } from '../support/tree.ts';

const FULL = /disk is full.*Free some space/;
const READ_ONLY = /Cannot write .*read-only.*writable, or set KNACK_HOME/;
const COMMENTS = '# A line that the user wrote.\n'.repeat(600);

test('an edit that does not fit leaves the file as it was, and works once there is room', async () => {
  const rig = await createRig({ files: { 'a.txt': `Title\n${COMMENTS}` } });
  const disk = await moveToSmallDisk(rig, rig.cwd);
  const editor = await rig.open({ mode: 'edit' });
  const textNow = () => readFileSync(disk.reach(rig.path('a.txt')), 'utf8');
  disk.fill(2);
  rig.model.script(edit('a.txt', 'Title', 'Heading'));
  await editor.prompt('Change the title');
  expect(textNow()).toBe(`Title\n${COMMENTS}`);
  expect(rig.model.results()).toEqual([expect.stringMatching(FULL)]);

  disk.empty();
  expect(readdirSync(disk.reach(rig.cwd)).sort()).toEqual(['.git', 'a.txt']);
  rig.model.script(edit('a.txt', 'Title', 'Heading'));
  await editor.prompt('Try again');
  expect(textNow()).toBe(`Heading\n${COMMENTS}`);
});

test('a recipe that runs out of room says how far it came, and undo takes that back', async () => {
  const long = `${LOGGING['src/c.js']}${COMMENTS.replaceAll('#', '//')}`;
  const rig = await createRig({ files: { ...LOGGING, 'src/c.js': long } });
  rig.commit();
  renameIn(rig, 'src/a.js', 'src/b.js');
  const [{ name }] = (await jsonOf(rig, ['learn'])).skills;
  const disk = await moveToSmallDisk(rig, rig.cwd);
  const textOf = (path) => readFileSync(disk.reach(rig.path(path)), 'utf8');
  disk.fill(2);
  const { code, stderr } = await rig.knack(['skills', 'apply', name]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/Stopped after 1 of 3 files.*disk is full/)]);
  await jsonOf(rig, ['undo']);
  expect([textOf('lib/e.js'), textOf('src/c.js')]).toEqual([LOGGING['lib/e.js'], long]);
});

test.each([
  ['config.yaml', ['model', 'other-model']],
  ['.env', ['setup', '--provider', 'openai', '--model', 'test-model', '--key-stdin']],
  ['schedules.yaml', ['cron', 'add', 'links', 'Check the links', '--every', '2h']],
  ['memories/USER.md', ['memory', 'add', 'user', 'Prefers tabs.']],
])('%s is never cut short', async (name, args) => {
  const rig = await createRig();
  const before = name.endsWith('.md')
    ? `Likes tea.${'\n'.repeat(9000)}`
    : `# ${'A long comment. '.repeat(60)}\n`.repeat(700);
  const path = put(join(rig.home, name), before);
  // Only the folder of the file is full, so that the database does not fail first.
  const disk = await moveToSmallDisk(rig, name.endsWith('.md') ? join(rig.home, 'memories') : rig.user);
  await rig.knack(['usage']);
  disk.fill(name.endsWith('.md') ? 0 : 100);
  const run = () => rig.knack(args, { input: 'made-up-key-0123456789' });
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringMatching(FULL) });
  expect(readFileSync(disk.reach(path), 'utf8') === before).toBe(true);
  disk.empty();
  expect((await run()).code).toBe(0);
});

test('a home that fills up in a turn stops it before any file is changed, and the session goes on', async () => {
  const rig = await createRig({ files: { 'a.txt': 'old\n' } });
  const disk = await moveToSmallDisk(rig, rig.user);
  const editor = await rig.open({ mode: 'edit' });
  rig.model.script(() => {
    disk.fill();
    return edit('a.txt', 'old', 'new');
  });
  await expect(editor.prompt('Change it')).rejects.toThrow(FULL);
  await expect(editor.prompt('Please')).rejects.toThrow(FULL);
  expect(await rig.knack(['-p', 'Hi'])).toMatchObject({ code: 1, stderr: expect.stringMatching(FULL) });
  expect((await rig.knack(['doctor'])).stderr).toMatch(/Mend this first \(\w+\): Cannot write .*disk is full/);
  expect(rig.read('a.txt')).toBe('old\n');

  disk.empty();
  rig.model.script(together(read('a.txt'), edit('a.txt', 'old', 'new')));
  await editor.prompt('Try again');
  expect(rig.read('a.txt')).toBe('new\n');
  expect(foldersAside(disk.reach(rig.home))).toEqual([]);
});

test('a home on a read-only file system is refused, and works when it is writable again', async () => {
  const rig = await createRig();
  await rig.knack(['-p', 'First']);
  const disk = await moveToSmallDisk(rig, rig.user);
  disk.remount('ro');
  for (const args of [['-p', 'Hi'], ['doctor'], ['memory', 'add', 'user', 'Prefers tabs.']])
    expect(await rig.knack(args)).toMatchObject({ code: 1, stderr: expect.stringMatching(READ_ONLY) });
  const editor = rig.start();
  await editor.initialize();
  await expect(editor.newSession()).rejects.toThrow(READ_ONLY);

  disk.remount('rw');
  await editor.newSession();
  await editor.prompt('Second');
  expect((await jsonOf(rig, ['sessions'])).sessions).toHaveLength(2);
});

test.each([
  ['the home', '.'],
  ['its database', 'state.db'],
])('when the user may not write %s, nothing changes until they may', async (_what, name) => {
  const rig = await createRig();
  await rig.knack(['-p', 'First']);
  const before = treeOf(rig.home)['state.db'];
  // Without its capabilities, root is bound by permissions too.
  const editor = rig.start({
    command: ['bwrap', '--die-with-parent', '--dev-bind', '/', '/', '--cap-drop', 'ALL', ...KNACK],
  });
  await editor.initialize();
  execFileSync('chmod', ['-R', 'u-w', join(rig.home, name)]);
  try {
    await expect(editor.newSession()).rejects.toThrow(READ_ONLY);
  } finally {
    execFileSync('chmod', ['-R', 'u+w', rig.home]);
  }
  expect(treeOf(rig.home)['state.db'] === before).toBe(true);
  await editor.newSession();
  expect((await editor.prompt('Second')).text).toBe('Done.');
});

test('a database that another program holds is named, and the session goes on once it is free', async () => {
  const rig = await createRig();
  const editor = await rig.open();
  await editor.prompt('First');
  const holder = openDatabase(rig, 'state.db').exec('BEGIN IMMEDIATE');

  await expect(editor.prompt('Second')).rejects.toThrow(/state\.db: another process holds it\. Wait/);

  holder.exec('ROLLBACK');
  expect((await editor.prompt('Third')).text).toBe('Done.');
});

test('the language server tells of a home that cannot be made', async () => {
  const rig = await createRig({ files: { 'a.js': 'one();\n' } });
  put(rig.home, 'A file in the way.');
  const client = await startLsp(rig, { open: ['a.js'] });
  await expect.poll(client.messages).toEqual([expect.stringMatching(/state\.db.*writable, or set KNACK_HOME/)]);
});
