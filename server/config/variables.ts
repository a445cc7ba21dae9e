import { parseEnv } from 'node:util';

/** The variables of a `.env` file. Node 20's parser takes tabs, comments and stray lines for part of a name or value. */
export function parseVariables(text: string): Record<string, string | undefined> {
  const lines = text.split('\n').map((line) => line.trim());
  const variables = parseEnv(`${lines.filter((line) => line && !line.startsWith('#')).join('\n')}\n`);
  const lastWord = (name: string) => name.trim().split(/\s/).at(-1);
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [lastWord(name), value]));
}
