// Files before and after, as git knows them.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { KnackError } from '../config/errors.ts';
import { statIfExists } from './disk.ts';
import type { Git } from './git.ts';
import { gitFolderOf } from './project.ts';
import { readSource } from './sources.ts';

/** A regular file that was changed, and perhaps renamed. */
export interface ChangedFile {
  path: string;
  before: string;
  /** All zeros if the new content is the one on disk. */
  after: string;
}

function parseRaw(root: string, listing: Buffer): ChangedFile[] {
  const records = listing.toString().matchAll(/:(\d+) (\d+) (\w+) (\w+) (?:R\d*\0[^\0]*|\w+)\0([^\0]*)\0/g);
  return [...records].flatMap(([, oldMode, newMode, before = '', after = '', name = '']) =>
    oldMode?.startsWith('100') && newMode?.startsWith('100') ? { path: join(root, name), before, after } : [],
  );
}

const RAW = ['--raw', '-z', '--ignore-submodules=all'];

/** Staged or not. Before the first commit, the index stands in for it. */
export async function uncommittedFiles(git: Git, root: string): Promise<ChangedFile[]> {
  const inert = git.with(await git.settings(root), { GIT_WORK_TREE: root });
  const listing = await inert
    .run(root, ['diff-index', ...RAW, 'HEAD', '--'])
    .catch(() => inert.run(root, ['diff-files', ...RAW]));
  return parseRaw(root, listing);
}

/** Against the commit's first parent. */
export async function filesOfCommit(
  git: Git,
  root: string,
  revision: string,
): Promise<{ commit: string; files: ChangedFile[] }> {
  const inert = git.with(await git.settings(root));
  const resolve = async (name: string) =>
    (await inert.run(root, ['rev-parse', '--verify', '--quiet', '--end-of-options', name])).toString().trim();
  const commit = await resolve(`${revision}^{commit}`).catch(() => {
    throw new KnackError('not_found', `"${revision}" is not a commit of this repository. See \`git log\`.`);
  });
  const parent = await resolve(`${commit}^`).catch(() => undefined);
  return {
    commit,
    files: parent ? parseRaw(root, await inert.run(root, ['diff-tree', '-r', '-M', ...RAW, parent, commit])) : [],
  };
}

/** Those of these files that differ between two commits, as the second has them: null if it does not. */
export async function committedBetween(
  git: Git,
  root: string,
  [from, to]: [string | null, string],
  paths: Set<string>,
): Promise<Map<string, Buffer | null>> {
  const inert = git.with(await git.settings(root));
  const start = from ?? (await inert.run(root, ['hash-object', '-t', 'tree', '--stdin'], '')).toString().trim();
  const listing = await inert.run(root, ['diff-tree', '-r', '--no-renames', ...RAW, start, to]);
  const files = [...listing.toString().matchAll(/:\d+ \d+ \w+ (\w+) (\w)\0([^\0]*)\0/g)]
    .map(([, id = '', status, name = '']) => ({ path: join(root, name), id, isDeleted: status === 'D' }))
    .filter(({ path }) => paths.has(path));
  const ids = files.flatMap(({ id, isDeleted }) => (isDeleted ? [] : id));
  const blobs = ids.length > 0 ? await inert.blobs(root, ids) : undefined;
  const committed = new Map<string, Buffer | null>();
  for (const { path, id, isDeleted } of files) {
    const bytes = isDeleted ? null : blobs?.get(id);
    if (bytes !== undefined) committed.set(path, bytes);
  }
  return committed;
}

/** Undefined where HEAD is detached, or there is no repository. */
export function branchOf(root: string): string | undefined {
  try {
    return readSource(join(gitFolderOf(root), 'HEAD'))?.match(/^ref: refs\/heads\/(\S{1,200})$/m)?.[1];
  } catch {
    return undefined;
  }
}

/** Grows with each commit and checkout. */
export const reflogPath = (root: string) => join(gitFolderOf(root), 'logs', 'HEAD');

function reflogOf(root: string): string[] {
  const path = reflogPath(root);
  return existsSync(path) ? readFileSync(path, 'utf8').trimEnd().split('\n') : [];
}

/** Changes with each checkout, pull, reset and stash, and not with a commit. */
export function gitMoves(root: string): string {
  const lastMove = reflogOf(root).findLastIndex((entry) => !entry.includes('\tcommit'));
  return `${lastMove} ${statIfExists(join(gitFolderOf(root), 'logs', 'refs', 'stash'))?.mtimeMs}`;
}

/** The commit that was checked out at that time, by the reflog. */
export function headAt(root: string, time: number): string | null {
  const entries = reflogOf(root).flatMap((entry) => {
    const [, commit, seconds] = entry.match(/^\w+ (\w+) [^\t]* (\d+) [+-]\d{4}/) ?? [];
    return commit && Number(seconds) * 1000 <= time ? commit : [];
  });
  return entries.at(-1) ?? null;
}

export interface BranchSwitch {
  from: string;
  to: string;
}

/** By the reflog, which counts whole seconds. Undefined if the branch of that time is checked out now. */
export function switchSince(root: string, time: number): BranchSwitch | undefined {
  const switches = reflogOf(root).flatMap((entry) => {
    const [, seconds, from, to] = entry.match(/ (\d+) [+-]\d{4}\tcheckout: moving from (\S+) to (\S+)$/) ?? [];
    return from && to && Number(seconds) * 1000 > time ? { from, to } : [];
  });
  const [from, to] = [switches[0]?.from, switches.at(-1)?.to];
  return from && to && from !== to ? { from, to } : undefined;
}
