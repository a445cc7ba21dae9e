import { structuredPatch } from 'diff';
import { DIFFS_SHOWN } from '../../protocol/diffs.ts';
import type { FileDiff } from '../store/events.ts';
import { linesOf } from './text.ts';

const WHOLE_FILE_CHARS = 128 * 1024;
const CONTEXT_LINES = 3;

/** Whole texts for a file of ordinary size; for a large one, the part that differs. */
export function fileDiff(path: string, before: string | null, after: string): FileDiff {
  if (before === null || before.length + after.length <= 2 * WHOLE_FILE_CHARS) return { path, before, after };
  const old = linesOf(before);
  const fresh = linesOf(after);
  const head = firstChangedLine(before, after) - 1;
  let tail = 0;
  while (tail < Math.min(old.length, fresh.length) - head && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const excerpt = (lines: string[]) =>
    lines.slice(Math.max(0, head - CONTEXT_LINES), lines.length - tail + CONTEXT_LINES).join('');
  return { path, before: excerpt(old), after: excerpt(fresh) };
}

/** The first few of many files, so that one message stays small. */
export const shownDiffs = (files: FileDiff[]) =>
  files.slice(0, DIFFS_SHOWN).map(({ path, before, after }) => fileDiff(path, before, after));

export function unifiedDiff({ path, before, after }: FileDiff): string {
  return [
    `--- ${before === null ? '/dev/null' : `a/${path}`}`,
    `+++ b/${path}`,
    ...diffLines(before ?? '', after),
    '',
  ].join('\n');
}

export function firstChangedLine(before: string, after: string): number {
  let line = 1;
  for (let index = 0; index < before.length && before[index] === after[index]; index++)
    if (before[index] === '\n') line++;
  return line;
}

/** The hunks of a unified diff, without file headers. */
export function diffLines(before: string, after: string, context = CONTEXT_LINES): string[] {
  const patch = structuredPatch('', '', before, after, '', '', { context, timeout: 1000 });
  const marked = (mark: string, text: string) => linesOf(text).map((line) => mark + line.replace(/\n$/, ''));
  if (!patch) return [...marked('-', before), ...marked('+', after)];
  return patch.hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
}
