import { estimateTokens } from '../models/tokens.ts';

/** No text is cut shorter: the mark of the cut would be all that is left. */
export const SMALLEST_CLIP = 50;

const LONE_SURROGATE = /\p{Surrogate}/gu;

function lineCount(text: string): number {
  let count = 1;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

/** Cuts the middle out, since a text tells its subject at the start and its outcome at the end. */
export function clip(text: string, tokens: number, advice = ''): string {
  const size = estimateTokens(text);
  const allowed = Math.max(tokens, SMALLEST_CLIP);
  if (size <= allowed) return text;
  const markTokens = 20 + estimateTokens(advice);
  const chars = Math.floor((text.length * Math.max(allowed - markTokens, 1)) / size);
  let head = text.slice(0, Math.ceil(chars * 0.7));
  let tail = text.slice(text.length - Math.floor(chars * 0.3));
  // One end may be denser than the whole, as when Chinese follows ASCII.
  while (estimateTokens(head + tail) > Math.max(allowed - markTokens, 1) + 1) {
    head = head.slice(0, Math.floor(head.length * 0.9));
    tail = tail.slice(Math.ceil(tail.length * 0.1));
  }
  const lines = lineCount(text);
  const first = lineCount(head);
  const last = lines - lineCount(tail) + 1;
  const what = last > first ? `Lines ${first}-${last} of ${lines}` : 'Text';
  const mark = `[${what} cut to fit the context window.${advice && ` ${advice}`}]`;
  return `${head}\n${mark}\n${tail}`.replace(LONE_SURROGATE, '');
}

/** The largest cap on each size that keeps their sum within the budget; Infinity if they fit as they are. */
export function fairShare(sizes: number[], budget: number, least = SMALLEST_CLIP): number {
  const sorted = [...sizes].sort((a, b) => a - b);
  let left = budget;
  for (const [index, size] of sorted.entries()) {
    const share = Math.floor(left / (sorted.length - index));
    if (size > share) return Math.max(share, least);
    left -= size;
  }
  return Infinity;
}

/** As many of the last items as fit, in their order. */
export function lastThatFit<Item>(items: Item[], budget: number, sizeOf: (item: Item) => number): Item[] {
  let left = budget;
  const lastLeftOut = items.findLastIndex((item) => {
    left -= sizeOf(item);
    return left < 0;
  });
  return items.slice(lastLeftOut + 1);
}

export const sum = (sizes: number[]) => sizes.reduce((total, size) => total + size, 0);
