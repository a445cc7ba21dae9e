// The home that each release wrote. Every later version has to open them whole, so a fixture is never changed.
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test, vi } from 'vitest';
import { finish } from '../support/board.ts';
import { edit, read, shell, write } from '../support/calls.ts';
import { call, together } from '../support/model.ts';
import { put, scratchFolder } from '../support/rig.ts';
import { createScheduleRig } from '../support/schedules.ts';
import { jsonOf, skillCall, statesOf } from '../support/skills.ts';
import { MADE_UP_KEY, moveToNeutralPath, NEUTRAL, storedHome } from '../support/stored-home.ts';

vi.setConfig({ testTimeout: 180_000 });

/** Each is opened within the hour in which it was written, so that nothing has expired and no schedule is due. */
const RELEASES = [
  { version: '0.1.0', at: '2026-12-26T12:00Z' },
  { version: '0.2.0', at: '2026-12-31T08:41Z' },
];
const EVENT_TYPES = `attempt_dropped command compaction effort mode model note notice plan reply rewind rewind_cancelled
  steer system text text_was_thought thought title tool_call tool_result turn_end usage user verdict`.split(/\s+/);

async function openCopy({ version, at }) {
  const fixture = storedHome(version);
  const rig = moveToNeutralPath(await createScheduleRig({ at, git: false }));
  cpSync(join(fixture, 'home'), rig.home, { recursive: true });
  const config = join(rig.home, 'config.yaml');
  put(config, readFileSync(config, 'utf8').replace(/http:\S+/, rig.model.url));
  rig.git('clone', '--mirror', join(fixture, 'project.bundle'), '.git');
  rig.git('config', 'core.bare', 'false');
  rig.git('reset', '--hard');
  return rig;
}

async function reopen(rig, title) {
  const editor = rig.start();
  await editor.initialize();
  const { sessions } = await editor.request('session/list', { cwd: NEUTRAL.project });
  const replay = await editor.load(sessions.find((session) => session.title.startsWith(title)).sessionId);
  return { editor, replay };
}

test.each(RELEASES)('$version: no table loses or changes a row', async (release) => {
  const rig = await openCopy(release);
  const untouched = scratchFolder();
  cpSync(rig.home, untouched, { recursive: true });
  await jsonOf(rig, ['usage']);
  await jsonOf(rig, ['board']);

  for (const name of ['state.db', 'board.db']) {
    const [before, after] = [untouched, rig.home].map((home) => new Sqlite(join(home, name)));
    for (const table of before.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all()) {
      const rows = before.prepare(`SELECT * FROM ${table}`).all();
      const columns = Object.keys(rows[0]).map((column) => `"${column}"`);
      expect(after.prepare(`SELECT ${columns} FROM ${table}`).all(), table).toEqual(expect.arrayContaining(rows));
    }
    if (name === 'state.db')
      expect(after.prepare('SELECT DISTINCT type FROM events ORDER BY type').pluck().all()).toEqual(EVENT_TYPES);
    for (const database of [before, after]) database.close();
  }
});

test.each(RELEASES)('$version: the commands show all that was stored', async (release) => {
  const rig = await openCopy(release);
  const show = (words) => jsonOf(rig, words.split(' '));
  expect((await show('sessions')).sessions).toHaveLength(8);
  expect((await show('sessions search doors')).sessions).toMatchObject([{ title: expect.stringMatching(/^Paint/) }]);
  expect((await show('memory')).memories).toMatchObject([
    { entries: [{ text: 'Prefers tabs.', pinned: true }], notes: [{ text: expect.stringContaining('walrus') }] },
    { entries: [{ text: 'The staging server is slow on Mondays.', origin: { author: 'person' } }] },
    { entries: [{ text: 'Releases are cut from the main branch.', origin: { author: 'agent' } }] },
  ]);
  expect((await show('--profile night memory')).memories[0].entries).toMatchObject([{ text: 'Works at night.' }]);
  expect(await statesOf(rig)).toEqual({
    deploy: 'archived',
    'log-warn-to-warning': 'trial',
    'parser-tests': 'trial',
    shout: 'trial',
  });
  expect((await show('skills show parser-tests')).record).toMatchObject({ offered: 1, used: 1, helped: 1 });
  expect((await show('skills history shout')).versions).toMatchObject([{ reason: 'Created' }, { reason: 'Patched' }]);
  expect((await show('learned')).lessons.map(({ kind }) => kind).join()).toBe('recipe,memory,guide,guide,guide');
  expect(await show('usage')).toMatchObject({
    caps: { monthly: 20 },
    day: [{ calls: 35, cost: expect.closeTo(0.375) }],
  });
  expect((await show('trust')).items).toMatchObject([{ source: '.knack/config.yaml', trusted: true }]);
  expect((await show('audit --all')).entries).toHaveLength(22);
  expect((await show('cron')).schedules).toMatchObject([
    { name: 'digest', nextRun: '2027-07-01T09:00:00.000Z', lastOutcome: 'done' },
    { name: 'links', state: 'paused' },
  ]);
  expect((await show('inbox list')).items).toMatchObject([
    { isRead: false, isFailure: true },
    { isRead: false, isFailure: false },
    { isRead: true, title: 'digest: A quiet week' },
  ]);
  expect((await show('board')).tasks).toMatchObject([{ state: 'done' }, { state: 'ready', attempts: 1, after: [1] }]);
  expect(rig.model.requests).toEqual([]);
});

test.each(RELEASES)(
  '$version: a session is replayed, and goes on from its summary with its grants',
  async (release) => {
    const rig = await openCopy(release);
    const { editor, replay } = await reopen(rig, 'Paint the shed');
    expect(replay.text).toMatch(/The shed is blue.*It has two doors.*The roof is sound.*You are welcome/s);
    expect(replay.text).not.toContain('It is green');
    expect(replay.thoughts).toContain('Blue would do.');
    expect(replay.tools.map(({ title }) => title).join()).toMatch(/colour\.txt.*touch painted.*Delegate/);
    expect(replay.configOptions).toContainEqual(expect.objectContaining({ id: 'effort', currentValue: 'high' }));
    // The bundle holds the project as one more commit, which would count as the user's verdict.
    rmSync(rig.path('.git/logs'), { recursive: true });
    const { files } = await editor.request('_knack/changes', { sessionId: editor.sessionId });
    expect(files).toMatchObject([{ path: `${NEUTRAL.project}/colour.txt` }]);

    rig.model.script(together(read('colour.txt'), edit('colour.txt', 'blue', 'white'), shell('touch painted')));
    expect(await editor.prompt('Now white')).toMatchObject({ stopReason: 'end_turn', approvals: [] });
    const { messages, headers } = rig.model.requests.at(-1);
    expect(headers.authorization).toBe(`Bearer ${MADE_UP_KEY}`);
    expect(JSON.stringify(messages)).toMatch(/The shed was painted blue, and has two doors.*Now white/);
    expect(rig.read('colour.txt')).toBe('white\n');
    for (const change of ['Now white', 'Reject changes', 'Paint the shed'])
      expect((await editor.prompt('/undo')).text).toContain(`Undid the change for \`${change}`);
    expect([rig.read('colour.txt'), rig.read('size.txt')]).toEqual(['red\n', 'small\n']);
  },
);

test.each(RELEASES)(
  '$version: the turn that was cut off is undone byte for byte, and its session goes on',
  async (release) => {
    const rig = await openCopy(release);
    expect(await jsonOf(rig, ['undo'])).toMatchObject({ status: 'done', changes: ['Try again'] });
    expect([rig.read('greeting.txt'), rig.exists('docs')]).toEqual(['\uFEFFhello\r\n', false]);
    const { editor, replay } = await reopen(rig, 'Greet the world');
    expect(replay.text).toMatch(/Cut off in "Greet the world".*Cut off in "Try again"/s);
    expect((await editor.prompt('Go on')).stopReason).toBe('end_turn');
  },
);

test.each(RELEASES)(
  '$version: a new session has the soul, memory and skills, and the board works on',
  async (release) => {
    const rig = await openCopy(release);
    await jsonOf(rig, ['skills', 'rollback', 'shout']);
    await jsonOf(rig, ['skills', 'apply', 'log-warn-to-warning', 'src']);
    expect(rig.read('src/c.js')).toContain("() => log.warning('log.warn(c)')");
    rig.model.script(
      together(skillCall('apply', 'shout', { args: ['one', 'two'] }), call('recall', { query: 'walrus' })),
    );
    await rig.knack(['-p', 'Shout', '--mode', 'auto']);
    expect(rig.model.requests[0].messages[0].content).toMatch(/You answer briefly.*Prefers tabs.*Releases are cut/s);
    expect(rig.model.results()).toEqual([expect.stringMatching(/ONE(?! TWO)/), expect.stringContaining('walrus note')]);

    // The refusal of that write is remembered, or the task would be blocked on it again.
    rig.model.script(write('.env', 'A=1\n'), finish());
    await rig.knack(['board', 'work', '--until-idle']);
    expect(await jsonOf(rig, ['board', 'show', '2'])).toMatchObject({ state: 'review', attempts: 2 });
  },
);
