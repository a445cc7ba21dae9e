import { resolve } from 'node:path';
import { expandTilde } from '../config/home.ts';
import { displayPath } from '../policy/paths.ts';
import { statIfExists } from './disk.ts';
import type { Git } from './git.ts';
import { indexOf } from './index-facts.ts';
import { gitFolderOf } from './project.ts';

/** What the sandbox must know of a repository. git is asked again only when its files have changed. */
export class GitControls {
  private tracked = { stamp: '', paths: [] as string[] };
  private known: { stamp: number | undefined; paths: string[] } = { stamp: undefined, paths: [] };

  /** Those of these files that git tracks. */
  async trackedAmong(git: Git | undefined, repository: string, paths: string[]): Promise<string[]> {
    const index = statIfExists(indexOf(repository));
    if (!git || !index || paths.length === 0) return [];
    const stamp = [index.ctimeMs, ...paths].join();
    if (stamp !== this.tracked.stamp) {
      const listing = await git
        .with([])
        .run(repository, ['ls-files', '-z'])
        .catch(() => '');
      const names = new Set(listing.toString().split('\0'));
      this.tracked = { stamp, paths: paths.filter((path) => names.has(displayPath(repository, path))) };
    }
    return this.tracked.paths.filter((path) => statIfExists(path)?.isFile());
  }

  /** The hooks and config that it keeps outside `.git`, as Husky does. */
  async in(git: Git | undefined, repository: string): Promise<string[]> {
    const folder = gitFolderOf(repository);
    const stamp = statIfExists(resolve(folder, 'config'))?.ctimeMs;
    if (stamp === this.known.stamp) return this.known.paths;
    const settings = (await git?.settings(repository).catch(() => [])) ?? [];
    const paths = settings.flatMap(({ key, value }) => {
      if (key === 'core.hookspath') return resolve(repository, expandTilde(value));
      return /^include(if\..*)?\.path$/s.test(key) ? resolve(folder, expandTilde(value)) : [];
    });
    this.known = { stamp, paths };
    return paths;
  }
}
