import { KnackError } from '../config/errors.ts';

export interface Replaced {
  text: string;
  count: number;
  /** Matched only after ignoring the blanks around each line. */
  loose: boolean;
}

const SHOWN_LINES = 20;
const SPACES_PER_TAB = 4;
const indentOf = (line: string) => line.match(/^[ \t]*/)?.[0] ?? '';

function ambiguous(lines: number[], total: number): KnackError {
  const shown = `${lines.join(', ')}${total > lines.length ? ', …' : ''}`;
  return new KnackError(
    'invalid',
    `old_string occurs ${total} times, at lines ${shown}. Add neighbouring lines to pick one, or set replace_all.`,
  );
}

/** Replaces by offset in plain text. Nothing is matched by similarity: a near miss is refused with the real text. */
export function replaceText(text: string, oldText: string, newText: string, all: boolean): Replaced {
  const offsets: number[] = [];
  for (let at = text.indexOf(oldText); at >= 0; at = text.indexOf(oldText, at + (all ? oldText.length : 1)))
    offsets.push(at);
  if (offsets.length === 0) return { text: replaceLoosely(text, oldText, newText), count: 1, loose: true };
  if (offsets.length > 1 && !all) {
    throw ambiguous(
      offsets.slice(0, 10).map((at) => text.slice(0, at).split('\n').length),
      offsets.length,
    );
  }
  return { text: text.split(oldText).join(newText), count: offsets.length, loose: false };
}

function replaceLoosely(text: string, oldText: string, newText: string): string {
  const lines = text.split('\n');
  const trimmed = lines.map((line) => line.trim());
  const wanted = oldText.replace(/\n$/, '').split('\n');
  const bare = wanted.map((line) => line.trim());
  const starts = bare.some(Boolean)
    ? [...lines.keys()].filter((start) => bare.every((line, index) => trimmed[start + index] === line))
    : [];
  if (starts.length > 1)
    throw ambiguous(
      starts.slice(0, 10).map((start) => start + 1),
      starts.length,
    );

  const [start] = starts;
  const found = start === undefined ? [] : lines.slice(start, start + wanted.length);
  const reindent = start === undefined ? undefined : indentMapping(wanted, found);
  if (start === undefined || !reindent)
    throw new KnackError('invalid', `old_string is not in the file. ${nearest(lines, bare)}`);
  const replacement = (newText ? newText.replace(/\n$/, '').split('\n') : []).map(
    (line) => found[wanted.indexOf(line)] ?? (line.trim() ? reindent(indentOf(line)) + line.trimStart() : ''),
  );
  return lines.toSpliced(start, wanted.length, ...replacement).join('\n');
}

/** Translates the model's indentation into the file's, if the two nest the lines alike. */
function indentMapping(wanted: string[], found: string[]): ((indent: string) => string) | undefined {
  const pairs = wanted
    .flatMap((line, index) => (line.trim() ? { from: indentOf(line), to: indentOf(found[index] ?? '') } : []))
    .sort((a, b) => a.from.length - b.from.length);
  const low = pairs[0];
  const high = pairs.at(-1);
  const nestsAlike = pairs.every(({ from, to }, index) => {
    const previous = pairs[index - 1] ?? { from, to };
    return Math.sign(from.length - previous.from.length) === Math.sign(to.length - previous.to.length);
  });
  if (!low || !high || !nestsAlike) return undefined;

  /** How many of the file's blanks stand for one of the model's. */
  const scaleOf = (given: string | undefined, blank: string): number => {
    const span = high.from.length - low.from.length;
    if (span > 0) return (high.to.length - low.to.length) / span;
    if (low.from && low.to && low.from[0] !== low.to[0]) return low.to.length / low.from.length;
    if (given === blank) return 1;
    return blank === '\t' ? 1 / SPACES_PER_TAB : SPACES_PER_TAB;
  };
  return (indent) => {
    const known = pairs.find(({ from }) => from === indent);
    if (known) return known.to;
    const blank = high.to[0] ?? indent[0] ?? ' ';
    const scale = scaleOf(indent[0], blank);
    return blank.repeat(Math.max(0, low.to.length + Math.round((indent.length - low.from.length) * scale)));
  };
}

function nearest(lines: string[], wanted: string[]): string {
  const wordsOf = (line: string) => line.match(/[\p{L}\p{N}_]+/gu) ?? [];
  const probes = wanted.slice(0, SHOWN_LINES).map((line) => new Set(wordsOf(line)));
  const words = lines.map((line) => [...new Set(wordsOf(line.slice(0, 500)))]);
  let best = 0;
  let bestScore = 0;
  for (const start of lines.keys()) {
    let score = 0;
    for (const [index, probe] of probes.entries())
      for (const word of words[start + index] ?? []) if (probe.has(word)) score++;
    if (score > bestScore) {
      best = start;
      bestScore = score;
    }
  }
  if (bestScore === 0) return 'Read the file again and copy the text exactly.';
  const excerpt = lines.slice(best, best + probes.length + 2).map((line) => line.slice(0, 300));
  return `The nearest text is at line ${best + 1}:\n${excerpt.join('\n')}`;
}
