// Generalises edits inside strings and comments: one piece of text gives way to another.
import { kindRule } from './facts.ts';
import { isProse } from './kinds.ts';
import { distinct, sharedEnds } from './lists.ts';
import { applyReplace, literal } from './matches.ts';
import type { Proposal } from './proposal.ts';
import type { Site } from './sites.ts';
import { escapeRegex, isCompound, isWord } from './tokens.ts';

const MAX_CONTEXT = 4;
const MAX_PIECES = 40;
/** Stands for text that an edit keeps between two changes. */
const KEPT = '\0';

interface Reading {
  left: string[];
  lost: string;
  gained: string;
  right: string[];
}

const piecesOf = (text: string): string[] => text.match(/\w+|./gsu) ?? [];

/** Both texts with `KEPT` in place of the longest run of pieces that they share. */
function aroundSharedRun(old: string[], fresh: string[]): string[] | undefined {
  let best = { i: 0, j: 0, length: 0 };
  for (const i of old.keys()) {
    for (const j of fresh.keys()) {
      let length = 0;
      while (i + length < old.length && old[i + length] === fresh[j + length]) length++;
      if (length > best.length) best = { i, j, length };
    }
  }
  const { i, j, length } = best;
  const isEnclosed = i > 0 && i + length < old.length;
  return length > 0 && isEnclosed
    ? [old.toSpliced(i, length, KEPT).join(''), fresh.toSpliced(j, length, KEPT).join('')]
    : undefined;
}

/** The ways to read the first difference: up to where the texts agree again, or up to the last difference. */
function* readings({ before, after }: Site): Generator<Reading> {
  const old = piecesOf(before);
  const fresh = piecesOf(after);
  const { head, tail } = sharedEnds(old, fresh);
  const reading = (oldEnd: number, newEnd: number) => ({
    left: old.slice(0, head),
    lost: old.slice(head, oldEnd).join(''),
    gained: fresh.slice(head, newEnd).join(''),
    right: old.slice(oldEnd),
  });
  const oldEnd = old.length - tail;
  const newEnd = fresh.length - tail;
  for (let lost = 1; lost <= 4 && head + lost < oldEnd; lost++)
    for (let gained = 0; gained <= 5; gained++)
      if (old[head + lost] === fresh[head + gained]) yield reading(head + lost, head + gained);
  yield reading(oldEnd, newEnd);
  // A dropped word may take the space before it along, or the one after it.
  if (newEnd === head) {
    for (let back = 1; back <= Math.min(head, 2) && old[head - back] === old[oldEnd - back]; back++)
      yield {
        left: old.slice(0, head - back),
        lost: old.slice(head - back, oldEnd - back).join(''),
        gained: '',
        right: old.slice(oldEnd - back),
      };
  }
  const isShort = Math.max(oldEnd, newEnd) - head <= MAX_PIECES;
  const [lost, gained] = (isShort && aroundSharedRun(old.slice(head, oldEnd), fresh.slice(head, newEnd))) || [];
  if (lost && gained) yield { ...reading(oldEnd, newEnd), lost, gained };
}

const COUNTS = Array.from({ length: MAX_CONTEXT + 1 }, (_, count) => count);
/** How many pieces to take from the left and from the right, fewest first. One more than there are means the end. */
const CONTEXTS = COUNTS.flatMap((left) => COUNTS.map((right) => [left, right] as const)).sort(
  (a, b) => a[0] + a[1] - b[0] - b[1] || b[0] - a[0],
);

/** A common word keeps what touches it in every example: `/api/v1/`, not `v1`. A name speaks for itself. */
function contextsFor({ left, lost, right }: Reading): (readonly [number, number])[] {
  if (isCompound(lost)) return CONTEXTS;
  const stop = /^[A-Z]/.test(lost) ? /[\w\s'"`()<>]/ : /[\s'"`()<>]/;
  const reach = (pieces: string[]) => [...pieces, ' '].findIndex((piece) => stop.test(piece));
  const touching = CONTEXTS.filter(([l, r]) => l <= reach(left.toReversed()) && r <= reach(right)).reverse();
  return [...(left.length + right.length === 0 ? [[1, 1] as const] : []), ...touching, ...CONTEXTS];
}

/** Matches whole words only. */
function regexFor(text: string, isAtStart: boolean, isAtEnd: boolean): string {
  const opening = /^\w/.test(text) ? '\\b' : '';
  const closing = /\w$/.test(text) ? '\\b' : '';
  return (isAtStart ? '^' : opening) + escapeRegex(text).replace(KEPT, '(.*?)') + (isAtEnd ? '$' : closing);
}

function summaryOf(old: string, fresh: string, isAppended: boolean): Proposal['summary'] {
  if (old) return [old.replace(KEPT, '…'), fresh.replace(KEPT, '…')];
  return ['…', isAppended ? `…${fresh}` : `${fresh}…`];
}

export function proposeProse(sites: Site[]): Proposal | undefined {
  const [seed] = sites as [Site];
  if (!sites.every(({ node, followers, after }) => isProse(node) && followers.length === 0 && after !== ''))
    return undefined;
  let fallback: Proposal | undefined;
  for (const reading of readings(seed)) {
    const { left, lost, gained, right } = reading;
    for (const [leftCount, rightCount] of contextsFor(reading)) {
      const lead = leftCount ? left.slice(-leftCount).join('') : '';
      const trail = right.slice(0, rightCount).join('');
      const old = lead + lost + trail;
      const fresh = lead + gained + trail;
      const regexOf = (text: string) => regexFor(text, leftCount > left.length, rightCount > right.length);
      const edit = { replace: regexOf(old), by: literal(fresh).replace(KEPT, () => `\${1}`) };
      if (!edit.replace || !sites.every(({ before, after }) => applyReplace(edit, before) === after)) continue;
      const proposal: Proposal = {
        sites,
        rule: { ...kindRule(distinct(sites.map(({ node }) => node.kind))), pattern: '$OLD', regex: edit.replace },
        transform: { NEW: { replace: { source: '$OLD', ...edit } } },
        fix: '$NEW',
        isAnchored: piecesOf(old).some((piece) => isWord(piece) && piece.length > 1),
        guard: applyReplace(edit, fresh) === fresh ? undefined : { not: { regex: regexOf(fresh) } },
        summary: summaryOf(old, fresh, leftCount === 0),
      };
      if (proposal.isAnchored) return proposal;
      fallback ??= proposal;
    }
  }
  return fallback;
}
