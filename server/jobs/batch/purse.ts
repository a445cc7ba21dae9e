// What a batch has spent. It is read from the usage rows, so runs that a crash cut off count too.
import { Budget } from '../../agent/budget.ts';
import type { Config } from '../../config/schema.ts';
import { formatCost } from '../../models/prices.ts';
import type { Store } from '../../store/store.ts';
import { type CallLabel, type Spending, UsageStore } from '../../store/usage.ts';
import type { Spent } from '../spent.ts';
import type { BatchOptions } from './plan.ts';

function add(spent: Spent, { input, output, cost }: Spending, sign: 1 | -1): void {
  spent.tokens += sign * (input + output);
  if (cost !== null) spent.cost = (spent.cost ?? 0) + sign * cost;
}

export class Purse {
  readonly spent: Spent;
  /** It stands once a call has been refused: estimates can settle lower, and each new run would be cut off too. */
  refusal: string | undefined;

  constructor(
    readonly store: Store,
    readonly label: Pick<CallLabel, 'project' | 'session' | 'purpose'>,
    private readonly options: BatchOptions,
    private readonly limits: Config['limits'],
  ) {
    const sql = 'SELECT total(input + output) AS tokens, sum(cost) AS cost FROM usage WHERE session = ?';
    this.spent = store.database.get<Spent>(sql, label.session) ?? { tokens: 0, cost: null };
  }

  /** Why no further call may start, if that is so. */
  get exhaustion(): string | undefined {
    if (this.refusal) return this.refusal;
    const { maxCost = Infinity, maxTokens = Infinity } = this.options;
    const { cost, tokens } = this.spent;
    if ((cost ?? 0) >= maxCost) return `Stopped at the budget of ${formatCost(maxCost)}. Raise --max-cost to go on.`;
    if (tokens >= maxTokens) return `Stopped at the budget of ${maxTokens} tokens. Raise --max-tokens to go on.`;
    // A budget of which nothing is spent can only have reached the day's cap or the month's.
    return new Budget(this.limits, this.store.usage).reached()?.text;
  }
}

/** Puts one run's calls on the real project's bill and on the batch's. */
export class RunUsage extends UsageStore {
  readonly total: Spent = { tokens: 0, cost: null };
  private readonly estimates = new Map<number, Spending>();

  constructor(
    private readonly purse: Purse,
    private readonly onExhausted: (reason: string) => never,
  ) {
    super(purse.store.database);
  }

  override open({ provider, model }: CallLabel, estimate: Spending): number {
    const { exhaustion, label, spent } = this.purse;
    this.purse.refusal = exhaustion;
    if (exhaustion) this.onExhausted(exhaustion);
    const id = super.open({ ...label, provider, model }, estimate);
    this.estimates.set(id, estimate);
    add(spent, estimate, 1);
    return id;
  }

  override settle(id: number, spending: Spending): void {
    super.settle(id, spending);
    const estimate = this.estimates.get(id);
    if (estimate) add(this.purse.spent, estimate, -1);
    for (const spent of [this.purse.spent, this.total]) add(spent, spending, 1);
  }
}
