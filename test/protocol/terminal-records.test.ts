import { expect, test } from 'vitest';
import { call, latch } from '../support/model.ts';
import { createRig } from '../support/rig.ts';

// A scripted call of 900 and 100 tokens costs $1 at this price.
const PRICED = 'models:\n  test-model:\n    price: { input: 1000, output: 1000 }\n';
const json = async (rig, ...args) => JSON.parse((await rig.knack([...args, '--json'])).stdout);
const titles = async (rig, ...args) => (await json(rig, 'sessions', ...args)).sessions.map(({ title }) => title);

test('sessions from editors and the terminal are listed and searched together', async () => {
  const rig = await createRig();
  expect((await rig.knack(['sessions'])).stdout).toBe('No sessions.\n');
  rig.model.script('It is 100% Ripe.');
  await rig.knack(['-p', 'Apples']);
  await (await rig.open()).prompt('Pears');

  expect((await rig.knack(['sessions'])).stdout).toMatch(/^id +updated +title +folder\n\w{8} .* Pears .*\n.* Apples /);
  expect(await titles(rig, '--limit', '1')).toEqual(['Pears']);
  expect(await titles(rig, 'search', '100%', 'ripe')).toEqual(['Apples']);
  expect(await titles(rig, 'search', 'plums')).toEqual([]);
});

test('a session is exported and deleted by the start of its id', async () => {
  const rig = await createRig();
  rig.model.script(call('write', { path: 'a.txt', content: 'one\n' }), 'Written.');
  await rig.knack(['-p', 'Write it', '--mode', 'edit']);
  const [{ id }] = (await json(rig, 'sessions')).sessions;
  const short = id.slice(0, 8);

  const { stdout } = await rig.knack(['sessions', 'export', short]);
  expect(stdout).toMatch(/^# Write it\n\n## User\n\nWrite it\n.*a\.txt.*```diff\n.*\+one\n```.*Written\.\n$/s);
  expect(stdout).not.toContain('\n\n\n');
  const { session, events } = await json(rig, 'sessions', 'export', short);
  expect(session).toMatchObject({ id, cwd: rig.cwd });
  expect(events.at(-1)).toEqual({ at: expect.any(String), type: 'turn_end', reason: 'done' });

  expect(await json(rig, 'sessions', 'delete', short)).toEqual({ deleted: [id] });
  expect(await rig.knack(['sessions', 'export', short])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('There is no session'),
  });
});

test('prune deletes idle sessions, and keeps recent and busy ones and what they cost', async () => {
  const rig = await createRig();
  await rig.knack(['-p', 'Idle']);
  const hold = latch();
  rig.model.script({ text: 'Working', hold: hold.opened });
  const turn = (await rig.open()).prompt('Busy');
  await expect.poll(() => rig.model.requests.length).toBe(2);

  expect(await json(rig, 'sessions', 'prune', '--older-than', '1')).toEqual({ deleted: [] });
  expect((await titles(rig, 'prune', '--older-than', '0', '--dry-run')).sort()).toEqual(['Busy', 'Idle']);
  expect(await rig.knack(['sessions', 'prune', '--older-than', '0'])).toEqual({
    code: 0,
    stdout: expect.stringContaining('Deleted 1 session '),
    stderr: expect.stringMatching(/^Kept .*busy/),
  });
  hold.open();
  await turn;
  expect(await titles(rig)).toEqual(['Busy']);
  expect((await json(rig, 'usage')).day).toMatchObject([{ calls: 2 }]);
});

test('usage adds up by day, project, model and purpose, and an unknown price shows as unknown', async () => {
  const rig = await createRig({ config: PRICED });
  expect((await rig.knack(['usage'])).stdout).toContain('No model calls since');
  await rig.knack(['-p', 'Hi']);
  await rig.knack(['doctor']);
  rig.model.script({ text: 'No counts.', usage: false });
  await rig.knack(['-p', 'Hi', '--model', 'other-model']);

  expect(await json(rig, 'usage')).toMatchObject({
    caps: { daily: null, monthly: null },
    day: [{ calls: 3, cost: 2, unpricedCalls: 1, estimatedCalls: 1 }],
    project: [
      { name: '-', calls: 1 },
      { name: rig.cwd, calls: 2 },
    ],
    model: [
      { name: 'other-model', cost: null },
      { name: 'test-model', input: 1800, output: 200, cost: 2 },
    ],
    purpose: [
      { name: 'chat', calls: 2 },
      { name: 'doctor', calls: 1 },
    ],
  });
  const { stdout } = await rig.knack(['usage', '--by', 'model']);
  expect(stdout).toContain('Today: $2.00 + unknown (no cap)');
  expect(stdout).toMatch(/other-model .* unknown \*\ntest-model +2 +1800 +0 +200 +\$2\.00\n.*any cap: other-model/s);
  expect(stdout).not.toContain('purpose');
});

test.each(['daily_cost', 'monthly_cost'])('%s counts what other processes spent', async (cap) => {
  const rig = await createRig({ config: `${PRICED}limits:\n  ${cap}: 1\n` });
  await (await rig.open()).prompt('Hi');

  expect(await rig.knack(['-p', 'Hi'])).toEqual({
    code: 3,
    stdout: '',
    stderr: expect.stringContaining(`limits.${cap}`),
  });
  expect(rig.model.requests).toHaveLength(1);
  expect((await rig.knack(['usage'])).stdout).toContain('$1.00 (cap $1.00)');
});
