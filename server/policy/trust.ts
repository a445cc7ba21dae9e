import { sha256 } from '../config/sha256.ts';
import type { FactStore } from '../store/facts.ts';

/** Something in a workspace that would run a program or widen rights. */
export interface Demand {
  /** Where it stands, relative to the repository. */
  source: string;
  /** What it would do, a line each. */
  effects: string[];
  /** Hashes of whatever else decides what it does, such as a script that it names. */
  contents: string[];
}

export function fingerprint({ source, effects, contents }: Demand): string {
  return sha256(JSON.stringify([source, effects, contents]));
}

/** One pass may ask about a thousand skills. The reading serves that pass alone: it ends at a change or an `await`. */
const readings = new Map<Trust, Set<string>>();

/** What the user has trusted in one project. It is the content that is trusted, so a change waits again. */
export class Trust {
  constructor(
    private readonly facts: FactStore,
    private readonly project: string,
  ) {}

  covers(demand: Demand): boolean {
    if (readings.size === 0) queueMicrotask(() => readings.clear());
    const reading = readings.get(this) ?? new Set(this.trusted());
    readings.set(this, reading);
    return reading.has(fingerprint(demand));
  }

  grant(demands: Demand[]): void {
    readings.clear();
    this.facts.set('trust', this.project, [...new Set([...this.trusted(), ...demands.map(fingerprint)])]);
  }

  revoke(): void {
    readings.clear();
    this.facts.forget('trust', this.project);
  }

  private trusted(): string[] {
    return this.facts.get('trust', this.project) ?? [];
  }
}
