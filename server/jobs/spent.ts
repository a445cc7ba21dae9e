import { formatCost } from '../models/prices.ts';

export interface Spent {
  tokens: number;
  /** Null while no call had a known price. */
  cost: number | null;
}

export const describeSpent = ({ tokens, cost }: Spent) =>
  `${tokens} tokens${cost === null ? '' : `, ${formatCost(cost)}`}`;
