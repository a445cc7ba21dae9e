// A git worktree that starts as the user's checkout is now, and tells afterwards what was changed in it.
import { lstatSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { KnackError, messageOf } from '../config/errors.ts';
import { isInside, realPath } from '../policy/paths.ts';
import { isSecretPath } from '../policy/secret-files.ts';
import type { FileState } from '../store/changes.ts';
import { lendDependencies } from './dependencies.ts';
import { readState, writeWhole } from './disk.ts';
import type { Git } from './git.ts';
import type { Project } from './project.ts';
import { isSameState } from './snapshot.ts';

const MAX_CHANGED_FILES = 500;

/** `path` is the file's real path in the user's checkout. */
export interface WorktreeChange {
  path: string;
  from: FileState;
  to: FileState;
}

export class Worktree {
  /** The uncommitted files that it started with, by their names in git. */
  private readonly carried = new Map<string, FileState>();
  private lent: string[] = [];

  private constructor(
    private readonly git: Git,
    private readonly project: Project,
    readonly root: string,
    private readonly commit: string,
  ) {}

  static async add(git: Git, project: Project, root: string): Promise<Worktree> {
    const { repository } = project;
    const inert = git.with(await git.settings(repository));
    const head = await inert.run(repository, ['rev-parse', '--verify', 'HEAD']).catch(() => {
      throw new KnackError('invalid', 'A worktree needs a commit, and this repository has none. Do without one.');
    });
    const worktree = new Worktree(inert, project, root, head.toString().trim());
    const uncommitted = await worktree.namesUnlikeCommit(repository);
    mkdirSync(dirname(root), { recursive: true, mode: 0o700 });
    await inert.run(repository, ['worktree', 'add', '--quiet', '--detach', root, worktree.commit]);
    try {
      // The parent's sandbox would not hide a copy of a secret.
      for (const name of uncommitted) if (!isSecretPath(join(repository, name))) worktree.carry(name);
      mkdirSync(worktree.workspace, { recursive: true });
      worktree.lent = lendDependencies(project, root);
      return worktree;
    } catch (error) {
      await worktree.remove();
      throw new KnackError('failed', `The worktree could not be filled: ${messageOf(error)}`);
    }
  }

  /** The copy of the workspace. */
  get workspace(): string {
    return join(this.root, relative(this.project.repository, this.project.workspace));
  }

  /**
   * Committed there or not. Of ignored files, only those among the paths `edited` count. Throws if a change is none
   * that Knack could write, such as a link.
   */
  async changes(edited: string[]): Promise<WorktreeChange[]> {
    const changes: WorktreeChange[] = [];
    const own = edited.map((path) => realPath(path)).filter((path) => isInside(this.root, path));
    const named = own.map((path) => relative(this.root, path).replaceAll(sep, '/'));
    for (const name of new Set([...(await this.namesUnlikeCommit(this.root)), ...this.carried.keys(), ...named])) {
      const copy = join(this.root, name);
      if (this.lent.some((folder) => isInside(folder, copy))) continue;
      const to = readState(copy);
      if (to === undefined) throw new KnackError('failed', `${name} is a link, a folder or over 8 MiB`);
      const from = this.carried.has(name) ? (this.carried.get(name) ?? null) : await this.committed(name);
      if (!isSameState(from, to)) changes.push({ path: join(this.project.repository, name), from, to });
    }
    return changes;
  }

  async remove(): Promise<void> {
    for (const folder of this.lent) rmSync(folder, { recursive: true, force: true });
    await this.git.run(this.project.repository, ['worktree', 'remove', '--force', this.root]);
  }

  private async namesUnlikeCommit(checkout: string): Promise<string[]> {
    const git = this.git.with([], { GIT_OPTIONAL_LOCKS: '0' });
    const listings = await Promise.all([
      git.run(checkout, ['diff', '--name-only', '--no-renames', '--ignore-submodules=all', '-z', this.commit, '--']),
      git.run(checkout, ['ls-files', '--others', '--exclude-standard', '-z']),
    ]);
    const names = listings.flatMap((listing) => listing.toString().split('\0').slice(0, -1));
    if (names.length > MAX_CHANGED_FILES)
      throw new KnackError(
        'invalid',
        `${names.length} files differ from the last commit, and a worktree carries at most ${MAX_CHANGED_FILES}`,
      );
    return names;
  }

  private carry(name: string): void {
    const state = readState(join(this.project.repository, name));
    const copy = join(this.root, name);
    // A committed link may stand where the user now has a folder.
    if (state === undefined || !isInside(this.root, realPath(dirname(copy)))) return;
    if (lstatSync(copy, { throwIfNoEntry: false })) rmSync(copy, { recursive: true });
    if (state) writeWhole(copy, state.bytes, state.mode);
    this.carried.set(name, state);
  }

  /** As git checked it out, with its line endings. */
  private async committed(name: string): Promise<FileState> {
    const entry = await this.git.run(this.root, ['--literal-pathspecs', 'ls-tree', this.commit, '--', name]);
    const mode = entry.toString().match(/^100(644|755) /)?.[1];
    if (!mode) return null;
    const bytes = await this.git.run(this.root, ['cat-file', '--filters', `${this.commit}:${name}`]);
    return { bytes, mode: (mode === '755' ? 0o777 : 0o666) & ~process.umask() };
  }
}
