// A run's scratch checkout. The user's repository is only read: it gets no worktree, branch or object.
import { cpSync, mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { KnackError } from '../../config/errors.ts';
import { isSecretPath } from '../../policy/secret-files.ts';
import { copyRepository } from '../../runtime/skills/scratch-run.ts';
import type { Workbench } from '../../runtime/workbench.ts';
import type { Git } from '../../workspace/git.ts';
import type { Project } from '../../workspace/project.ts';
import { lineOf, pathsIn, requireGit } from '../git.ts';

export async function findHead(origin: Workbench): Promise<{ git: Git; head: string }> {
  const { repository } = origin.workspace.project;
  const git = requireGit('A batch', await origin.shell.environment(), repository).with([]).patient;
  const head = await git.run(repository, ['rev-parse', '--verify', 'HEAD']).catch(() => {
    throw new KnackError('setup', 'A batch starts from a commit, and this repository has none. Make one.');
  });
  return { git, head: String(head).trim() };
}

export class Checkout {
  readonly root: string;
  /** The copy of the workspace. */
  readonly cwd: string;
  /** A second git folder, which no command of the run can reach or configure. */
  private readonly record: string;

  constructor(
    private readonly git: Git,
    private readonly project: Project,
    folder: string,
  ) {
    this.root = join(folder, 'project');
    this.record = join(folder, 'record');
    this.cwd = join(this.root, relative(project.repository, project.workspace));
  }

  async create(commit: string): Promise<void> {
    await copyRepository(this.git, this.project.repository, commit, this.root);
    cpSync(join(this.root, '.git'), this.record, { recursive: true, preserveTimestamps: true });
    mkdirSync(this.cwd, { recursive: true });
  }

  /** The tree of all files that git does not ignore, as they are now. */
  async snapshot(): Promise<string> {
    // It fails on a repository inside this one that has no commit, after it has added the rest.
    await this.run('add', '--all', '--ignore-errors').catch(() => {});
    return lineOf(this.run('write-tree'));
  }

  /** Files that may hold secrets are named, and left out of the patch. */
  async changesSince(tree: string): Promise<{ files: string[]; patch: Buffer }> {
    const trees = [tree, await this.snapshot()];
    const files = pathsIn(await this.run('diff-tree', '-r', '--name-only', '-z', ...trees));
    const leftOut = files.filter(isSecretPath).map((name) => `:(exclude,literal)${name}`);
    return { files, patch: await this.run('diff-tree', '--patch', '--binary', ...trees, '--', '.', ...leftOut) };
  }

  private run(...args: string[]): Promise<Buffer> {
    return this.git.with([], { GIT_DIR: this.record, GIT_WORK_TREE: this.root }).run(this.root, args);
  }
}
