import * as z from 'zod/mini';
import en from 'zod/v4/locales/en.js';
import { KnackError } from './errors.ts';

z.config(en());

function describe(issue: z.core.$ZodIssue): string {
  const key = issue.path.join('.');
  if (issue.code === 'unrecognized_keys') {
    const keys = issue.keys.map((name) => (key ? `${key}.${name}` : name));
    return `${keys.join(', ')}: unknown key`;
  }
  const message = issue.message
    .replace(/^Invalid (input|option): /, '')
    .replace('received undefined', 'but it is missing');
  return key ? `${key}: ${message}` : message;
}

/** Checks outside input. `explain` wraps the list of wrong keys in a sentence that gives the source and the remedy. */
export function validate<T>(schema: z.ZodMiniType<T>, value: unknown, explain: (problems: string) => string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new KnackError('invalid', explain(result.error.issues.slice(0, 5).map(describe).join('; ')));
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** What lies under these keys, one inside the other, if anything does. */
export function valueAt(root: unknown, ...path: string[]): unknown {
  return path.reduce((value, key) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined), root);
}

/** The parsed value, or undefined if the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
