import { basename, dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';

/** A tracked file as git's index has it. */
export interface IndexEntry {
  path: string;
  blob: string;
  /** git's own: 100644, 100755, or 120000 for a link. */
  mode: string;
  /** On disk. Undefined where git has not been asked for it. */
  size?: number;
}

const RECORD = /(\S) (\d+) (\w+) \d\t([^\0]*)\0(?:.*\n){4} {2}size: (\d+).*\n/gy;
const SUBMODULE = '160000';
const ENTRIES_PER_SLICE = 2000;

/** The files that git would compare. Each folder's are one string, which takes a third of the memory of objects. */
export class IndexEntries {
  private constructor(private readonly folders: Map<string, string>) {}

  /** From `git ls-files -v --stage --debug -z`. */
  static async parse(root: string, listing: Buffer): Promise<IndexEntries> {
    const folders = new Map<string, string[]>();
    let count = 0;
    for (const [, tag, mode, blob, name = '', size] of listing.toString().matchAll(RECORD)) {
      if (++count % ENTRIES_PER_SLICE === 0) await setImmediate();
      if (tag !== 'H' || mode === SUBMODULE) continue;
      const folder = dirname(name);
      for (let above = folder; !folders.has(above); above = dirname(above)) folders.set(above, ['']);
      folders.get(folder)?.push(`${basename(name)}/${mode} ${blob} ${size}`);
    }
    return new IndexEntries(new Map([...folders].map(([folder, files]) => [join(root, folder), files.join('\0')])));
  }

  /** Whether there are tracked files below this path. */
  isFolder(path: string): boolean {
    return this.folders.has(path);
  }

  at(path: string): IndexEntry | undefined {
    const [, rest] = this.folders.get(dirname(path))?.split(`\0${basename(path)}/`, 2) ?? [];
    const [mode, blob, size] = rest?.split(/[ \0]/, 3) ?? [];
    return mode && blob ? { path, mode, blob, size: Number(size) } : undefined;
  }
}
