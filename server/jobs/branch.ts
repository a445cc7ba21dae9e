// A job's own worktree, on a named branch to which Knack commits the work.

import { randomBytes } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readFileSync, rmdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { KnackError } from '../config/errors.ts';
import { namesIn } from '../config/listing.ts';
import { isSecretPath } from '../policy/secret-files.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Workbench } from '../runtime/workbench.ts';
import type { Proof } from '../store/skills.ts';
import { lendDependencies } from '../workspace/dependencies.ts';
import { writeWhole } from '../workspace/disk.ts';
import { hashOf } from '../workspace/text.ts';
import { jobSettings, runGiven } from './branch-commands.ts';
import { Repository, WORKTREE_PREFIX } from './branch-repository.ts';
import { erase } from './folders.ts';
import { lineOf, pathsIn } from './git.ts';

export interface Committed {
  /** Undefined if nothing had changed. */
  commit: string | undefined;
  /** Changed files that may hold secrets. */
  leftOut: string[];
}

const listOf = (names: string[]) => names.map((name) => `${name}\0`).join('');

/** Only one process at a time may open a branch. */
export class Branch {
  /** The stamp of a worktree in which nothing was changed. */
  static readonly UNCHANGED: string = '[]';
  /** It did not exist before it was opened. */
  isNew = false;

  private constructor(
    private readonly runtime: Runtime,
    private readonly origin: Workbench,
    private readonly repository: Repository,
    readonly name: string,
    readonly root: string,
  ) {}

  /**
   * A new branch starts from the user's last commit, with the branches `bases` merged in. What a crash left uncommitted
   * is committed first. The folder is a new one each time, so that a process that was given up on cannot write to it.
   */
  static async open(runtime: Runtime, origin: Workbench, name: string, bases: string[] = []): Promise<Branch> {
    const repository = await Branch.recover(runtime, origin, name);
    const root = join(Branch.folderOf(repository, name), WORKTREE_PREFIX + randomBytes(5).toString('hex'));
    const branch = new Branch(runtime, origin, repository, name, root);
    try {
      await branch.checkOut(bases);
      return branch;
    } catch (error) {
      await branch.remove();
      throw error;
    }
  }

  /** Commits the work in any worktree of this branch that a crash left behind, and removes it. */
  static async recover(runtime: Runtime, origin: Workbench, name: string): Promise<Repository> {
    const repository = await Repository.open(runtime.home, await origin.shell.environment(), origin.workspace.project);
    const folder = Branch.folderOf(repository, name);
    const roots = namesIn(folder).flatMap((entry) => (entry.includes('.') ? [] : join(folder, entry)));
    repository.unlock(name, roots);
    for (const root of roots) {
      const left = new Branch(runtime, origin, repository, name, root);
      if (existsSync(left.readyMark) && repository.hasWorktree(root)) await left.commit('Keep interrupted work');
      await left.remove();
    }
    return repository;
  }

  private static folderOf(repository: Repository, name: string): string {
    return join(repository.folder, hashOf(name).slice(0, 8));
  }

  /** The copy of the workspace. */
  get workspace(): string {
    const { repository, workspace } = this.repository.project;
    return join(this.root, relative(repository, workspace));
  }

  /** Runs the setup command, or without one lends the checkout's dependencies. Throws if the command fails. */
  async prepare(signal: AbortSignal): Promise<void> {
    const { project } = this.repository;
    const { setup } = (await jobSettings(this.runtime, project)).config.worktree;
    const lent = setup ? [] : lendDependencies(project, this.root);
    const proof = setup ? await this.run(setup, signal, 'network') : undefined;
    if (proof && !proof.ok) throw new KnackError('setup', `worktree.setup failed: ${setup}\n${proof.output}`);
    // What the setup made is not the job's work, even if git does not ignore it.
    const made = setup ? await this.list('ls-files', '--others', '--exclude-standard') : [];
    const borrowed = [...lent, ...made.map((name) => join(this.root, name))];
    writeWhole(this.readyMark, Buffer.from(JSON.stringify(borrowed)));
  }

  /** Runs a command that the user gave, in the chosen place, or else in the sandbox where there is one. */
  run(command: string, signal: AbortSignal, needs?: 'network'): Promise<Proof> {
    return runGiven(this.runtime, this.origin, { command, cwd: this.workspace, needs, signal });
  }

  tip(): Promise<string> {
    return this.repository.run('rev-parse', '--verify', this.ref);
  }

  /** Differs whenever a file has been changed since. */
  async stamp(): Promise<string> {
    const timeOf = (name: string) => lstatSync(join(this.root, name), { throwIfNoEntry: false })?.mtimeMs;
    return JSON.stringify((await this.changed()).map((name) => [name, timeOf(name)]));
  }

  /** Commits all that differs from the branch, after `prepare`. It runs no hook, and signs nothing. */
  async commit(message: string): Promise<Committed> {
    const { repository, root } = this;
    const git = repository.gitIn(root);
    const parent = await this.tip();
    // A command may have staged a secret.
    await git.run(root, ['read-tree', '--reset', parent]);
    const changed = await this.changedFiles();
    const leftOut = changed.filter(isSecretPath);
    const names = changed.filter((name) => !isSecretPath(name));
    if (names.length === 0) return { commit: undefined, leftOut };

    await this.refuseFiltered(names);
    await git.run(root, ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], listOf(names));
    const tree = await lineOf(git.run(root, ['write-tree']));
    const author = git.with([], await repository.identity());
    const text = `${this.origin.secrets.mask(message).replaceAll('\0', '')}\n`;
    const commit = await lineOf(author.run(root, ['commit-tree', '--no-gpg-sign', '-p', parent, tree], text));
    await author.run(root, ['update-ref', this.ref, commit, parent]);
    return { commit, leftOut };
  }

  /** The branch stays. */
  async remove(): Promise<void> {
    for (const mark of [this.readyMark, `${this.readyMark}.new`]) erase(mark);
    await this.repository.removeWorktree(this.root);
    const folder = dirname(this.root);
    if (existsSync(folder) && namesIn(folder).length === 0) rmdirSync(folder);
  }

  /** Removes the worktree and the branch, as after a run that changed nothing. */
  async discard(): Promise<void> {
    await this.remove();
    await this.repository.run('update-ref', '-d', this.ref);
  }

  private get ref(): string {
    return `refs/heads/${this.name}`;
  }

  /** Exists while the worktree is whole, and lists what in it is not to be committed. */
  private get readyMark(): string {
    return `${this.root}.json`;
  }

  private async changed(): Promise<string[]> {
    const borrowed = new Set<string>(JSON.parse(readFileSync(this.readyMark, 'utf8')));
    const isBorrowed = (path: string): boolean =>
      path !== this.root && (borrowed.has(path) || isBorrowed(dirname(path)));
    const names = await this.list('ls-files', '--modified', '--others', '--exclude-standard');
    return names.filter((name) => !isBorrowed(join(this.root, name)));
  }

  /** git does not look into a repository that a command has made, as scaffolders do. It becomes a plain folder. */
  private async changedFiles(): Promise<string[]> {
    const names = await this.changed();
    const nested = names.filter((name) => name.endsWith('/'));
    for (const name of nested) erase(join(this.root, name, '.git'));
    return nested.length > 0 ? this.changedFiles() : names;
  }

  private async list(...args: string[]): Promise<string[]> {
    return pathsIn(await this.repository.gitIn(this.root).run(this.root, [...args, '-z']));
  }

  private async checkOut(bases: string[]): Promise<void> {
    const { repository, root, name } = this;
    const tip = await repository.resolve(this.ref);
    this.isNew = !tip;
    const start = tip ?? (await repository.head());
    mkdirSync(root, { recursive: true, mode: 0o700 });
    await repository.addWorktree(root, start);
    const git = repository.gitIn(root);
    await git.run(root, ['reset', '--quiet', '--hard']);
    // A base that the user has deleted was merged, or is not wanted.
    if (!tip) for (const base of bases) if (await repository.resolve(base)) await this.merge(base);
    await repository.alone(async () => {
      const user = tip && (await repository.run('for-each-ref', '--format=%(worktreepath)', this.ref));
      if (user) throw new KnackError('setup', `${name} is checked out in ${user}. Switch to another branch there.`);
      await git.run(root, ['switch', '--quiet', ...(tip ? [] : ['--create']), name]);
    });
    mkdirSync(this.workspace, { recursive: true });
  }

  private async merge(base: string): Promise<void> {
    const git = this.repository.gitIn(this.root).with([], await this.repository.identity());
    const options = ['--quiet', '--ff', '--no-edit', '--no-gpg-sign', '--no-verify-signatures'];
    await git.run(this.root, ['-c', 'maintenance.auto=false', 'merge', ...options, base]).catch(async (error) => {
      const conflicts = await this.list('diff', '--name-only', '--diff-filter=U');
      if (conflicts.length === 0) throw error;
      const remedy = 'Merge the work that this builds on into your own branch, and try again.';
      throw new KnackError('setup', `${base} cannot be merged: it conflicts in ${conflicts.join(', ')}. ${remedy}`);
    });
  }

  /** With its filter off, git would store in plain what git-crypt should have encrypted. */
  private async refuseFiltered(names: string[]): Promise<void> {
    const { repository, root } = this;
    if (repository.filters.length === 0) return;
    const query = repository.gitIn(root).run(root, ['check-attr', '-z', '--stdin', 'filter'], listOf(names));
    const fields = pathsIn(await query);
    const name = names.find((_, index) => repository.filters.includes(fields[index * 3 + 2] ?? ''));
    if (name)
      throw new KnackError('setup', `${name} needs a git filter, which Knack does not run. Commit it in ${root}.`);
  }
}
