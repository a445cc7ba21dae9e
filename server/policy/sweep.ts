// What a command that reads a whole folder would meet there.
import { join } from 'node:path';
import { readableEntries } from './paths.ts';

const MAX_ENTRIES = 50_000;
const PUBLIC_FOLDERS = new Set(['node_modules', '.git']);

/** Hidden files always count: a glob, a type or an ignore file can each bring them back in. */
export interface Sweep {
  /** The command follows links that it meets. */
  links: boolean;
}

/** Why a command that reads a whole folder needs approval, if it does. */
export function sweepConcern(
  folder: string,
  sweep: Sweep,
  { isSecret, isForeign }: Record<'isSecret' | 'isForeign', (path: string) => boolean>,
): string | undefined {
  const queue = [folder];
  let seen = 0;
  for (const current of queue) {
    for (const entry of readableEntries(current)) {
      const path = join(current, entry.name);
      if (sweep.links && entry.isSymbolicLink() && isForeign(path)) return `it would follow the link ${path}`;
      if (PUBLIC_FOLDERS.has(entry.name) && !(sweep.links && entry.name === 'node_modules')) continue;
      if (++seen > MAX_ENTRIES) return `it reads too many files in ${folder} to check them for secrets`;
      if (isSecret(path)) return `it would read ${path}, which may hold secrets`;
      if (entry.isDirectory()) queue.push(path);
    }
  }
  return undefined;
}
