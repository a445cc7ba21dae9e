// One repository's tracked files, across a command. git is asked about a copy of the index, so `.git` is never
// written, and a command that stages, commits or checks out cannot hide what it changed.
import { copyFileSync, existsSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { displayPath } from '../policy/paths.ts';
import type { Git } from './git.ts';
import { IndexFacts, versionOf } from './index-facts.ts';
import { gitFolderOf } from './project.ts';

/** A tracked file that differs from the copied index. */
export interface Differing {
  path: string;
  blob: string;
  /** git's own: 100644, 100755, or 120000 for a link. */
  mode: string;
}

const MAX_NAMED = 50;

/** The files that git has been told not to compare. */
const uncompared = new IndexFacts<string[]>();

const withCrlf = (bytes: Buffer) => Buffer.from(bytes.toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1');

export class TrackedFiles {
  private constructor(
    private readonly git: Git,
    private readonly root: string,
    private readonly indexCopy: string,
    private readonly version: string | undefined,
  ) {}

  static async open(git: Git, root: string, indexCopy: string): Promise<TrackedFiles> {
    const env = { GIT_INDEX_FILE: indexCopy, GIT_WORK_TREE: root, GIT_NO_REPLACE_OBJECTS: '1' };
    const inert = git.with(await git.settings(root), env);
    const index = join(gitFolderOf(root), 'index');
    const version = versionOf(index);
    if (existsSync(index)) {
      // git compares a file's time with the index's to know whether the time alone proves it unchanged.
      const { atime, mtime } = statSync(index);
      copyFileSync(index, indexCopy);
      utimesSync(indexCopy, atime, mtime);
    }
    return new TrackedFiles(inert, root, indexCopy, versionOf(index) === version ? version : undefined);
  }

  async differing(): Promise<Differing[]> {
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

  /** What these files held while they matched the index, for those where git can tell, within the limits. */
  async formerBytes(files: Differing[], limits: { each: number; all: number }): Promise<Map<string, Buffer>> {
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
  private async formerSizes(files: Differing[]): Promise<Map<string, number>> {
    // git tries each name on each entry, so past a few it is quicker to list them all.
    const named = files.length > MAX_NAMED ? [] : files.map(({ path }) => displayPath(this.root, path));
    const args = ['--literal-pathspecs', 'ls-files', '--debug', '-z', '--', ...named];
    const listing = (await this.git.run(this.root, args)).toString();
    const records = listing.matchAll(/([^\0]*)\0(?:.*\n){4} {2}size: (\d+).*\n/gy);
    return new Map([...records].map(([, name = '', size]) => [join(this.root, name), Number(size)]));
  }
}
