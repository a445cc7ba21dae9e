// Eight processes on one home. The seed fixes what each does. Timing is the machine's.
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { edit, read, write } from '../support/calls.ts';
import { answer, GUIDE, quirkyProject, REQUEST, reviewsOf, STUMBLE, work } from '../support/learning.ts';
import { memoryOf, remember } from '../support/memory.ts';
import { latch, together } from '../support/model.ts';
import { createRig } from '../support/rig.ts';
import { jsonOf, LOGGING, renameIn, skillCall, skillText } from '../support/skills.ts';
import { afterRestart } from './support/campaign.ts';
import { IS_FULL, randomFor, SEED } from './support/random.ts';
import { expectNoProcess, expectSoundDatabases, query } from './support/remains.ts';

const CROWD = [0, 1, 2, 3, 4, 5, 6, 7];
const [NEW_HOMES, DECKS] = IS_FULL ? [10, 3] : [1, 1];
const RAW_ERROR = /SQLITE_|database is locked/;
const SESSION_BUSY = 'This session is busy in another window';
const CONFIG = 'mode: edit\nlearning: { daily_reviews: 0 }\nmodels:\n  test-model: { context_window: 2000000 }\n';

const allAtOnce = (act) => Promise.all(CROWD.map(act));
const factOf = (tag) => `The service ${tag} of the shop is watched by the team kestrel-${tag}.`;
const savedFacts = (rig) =>
  [memoryOf(rig).read('MEMORY.md'), memoryOf(rig).notes()].flatMap((text) => text.split('\n§\n')).filter(Boolean);

test(`eight processes make one new home, ${NEW_HOMES} times, with seed ${SEED}`, async () => {
  const [rig, random] = [await createRig(), randomFor('new home')];
  for (let time = 0; time < NEW_HOMES; time++) {
    rmSync(rig.home, { recursive: true, force: true });
    const doors = CROWD.map(() => random.pick(['editor', 'terminal', 'memory']));
    await allAtOnce(async (who) => {
      if (doors[who] === 'editor') {
        const editor = await rig.open();
        expect((await editor.prompt('Hello')).text).toBe('Done.');
        expect(editor.stderr).toBe('');
        return editor.kill();
      }
      const args = doors[who] === 'terminal' ? ['-p', 'Hello'] : ['memory', 'add', 'memory', factOf(who)];
      expect(await rig.knack(args)).toMatchObject({ code: 0, stderr: expect.not.stringMatching(RAW_ERROR) });
    });
    const facts = CROWD.filter((who) => doors[who] === 'memory').map(factOf);
    expect(savedFacts(rig).sort()).toEqual(facts);
    expect(query(rig, "SELECT 1 FROM events WHERE type = 'turn_end'")).toHaveLength(CROWD.length - facts.length);
    expectSoundDatabases(rig);
  }
});

/** Gives a function that runs a turn in which the model makes these calls, however the windows' requests interleave. */
function turnsOn({ model }) {
  const due = new Map();
  function reply({ messages }) {
    const tag = [...JSON.stringify(messages).matchAll(/Task (\w+)\./g)].at(-1)[1];
    const next = due.get(tag);
    due.delete(tag);
    model.requests.fill(undefined);
    return next ?? 'Done.';
  }
  model.script(...Array(10_000).fill(reply));
  return (editor, tag, calls, { words = '', sessionId = editor.sessionId } = {}) => {
    if (calls.length > 0) due.set(tag, together(...calls));
    return editor.prompt(`Task ${tag}. ${words}`, sessionId);
  };
}

/** Whether the turn's last call went through. If not, it must have been refused in these words. */
function wentThrough({ tools }, refusal) {
  const { status, content } = tools.at(-1);
  if (status !== 'completed') expect(JSON.stringify(content)).toMatch(refusal ?? /^never$/);
  return status === 'completed';
}

test(`eight windows work in one project, with seed ${SEED}`, async () => {
  const rig = await createRig({ files: { ...LOGGING, 'common.txt': 'END\n' }, config: CONFIG });
  rig.commit();
  renameIn(rig, 'src/a.js', 'src/b.js');
  const commonSkill = `${rig.home}/skills/common/SKILL.md`;
  rig.write(commonSkill, skillText('common', 'What all windows add to', '', 'END'));
  const turn = turnsOn(rig);
  const editors = await allAtOnce(() => rig.open());
  const { sessionId: commonSession } = await editors[0].request('session/new', { cwd: rig.cwd, mcpServers: [] });
  for (const editor of editors.slice(1))
    await editor.request('session/load', { sessionId: commonSession, cwd: rig.cwd, mcpServers: [] });
  const done = { files: [], facts: [], skills: [], patches: [], lines: [], turns: [], undos: [] };
  let refused = 0;
  const note = (list, tag, isDone) => (isDone ? list.push(tag) : refused++);

  const actions = [
    async (editor, tag) => note(done.files, tag, wentThrough(await turn(editor, tag, [write(`${tag}.txt`, tag)]))),
    async (editor, tag) => {
      const shown = await turn(editor, tag, [remember('memory', factOf(tag))], { words: factOf(tag) });
      note(done.facts, factOf(tag), wentThrough(shown));
    },
    async (editor, tag) => {
      const create = skillCall('create', tag, { description: `How to do ${tag}`, body: `Steps of ${tag}.` });
      note(done.skills, tag, wentThrough(await turn(editor, tag, [create])));
    },
    async (editor, tag) => {
      const patch = skillCall('patch', 'common', { old_string: 'END', new_string: `${tag}\nEND` });
      const shown = await turn(editor, tag, [skillCall('view', 'common'), patch]);
      note(done.patches, tag, wentThrough(shown, /changed/));
    },
    async (editor, tag) => {
      const shown = await turn(editor, tag, [read('common.txt'), edit('common.txt', 'END', `${tag}\nEND`)]);
      note(done.lines, tag, wentThrough(shown, /changed/));
    },
    async (editor, tag) => {
      wentThrough(await turn(editor, tag, [write(`${tag}.txt`, tag)]));
      const said = await editor.prompt('/undo').then(({ text }) => text, String);
      const isUndone = !rig.exists(`${tag}.txt`);
      expect(said).toContain(isUndone ? `${tag}.txt` : 'Another window is undoing');
      note(done.undos, tag, isUndone);
      if (!isUndone) done.files.push(tag);
    },
    async (editor, tag) => {
      const said = await turn(editor, tag, [], { sessionId: commonSession }).then(() => '', String);
      if (said) expect(said).toContain(SESSION_BUSY);
      note(done.turns, tag, !said);
    },
    (editor) => editor.prompt('/learn'),
  ];
  // In a rush all do the same thing at the same moment. In a mix each goes its own way.
  const random = randomFor('windows');
  const shuffled = () =>
    actions
      .map((action) => [random(), action])
      .sort(([a], [b]) => a - b)
      .map(([, action]) => action);
  for (let deck = 0; deck < DECKS; deck++) {
    for (const [step, action] of shuffled().entries())
      await allAtOnce((who) => action(editors[who], `rush${deck}s${step}w${who}`));
    await allAtOnce(async (who) => {
      for (const [step, action] of shuffled().entries()) await action(editors[who], `mix${deck}s${step}w${who}`);
    });
  }
  await allAtOnce((who) => editors[who].kill());

  const linesOf = (path) => rig.read(path).match(/^(rush|mix)\w+$/gm);
  expect(JSON.stringify(editors.map(({ frames }) => frames)).match(RAW_ERROR)).toBeNull();
  expect(editors.map(({ stderr }) => stderr).join('')).toBe('');
  expect(done.files.map((tag) => rig.read(`${tag}.txt`))).toEqual(done.files);
  expect(savedFacts(rig).sort()).toEqual(done.facts.sort());
  expect(linesOf(commonSkill).sort()).toEqual(done.patches.sort());
  expect(linesOf('common.txt').sort()).toEqual(done.lines.sort());
  const versions = query(rig, 'SELECT name, count(*) FROM skill_versions GROUP BY name');
  expect(Object.fromEntries(versions)).toEqual({
    ...Object.fromEntries(done.skills.map((name) => [name, 1])),
    common: done.patches.length + 1,
    'log-warn-to-warning': 1,
  });
  expect((await jsonOf(rig, ['skills', 'list'])).skills).toHaveLength(versions.length);
  await afterRestart(rig, commonSession, (_editor, replay) => {
    const asked = replay.of('user_message_chunk').map(({ content }) => content.text.match(/Task (\w+)/)[1]);
    expect(asked.sort()).toEqual(done.turns.sort());
  });
  await expectNoProcess(rig);
  expectSoundDatabases(rig);
  const counts = Object.entries(done).map(([kind, { length }]) => `${length} ${kind}`);
  console.log(`Eight windows, seed ${SEED}: ${counts.join(', ')}; ${refused} refused as busy or changed`);
});

test('while one of eight processes holds a turn or a review, the others are told so', async () => {
  const rig = await quirkyProject();
  await work(rig, REQUEST, ...STUMBLE);
  const review = latch();
  rig.model.script({ text: answer(GUIDE), hold: review.opened });
  const refusals = [];
  await allAtOnce(async () => {
    const { stdout, stderr } = await rig.knack(['learned', 'review']);
    if (refusals.length < CROWD.length - 1 && refusals.push(stdout + stderr) === CROWD.length - 1) review.open();
  });
  expect(refusals).toEqual(Array(CROWD.length - 1).fill(expect.stringMatching(/another/i)));
  expect(reviewsOf(rig)).toHaveLength(1);
  expect(query(rig, 'SELECT name FROM skill_versions')).toEqual([[GUIDE.name]]);

  const editors = await allAtOnce(() => rig.open());
  const [{ sessionId }] = editors;
  await allAtOnce((who) => editors[who].load(sessionId));
  const turn = latch();
  rig.model.script({ text: 'Mine.', hold: turn.opened });
  const errors = [];
  await allAtOnce((who) =>
    editors[who].prompt('Hello').catch(({ message }) => errors.push(message) === CROWD.length - 1 && turn.open()),
  );
  expect(errors).toEqual(Array(CROWD.length - 1).fill(expect.stringContaining(SESSION_BUSY)));
});
