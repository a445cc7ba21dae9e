// Which files a checkout shares with its copy on an SSH host.
import { lstatSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isMissing, KnackError } from '../config/errors.ts';
import { isInside } from '../policy/paths.ts';
import { GENERATED_MARKS } from '../policy/survey.ts';
import type { Territory } from '../policy/territory.ts';
import { type Entry, entryOf, type Listing } from '../shell/remote-folder.ts';

/** Each machine keeps its own, as packages are large and built for one system. */
export const LEFT_OUT = ['.git', '.knack', 'node_modules', '.venv', '__pycache__'];
const MAX_ENTRIES = 200_000;

/** Tells whether a relative path may cross. It remembers, being asked about every file at every command. */
export function sharingRule(territory: Territory, leftOut: string[]): (path: string) => boolean {
  const known = new Map<string, boolean>();
  const judge = (path: string) => {
    // A listing cannot carry a line break, or a name that is not UTF-8.
    if (/[\n\uFFFD]/.test(path) || path.split('/').some((name) => leftOut.includes(name))) return false;
    const real = join(territory.repository, path);
    return !territory.isSecret(real) && !isInside(territory.output, real);
  };
  return (path) => {
    const verdict = known.get(path) ?? judge(path);
    known.set(path, verdict);
    return verdict;
  };
}

export function entryAt(path: string): Entry | undefined {
  try {
    const { mode, size, ctimeNs } = lstatSync(path, { bigint: true });
    return entryOf(Number(mode), Number(size), String(ctimeNs));
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** Of a generated folder, only the mark is listed. */
export function listLocal(root: string, isShared: (path: string) => boolean): Listing {
  const listing: Listing = new Map();
  const queue = [''];
  for (const folder of queue) {
    const names = readdirSync(join(root, folder));
    const mark = folder && names.find((name) => GENERATED_MARKS.has(name));
    for (const path of (mark ? [mark] : names).map((name) => posix.join(folder, name)).filter(isShared)) {
      const entry = entryAt(join(root, path));
      if (entry) listing.set(path, entry);
      if (entry?.kind === 'folder' && !mark) queue.push(path);
    }
    if (listing.size > MAX_ENTRIES)
      throw new KnackError(
        'failed',
        'The project has over 200,000 files to send. Name the bulky folders in ssh.exclude.',
      );
  }
  return listing;
}

/** Tells the paths that are, or lie in, a folder that either side has marked as generated. */
export function generatedIn(paths: string[]): (path: string) => boolean {
  const folders = new Set(paths.filter((path) => GENERATED_MARKS.has(posix.basename(path))).map(posix.dirname));
  const isGenerated = (path: string): boolean =>
    path !== '.' && (folders.has(path) || isGenerated(posix.dirname(path)));
  return isGenerated;
}
