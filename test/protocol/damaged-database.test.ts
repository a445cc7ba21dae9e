import { readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { edit } from '../support/calls.ts';
import { foldersAside, leavesOf, overwrite, SET_ASIDE, settled } from '../support/damage.ts';
import { startLsp } from '../support/lsp.ts';
import { createRig } from '../support/rig.ts';
import { jsonOf } from '../support/skills.ts';
import { moveToSmallDisk } from '../support/small-disk.ts';

const OLD = 'An old line.\n'.repeat(1000);

/** A home with one session, whose editor was killed and has left its writes in the log. */
async function createUsedRig() {
  const rig = await createRig({ files: { 'a.js': 'one();\n', 'long.txt': `Title\n${OLD}` } });
  const editor = await rig.open({ mode: 'edit' });
  rig.model.script(edit('long.txt', 'Title', 'Heading'), 'Changed.');
  await editor.prompt('Change the title');
  await editor.kill();
  return Object.assign(rig, { database: join(rig.home, 'state.db'), session: editor.sessionId });
}

const bytesAside = (rig, name) => foldersAside(rig.home).map((folder) => readFileSync(join(folder, name), 'latin1'));
const titlesOf = async (rig) => (await jsonOf(rig, ['sessions'])).sessions.map(({ title }) => title);

test('a file that is no database is set aside as it is, and every door says so until the notice is deleted', async () => {
  const rig = await createUsedRig();
  settled(rig.database);
  overwrite(rig.database, 0);
  const damaged = readFileSync(rig.database, 'latin1');

  const editor = rig.start();
  await editor.initialize();
  await expect(editor.newSession()).rejects.toThrow(/state\.db was damaged.*Nothing could be read.*try it again/s);
  await editor.newSession();
  await expect.poll(() => editor.since().text).toMatch(SET_ASIDE);
  expect(await editor.prompt('Hi')).toMatchObject({ stopReason: 'end_turn', text: 'Done.' });

  const [folder] = foldersAside(rig.home);
  const client = await startLsp(rig, { open: ['a.js'] });
  await expect.poll(client.messages).toEqual([expect.stringContaining(folder)]);
  for (const args of [['sessions'], ['-p', 'Hi'], ['doctor']]) {
    const { stderr, code } = await rig.knack(args);
    expect([code, stderr.split(folder).length - 1], args[0]).toEqual([0, 1]);
  }

  rmSync(join(folder, 'notice.txt'));
  expect(await rig.knack(['sessions'])).toMatchObject({ code: 0, stderr: '' });
  expect(bytesAside(rig, 'state.db')).toEqual([damaged]);
});

test('damage that one process meets in use costs only the rows on that page, and the others go on', async () => {
  const rig = await createUsedRig();
  const [audit] = leavesOf(rig.database, 'audit');
  const [editor, client] = [await rig.open(), await startLsp(rig, { open: ['a.js'] })];
  await editor.prompt('Before the damage');
  settled(rig.database);
  overwrite(rig.database, audit);

  expect(await rig.knack(['audit'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('lacks rows of: audit.'),
  });
  expect((await editor.prompt('After the damage')).text).toMatch(/state\.db was damaged.*Done\./s);
  client.type('a.js', 'one', 'two');
  await expect.poll(client.messages).toEqual([expect.stringMatching(SET_ASIDE)]);

  expect((await rig.knack(['sessions', 'export', editor.sessionId])).stdout).toMatch(/Before the.*After the/s);
  expect((await jsonOf(rig, ['usage'])).day).toMatchObject([{ calls: 4 }]);
  await jsonOf(rig, ['undo']);
  expect(rig.read('long.txt')).toBe(`Title\n${OLD}`);
  expect(foldersAside(rig.home)).toHaveLength(1);
});

test('an open session goes on after its own last events were lost', async () => {
  const rig = await createUsedRig();
  const editor = await rig.open();
  rig.model.script(...Array(6).fill('A long answer. '.repeat(100)));
  for (let turn = 0; turn < 6; turn++) await editor.prompt('Talk');
  for (const leaf of leavesOf(rig.database, 'events').slice(-2)) overwrite(rig.database, leaf);
  await rig.knack(['sessions', 'export', editor.sessionId]);

  await editor.prompt('Are you there?');
  expect(rig.model.requests.at(-1).messages.at(-1).content).toContain('Are you there?');
});

test('processes that start together set the file aside once', async () => {
  const rig = await createUsedRig();
  // The file then ends within a long value.
  truncateSync(rig.database, leavesOf(rig.database, 'blobs', 'overflow')[1] + 100);
  const runs = await Promise.all(Array.from({ length: 6 }, () => rig.knack(['usage'])));

  for (const { code, stderr } of runs) expect(stderr).toMatch(code === 0 ? /^$|set aside/ : SET_ASIDE);
  expect(foldersAside(rig.home)).toHaveLength(1);
  expect(await titlesOf(rig)).toEqual(['Change the title']);
  expect(settled(rig.database, 'PRAGMA integrity_check')).toEqual(['ok']);
});

test.each([
  ['a frame of its log is damaged', (path) => overwrite(`${path}-wal`, statSync(`${path}-wal`).size >> 1)],
  ['the header of its log is damaged', (path) => overwrite(`${path}-wal`, 16, Buffer.from('no salt'))],
  ['it has been emptied', (path) => truncateSync(path, 0)],
])('SQLite would drop commits in silence when %s, so the log is kept and the user is told', async (_how, damage) => {
  const rig = await createUsedRig();
  damage(rig.database);
  const log = readFileSync(`${rig.database}-wal`, 'latin1');
  expect(await rig.knack(['usage'])).toMatchObject({ code: 1, stderr: expect.stringMatching(SET_ASIDE) });
  expect(bytesAside(rig, 'state.db-wal')).toEqual([log]);
  expect((await rig.knack(['-p', 'Hi'])).stdout).toBe('Done.\n');
});

test('a write that was cut off at the end of the log is no damage', async () => {
  const rig = await createUsedRig();
  const log = `${rig.database}-wal`;
  overwrite(log, statSync(log).size - 100, Buffer.alloc(100, 1));
  expect(await titlesOf(rig)).toEqual(['Change the title']);
  expect(foldersAside(rig.home)).toEqual([]);
});

test('undo writes nothing from a copy that is damaged or lost', async () => {
  const rig = await createUsedRig();
  const damages = [
    () => overwrite(rig.database, leavesOf(rig.database, 'blobs', 'overflow')[0] + 100, Buffer.from('rot')),
    () => overwrite(rig.database, leavesOf(rig.database, 'blobs')[0]),
  ];
  for (const damage of damages) {
    damage();
    for (const _attempt of [1, 2]) {
      const { code, stdout, stderr } = await rig.knack(['undo']);
      expect([code, stdout + stderr]).toEqual([1, expect.stringContaining('damaged')]);
      expect(rig.read('long.txt')).toBe(`Heading\n${OLD}`);
    }
  }
});

test('doctor finds the damage that nothing else has met', async () => {
  const rig = await createUsedRig();
  overwrite(rig.database, leavesOf(rig.database, 'schedule_runs_by_name')[0]);
  expect(await rig.knack(['usage'])).toMatchObject({ code: 0, stderr: '' });
  expect(await rig.knack(['doctor'])).toMatchObject({ code: 1, stderr: expect.stringMatching(SET_ASIDE) });
  expect((await rig.knack(['doctor'])).code).toBe(0);
  expect(await titlesOf(rig)).toEqual(['Change the title']);
});

test('the board is set aside in the same way', async () => {
  const rig = await createUsedRig();
  rig.commit();
  await jsonOf(rig, ['board', 'add', 'Write a changelog']);
  const board = join(rig.home, 'board.db');
  overwrite(board, leavesOf(board, 'tasks_by_state')[0]);
  expect((await rig.knack(['board', 'add', 'More'])).stderr).toContain('board.db was damaged');
  expect((await jsonOf(rig, ['board', 'list'])).tasks).toMatchObject([{ id: 1, state: 'ready' }]);
});

test('with no room for the new file, the work waits until there is some', async () => {
  const rig = await createUsedRig();
  overwrite(rig.database, leavesOf(rig.database, 'audit')[0]);
  const disk = await moveToSmallDisk(rig, rig.user);
  disk.fill(20);
  for (const command of ['audit', 'sessions'])
    expect((await rig.knack([command])).stderr).toMatch(/is damaged, and could not be replaced yet.*disk is full/);
  disk.empty();
  expect((await rig.knack(['sessions'])).stderr).toContain('lacks rows of: audit.');
  expect(await titlesOf(rig)).toEqual(['Change the title']);
  expect(foldersAside(disk.reach(rig.home))).toHaveLength(1);
});
