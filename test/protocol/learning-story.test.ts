import { expect, test } from 'vitest';
import { shell } from '../support/calls.ts';
import {
  answer,
  GUIDE,
  learn,
  lessonsOf,
  quirkyProject,
  REQUEST,
  review,
  reviewsOf,
  STUMBLE,
  work,
} from '../support/learning.ts';
import { jsonOf, skillCall, statesOf } from '../support/skills.ts';

const VIEW = skillCall('view', GUIDE.name);
const FOLLOW = [VIEW, shell('sh scripts/tables.sh && sh check.sh'), 'They pass.'];
const FAIL = [VIEW, shell('sh check.sh'), 'They pass, honestly.'];
const skillOf = (rig) => jsonOf(rig, ['skills', 'show', GUIDE.name]);

test('a stumble becomes a guide, the guide helps, and a harmful version is rolled back', {
  timeout: 180_000,
}, async () => {
  const rig = await quirkyProject({
    config: 'learning:\n  model: cheap\nmodels:\n  cheap:\n    price: { input: 10, output: 10 }\n',
  });
  const first = await rig.open();
  rig.model.script(...STUMBLE, answer(GUIDE));
  await first.prompt(REQUEST);
  await expect
    .poll(() => first.since().text)
    .toContain('Learned the guide parser-tests ($0.0100, 1000 tokens). /learned undo 1');
  const [{ model, messages }] = reviewsOf(rig);
  expect(model).toBe('cheap');
  expect(messages[1].content).toMatch(/exit code 1.*Cannot load the token table.*scripts\/tables\.sh/s);
  expect(messages[1].content).not.toContain('They pass.');
  expect(await skillOf(rig)).toMatchObject({ state: 'trial', requires: { files: ['scripts/tables.sh', 'check.sh'] } });

  const second = await rig.open();
  rig.git('clean', '-qfX');
  rig.model.script(...FOLLOW);
  await second.prompt('The parser tests fail, please run them');
  expect(rig.model.requests.at(-1).messages[1].content).toContain(`- parser-tests: ${GUIDE.description}`);
  expect((await second.prompt('/learned list')).text).toMatch(
    /#1 Guide `parser-tests`.*\$0\.01.*failed, and then.*Offered 1, used 1, helped 1, harmed 0/s,
  );
  await Promise.all([first.kill(), second.kill()]);

  for (const _ of [2, 3]) await work(rig, REQUEST, ...FOLLOW);
  await review(rig);
  expect(await skillOf(rig)).toMatchObject({ state: 'active', record: { helped: 3 } });
  expect(reviewsOf(rig)).toHaveLength(1);

  const harm = { old_string: 'Generate the table with `sh scripts/tables.sh`.', new_string: 'No table is needed.' };
  await work(rig, 'Shorten that skill', skillCall('patch', GUIDE.name, harm));
  expect(await skillOf(rig)).toMatchObject({ state: 'trial', version: 2 });
  for (const _ of [1, 2]) await work(rig, REQUEST, ...FAIL);
  expect(await review(rig)).toMatchObject({ state: 'kept', why: expect.stringContaining('Rolled back to version 1') });
  expect(await skillOf(rig)).toMatchObject({
    version: 3,
    body: expect.stringContaining('scripts/tables.sh'),
    record: { helped: 3, harmed: 2 },
  });
});

test('a guide that never helps gets one repair, and is then archived, not deleted', { timeout: 180_000 }, async () => {
  const rig = await quirkyProject();
  await learn(rig);
  for (const _ of [1, 2]) await work(rig, REQUEST, ...FAIL);
  expect(await review(rig, { action: 'none' })).toMatchObject({
    state: 'nothing',
    why: expect.stringContaining('went wrong in 2 of the 2 uses'),
  });
  expect(reviewsOf(rig).at(-1).messages[0].content).toContain('"action":"patch","name":"parser-tests"');
  for (const _ of [3, 4]) await work(rig, REQUEST, ...FAIL);
  const { id } = await review(rig);
  expect([await statesOf(rig), reviewsOf(rig).length]).toEqual([{ 'parser-tests': 'archived' }, 2]);
  await jsonOf(rig, ['learned', 'undo', String(id)]);
  await review(rig);
  expect(await statesOf(rig)).toEqual({ 'parser-tests': 'trial' });
});

test('near-duplicates are merged, and the least useful guide makes room', async () => {
  const rig = await quirkyProject({ config: 'learning:\n  max_guides: 2\n' });
  const create = (name, description, body) => skillCall('create', name, { description, body });
  await learn(rig);
  await work(rig, REQUEST, ...FOLLOW);
  await work(
    rig,
    'Write these down',
    create('release', 'Publish a release', 'Tag it.'),
    create('run-parser-tests', GUIDE.description, `${GUIDE.body}\n\nThey take a minute.`),
    create('deploy', 'Deploy to staging', 'Push it.'),
  );
  await review(rig);
  expect(await statesOf(rig)).toEqual({
    'parser-tests': 'trial',
    'run-parser-tests': 'archived',
    release: 'archived',
    deploy: 'trial',
  });
  expect((await skillOf(rig)).body.trim()).toBe(`${GUIDE.body}\n\nThey take a minute.`);
});

test('eval replays the episode with and without the guide, and touches nothing of the project', async () => {
  const rig = await quirkyProject();
  await learn(rig);
  const before = rig.git('status', '--porcelain', '--ignored') + rig.git('worktree', 'list');
  const reply = ({ messages }) => {
    const hasGuide = JSON.stringify(messages).includes('Generate the table');
    return messages.at(-1).role === 'tool' || !hasGuide ? 'Done.' : shell('sh scripts/tables.sh');
  };
  rig.model.script(reply, reply, reply);
  expect(await jsonOf(rig, ['skills', 'eval', GUIDE.name])).toMatchObject({
    with: { runs: 1, successes: 1, steps: 2, tokens: 2000 },
    without: { runs: 1, successes: 0, steps: 1, tokens: 1000 },
    episodes: [{ check: 'sh check.sh', passesUntouched: false }],
  });
  expect(rig.git('status', '--porcelain', '--ignored') + rig.git('worktree', 'list')).toBe(before);
  expect((await rig.knack(['usage', '--by', 'purpose'])).stdout).toMatch(/eval\s+3\b/);
  expect((await jsonOf(rig, ['sessions'])).sessions).toHaveLength(1);
  expect([(await skillOf(rig)).record.used, (await lessonsOf(rig)).length]).toEqual([0, 1]);
});
