// Files that people write for Knack, in whatever form their editor or shell saved them. Readers get plain text: no
// byte-order mark, and LF. Writers give plain text back, and the file keeps its form.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { isMissing } from './errors.ts';

export const NOT_TEXT = 'it is not UTF-8 text. Save it as UTF-8';
const LINE = /([^\r\n]*)(\r\n?|\n)/gy;

const encodingOf = (bytes: Buffer) => getBOMEncoding(bytes) ?? 'utf-8';
const decode = (bytes: Buffer, fatal: boolean) => new TextDecoder(encodingOf(bytes), { fatal }).decode(bytes);
const withLf = (text: string) => text.replace(/\r\n?/g, '\n');

/** The name that is wanted, or else one that differs only in letter case. */
export function nameAmong(names: Iterable<string>, wanted: string): string | undefined {
  const alike = [...names].filter((name) => name.toLowerCase() === wanted.toLowerCase()).sort();
  return alike.includes(wanted) ? wanted : alike[0];
}

/** Where a file is, in whatever letter case it was saved, or where it would be made. */
export function pathIn(folder: string, name: string): string {
  try {
    return join(folder, existsSync(join(folder, name)) ? name : (nameAmong(readdirSync(folder), name) ?? name));
  } catch {
    return join(folder, name); // Reading the file reports what is wrong with its folder.
  }
}

/** Undefined if there is no such file. An error's message follows a colon: "it is over 1 MiB. Shorten it". */
export function readSaved(path: string, maxMebibytes: number): Buffer | undefined {
  try {
    const stats = statSync(path);
    // Reading a pipe or a device may never end.
    if (!stats.isFile()) throw new Error('it is not a regular file. Put a text file there');
    if (stats.size > maxMebibytes * 2 ** 20) throw new Error(`it is over ${maxMebibytes} MiB. Shorten it`);
    return readFileSync(path);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** For prose, where a stray byte costs only its own letter. Undefined for what is no text at all. */
export function proseOf(bytes: Buffer): string | undefined {
  const text = decode(bytes, false);
  return text.includes('\0') ? undefined : withLf(text);
}

/** For files whose every character counts, or that Knack writes back. */
export function exactTextOf(bytes: Buffer = Buffer.alloc(0)): string {
  try {
    const text = decode(bytes, true);
    if (!text.includes('\0')) return withLf(text);
  } catch {
    // Reported below.
  }
  throw new Error(NOT_TEXT);
}

/** Where endings are mixed, a line that stays keeps its own, and a new one takes that of the line before. */
function withEndingsOf(original: string, plain: string): string {
  if (!original.includes('\r')) return plain;
  const lines = [...original.matchAll(LINE)];
  let ending = lines[0]?.[2] ?? '\n';
  const endings = new Map<string, string[]>();
  for (const [, line = '', end = ''] of lines.reverse()) {
    if (!endings.has(line)) endings.set(line, []);
    endings.get(line)?.push(end);
  }
  return plain.replace(LINE, (_whole, line: string) => {
    ending = endings.get(line)?.pop() ?? ending;
    return line + ending;
  });
}

/** `plain` with the encoding, mark and line endings of `original`, if there is one. */
export function savedLike(original: Buffer | undefined, plain: string): Buffer {
  if (!original) return Buffer.from(plain);
  const encoding = getBOMEncoding(original);
  const text = (encoding ? '\uFEFF' : '') + withEndingsOf(decode(original, false), plain);
  if (encoding === 'utf-16be') return Buffer.from(text, 'utf16le').swap16();
  return Buffer.from(text, encoding ?? 'utf-8');
}
