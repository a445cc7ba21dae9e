import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Trust } from '../../server/policy/trust.ts';
import { Database } from '../../server/store/database.ts';
import { FactStore } from '../../server/store/facts.ts';
import { scratchFolder } from '../support/rig.ts';

test('a change of trust counts at once in this process, and from the next await if another made it', async () => {
  const database = new Database(join(scratchFolder(), 'state.db'));
  onTestFinished(() => database.close());
  const facts = new FactStore(database);
  const asking = new Trust(facts, 'shop');
  const changing = new Trust(facts, 'shop');
  const demand = { source: 'hook', effects: ['runs make'], contents: [] };

  expect(asking.covers(demand)).toBe(false);
  changing.grant([demand]);
  expect([asking.covers(demand), new Trust(facts, 'other').covers(demand)]).toEqual([true, false]);
  changing.revoke();
  expect(asking.covers(demand)).toBe(false);

  changing.grant([demand]);
  expect(asking.covers(demand)).toBe(true);
  facts.forget('trust', 'shop');
  await Promise.resolve();
  expect(asking.covers(demand)).toBe(false);
});
