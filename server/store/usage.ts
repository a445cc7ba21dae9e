import type { Database } from './database.ts';

export interface Tokens {
  /** All prompt tokens, the cached ones included. */
  input: number;
  cached: number;
  /** Those written to the cache, which some providers price higher. They count toward the cost and are not stored. */
  cacheWrites?: number;
  output: number;
}

export interface Spending extends Tokens {
  /** US dollars; null when the price is unknown. */
  cost: number | null;
  /** The provider reported no counts. */
  estimated: boolean;
}

export interface CallLabel {
  project: string;
  session?: string;
  provider: string;
  model: string;
  purpose: string;
}

export interface UsageTotal extends Tokens {
  name: string;
  calls: number;
  /** The sum over the calls whose price is known; null if there are none. */
  cost: number | null;
  unpricedCalls: number;
  estimatedCalls: number;
}

export const USAGE_GROUPS = ['day', 'project', 'model', 'purpose'] as const;
export type UsageGroup = (typeof USAGE_GROUPS)[number];

/** The user's clock, as 2026-12-25 18:30:00. */
export function localTime(date: Date): string {
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}

export const localDay = (date: Date) => localTime(date).slice(0, 10);

const DOLLARS = 'total(nanodollars) / 1e9';

/** A row of `usage` for each call. Triggers keep their sums by day in `usage_days`. */
export class UsageStore {
  constructor(private readonly database: Database) {}

  /** Written before the call is made, so that a crash cannot hide it and other processes count it. */
  open(label: CallLabel, spending: Spending): number {
    const now = new Date();
    const { lastInsertRowid } = this.database.run(
      `INSERT INTO usage (at, day, project, session, provider, model, purpose, input, cached, output, cost, estimated)
       VALUES (@at, @day, @project, @session, @provider, @model, @purpose, @input, @cached, @output, @cost, @estimated)`,
      { session: null, ...label, ...spending, estimated: Number(spending.estimated), at: +now, day: localDay(now) },
    );
    return Number(lastInsertRowid);
  }

  settle(id: number, spending: Spending): void {
    this.database.run(
      `UPDATE usage SET input = @input, cached = @cached, output = @output, cost = @cost, estimated = @estimated
       WHERE id = @id`,
      { ...spending, estimated: Number(spending.estimated), id },
    );
  }

  spent(period: 'day' | 'month'): number {
    const today = localDay(new Date());
    const from = period === 'day' ? today : `${today.slice(0, 7)}-01`;
    const sql = `SELECT ${DOLLARS} AS cost FROM usage_days WHERE day >= ?`;
    return this.database.get<{ cost: number }>(sql, from)?.cost ?? 0;
  }

  spentToday(purpose: string): { calls: number; cost: number } {
    const sql = `SELECT total(calls) AS calls, ${DOLLARS} AS cost FROM usage_days WHERE day = ? AND purpose = ?`;
    return this.database.get(sql, localDay(new Date()), purpose) ?? { calls: 0, cost: 0 };
  }

  hasPurpose(session: string, purpose: string): boolean {
    return Boolean(this.database.get('SELECT 1 FROM usage WHERE session = ? AND purpose = ?', session, purpose));
  }

  ofSession(session: string): Pick<UsageTotal, 'cost' | 'unpricedCalls'> {
    const sql = 'SELECT sum(cost) AS cost, total(cost IS NULL) AS unpricedCalls FROM usage WHERE session = ?';
    return this.database.get(sql, session) ?? { cost: null, unpricedCalls: 0 };
  }

  tokensOf(session: string): Tokens {
    const sums = 'total(input) AS input, total(cached) AS cached, total(output) AS output';
    return (
      this.database.get(`SELECT ${sums} FROM usage WHERE session = ?`, session) ?? { input: 0, cached: 0, output: 0 }
    );
  }

  totals(group: UsageGroup, fromDay: string): UsageTotal[] {
    return this.database.all<UsageTotal>(
      `SELECT ${group} AS name, sum(calls) AS calls, sum(input) AS input, sum(cached) AS cached, sum(output) AS output,
         iif(sum(calls) > sum(unpriced), ${DOLLARS}, NULL) AS cost, sum(unpriced) AS unpricedCalls,
         sum(estimated) AS estimatedCalls
       FROM usage_days WHERE day >= ? GROUP BY name ORDER BY name`,
      fromDay,
    );
  }
}
