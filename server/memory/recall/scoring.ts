// How well a passage answers a query: BM25, widened by what was said around it, then weighed by kind, age and project.
import type { Kind } from './passage.ts';
import { DAY_MS, daysOutside, type Period } from './period.ts';

export const TUNING = {
  /** BM25's k1 and b. */
  saturation: 0.6,
  lengthEffect: 0.3,
  usualTerms: 30,
  /** The share of a term's weight that a passage gets from a neighbour that holds it: one and two places away. */
  before: [0.5, 0.4],
  after: [0.35, 0.25],
  /** An answer seldom repeats the words of its question. */
  beforeIfQuestion: 0.8,
  question: 0.85,
  /** The share of a term's weight that a passage gets when another part of its session holds the term. */
  session: 0.2,
  /** For two terms that follow each other as in the query. */
  phrase: 0.2,
  inPeriod: 1,
  periodSlackDays: 5,
  recent: 0.15,
  recentHalfLifeDays: 30,
  otherProject: 0.6,
  kinds: { user: 1, agent: 1, action: 0.9, output: 0.6, note: 1.3 } satisfies Record<Kind | 'note', number>,
};

export const rarity = (count: number, total: number) =>
  Math.log(1 + (Math.max(total, count) - count + 0.5) / (count + 0.5));

/** What one text holds of the query. */
export interface Match {
  /** For each term, from 0 to about 1. */
  strengths: number[];
  bonus: number;
  isQuestion: boolean;
}

export interface Surroundings {
  /** Nearest first. */
  before: Match[];
  after: Match[];
  /** Whether the session holds each term. */
  inSession: boolean[];
}

export const ALONE: Surroundings = { before: [], after: [], inSession: [] };

export class Scorer {
  private readonly padded: string[];

  constructor(
    terms: string[],
    readonly weights: number[],
    private readonly period: Period | undefined,
    private readonly now: number,
  ) {
    this.padded = terms.map((term) => ` ${term} `);
  }

  match({ terms, text }: { terms: string; text: string }): Match {
    const { saturation, lengthEffect, usualTerms, phrase } = TUNING;
    const all = ` ${terms} `;
    const damping = saturation * (1 - lengthEffect + (lengthEffect * occurrences(all, ' ')) / usualTerms);
    let bonus = 0;
    const strengths = this.padded.map((term, number) => {
      const count = occurrences(all, term);
      if (count === 0) return 0;
      const [weight = 0, nextWeight = 0] = this.weights.slice(number, number + 2);
      const next = this.padded[number + 1];
      if (next && all.includes(term + next.slice(1))) bonus += phrase * Math.min(weight, nextWeight);
      return (count * (saturation + 1)) / (count + damping);
    });
    return { strengths, bonus, isQuestion: /[?？]\s*$/.test(text) };
  }

  relevance(own: Match, { before, after, inSession }: Surroundings): number {
    const shares = [
      ...before.map(({ isQuestion }, place) =>
        place === 0 && isQuestion ? TUNING.beforeIfQuestion : TUNING.before[place],
      ),
      ...after.map((_, place) => TUNING.after[place]),
    ];
    const neighbours = [...before, ...after];
    let sum = 0;
    for (const [term, weight] of this.weights.entries()) {
      let strength = Math.max(own.strengths[term] ?? 0, inSession[term] ? TUNING.session : 0);
      for (const [place, { strengths }] of neighbours.entries())
        strength = Math.max(strength, (strengths[term] ?? 0) * (shares[place] ?? 0));
      sum += weight * strength;
    }
    return (sum + own.bonus) * (own.isQuestion ? TUNING.question : 1);
  }

  /** The factor for everything but the words. */
  standing(kind: Kind | 'note', at: number, isOwnProject: boolean): number {
    const age = Math.max(0, this.now - at) / DAY_MS;
    const timing = this.period
      ? TUNING.inPeriod * 0.5 ** (daysOutside(this.period, at) / TUNING.periodSlackDays)
      : TUNING.recent * 0.5 ** (age / TUNING.recentHalfLifeDays);
    return TUNING.kinds[kind] * (1 + timing) * (isOwnProject ? 1 : TUNING.otherProject);
  }
}

function occurrences(text: string, part: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) count++;
  return count;
}
