import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Database } from '../../server/store/database.ts';
import { MIGRATIONS } from '../../server/store/migrations.ts';
import { localDay, USAGE_GROUPS, UsageStore } from '../../server/store/usage.ts';
import { scratchFolder } from '../support/rig.ts';

const WITHOUT_SUMS = MIGRATIONS.slice(
  0,
  MIGRATIONS.findIndex((step) => step.includes('CREATE TABLE usage_days')),
);

function open(path, migrations) {
  const database = new Database(path, migrations);
  onTestFinished(() => database.close());
  return { database, usage: new UsageStore(database) };
}

const spending = (number) => ({
  ...{ input: 900 + number, cached: number % 7, output: number },
  cost: number % 5 === 0 || number % 3 === 0 ? null : number / 7919,
  estimated: number % 4 === 0,
});
const label = (number) => ({
  ...{ project: `project-${number % 2}`, provider: 'test', model: `model-${number % 3}` },
  purpose: number % 11 ? 'chat' : 'review',
});

function expectSumsOfRows({ database, usage }) {
  for (const group of USAGE_GROUPS) {
    const sums = database.all(
      `SELECT ${group} AS name, count(*) AS calls, sum(input) AS input, sum(cached) AS cached, sum(output) AS output,
         sum(cost) AS cost, sum(cost IS NULL) AS unpricedCalls, sum(estimated) AS estimatedCalls
       FROM usage GROUP BY name ORDER BY name`,
    );
    expect(usage.totals(group, '')).toEqual(
      sums.map((sum) => ({ ...sum, cost: sum.cost && expect.closeTo(sum.cost, 6) })),
    );
  }
  const today = database.get('SELECT total(cost) AS cost FROM usage WHERE day = ?', localDay(new Date()));
  expect(usage.spent('day')).toBeCloseTo(today.cost, 6);
}

test('an upgrade keeps every call, and the sums by day follow them, also those of an older Knack that still runs', () => {
  const path = join(scratchFolder(), 'state.db');
  const older = open(path, WITHOUT_SUMS);
  const ids = Array.from({ length: 200 }, (_, number) => older.usage.open(label(number), spending(number)));
  older.database.run("UPDATE usage SET day = '2025-01-0' || (id % 3 + 1) WHERE id <= 100");
  const rows = older.database.all('SELECT * FROM usage');

  const newer = open(path, MIGRATIONS);
  expect(newer.database.all('SELECT * FROM usage')).toEqual(rows);
  expectSumsOfRows(newer);

  for (const id of ids) {
    const { usage } = id % 2 ? older : newer;
    usage.settle(id, spending(id + 1));
    usage.settle(usage.open(label(id), spending(id)), spending(id + 2));
  }
  expectSumsOfRows(newer);
  expect(newer.database.get('PRAGMA integrity_check')).toEqual({ integrity_check: 'ok' });
});
