// One repository's tracked files, across a command. git is asked about a copy of the index, so `.git` is never
// written, and a command that stages, commits or checks out cannot hide what it changed.
import { randomUUID } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { displayPath } from '../policy/paths.ts';
import type { Git } from './git.ts';
import { IndexEntries, type IndexEntry } from './index-entries.ts';
import { IndexFacts, indexOf, versionOf } from './index-facts.ts';

export type ByteLimits = Record<'each' | 'all', number>;

const MAX_NAMED = 50;

/** The files that git has been told not to compare. */
const uncompared = new IndexFacts<string[]>();

const withCrlf = (bytes: Buffer) => Buffer.from(bytes.toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1');

/** What one command's watch asks of a repository. */
export interface Comparison {
  unlikeIndex(): Promise<string[]>;
  differing(): Promise<IndexEntry[]>;
  formerBytes(files: IndexEntry[], limits: ByteLimits): Promise<Map<string, Buffer>>;
  close(): void;
}

export class TrackedFiles implements Comparison {
  private constructor(
    private readonly git: Git,
    private readonly root: string,
    private readonly indexCopy: string,
    readonly version: string | undefined,
  ) {}

  static async open(git: Git, root: string, scratch: string): Promise<TrackedFiles> {
    mkdirSync(scratch, { recursive: true, mode: 0o700 });
    const indexCopy = join(scratch, `${randomUUID()}.index`);
    const env = { GIT_INDEX_FILE: indexCopy, GIT_WORK_TREE: root, GIT_NO_REPLACE_OBJECTS: '1' };
    const inert = git.with(await git.settings(root), env);
    const index = indexOf(root);
    const version = versionOf(index);
    if (existsSync(index)) {
      // git compares a file's time with the index's to know whether the time alone proves it unchanged.
      const { atime, mtime } = statSync(index);
      copyFileSync(index, indexCopy);
      utimesSync(indexCopy, atime, mtime);
    }
    return new TrackedFiles(inert, root, indexCopy, versionOf(index) === version ? version : undefined);
  }

  async differing(): Promise<IndexEntry[]> {
    const listing = await this.git.run(this.root, ['diff-files', '--raw', '-z', '--ignore-submodules=all']);
    const records = listing.toString().matchAll(/:(\d+) \d+ (\w+) \w+ \w+\0([^\0]*)\0/g);
    return [...records].map(([, mode = '', blob = '', name = '']) => ({ path: join(this.root, name), blob, mode }));
  }

  /** The files that differ from the index, and those that git has been told not to compare. */
  async unlikeIndex(): Promise<string[]> {
    const [differing, ignored] = await Promise.all([
      this.differing(),
      uncompared.of(this.root, this.version, async () => {
        const listing = (await this.git.run(this.root, ['ls-files', '-v', '-z'])).toString();
        return [...listing.matchAll(/(?:^|\0)[Sa-z] ([^\0]*)/g)].map(([, name = '']) => join(this.root, name));
      }),
    ]);
    return [...differing.map(({ path }) => path), ...ignored.filter((path) => existsSync(path))];
  }

  /** All of them, if none is named. */
  async entries(named: string[] = []): Promise<IndexEntries> {
    const args = ['--literal-pathspecs', 'ls-files', '-v', '--stage', '--debug', '-z', '--', ...named];
    return IndexEntries.parse(this.root, await this.git.run(this.root, args));
  }

  /** What these files held while they matched the index, for those where git can tell, within the limits. */
  async formerBytes(files: IndexEntry[], limits: ByteLimits): Promise<Map<string, Buffer>> {
    const sizes = await this.formerSizes(files);
    let room = limits.all;
    const wanted = files.filter(({ path }) => {
      const size = sizes.get(path) ?? Infinity;
      if (size > Math.min(limits.each, room)) return false;
      room -= size;
      return true;
    });
    const blobs = await this.git.blobs(
      this.root,
      wanted.map(({ blob }) => blob),
    );
    const former = new Map<string, Buffer>();
    for (const { path, blob } of wanted) {
      // git may have converted line endings. After any other filter, such as LFS, neither size fits.
      const stored = blobs.get(blob);
      const bytes = stored && stored.length !== sizes.get(path) ? withCrlf(stored) : stored;
      if (bytes && bytes.length === sizes.get(path)) former.set(path, bytes);
    }
    return former;
  }

  close(): void {
    rmSync(this.indexCopy, { force: true });
  }

  /** The size that each file had on disk, which the index records beside its blob. */
  private async formerSizes(files: IndexEntry[]): Promise<Map<string, number | undefined>> {
    if (files.every(({ size }) => size !== undefined)) return new Map(files.map(({ path, size }) => [path, size]));
    // git tries each name on each entry, so past a few it is quicker to list them all.
    const named = files.length > MAX_NAMED ? [] : files.map(({ path }) => displayPath(this.root, path));
    const entries = await this.entries(named);
    return new Map(files.map(({ path }) => [path, entries.at(path)?.size]));
  }
}
