// The user's repository, as jobs write to it: branches and worktrees, with no hook or program of its own.

import { existsSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { KnackError } from '../config/errors.ts';
import type { Environment, Home } from '../config/home.ts';
import { namesIn } from '../config/listing.ts';
import { realPath } from '../policy/paths.ts';
import { tryLock } from '../store/lock.ts';
import type { Git } from '../workspace/git.ts';
import type { Project } from '../workspace/project.ts';
import { folderNameOf } from '../workspace/project.ts';
import { erase, withSharedLocks } from './folders.ts';
import { lineOf, requireGit } from './git.ts';

const LOCK_WAIT_MS = 120_000;
const FALLBACK_IDENTITY = {
  GIT_AUTHOR_NAME: 'Knack',
  GIT_AUTHOR_EMAIL: 'knack@localhost',
  GIT_COMMITTER_NAME: 'Knack',
  GIT_COMMITTER_EMAIL: 'knack@localhost',
};

export const WORKTREE_PREFIX = 'knack-';

export class Repository {
  private constructor(
    readonly git: Git,
    readonly project: Project,
    /** Holds this project's worktrees, in the home that all profiles share. */
    readonly folder: string,
    /** The names of the repository's own filters, which are turned off. */
    readonly filters: string[],
    private readonly common: string,
    private readonly home: Home,
  ) {}

  static async open(home: Home, env: Environment, project: Project): Promise<Repository> {
    const { repository } = project;
    const found = requireGit('Work on a branch', env, repository);
    const settings = await found.settings(repository);
    const git = found.with(settings).patient;
    const common = await lineOf(git.run(repository, ['rev-parse', '--path-format=absolute', '--git-common-dir']));
    const filters = settings.flatMap(({ key }) => key.match(/^filter\.(.*)\.(clean|process)$/s)?.[1] ?? []);
    const folder = join(realPath(home.base), 'worktrees', folderNameOf(project));
    return new Repository(git, project, folder, filters, common, home);
  }

  run(...args: string[]): Promise<string> {
    return lineOf(this.git.run(this.project.repository, args));
  }

  /** Undefined if there is no such commit. */
  resolve(revision: string): Promise<string | undefined> {
    return this.run('rev-parse', '--verify', '--quiet', `${revision}^{commit}`).catch(() => undefined);
  }

  /** The user's last commit. */
  async head(): Promise<string> {
    const commit = await this.resolve('HEAD');
    if (!commit) throw new KnackError('setup', 'A worktree needs a commit, and this repository has none. Make one.');
    return commit;
  }

  /** Ignores the worktree's `.git` file, which a command may have changed. */
  gitIn(root: string): Git {
    return this.git.with([], { GIT_DIR: this.recordOf(root), GIT_WORK_TREE: root });
  }

  /** Variables that let git commit although it does not know the user. */
  identity(): Promise<Environment> {
    const known = this.run('-c', 'user.useConfigOnly=true', 'var', 'GIT_COMMITTER_IDENT');
    return known.then(() => ({})).catch(() => FALLBACK_IDENTITY);
  }

  /** Without its files, since other jobs wait meanwhile. */
  addWorktree(root: string, commit: string): Promise<unknown> {
    return this.alone(() => this.run('worktree', 'add', '--quiet', '--no-checkout', '--detach', root, commit));
  }

  /** `git worktree remove` refuses one that a crash left half made, and `prune` would touch the user's own. */
  async removeWorktree(root: string): Promise<void> {
    await this.alone(async () => erase(this.recordOf(root)));
    erase(root);
  }

  hasWorktree(root: string): boolean {
    return existsSync(root) && existsSync(this.recordOf(root));
  }

  /** A git that is killed leaves its lock files behind. */
  unlock(branch: string, roots: string[]): void {
    const own = roots.flatMap((root) => ['index', 'HEAD'].map((name) => join(this.recordOf(root), name)));
    for (const path of [join(this.common, 'refs', 'heads', branch), ...own]) rmSync(`${path}.lock`, { force: true });
  }

  /** For a git command that reads the records of all worktrees: it fails on one that is being written. */
  async alone<T>(work: () => Promise<T>): Promise<T> {
    const shared = withSharedLocks(this.home);
    for (const deadline = Date.now() + LOCK_WAIT_MS; Date.now() < deadline; await sleep(15)) {
      const lock = tryLock(shared, `worktrees-${basename(this.folder)}`);
      if (!lock) continue;
      try {
        this.dropHalfMade();
        return await work();
      } finally {
        lock.release();
      }
    }
    throw new KnackError('busy', "Another Knack process is stuck on this repository's worktrees. End it.");
  }

  /** git marks a worktree as locked while it makes it. */
  private dropHalfMade(): void {
    const records = namesIn(join(this.common, 'worktrees')).filter((name) => name.startsWith(WORKTREE_PREFIX));
    for (const record of records.map((name) => this.recordOf(name)))
      if (existsSync(join(record, 'locked')) && !existsSync(join(record, 'index'))) erase(record);
  }

  private recordOf(root: string): string {
    return join(this.common, 'worktrees', basename(root));
  }
}
