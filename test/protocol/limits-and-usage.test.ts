import { expect, test } from 'vitest';
import { read } from '../support/calls.ts';
import { call, latch, refusal } from '../support/model.ts';
import { createRig } from '../support/rig.ts';

/** A scripted call of 900 + 100 tokens costs one dollar. */
const PRICED = 'models:\n  test-model:\n    price: { input: 1000, output: 1000, cached_input: 0 }\n';
const files = { 'a.txt': 'alpha\n', 'b.txt': 'beta\n' };
const usageByModel = async (rig) => JSON.parse((await rig.knack(['usage', '--json'])).stdout).model;

test('at the step limit the open plan entries are listed, and /continue goes on', async () => {
  const rig = await createRig({ files, config: 'limits:\n  steps: 2\n' });
  const editor = await rig.open();
  const entries = [
    { content: 'Look around', status: 'completed' },
    { content: 'Mend the total', status: 'pending' },
  ];
  rig.model.script(call('plan', { entries }), read('a.txt'), read('b.txt'));

  const paused = await editor.prompt('Work');

  expect(paused.stopReason).toBe('max_turn_requests');
  expect(paused.text).toMatch(/2 steps.*limits\.steps.*What remains.*Mend the total.*\/continue/s);
  expect(paused.text).not.toContain('Look around');
  expect(rig.model.requests).toHaveLength(2);
  expect(await editor.prompt('/continue')).toMatchObject({ stopReason: 'end_turn', text: 'Done.' });
  expect(rig.model.results().join()).toMatch(/alpha.*beta/s);
});

test('at the cost limit of a turn the last result is named, and /continue has a fresh allowance', async () => {
  const rig = await createRig({ files, config: `${PRICED}limits:\n  turn_cost: 1.5\n` });
  const editor = await rig.open();
  rig.model.script(read('a.txt'), read('b.txt'), read('a.txt'));

  const paused = await editor.prompt('Work');

  expect(paused.text).toMatch(/\$1\.50 a turn.*\$2\.00 is spent.*What remains.*Read b\.txt.*\/continue/s);
  expect(rig.model.requests).toHaveLength(2);
  expect((await editor.prompt('/continue')).text).toBe('Done.');
});

test('the daily and monthly caps count every process, and raising one lets the work go on', async () => {
  const rig = await createRig({ files, config: `${PRICED}limits:\n  daily_cost: 2\n` });
  const [one, two] = await Promise.all([rig.open(), rig.open()]);
  await one.prompt('Spend');
  rig.model.script(read('a.txt'));

  expect((await two.prompt('Spend')).text).toMatch(/\$2\.00 a day.*daily_cost.*Read a\.txt.*Raise the cap/s);
  expect((await one.prompt('More')).text).toMatch(/a day.*not sent to the model/s);
  expect(rig.model.requests).toHaveLength(2);

  rig.configure(`${PRICED}limits:\n  monthly_cost: 3\n`);
  expect((await two.prompt('/continue')).text).toBe('Done.');
  expect((await one.prompt('/continue')).text).toMatch(/\$3\.00 a month.*monthly_cost/s);
  expect(rig.model.requests).toHaveLength(3);
});

test('every call has a usage row: answered, refused, uncounted, cancelled or killed', async () => {
  const rig = await createRig({ config: PRICED });
  const editor = await rig.open();
  const held = { text: 'So far', hold: latch().opened };
  rig.model.script(refusal(503, 'Busy'), 'Counted.', { text: 'Uncounted.', usage: false }, held, held);
  await editor.prompt('One');
  await editor.prompt('Two');
  const cancelled = editor.prompt('Three');
  await expect.poll(() => rig.model.requests).toHaveLength(4);
  await editor.cancel();
  await cancelled;
  const killed = editor.prompt('Four').catch(() => {});
  await expect.poll(() => rig.model.requests).toHaveLength(5);
  await editor.kill();
  await killed;

  const [total] = await usageByModel(rig);
  expect(total).toMatchObject({ name: 'test-model', calls: 5, estimatedCalls: 3, unpricedCalls: 0 });
  expect(total.cost).toBeGreaterThan(2);
});

test("cached tokens have their own price, and the provider's bill outranks any price", async () => {
  const rig = await createRig({ config: PRICED });
  const editor = await rig.open();
  const usage = { prompt_tokens: 900, completion_tokens: 100, prompt_tokens_details: { cached_tokens: 500 } };
  rig.model.script({ text: 'Hi', usage }, { text: 'Hi', usage: { ...usage, cost: 0.25 } });

  await editor.prompt('One');
  await editor.prompt('Two');

  const totals = editor.since().of('usage_update');
  expect(totals.map(({ cost }) => cost.amount)).toEqual([0.5, 0.75]);
});

test('an unknown price shows as unknown, never as free, and a cap says that it cannot count it', async () => {
  const rig = await createRig({ config: 'limits:\n  daily_cost: 1\n' });
  const editor = await rig.open();

  const turn = await editor.prompt('Hi');

  expect(turn.text).toMatch(/price of test-model is unknown.*count as nothing.*"test-model": \{ price/s);
  expect(turn.of('usage_update')[0].cost).toBeUndefined();
  expect((await editor.prompt('/usage')).text).toMatch(
    /session: unknown.*Today: unknown.*nothing toward any cap: test-model \(1\)/s,
  );
  expect(await usageByModel(rig)).toMatchObject([{ calls: 1, input: 900, output: 100, cost: null }]);
});

test('a cap on the turn alone is warned of too, doctor says so, and the advice works as it stands', async () => {
  const limits = 'limits: { turn_cost: 1 }\n';
  const rig = await createRig({ config: limits, env: { KNACK_MODEL: 'acme/new-5.1' } });
  expect((await rig.knack(['-p', 'Hi'])).stderr).toContain('count as nothing toward your spending caps');
  rig.model.script(call('ready', {}));
  expect((await rig.knack(['doctor'])).stdout).toMatch(/^warning +model .*count as nothing/m);

  const [, advice] = (await rig.knack(['usage'])).stdout.match(/toward any cap: acme\/new-5\.1 \(2\).*`(.+)`/);
  rig.configure(limits + advice);
  expect((await rig.knack(['-p', 'Hi'])).stderr).not.toContain('unknown');
  expect((await rig.knack(['usage'])).stdout).toContain('Today: $0.0042 + unknown');
});
