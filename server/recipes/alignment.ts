// Says which of a node's old children belong to which of its new ones.
import { diffArrays } from 'diff';
import type { Node } from './syntax.ts';
import { similarity, wordsOf } from './tokens.ts';

const MAX_DIFFERENCES = 1000;
const MAX_PAIRINGS = 2500;

type Pair = readonly [number, number];

export function equalPairs(olds: Node[], news: Node[]): Pair[] {
  const pairs: Pair[] = [];
  let i = 0;
  let j = 0;
  const texts = (nodes: Node[]) => nodes.map(({ text }) => text);
  // Where edits turn items into copies of their neighbours, a shortest diff would shift the items against each other.
  if (olds.length === news.length && olds.length > 4) {
    const same = olds.flatMap((node, index) => (node.text === news[index]?.text ? [[index, index] as const] : []));
    if (same.length >= olds.length - 1) return same;
  }
  const parts = diffArrays(texts(olds), texts(news), { maxEditLength: MAX_DIFFERENCES }) ?? [];
  for (const { added, removed, count } of parts) {
    if (!added && !removed) for (let step = 0; step < count; step++) pairs.push([i + step, j + step]);
    if (!added) i += count;
    if (!removed) j += count;
  }
  return pairs;
}

/** Signs are too common to align by. They count as equal only at either end of what lies between equal words. */
export function equalTokens(olds: Node[], news: Node[]): Pair[] {
  const words = equalPairs(olds, news).filter(([i]) => olds[i]?.isNamed);
  const isEqual = (i: number, j: number) => olds[i]?.text === news[j]?.text;
  const pairs: Pair[] = [];
  let i = 0;
  let j = 0;
  for (const [nextI, nextJ] of [...words, [olds.length, news.length] as const]) {
    while (i < nextI && j < nextJ && isEqual(i, j)) pairs.push([i++, j++]);
    let back = 0;
    while (back < Math.min(nextI - i, nextJ - j) && isEqual(nextI - back - 1, nextJ - back - 1)) back++;
    for (; back >= 0; back--) pairs.push([nextI - back, nextJ - back]);
    i = nextI + 1;
    j = nextJ + 1;
  }
  return pairs.slice(0, -1);
}

/** The nodes that are the old and the new version of one thing, in order. */
export function similarPairs(olds: Node[], news: Node[], areStatements: boolean): Pair[] {
  const isParallel = olds.length === news.length;
  if (isParallel && (olds.length === 1 || !areStatements)) return olds.map((_, index) => [index, index]);
  if (olds.length * news.length > MAX_PAIRINGS) return isParallel ? olds.map((_, index) => [index, index]) : [];
  const oldWords = olds.map(({ text }) => wordsOf(text));
  const newWords = news.map(({ text }) => wordsOf(text));
  const candidates = olds.flatMap((old, i) =>
    news.map((fresh, j) => {
      const bonus = (old.kind === fresh.kind ? 0.2 : 0) + (isParallel && i === j ? 0.3 : 0);
      return {
        i,
        j,
        score: old.essence === fresh.essence ? 2 : similarity(oldWords[i] ?? [], newWords[j] ?? []) + bonus,
      };
    }),
  );
  const pairs: Pair[] = [];
  for (const { i, j } of candidates.filter(({ score }) => score >= 0.5).sort((a, b) => b.score - a.score))
    if (pairs.every(([a, b]) => (a - i) * (b - j) > 0)) pairs.push([i, j]);
  return pairs.sort(([a], [b]) => a - b);
}
