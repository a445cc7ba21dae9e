// Decides what a compaction takes away. `room` is the estimated tokens that the conversation may fill. Each plan
// frees far more than the next step needs, since every compaction costs the provider's cache.
import { TOKENS_PER_IMAGE } from '../models/tokens.ts';
import type { Cut, Limits } from '../store/events.ts';
import { fairShare, SMALLEST_CLIP, sum } from './clip.ts';
import { type Entry, isRequest, outputSizes, ruleSizes, sizeOf, withCuts, wordSizes } from './entries.ts';
import { withSummary } from './summary-entries.ts';

/** Shares of the room. */
const SHARE = {
  /** The latest exchanges, which stay whole. */
  recent: 0.25,
  /** What the user typed, and notes, once the model has read them. */
  words: 0.5,
  /** With less for output than this, no work can be done. */
  leastOutput: 0.1,
  /** A summary is due if dropping old output leaves more than this... */
  crowded: 0.6,
  /** ...and it would free this much. */
  worthACall: 0.15,
  /** Above this, even the latest output is cut... */
  full: 0.95,
  /** ...down to this. */
  afterClipping: 0.8,
};
const DROPPED: Limits = { outputTokens: SMALLEST_CLIP, images: 0 };
const SMALLEST: Limits = { ...DROPPED, wordTokens: SMALLEST_CLIP, ruleTokens: SMALLEST_CLIP };

const wordAndRuleSizes = (entry: Entry) => [...wordSizes(entry), ...ruleSizes(entry)];

/** The tokens that each part of a summary may take. */
export function allowancesFor(room: number): { text: number; state: number; carried: number } {
  const share = (part: number, most: number) => Math.floor(Math.min(room * part, most));
  return { text: share(0.12, 2000), state: share(0.08, 1500), carried: share(0.07, 3000) };
}

/** Where the latest exchanges start: as many as fit, and always the last, whose results the model has yet to read. */
function recentStart(entries: readonly Entry[], budget: number): number {
  let start = entries.length;
  let size = 0;
  for (const [index, entry] of [...entries.entries()].reverse()) {
    size += sizeOf([entry]);
    if (entry.summary !== undefined || (size > budget && start < entries.length)) break;
    if (entry.message.role !== 'tool') start = index;
  }
  return start;
}

function recentBudget(entries: readonly Entry[], room: number): number {
  const words = sum(entries.slice(entries.findLastIndex(isRequest)).flatMap(wordAndRuleSizes));
  return (room - Math.min(words, room * SHARE.words)) * SHARE.recent;
}

/** Drops old output and images. Those of the current request keep a share. */
function dropOld(entries: readonly Entry[], room: number): Cut[] {
  const start = recentStart(entries, recentBudget(entries, room));
  const at = entries.findLastIndex(isRequest);
  const request = entries[at];
  if (!request || at >= start) return [{ from: 0, to: start, ...DROPPED }];
  const share = room * SHARE.recent;
  const outputTokens = fairShare(outputSizes(request), share);
  return [
    { from: 0, to: at, ...DROPPED },
    { from: at, to: at + 1, images: Math.floor(share / TOKENS_PER_IMAGE), ...finite({ outputTokens }) },
    { from: at + 1, to: start, ...DROPPED },
  ];
}

/** Events are JSON, which has no Infinity. */
const finite = (limits: Limits): Limits =>
  Object.fromEntries(Object.entries(limits).filter(([, limit]) => limit !== Infinity));

/** The cuts that need no model: old output first, and then whatever is too large by itself. */
export function planCuts(entries: readonly Entry[], room: number): Cut[] {
  const cuts = dropOld(entries, room);
  let left = withCuts(entries, cuts);
  const isFull = () => sizeOf(left) > room * SHARE.full;
  const total = (sizes: typeof wordSizes) => sum(left.flatMap(sizes));
  function limitAll(limits: Limits): void {
    const cut = { from: 0, to: entries.length, ...finite(limits) };
    cuts.push(cut);
    left = withCuts(left, [cut]);
  }

  const forImages = (room - Math.min(total(ruleSizes), room * SHARE.words)) / 2;
  if (isFull()) limitAll({ images: Math.floor(forImages / TOKENS_PER_IMAGE) });
  const rest = sizeOf(left) - total(wordAndRuleSizes) - total(outputSizes);
  const leastOutput = Math.min(total(outputSizes), room * SHARE.leastOutput);
  let forWords = room * SHARE.words;
  // Rules are told only once, so they stay whole unless they leave no room to work.
  const rulesFit = rest + total(ruleSizes) + Math.min(total(wordSizes), forWords) + leastOutput <= room * SHARE.full;
  if (!rulesFit) {
    const shared = Math.min(forWords, room * SHARE.full - rest - leastOutput);
    limitAll({ ruleTokens: fairShare(left.flatMap(wordAndRuleSizes), shared) });
    forWords -= total(ruleSizes);
  }
  const free = room * SHARE.afterClipping - rest - total(ruleSizes);
  const last = entries.at(-1);
  // A request that the model has yet to read is cut only if nothing else helps.
  if (!last || !isRequest(last)) limitAll({ wordTokens: fairShare(left.flatMap(wordSizes), forWords) });
  else if (isFull()) {
    const forOutput = Math.min(total(outputSizes), room * SHARE.recent);
    limitAll({ wordTokens: fairShare(left.flatMap(wordSizes), free - forOutput) });
  }
  const leftForOutput = Math.max(free - total(wordSizes), rulesFit ? leastOutput : 0);
  if (isFull()) limitAll({ outputTokens: fairShare(left.flatMap(outputSizes), leftForOutput) });
  return cuts;
}

const holdsWork = (entries: readonly Entry[]) =>
  entries.some(({ message, summary }) => message.role === 'assistant' && summary === undefined);

/** How many of the last messages a summary would leave as they are. Undefined if there is nothing to summarise. */
export function keptBySummary(entries: readonly Entry[], room: number): number | undefined {
  const budget = Math.min(recentBudget(entries, room), sizeOf(entries) * SHARE.recent);
  const start = recentStart(entries, budget);
  const recent = withCuts(entries.slice(start), [{ from: 0, to: Infinity, ...SMALLEST }]);
  // A reply is never cut, so one that is too large, such as the write of a long file, is summarised too.
  const isTooLarge = sizeOf(recent) > room * SHARE.recent && !recent.some(isRequest);
  const isOnlyAnswer = entries.at(-1)?.message.role === 'assistant' && !holdsWork(entries.slice(0, start));
  const kept = isTooLarge || isOnlyAnswer ? 0 : recent.length;
  return holdsWork(entries.slice(0, entries.length - kept)) ? kept : undefined;
}

/** Whether cuts alone would leave too little room. */
export function needsSummary(entries: readonly Entry[], room: number, kept: number): boolean {
  const trimmed = withCuts(entries, dropOld(entries, room));
  if (sizeOf(trimmed) <= room * SHARE.crowded) return false;
  const { text, carried } = allowancesFor(room);
  const summarised = withSummary(trimmed, { kept, text: '', state: '', author: 'code', carriedTokens: carried });
  const freed = sizeOf(trimmed) - sizeOf(summarised) - text;
  return freed >= room * SHARE.worthACall || sizeOf(withCuts(entries, planCuts(entries, room))) > room * SHARE.full;
}
