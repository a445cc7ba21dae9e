import { join } from 'node:path';
import { jsonExcess } from '../../protocol/json-limits.ts';
import { KnackError } from '../config/errors.ts';
import { namesIn } from '../config/listing.ts';
import { exactTextOf, readSaved } from '../config/saved-text.ts';
import { isRecord } from '../config/validate.ts';
import { parseVariables } from '../config/variables.ts';
import type { Plan } from './plan.ts';

const MAX_MIB = 8;

export type Fields = Record<string, unknown>;

export const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});
export const textOf = (value: unknown) => (typeof value === 'string' && value.trim()) || undefined;
export const listOf = (value: unknown): unknown[] => [value ?? []].flat();
export const textsOf = (value: unknown) => listOf(value).flatMap((each) => textOf(each) ?? []);
export const dig = (value: unknown, ...path: string[]) => path.reduce((inner, key) => fieldsOf(inner)[key], value);

export { pathIn } from '../config/saved-text.ts';

/** Empty if there is no such file. */
export const readText = (path: string) => exactTextOf(readSaved(path, MAX_MIB));

export function readFields(path: string, parse: (text: string) => unknown): Fields {
  const text = readText(path);
  const excess = /\.ya?ml$/i.test(path) ? undefined : jsonExcess(text, 'bulk');
  if (excess) throw new Error(`it ${excess}. Correct it, and run this again`);
  let value: unknown;
  try {
    value = (text.trim() && parse(text)) || {};
  } catch (error) {
    if (error instanceof KnackError) throw error;
    // The lines after the first quote the file, which may hold a key.
    throw new Error(`it is malformed (${String(error).split('\n')[0]}). Correct it, and run this again`);
  }
  if (!isRecord(value)) throw new Error('it holds no keys and values. Correct it, and run this again');
  return value;
}

export function readVariables(plan: Plan): Record<string, string | undefined> {
  const path = join(plan.source, '.env');
  return { ...plan.attempt('key', path, () => parseVariables(readText(path))) };
}

/** Lists whatever in a folder no other step has dealt with. */
export function leaveRest(plan: Plan, folder: string, handled: RegExp, reasons: [RegExp, string][]): void {
  for (const name of plan.attempt('other', folder, () => namesIn(folder)) ?? []) {
    const reason = reasons.find(([pattern]) => pattern.test(name))?.[1] ?? 'Knack does not import it';
    if (!handled.test(name)) plan.leave('other', join(folder, name), reason);
  }
}

export function leaveSettings(plan: Plan, prefix: string, section: unknown, handled: string[]): void {
  for (const key of Object.keys(fieldsOf(section)).filter((each) => !handled.includes(each)))
    plan.leave('other', prefix + key, 'this setting has no exact counterpart in Knack');
}
