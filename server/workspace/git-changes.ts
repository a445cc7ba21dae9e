// Files before and after, as git knows them.
import { join } from 'node:path';
import { KnackError } from '../config/errors.ts';
import type { Git } from './git.ts';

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

/** Files as each of two commits has them: null if it does not. */
export type Committed = Map<string, Record<'before' | 'after', Buffer | null>>;

/** Those of these files that differ between two commits. */
export async function committedBetween(
  git: Git,
  root: string,
  [from, to]: [string | null, string],
  paths: Set<string>,
): Promise<Committed> {
  const inert = git.with(await git.settings(root));
  const start = from ?? (await inert.run(root, ['hash-object', '-t', 'tree', '--stdin'], '')).toString().trim();
  const listing = await inert.run(root, ['diff-tree', '-r', '--no-renames', ...RAW, start, to]);
  const files = [...listing.toString().matchAll(/:\d+ \d+ (\w+) (\w+) \w\0([^\0]*)\0/g)]
    .map(([, before = '', after = '', name = '']) => ({ path: join(root, name), before, after }))
    .filter(({ path }) => paths.has(path));
  const ids = files.flatMap(({ before, after }) => [before, after]);
  const blobs = ids.length > 0 ? await inert.blobs(root, ids) : undefined;
  const bytesOf = (id: string) => (/^0+$/.test(id) ? null : blobs?.get(id));
  return new Map(
    files.flatMap((file) => {
      const [before, after] = [bytesOf(file.before), bytesOf(file.after)];
      return before === undefined || after === undefined ? [] : [[file.path, { before, after }] as const];
    }),
  );
}
