// The hunks of a file that wait for the user's verdict.
import type { Pending } from '../store/reviews.ts';
import { hunksBetween, withHunks } from './hunks.ts';
import { overrule } from './merge.ts';

export interface PendingHunk {
  /** Where it starts in the file as it is, and in the base. */
  line: number;
  baseLine: number;
  before: string[];
  after: string[];
}

const linesIn = (text: string | null) => (text === null ? [] : text.replace(/\n$/, '').split('\n'));

/** Follows the file to `text`. What others changed joins the base, unless it lies in a hunk, which it then joins. */
export function followTo({ base, text: known }: Pending, text: string | null): Pending {
  if (known === text) return { base, text };
  // A file that someone else has deleted, or made anew, is theirs.
  if (base === known || known === null || text === null) return { base: text, text };
  const joined = overrule(known, text, base ?? '');
  return { base: base === null && !joined.trim() ? null : joined, text };
}

/** For a file that may be another branch's: only a hunk that stands in it just as it was still waits. */
export function followExactly(pending: Pending, text: string | null): Pending {
  const followed = followTo(pending, text);
  const printOf = ({ before, after }: PendingHunk) => JSON.stringify([before, after]);
  const known = new Set(hunksOf(pending).map(printOf));
  const altered = hunksOf(followed).filter((hunk) => !known.has(printOf(hunk)));
  return altered.length > 0 ? settle(followed, altered, true) : followed;
}

/** A file that was added or deleted is one hunk. */
export function hunksOf({ base, text }: Pending): PendingHunk[] {
  if (base === text) return [];
  if (base === null || text === null) return [{ line: 0, baseLine: 0, before: linesIn(base), after: linesIn(text) }];
  const lines = base.split('\n');
  let shift = 0;
  return hunksBetween(lines, text.split('\n')).map(({ start, end, lines: after }) => {
    const line = start + shift;
    shift += after.length - (end - start);
    return { line, baseLine: start, before: lines.slice(start, end), after };
  });
}

/** Kept hunks join the base. Rejected ones leave the text. */
export function settle({ base, text }: Pending, hunks: PendingHunk[], keep: boolean): Pending {
  if (base === null || text === null) return keep ? { base: text, text } : { base, text: base };
  const edits = hunks.map(({ line, baseLine, before, after }) =>
    keep
      ? { start: baseLine, end: baseLine + before.length, lines: after }
      : { start: line, end: line + after.length, lines: before },
  );
  const result = withHunks((keep ? base : text).split('\n'), edits).join('\n');
  return keep ? { base: result, text } : { base, text: result };
}

/** Keeps the hunks that a commit has brought in. One that only went back to the commit before still waits. */
export function withoutCommitted(pending: Pending, before: string | null, after: string | null): Pending {
  const { base, text } = pending;
  if (base === null || text === null) return after === text ? { base: text, text } : pending;
  const touch = (a: PendingHunk, b: PendingHunk) =>
    a.line <= b.line + b.after.length && b.line <= a.line + a.after.length;
  const [wereOpen, areOpen] = [hunksOf({ base: before, text }), hunksOf({ base: after, text })];
  const isAmong = (hunks: PendingHunk[], hunk: PendingHunk) => hunks.some((other) => touch(hunk, other));
  const committed = hunksOf(pending).filter((hunk) => isAmong(wereOpen, hunk) && !isAmong(areOpen, hunk));
  return committed.length > 0 ? settle(pending, committed, true) : pending;
}
