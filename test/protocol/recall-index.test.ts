import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { converse, filesHolding, NOTHING, openDatabase, recall, seed } from '../support/recall.ts';
import { createRig, put } from '../support/rig.ts';

const OFF = 'learning:\n  recall: false\n';
const PATIENTLY = { timeout: 60_000, interval: 200 };
const listed = async (rig, text) =>
  JSON.parse((await rig.knack(['sessions', 'search', text, '--json'])).stdout).sessions.map(({ id }) => id);
const history = (sessions, messages) =>
  Array.from({ length: sessions }, (_, session) => ({
    id: `s${session}`,
    daysAgo: sessions - session,
    events: Array.from({ length: messages }, (_, message) => `Routine remark ${message} about topic${session}`),
  }));

function passagesIn(rig) {
  try {
    return openDatabase(rig, 'recall.db').prepare('SELECT count(*) FROM passages').pluck().get();
  } catch {
    return 0;
  }
}

test.each(['delete', 'prune', 'editor', 'recall off'])('%s leaves none of a session’s text on disk', async (way) => {
  const rig = await createRig();
  const sessionId = await converse(
    rig,
    'About the quetzalcoatl',
    `It is a xylophonist. ${'More words. '.repeat(6000)}`,
  );
  const editor = await rig.open();
  expect((await recall(rig, editor, 'quetzalcoatl'))[0]).toContain('About the');
  // That result is a copy, in the log of the session that asked.
  await editor.session('delete');
  expect(filesHolding(rig, 'ylophonis')).not.toEqual([]);

  if (way === 'recall off') rig.configure(OFF);
  if (way === 'editor') await editor.request('session/delete', { sessionId });
  else await rig.knack(['sessions', ...(way === 'prune' ? ['prune', '--older-than', '0'] : ['delete', sessionId])]);
  for (const prefix of ['recall.db', 'state.db'])
    expect(['uetzalcoat', 'ylophonis'].flatMap((word) => filesHolding(rig, word, prefix))).toEqual([]);
});

test('a deletion that was cut short is hidden at once and finished later, even if its ids are used again', async () => {
  const rig = await createRig();
  await converse(rig, 'First');
  seed(rig, [{ id: 'gone', events: ['The quetzalcoatl', 'Its xylophonist'] }]);
  expect(await listed(rig, 'quetzalcoatl')).toEqual(['gone']);
  openDatabase(rig, 'state.db').exec(`DELETE FROM sessions WHERE id = 'gone';
    UPDATE sqlite_sequence SET seq = (SELECT max(id) FROM events) WHERE name = 'events'`);
  seed(rig, [{ id: 'heir', events: ['The kingfisher'] }]);

  expect([await listed(rig, 'kingfisher'), await listed(rig, 'xylophonist')]).toEqual([['heir'], []]);
  const editor = await rig.open();
  await expect.poll(() => filesHolding(rig, 'ylophonis'), PATIENTLY).toEqual([]);
  expect(await recall(rig, editor, 'quetzalcoatl', 'kingfisher')).toEqual([
    NOTHING,
    expect.stringContaining('The king'),
  ]);
});

test('with recall off there is no tool and no index, and sessions can still be searched', async () => {
  const rig = await createRig({ config: OFF });
  const editor = await rig.open();
  await editor.prompt('About the walrus');
  expect((await recall(rig, editor, 'walrus'))[0]).toContain('There is no tool "recall"');
  await sleep(600);
  expect(await listed(rig, 'walrus')).toEqual([editor.sessionId]);
  expect(existsSync(join(rig.home, 'recall.db'))).toBe(false);
});

const overwriteFrom = (start) => (path) => writeFileSync(path, readFileSync(path).fill('damage', start));
test.each([
  ['header', overwriteFrom(0)],
  ['pages', overwriteFrom(20_000)],
])('an index with damaged %s is set aside and rebuilt', async (_part, damage) => {
  const rig = await createRig();
  put(join(rig.home, 'memories/MEMORY.md'), 'A walrus note.');
  const id = await converse(rig, 'About the walrus');
  await listed(rig, 'walrus');
  damage(join(rig.home, 'recall.db'));

  expect((await recall(rig, await rig.open(), 'walrus'))[0]).toMatch(/A walrus note.*About the walrus/s);
  expect(existsSync(join(rig.home, 'recall.db.damaged'))).toBe(true);
  await rig.knack(['sessions', 'delete', id]);
  expect(existsSync(join(rig.home, 'recall.db.damaged'))).toBe(false);
});

test('an index that is deleted under two running processes is rebuilt', async () => {
  const rig = await createRig();
  await converse(rig, 'About the walrus');
  const editors = [await rig.open(), await rig.open()];
  for (const editor of editors) await recall(rig, editor, 'walrus');
  rmSync(join(rig.home, 'recall.db'));
  for (const editor of editors) expect((await recall(rig, editor, 'walrus'))[0]).toContain('About the walrus');
});

test('a held index delays no turn, and a search says that it may be incomplete', async () => {
  const rig = await createRig({ files: { 'MEMORY.md': 'A note.' } });
  await converse(rig, 'About the walrus');
  await listed(rig, 'walrus');
  const index = openDatabase(rig, 'recall.db').exec('BEGIN IMMEDIATE');
  const editor = await rig.open();
  expect((await editor.prompt('About the narwhal')).stopReason).toBe('end_turn');
  expect((await recall(rig, editor, 'walrus'))[0]).toMatch(/About the walrus.*may be incomplete/s);
  expect(await listed(rig, 'narwhal')).toEqual([editor.sessionId]);
  index.exec('ROLLBACK');
  expect((await recall(rig, editor, 'narwhal'))[0]).toMatch(/About the narwhal$/m);
}, 60_000);

test('a backlog waits while a turn runs, and is indexed after it', async () => {
  const rig = await createRig();
  await rig.knack(['sessions']);
  seed(rig, history(400, 50));
  const editor = await rig.open();
  await expect.poll(() => passagesIn(rig), { ...PATIENTLY, interval: 20 }).toBeGreaterThan(0);
  const counts = [];
  rig.model.script(async () => {
    counts.push(passagesIn(rig));
    await sleep(1000);
    counts.push(passagesIn(rig));
    return 'Done.';
  });

  await editor.prompt('Hello');

  expect(counts[0]).toBeLessThan(400 * 50);
  expect(counts[1]).toBe(counts[0]);
  await expect.poll(() => passagesIn(rig), PATIENTLY).toBeGreaterThan(400 * 50);
}, 120_000);

test('a large history is caught up by several processes and across kills, each message once', async () => {
  const rig = await createRig();
  await rig.knack(['sessions']);
  seed(rig, [
    { id: 'oldest', daysAgo: 999, events: ['Routine remark on both walrus and narwhal'] },
    ...history(240, 50),
  ]);
  const count = () => passagesIn(rig);
  const first = await rig.open();
  await expect.poll(count, { ...PATIENTLY, interval: 50 }).toBeGreaterThan(0);
  await first.kill();

  const [second, third] = [await rig.open(), await rig.open()];
  expect(await listed(rig, 'narwhal')).toEqual(['oldest']);
  expect((await recall(rig, third, 'topic239'))[0]).toContain('topic239');
  await expect.poll(count, PATIENTLY).toBe(1 + 240 * 50 + 2);
  expect((await recall(rig, second, 'routine remark about a walrus'))[0]).toMatch(
    /^.*\n\n.*\nuser: Routine remark on both/,
  );
  openDatabase(rig, 'recall.db').exec("INSERT INTO words (words, rank) VALUES ('integrity-check', 1)");
}, 120_000);

test('the search of sessions finds words, prefixes and phrases as they were written', async () => {
  const rig = await createRig();
  await rig.knack(['sessions']);
  const long = Array.from({ length: 400 }, (_, number) => `w${number}`).join(' ');
  const said = ['Running studies, written by getUserName', 'load_user_file: 100% of it?!', '修改login页面', long];
  seed(
    rig,
    said.map((text, number) => ({ id: `s${number}`, events: [text] })),
  );
  const editor = await rig.open();
  const search = async (query) =>
    (await editor.request('_knack/search_sessions', { cwd: rig.cwd, query })).sessions.map(
      ({ sessionId }) => sessionId,
    );

  for (const [number, text] of said.slice(0, 3).entries())
    for (const word of text.split(' '))
      for (let length = 1; length <= word.length; length++)
        expect(await search(word.slice(0, length).toUpperCase()), word.slice(0, length)).toContain(`s${number}`);
  const queries = ['running stud', 'studies running', 'runs', '?!', '页', long.slice(long.indexOf('w150'))];
  expect(await Promise.all(queries.map(search))).toEqual([['s0'], [], [], ['s1'], ['s2'], ['s3']]);
});
