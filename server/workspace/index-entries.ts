import { basename, dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { isInside } from '../policy/paths.ts';

/** A tracked file as git's index has it. */
export interface IndexEntry {
  path: string;
  blob: string;
  /** git's own: 100644, 100755, or 120000 for a link. */
  mode: string;
  /** On disk. This and `inode` are undefined where git has not been asked for them. */
  size?: number;
  /** Its lower 32 bits. */
  inode?: number;
}

const RECORD = /(\S) (\d+) (\w+) \d\t([^\0]*)\0.*\n.*\n.*ino: (\d+)\n.*\n {2}size: (\d+).*\n/gy;
const SUBMODULE = '160000';
const SLICE_BYTES = 64 * 1024;

const unpack = (files: string) =>
  [...files.matchAll(/\0([^/]*)\/([^\0]*)/g)].map(([, name = '', facts = '']): [string, string] => [name, facts]);

/** The files that git would compare. Each folder's are one string, which takes a third of the memory of objects. */
export class IndexEntries {
  private unpacked: { folder: string; files: Map<string, string> } | undefined;

  private constructor(private readonly folders: Map<string, string>) {}

  /** From `git ls-files -v --stage --debug -z`. */
  static async parse(root: string, listing: Buffer): Promise<IndexEntries> {
    const folders = new Map<string, string>();
    for (const slice of slicesOf(listing)) {
      for (const [name, files] of filesByFolder(slice)) {
        const folder = join(root, name);
        for (let above = folder; !folders.has(above) && isInside(root, above); above = dirname(above))
          folders.set(above, '');
        folders.set(folder, [folders.get(folder), ...files].join('\0'));
      }
      await setImmediate();
    }
    return new IndexEntries(folders);
  }

  /** Whether there are tracked files below this path. */
  isFolder(path: string): boolean {
    return this.folders.has(path);
  }

  below(folder: string): IndexEntry[] {
    const inner = [...this.folders].filter(([path]) => isInside(folder, path));
    const paths = inner.flatMap(([path, files]) => unpack(files).map(([name]) => join(path, name)));
    return paths.flatMap((path) => this.at(path) ?? []);
  }

  /** Quickest for paths that come in order. */
  at(path: string): IndexEntry | undefined {
    const folder = dirname(path);
    if (this.unpacked?.folder !== folder)
      this.unpacked = { folder, files: new Map(unpack(this.folders.get(folder) ?? '')) };
    const [mode, blob, size, inode] = this.unpacked.files.get(basename(path))?.split(' ') ?? [];
    return mode && blob ? { path, mode, blob, size: Number(size), inode: Number(inode) } : undefined;
  }
}

/** Whole records. As one string, the listing of 100,000 files would make the heap grow by 60 MiB. */
function* slicesOf(listing: Buffer): Generator<string> {
  for (let start = 0; start < listing.length; ) {
    const endOfName = listing.indexOf(0, start + SLICE_BYTES);
    const lastLine = endOfName < 0 ? -1 : listing.indexOf('  size: ', endOfName);
    const end = lastLine < 0 ? listing.length : listing.indexOf('\n', lastLine) + 1;
    yield listing.toString('utf8', start, end);
    start = end;
  }
}

function filesByFolder(records: string): Map<string, string[]> {
  const folders = new Map<string, string[]>();
  let unread = records.length;
  for (const [record, tag, mode, blob, name = '', inode, size] of records.matchAll(RECORD)) {
    unread -= record.length;
    if (tag !== 'H' || mode === SUBMODULE) continue;
    const files = folders.get(dirname(name)) ?? [];
    folders.set(dirname(name), files);
    files.push(`${basename(name)}/${mode} ${blob} ${size} ${inode}`);
  }
  // git does not promise to keep the form of `--debug`.
  if (unread > 0) throw new Error("git's listing has an unknown form.");
  return folders;
}
