import { clash, type Hunk, hunksBetween, withHunks } from './hunks.ts';

const isSame = (a: Hunk, b: Hunk) => JSON.stringify(a) === JSON.stringify(b);

/** Makes the change from `base` to `wanted` in `current`, or gives the line of `current` that is in the way. */
export function merge(base: string, current: string, wanted: string): { text: string } | { conflictAt: number } {
  const lines = base.split('\n');
  const ours = hunksBetween(lines, current.split('\n')).map((hunk) => ({ hunk, isOurs: true }));
  const theirs = hunksBetween(lines, wanted.split('\n')).map((hunk) => ({ hunk, isOurs: false }));
  const ordered = [...ours, ...theirs].sort((a, b) => a.hunk.start - b.hunk.start || a.hunk.end - b.hunk.end);

  const pieces: string[][] = [];
  let previous: Hunk | undefined;
  /** How far the current text's line numbers are ahead of the base's, before and after the previous hunk. */
  let shiftBefore = 0;
  let shift = 0;
  for (const { hunk, isOurs } of ordered) {
    if (previous && isSame(previous, hunk)) continue;
    if (previous && clash(previous, hunk)) return { conflictAt: previous.start + shiftBefore + 1 };
    pieces.push(lines.slice(previous?.end ?? 0, hunk.start), hunk.lines);
    shiftBefore = shift;
    if (isOurs) shift += hunk.lines.length - (hunk.end - hunk.start);
    previous = hunk;
  }
  return { text: [...pieces, lines.slice(previous?.end ?? 0)].flat().join('\n') };
}

const wordsOf = (lines: string[]) =>
  lines
    .join(' ')
    .match(/[\p{L}\p{N}_]+/gu)
    ?.join(' ');

/** The two as one, where one only inserts, and could as well do so right beside the other. */
function slidTogether(base: string[], first: Hunk, second: Hunk): Hunk | undefined {
  const gap = base.slice(first.end, second.start);
  const lines = [...first.lines, ...gap, ...second.lines];
  if (second.start === second.end && gap.every((line, index) => second.lines.at(index - gap.length) === line))
    return { ...first, lines: lines.slice(0, -gap.length) };
  if (first.start === first.end && gap.every((line, index) => first.lines[index] === line))
    return { ...second, lines: lines.slice(gap.length) };
  return undefined;
}

/**
 * A diff may match a line of a rewrapped statement with its twin in the next one, such as `import {`, and so cut one
 * edit in two. This joins neighbours that together change no word.
 */
function rejoined(base: string[], hunks: Hunk[]): Hunk[] {
  const joined: Hunk[] = [];
  for (const hunk of hunks) {
    const last = joined.at(-1);
    const whole = last && slidTogether(base, last, hunk);
    if (whole && wordsOf(whole.lines) === wordsOf(base.slice(whole.start, whole.end))) joined.splice(-1, 1, whole);
    else joined.push(hunk);
  }
  return joined;
}

/** Makes the change from `base` to `wanted` in `current`, and drops those of `current` that are in its way. */
export function overrule(base: string, current: string, wanted: string): string {
  const lines = base.split('\n');
  const winning = hunksBetween(lines, wanted.split('\n'));
  const edits = rejoined(lines, hunksBetween(lines, current.split('\n')));
  const others = edits.filter((hunk) => !winning.some((each) => clash(each, hunk)));
  return withHunks(lines, [...winning, ...others]).join('\n');
}
