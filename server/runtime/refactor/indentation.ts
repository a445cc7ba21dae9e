// Models drop a selection's indentation, or bring their own kind. This gives their code that of the file.

/** A docstring moves with its code, so it is matched only to be passed over, as comments and short strings are. */
const QUOTED =
  /(?<=^[ \t]*)"""[\s\S]*?"""|("""[\s\S]*?"""|'''[\s\S]*?'''|`[^`]*`)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(?:\/\/|#).*/gm;

/** The lines inside a string are its content, so they count as part of the line that opens it. */
function linesOf(code: string): string[] {
  const joined = code.replace(QUOTED, (whole, long?: string) => long?.replaceAll('\n', '\0') ?? whole);
  return joined.split('\n').map((line) => line.replaceAll('\0', '\n'));
}

const indentOf = (line: string) => line.match(/^[ \t]*/)?.[0] ?? '';
const filled = (lines: string[]) => lines.filter((line) => line.trim());
/** The space before a block comment's star is alignment. */
const indentsOf = (lines: string[]) => filled(lines).flatMap((line) => (/^\s+\*/.test(line) ? [] : indentOf(line)));
const least = (indents: string[]) => indents.toSorted((a, b) => a.length - b.length)[0] ?? '';

/** One level: a tab, or the most common step between lines. Undefined if nothing is indented. */
function unitOf(lines: string[]): string | undefined {
  const indents = indentsOf(lines);
  const used = indents.filter(Boolean);
  if (used.length === 0) return undefined;
  if (used.filter((indent) => indent.startsWith('\t')).length * 2 > used.length) return '\t';
  const steps = indents.map((indent, index) => indent.length - (indents[index - 1] ?? indent).length);
  const times = (size: number) => steps.filter((step) => step === size).length;
  return ' '.repeat([4, 2, 3, 8].toSorted((a, b) => times(b) - times(a))[0] ?? 4);
}

function inKindOf(file: string[], lines: string[], selected: string[]): string[] {
  const wanted = unitOf(selected) === '\t' ? '\t' : unitOf(file);
  const given = unitOf(lines);
  if (!wanted || !given || wanted[0] === given[0]) return lines;
  const leadingLevels = new RegExp(given, 'gy');
  return lines.map((line) => (selected.includes(line) ? line : line.replace(leadingLevels, wanted)));
}

/** A reply that is trimmed loses the indentation of its first line only. */
function hasLostFirstIndent([first = '', ...rest]: string[], base: string): boolean {
  const others = indentsOf(rest);
  if (indentOf(first) || others.length === 0 || least(others).length < base.length) return false;
  return !/[:{([]\s*$/.test(first) || (others[0]?.length ?? 0) > base.length;
}

function shifted(lines: string[], from: string, to: string): string[] {
  return lines.map((line) => (line.trim() && line.startsWith(from) ? to + line.slice(from.length) : line));
}

/** `code` as it should stand in the place of `selected`. `lead` is the text before that on its first line. */
export function fitIndentation(code: string, selected: string, lead: string, file: string): string {
  const old = linesOf(lead + selected);
  const given = linesOf(code.replace(/^\s*\n/, '').trimEnd());
  const [first = '', ...rest] = inKindOf(linesOf(file), given, old);
  const base = indentOf(old[0] ?? '');
  if (lead) {
    const isFlush = least(indentsOf(rest)).length < least(indentsOf(old)).length;
    return [first.trimStart(), ...(isFlush ? shifted(rest, '', base) : rest)].join('\n');
  }
  const lines = [first, ...rest];
  if (indentOf(first) === base) return lines.join('\n');
  if (hasLostFirstIndent(lines, base)) return [base + first, ...rest].join('\n');
  return shifted(lines, least(indentsOf(lines)), least(indentsOf(old)) || (selected.trim() ? '' : base)).join('\n');
}

/** `code` with the file's kind of indentation, for the end of that file. */
export const fitKind = (code: string, file: string) => inKindOf(linesOf(file), linesOf(code), []).join('\n');
