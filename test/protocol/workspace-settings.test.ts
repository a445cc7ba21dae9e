import { expect, test } from 'vitest';
import { fingerprint } from '../../server/policy/trust.ts';
import { openDatabase } from '../support/recall.ts';
import { createRig } from '../support/rig.ts';
import { jsonOf } from '../support/skills.ts';

const FOR_HOME = 'schedules:\n  daily_cost: 9\ninbox:\n  webhook: http://127.0.0.1:1/hook\n';
const MISPLACED = /sets schedules\.daily_cost, inbox\.webhook, which has no effect.*config\.yaml in Knack's home/;
const WIDENING = 'limits:\n  steps: 500\n';

const rigWith = (yaml) => createRig({ files: { '.knack/config.yaml': yaml } });

test("a workspace's schedules and inbox ask for no trust, and the user hears where they belong", async () => {
  const rig = await rigWith(FOR_HOME);
  const { text } = await (await rig.open()).prompt('hi');
  expect(text).toMatch(MISPLACED);
  expect(text).not.toContain('trust');
  expect(await jsonOf(rig, ['trust'])).toMatchObject({ items: [], problem: expect.stringMatching(MISPLACED) });
});

test('the keys beside them wait for trust as ever, and the user still hears of them once it is given', async () => {
  const rig = await rigWith(FOR_HOME + WIDENING);
  const editor = await rig.open();
  expect((await editor.prompt('hi')).text).toContain('sets limits.steps, which waits');
  const { items } = await jsonOf(rig, ['trust', 'grant']);
  expect(items).toMatchObject([{ effects: ['sets limits.steps: 500'], trusted: true }]);

  const { text } = await editor.prompt('hi');
  expect(text).toMatch(MISPLACED);
  expect(text).not.toContain('waits');
});

test('trust that an earlier version stored for such a file still holds', async () => {
  const rig = await rigWith(FOR_HOME + WIDENING);
  await rig.knack(['trust', 'grant']);
  const effects = [
    'sets schedules.daily_cost: 9',
    'sets inbox.webhook: "http://127.0.0.1:1/hook"',
    'sets limits.steps: 500',
  ];
  const stored = JSON.stringify([fingerprint({ source: '.knack/config.yaml', effects, contents: [] })]);
  const update = openDatabase(rig, 'state.db').prepare("UPDATE facts SET value = ? WHERE scope = 'trust'");
  expect(update.run(stored).changes).toBe(1);

  expect((await jsonOf(rig, ['trust'])).items).toMatchObject([{ trusted: true }]);
  expect((await (await rig.open()).prompt('hi')).text).not.toContain('waits');
});
