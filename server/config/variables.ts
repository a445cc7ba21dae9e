import { parseEnv } from 'node:util';
import { KnackError } from './errors.ts';

/** A line, or several where a value in quotes goes on. */
const ENTRY = /^[ \t]*(?:export )?\w+[ \t]*=[ \t]*(["'`])[\s\S]*?\1.*|.+/gm;

/** The variables of a `.env` file. Node 20's parser takes tabs, comments and stray lines for part of a name or value. */
export function parseVariables(text: string): Record<string, string | undefined> {
  const entries = (text.match(ENTRY) ?? []).map((entry) => entry.trim());
  const variables = parseEnv(`${entries.filter((entry) => entry && !entry.startsWith('#')).join('\n')}\n`);
  const lastWord = (name: string) => name.trim().split(/\s/).at(-1);
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [lastWord(name), value]));
}

export function assertStorableKey(key: string): void {
  if (!/^[\x21-\x7e]+$/.test(key) || key.includes("'")) {
    throw new KnackError('invalid', 'That key holds a space, a quote or a character outside ASCII. Copy it again.');
  }
}
