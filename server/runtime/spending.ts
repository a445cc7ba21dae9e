import { type Config, configSchema } from '../config/schema.ts';
import { formatCost, priceAdvice } from '../models/prices.ts';
import { localDay, type UsageStore, type UsageTotal } from '../store/usage.ts';

/** A sum never passes for complete while some of its calls have no price. */
export function describeCost({ cost, unpricedCalls }: Pick<UsageTotal, 'cost' | 'unpricedCalls'>): string {
  if (unpricedCalls === 0) return formatCost(cost ?? 0);
  return cost ? `${formatCost(cost)} + unknown` : 'unknown';
}

export const firstOfMonth = () => `${localDay(new Date()).slice(0, 7)}-01`;

/** Today and this month, each against its cap. */
export function describeSpending(usage: UsageStore, limits: Config['limits']): string[] {
  const today = localDay(new Date());
  const periods = [
    { name: 'Today', from: today, cap: limits.daily_cost },
    { name: 'This month', from: firstOfMonth(), cap: limits.monthly_cost },
  ];
  return periods.map(({ name, from, cap }) => {
    const days = usage.totals('day', from);
    const cost = days.reduce((sum, day) => sum + (day.cost ?? 0), 0);
    const unpricedCalls = days.reduce((sum, day) => sum + day.unpricedCalls, 0);
    return `${name}: ${describeCost({ cost, unpricedCalls })} (${cap === undefined ? 'no cap' : `cap ${formatCost(cap)}`})`;
  });
}

/** Whether the user has set a limit in dollars, and so counts on it. */
export function isCapped({ daily_cost, monthly_cost, turn_cost }: Config['limits']): boolean {
  return (daily_cost ?? monthly_cost) !== undefined || turn_cost !== configSchema.parse({}).limits.turn_cost;
}

export const unknownPriceWarning = (model: string) =>
  `The price of ${model} is unknown, so its calls count as nothing toward your spending caps. ${priceAdvice(model)}`;

/** What a bill from this day on leaves out, if anything. */
export function describeUnpriced(usage: UsageStore, fromDay: string): string | undefined {
  const models = usage.totals('model', fromDay).filter(({ unpricedCalls }) => unpricedCalls > 0);
  const costliest = models.toSorted((a, b) => b.input - a.input)[0];
  if (!costliest) return undefined;
  const calls = models.map(({ name, unpricedCalls }) => `${name} (${unpricedCalls})`).join(', ');
  return `Calls with no known price count as nothing toward any cap: ${calls}. ${priceAdvice(costliest.name)}`;
}
