// The forms in which editors and shells save one and the same text.
import { basename, dirname, join } from 'node:path';
import fc from 'fast-check';

export const CLEAN = { encoding: 'utf-8', ending: '\n', blanks: '', before: '', after: '\n', letters: 'as documented' };
export const POWERSHELL = { ...CLEAN, encoding: 'utf-16le', ending: '\r\n' };

const CHOICES = {
  encoding: ['utf-8', 'utf-8 with a mark', 'utf-16le', 'utf-16be'],
  ending: ['\n', '\r\n', '\r', 'mixed'],
  /** At the end of each line, also of an empty one. */
  blanks: ['', ' ', '\t', '  \t '],
  before: ['', '\n', '\n\n'],
  after: ['\n', '', '\n\n\n'],
  letters: ['as documented', 'lower', 'upper', 'title'],
};

/** Each way in which a form can differ from the clean one. */
export const SINGLE_CHANGES = Object.entries(CHOICES).flatMap(([key, values]) =>
  values.slice(1).map((value) => ({ [key]: value })),
);

export const anyForm = fc.record(
  Object.fromEntries(Object.entries(CHOICES).map(([key, values]) => [key, fc.constantFrom(...values)])),
);

export function savePath(path, { letters }) {
  const name = basename(path);
  const names = {
    lower: name.toLowerCase(),
    upper: name.toUpperCase(),
    title: name.toLowerCase().replace(/[a-z]/, (letter) => letter.toUpperCase()),
  };
  return join(dirname(path), names[letters] ?? name);
}

export function saveText(clean, { encoding, ending, blanks, before, after }) {
  let count = 0;
  const text = (before + clean.trimEnd() + after)
    .replaceAll('\n', `${blanks}\n`)
    .replaceAll('\n', () => (ending === 'mixed' ? ['\r\n', '\n'][count++ % 2] : ending));
  if (encoding === 'utf-8') return Buffer.from(text);
  if (encoding === 'utf-8 with a mark') return Buffer.from(`\uFEFF${text}`);
  const wide = Buffer.from(`\uFEFF${text}`, 'utf16le');
  return encoding === 'utf-16be' ? wide.swap16() : wide;
}

/** Reads a file back without any of the product's code. */
export function inspect(bytes) {
  const marks = { fffe: 'utf-16le', feff: 'utf-16be', efbb: 'utf-8 with a mark' };
  const encoding = marks[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  const text = new TextDecoder(encoding.split(' ')[0], { fatal: true }).decode(bytes);
  return {
    encoding,
    endings: [...new Set(text.match(/\r\n?|\n/g))].sort(),
    lines: text
      .split(/\r\n?|\n/)
      .map((line) => line.trimEnd())
      .filter(Boolean),
  };
}
