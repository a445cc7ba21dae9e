import { KnackError } from '../config/errors.ts';
import type { Config } from '../config/schema.ts';
import { formatCost } from '../models/prices.ts';
import type { Spending, UsageStore } from '../store/usage.ts';

export interface Limit {
  text: string;
  /** Another turn can carry on at once. */
  resumable: boolean;
}

export interface TurnLimits {
  steps: number;
  turn_cost: number;
  /** Input and output of all its calls. */
  tokens?: number;
}

export function lowered(limits: Config['limits'], lower: Partial<TurnLimits> = {}): Config['limits'] & TurnLimits {
  const { steps = Infinity, turn_cost = Infinity, tokens } = lower;
  return { ...limits, steps: Math.min(limits.steps, steps), turn_cost: Math.min(limits.turn_cost, turn_cost), tokens };
}

/** One to act, and one to report. */
const FEWEST_STEPS = 2;

/** What one turn may still spend. */
export class Budget {
  cost = 0;
  tokens = 0;
  /** Those of its subagents too. */
  steps = 0;

  constructor(
    private readonly limits: Config['limits'] & TurnLimits,
    private readonly usage: UsageStore,
    /** The budget that this one is a share of. */
    private readonly whole?: Budget,
  ) {}

  get stepsLeft(): number {
    return this.limits.steps - this.steps;
  }

  spend(spending: Spending): void {
    this.cost += spending.cost ?? 0;
    this.tokens += spending.input + spending.output;
    this.whole?.spend(spending);
  }

  countStep(): void {
    this.steps++;
    this.whole?.countStep();
  }

  /** Splits what is left evenly among subagents and this turn, which has to finish too. Each call gives one share. */
  divide(subagents: number): () => Budget {
    const steps = Math.floor(this.stepsLeft / (subagents + 1));
    const turn_cost = (this.limits.turn_cost - this.cost) / (subagents + 1);
    if (steps < FEWEST_STEPS || (this.cost > 0 && turn_cost <= 0))
      throw new KnackError('invalid', "Too little of this turn's budget is left to share. Do the work yourself.");
    return () => new Budget({ ...this.limits, steps, turn_cost }, this.usage, this);
  }

  /** For a call outside a turn, which cannot pause. */
  assertUnderCaps(): void {
    const limit = this.reached();
    if (limit) throw new KnackError('failed', `${limit.text} Raise the cap in config.yaml.`);
  }

  /** The limit that forbids another step, if any. The caps count what every process on this home has spent. */
  reached(): Limit | undefined {
    const { limits } = this;
    for (const [period, key] of [
      ['day', 'daily_cost'],
      ['month', 'monthly_cost'],
    ] as const) {
      const cap = limits[key];
      const spent = cap === undefined ? 0 : this.usage.spent(period);
      if (cap !== undefined && spent >= cap) {
        const text = `Stopped at the cap of ${formatCost(cap)} a ${period} (limits.${key}): ${formatCost(spent)} is spent.`;
        return { text, resumable: false };
      }
    }
    if (limits.tokens !== undefined && this.tokens >= limits.tokens)
      return { text: `Stopped at its budget of ${limits.tokens} tokens: ${this.tokens} are spent.`, resumable: false };
    const isSpent = this.cost > 0 && this.cost >= limits.turn_cost;
    if (this.whole && (this.stepsLeft <= 0 || isSpent)) {
      const share = isSpent ? formatCost(limits.turn_cost) : `${limits.steps} steps`;
      return { text: `Stopped at its share of the turn's budget, ${share}.`, resumable: false };
    }
    if (this.stepsLeft <= 0) {
      return { text: `Paused at the limit of ${limits.steps} steps a turn (limits.steps).`, resumable: true };
    }
    if (isSpent) {
      const text = `Paused at the limit of ${formatCost(limits.turn_cost)} a turn (limits.turn_cost): ${formatCost(this.cost)} is spent.`;
      return { text, resumable: true };
    }
    return undefined;
  }
}
