import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { KnackError } from '../config/errors.ts';
import { sha256 } from '../config/sha256.ts';
import { pathKey, realPath } from '../policy/paths.ts';

export interface Project {
  /** The workspace as the editor spells it. */
  cwd: string;
  /** The workspace's real path. */
  workspace: string;
  /** The real path of the repository's root, or of the workspace outside one. */
  repository: string;
  /** What the project is remembered by. A repository's worktrees share it. */
  key: string;
}

function repositoryRoot(workspace: string): string {
  const userHome = realPath(homedir());
  // A repository of dotfiles must not make the whole home one project.
  for (let folder = workspace; folder !== userHome && folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return folder;
  }
  return workspace;
}

/** Where one of git's one-line files leads. */
function pointer(folder: string, name: string): string {
  if (!statSync(join(folder, name)).isFile()) throw new Error('not a pointer');
  const line = readFileSync(join(folder, name), 'utf8');
  return realPath(resolve(folder, line.replace(/^gitdir: /, '').trim()));
}

/** The folder that holds a checkout's index: `.git`, or for a worktree or submodule the one that it names. */
export function gitFolderOf(root: string): string {
  try {
    return pointer(root, '.git');
  } catch {
    return join(root, '.git');
  }
}

/** Reads git's files and does not run git, which would cost start-up time. */
function mainCheckout(root: string): string {
  try {
    const gitDir = pointer(root, '.git');
    const common = pointer(gitDir, 'commondir');
    // Only the main repository can vouch for a worktree; otherwise any folder could claim its approvals.
    if (dirname(gitDir) !== join(common, 'worktrees') || pointer(gitDir, 'gitdir') !== join(root, '.git')) return root;
    return basename(common) === '.git' ? dirname(common) : common;
  } catch {
    return root;
  }
}

export function findProject(folder: string): Project {
  const cwd = resolve(folder);
  if (!existsSync(cwd) || !statSync(cwd).isDirectory()) {
    throw new KnackError('invalid', `The working folder ${cwd} is missing or is not a folder. Open one that exists.`);
  }
  const workspace = realPath(cwd);
  const repository = repositoryRoot(workspace);
  return { cwd, workspace, repository, key: pathKey(mainCheckout(repository)) };
}

/** Names the folders in which the home keeps things for this project. */
export const folderNameOf = ({ key }: Project) => sha256(key).slice(0, 16);
