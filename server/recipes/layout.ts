import { diffArrays } from 'diff';
import type { Span } from './syntax.ts';
import { tokensOf } from './tokens.ts';

export interface Splice extends Span {
  replacement: string;
}

/** The splices must not overlap. `origin` is the offset at which the text starts. */
export function splice(text: string, splices: Splice[], origin = 0): string {
  let result = '';
  let done = 0;
  for (const { start, end, replacement } of splices.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    result += text.slice(done, start - origin) + replacement;
    done = end - origin;
  }
  return result + text.slice(done);
}

/** Comments are matched so that a quote in one opens no string. */
const STRING_OR_INDENT =
  /(?:\/\/|#)[ \t].*|"""[\s\S]*?"""|'{3}[\s\S]*?'{3}|`[^`]*`|"(?:\\[\s\S]|[^"\\])*"|'(?:\\[\s\S]|[^'\\\n])*'|\n([ \t]*)(?=[^\n])/g;

/** Moves all lines but the first from one indentation to another. Lines inside a string are its content, and stay. */
export function reindent(code: string, from: string, to: string): string {
  if (from === to) return code;
  return code.replace(STRING_OR_INDENT, (whole, indent?: string) =>
    indent?.startsWith(from) ? `\n${to}${indent.slice(from.length)}` : whole,
  );
}

/** A fix on one line would join code that is spread over several. What it leaves in place keeps its line breaks. */
export function keepLineBreaks(before: string, after: string): string {
  const old = tokensOf(before);
  const fresh = tokensOf(after);
  const parts = diffArrays(old, fresh, { comparator: (a, b) => a.value === b.value, maxEditLength: 200 }) ?? [];
  const gaps: Splice[] = [];
  let i = 0;
  let j = 0;
  for (const { added, removed, count } of parts) {
    for (let step = 0; step < count; step++) {
      const gap = before.slice(old[i - 1]?.end, old[i]?.start);
      const left = fresh[j - 1];
      const right = fresh[j];
      const stays = !added && !removed && (step > 0 || right?.value === '.');
      if (stays && i > 0 && left && right && gap.includes('\n'))
        gaps.push({ start: left.end, end: right.start, replacement: gap });
      if (!added) i++;
      if (!removed) j++;
    }
  }
  return splice(after, gaps);
}

/** Where a span of one text lies in another that differs from it only in white space. */
export function respaced({ start, end }: Span, from: string, to: string): Span {
  const offsets = Array.from(to.matchAll(/\S/g), ({ index }) => index);
  const countBefore = (offset: number) => from.slice(0, offset).replace(/\s/g, '').length;
  return { start: offsets[countBefore(start)] ?? start, end: (offsets[countBefore(end) - 1] ?? end - 1) + 1 };
}
