import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isInside, realPath } from '../policy/paths.ts';
import { languageOf } from '../recipes/languages.ts';
import { statIfExists } from '../workspace/disk.ts';
import type { Git } from '../workspace/git.ts';
import { uncommittedFiles } from '../workspace/git-changes.ts';
import { gitFolderOf } from '../workspace/project.ts';
import { asSource, readSource } from '../workspace/sources.ts';
import { wasCheckedOut } from './authorship.ts';

const MAX_KNOWN = 300;
const MAX_KNOWN_BYTES = 256 * 1024;

export interface Save {
  /** A real path. */
  path: string;
  before: string;
  after: string;
  isByGit: boolean;
}

/** Tells which source files have changed since the last look, and what they held. git remembers the clean ones. */
export class SaveTracker {
  private readonly known = new Map<string, { stamp: number; text: string }>();
  private readonly git: Git | undefined;
  private history = '';

  constructor(
    git: Git | undefined,
    private readonly root: string,
    /** Files older than this were changed before the watch began. */
    private since: number,
  ) {
    this.git = existsSync(join(root, '.git')) ? git : undefined;
    this.history = this.historyStamp();
  }

  get hasGit(): boolean {
    return this.git !== undefined;
  }

  get paths(): string[] {
    return [...this.known.keys()];
  }

  /** Takes a file as it is now for the start of its next change. */
  remember(path: string): void {
    const isNew = languageOf(path) && !this.known.has(path) && isInside(this.root, path);
    const stats = isNew && realPath(path) === path ? statIfExists(path) : undefined;
    const text = stats && stats.size <= MAX_KNOWN_BYTES ? readSource(path) : undefined;
    if (stats && text !== undefined) this.known.set(path, { stamp: stats.ctimeMs, text });
    for (const oldest of this.paths.slice(0, -MAX_KNOWN)) this.known.delete(oldest);
  }

  async look(): Promise<Save[]> {
    const startedAt = Date.now();
    const dirty = (await (this.git && uncommittedFiles(this.git, this.root))?.catch(() => [])) ?? [];
    const unknown = dirty.filter(({ path }) => languageOf(path) && !this.known.has(path));
    const fresh = unknown.filter(({ path }) => (statIfExists(path)?.mtimeMs ?? 0) >= this.since).slice(0, MAX_KNOWN);
    const blobs =
      fresh.length > 0
        ? await this.git?.with([]).blobs(
            this.root,
            fresh.map(({ before }) => before),
          )
        : undefined;
    const earlier = new Map([
      ...fresh.map(({ path, before }) => [path, asSource(blobs?.get(before))] as const),
      ...[...this.known]
        .filter(([path, { stamp }]) => statIfExists(path)?.ctimeMs !== stamp)
        .map(([path, { text }]) => [path, text] as const),
    ]);
    for (const path of earlier.keys()) this.known.delete(path);
    for (const path of [...unknown.slice(0, MAX_KNOWN / 2).map((file) => file.path), ...earlier.keys()])
      this.remember(path);

    const hasMoved = this.history !== this.historyStamp();
    this.history = this.historyStamp();
    this.since = startedAt - 50;
    return [...earlier].flatMap(([path, before]) => {
      const after = this.known.get(path)?.text;
      const isByGit = hasMoved || wasCheckedOut(this.root, path);
      return before !== undefined && after !== undefined && before !== after ? { path, before, after, isByGit } : [];
    });
  }

  /** Changes with each checkout, commit, pull, reset and stash. */
  private historyStamp(): string {
    const folder = gitFolderOf(this.root);
    return ['HEAD', join('logs', 'HEAD'), join('logs', 'refs', 'stash')]
      .map((name) => statIfExists(join(folder, name))?.mtimeMs)
      .join();
  }
}
