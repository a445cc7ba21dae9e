import type { Runtime } from '../runtime/runtime.ts';
import { describeCost, describeSpending, describeUnpriced } from '../runtime/spending.ts';
import { localDay, USAGE_GROUPS, type UsageGroup } from '../store/usage.ts';
import { stdout } from './terminal.ts';

export async function showUsage(
  runtime: Runtime,
  { by, days, json }: { by?: UsageGroup; days: number; json?: boolean },
): Promise<void> {
  const { usage } = runtime.store;
  const { limits } = (await runtime.settings()).config;
  const start = new Date();
  start.setDate(start.getDate() - Math.max(days - 1, 0));
  const since = localDay(start);
  const groups = (by ? [by] : USAGE_GROUPS).map((group) => [group, usage.totals(group, since)] as const);
  if (json) {
    const caps = { daily: limits.daily_cost ?? null, monthly: limits.monthly_cost ?? null };
    stdout.json({ since, caps, ...Object.fromEntries(groups) });
    return;
  }

  for (const line of describeSpending(usage, limits)) stdout.line(line);
  const all = groups.flatMap(([, totals]) => totals);
  if (all.length === 0) stdout.line(`No model calls since ${since}.`);
  for (const [group, totals] of all.length > 0 ? groups : []) {
    const rows = totals.map((total) => [
      total.name,
      ...[total.calls, total.input, total.cached, total.output].map(String),
      describeCost(total) + (total.estimatedCalls > 0 ? ' *' : ''),
    ]);
    stdout.line();
    stdout.table([[group, 'calls', 'input', 'cached', 'output', 'cost'], ...rows]);
  }
  if (all.some(({ estimatedCalls }) => estimatedCalls > 0))
    stdout.line('\n* Partly estimated: the provider gave no counts for some calls.');
  const unpriced = describeUnpriced(usage, since);
  if (unpriced) stdout.line(`\n${unpriced}`, 'yellow');
}
