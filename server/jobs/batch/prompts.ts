// A file of prompts: one to a line, as plain text or as a JSON object.

import * as z from 'zod/mini';
import { jsonExcess } from '../../../protocol/json-limits.ts';
import { KnackError, messageOf } from '../../config/errors.ts';
import { NOT_TEXT, proseOf, readSaved } from '../../config/saved-text.ts';
import { isRecord, validate } from '../../config/validate.ts';

const MAX_MIB = 16;
const MAX_LINES = 100_000;
const JSON_FILE = /\.(jsonl|ndjson|json)$/i;
/** Their rows and headings would be paid for as prompts. */
const OTHER_FORMAT = /\.(csv|tsv|ya?ml)$/i;
const EXAMPLE = 'Write one object to a line, such as {"prompt": "Fix the build", "check": "npm test"}.';

const entrySchema = z.object({
  prompt: z.string().check(z.trim(), z.minLength(1, 'it is empty')),
  check: z.nullish(z.string().check(z.trim())),
  id: z.nullish(
    z.union([z.string().check(z.trim(), z.regex(/^.{1,100}$/)), z.number()], 'give a short name or a number'),
  ),
});

export interface Prompt {
  /** The one that the line gives, or else its number. */
  id: string;
  line: number;
  text: string;
  check: string | undefined;
}

export interface PromptFile {
  prompts: Prompt[];
  /** The lines that are left out. */
  problems: { line: number; message: string }[];
  /** Keys that mean nothing here. Data sets have many, but one may be a misspelt `check`. */
  ignored: string[];
}

function linesIn(path: string): string[] {
  try {
    const bytes = readSaved(path, MAX_MIB);
    if (!bytes) throw new Error('there is no such file. Check the path');
    if (OTHER_FORMAT.test(path)) throw new Error('tables and YAML are not read. Save it as JSON lines');
    const lines = proseOf(bytes)
      ?.trimEnd()
      .split('\n', MAX_LINES + 1);
    if (!lines) throw new Error(NOT_TEXT);
    if (lines.length > MAX_LINES) throw new Error('it has over 100,000 lines. Split it');
    return lines;
  } catch (error) {
    throw new KnackError('invalid', `Cannot read ${path}: ${messageOf(error)}.`);
  }
}

function fieldsOf(line: string, isJson: boolean): Record<string, unknown> {
  if (line.includes('\uFFFD')) throw new Error('It is not UTF-8 text. Save the file as that.');
  if (!isJson && !/[\p{L}\p{N}]/u.test(line)) throw new Error('It holds no word. Remove it.');
  if (!isJson && !/^\{\s*["']/.test(line)) return { prompt: line };
  const excess = jsonExcess(line);
  if (excess) throw new Error(`It ${excess}. Leave out the keys that Knack does not read.`);
  let value: unknown;
  try {
    value = JSON.parse(line);
  } catch (error) {
    // The parser's message may quote the line, and so a secret in it.
    const place = messageOf(error).match(/at position \d+/)?.[0];
    throw new Error(`It is not valid JSON${place ? ` ${place}` : ''}. ${EXAMPLE}`);
  }
  if (!isRecord(value)) throw new Error(`It is not a JSON object. ${EXAMPLE}`);
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key.toLowerCase(), each]));
}

export function readPrompts(path: string, defaultCheck: string | undefined): PromptFile {
  const byId = new Map<string, Prompt>();
  const problems: PromptFile['problems'] = [];
  const ignored = new Set<string>();
  for (const [index, raw] of linesIn(path).entries()) {
    const line = index + 1;
    const content = raw.trim();
    if (!content) continue;
    try {
      const fields = fieldsOf(content, JSON_FILE.test(path));
      const entry = validate(entrySchema, fields, (wrong) => `${wrong}. ${EXAMPLE}`);
      const id = String(entry.id ?? `line ${line}`);
      const twin = byId.get(id);
      if (twin) throw new Error(`Line ${twin.line} has the id "${id}" too. Give it another.`);
      byId.set(id, { id, line, text: entry.prompt, check: entry.check || defaultCheck || undefined });
      for (const key of Object.keys(fields)) if (!Object.hasOwn(entrySchema.shape, key)) ignored.add(key);
    } catch (error) {
      problems.push({ line, message: messageOf(error) });
    }
  }
  return { prompts: [...byId.values()], problems, ignored: [...ignored] };
}
