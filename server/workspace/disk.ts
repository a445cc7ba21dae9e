import {
  accessSync,
  chmodSync,
  chownSync,
  constants,
  mkdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { isMissing, KnackError } from '../config/errors.ts';
import { isInside, pathKey, realPath } from '../policy/paths.ts';
import { withDraft } from '../shell/reaper.ts';
import type { FileState } from '../store/changes.ts';

/** Larger files can be read, a page at a time, but not edited. */
export const MAX_EDIT_BYTES = 8 * 1024 * 1024;

export function statIfExists(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

export function readIfExists(path: string): { bytes: Buffer; stats: Stats } | undefined {
  const stats = statIfExists(path);
  if (!stats) return undefined;
  if (stats.isDirectory()) throw new KnackError('invalid', `${path} is a folder, not a file.`);
  // Opening a pipe or a device could block for ever.
  if (!stats.isFile()) throw new KnackError('invalid', `${path} is not a regular file.`);
  if (stats.size > MAX_EDIT_BYTES)
    throw new KnackError('invalid', `${path} is over 8 MiB, too large to edit. Use a command.`);
  return { bytes: readFileSync(path), stats };
}

/** Undefined for what Knack cannot store and write back: a link, a folder, or a file that is too large. */
export function readState(path: string): FileState | undefined {
  try {
    if (realPath(path) !== path) return undefined;
    const file = readIfExists(path);
    return file ? { bytes: file.bytes, mode: file.stats.mode & 0o777 } : null;
  } catch {
    return undefined;
  }
}

/** Writing by rename needs only the folder's permission, and root needs none, so the file's own is checked here. */
export function assertWritable(path: string): void {
  const stats = statIfExists(path);
  if (!stats) return;
  try {
    accessSync(path, constants.W_OK);
    if (stats.mode & 0o222) return;
  } catch {
    // Reported below.
  }
  throw new KnackError('invalid', `${path} is read-only. Ask the user to make it writable.`);
}

function keepOwner(draft: string, { uid, gid }: Stats): void {
  try {
    chownSync(draft, uid, gid);
  } catch {
    // Only root may give a file away.
  }
}

/**
 * The file is either wholly old or wholly new, and keeps its mode and owner. write-file-atomic does not tell the name
 * of its draft in advance, so a kill would leave that in the user's project.
 */
export function writeWhole(path: string, bytes: Buffer, mode?: number): void {
  mkdirSync(dirname(path), { recursive: true });
  const real = realPath(path);
  const old = statIfExists(real);
  const wanted = mode || old?.mode;
  withDraft(dirname(real), (draft) => {
    writeFileSync(draft, bytes, { mode: wanted, flag: 'wx', flush: true });
    if (old) keepOwner(draft, old);
    if (wanted) chmodSync(draft, wanted);
    renameSync(draft, real);
  });
}

export const newFileMode = () => 0o666 & ~process.umask();

export function withExecutable(permissions: number, isExecutable: boolean): number {
  if (isExecutable === Boolean(permissions & 0o100)) return permissions;
  return isExecutable ? permissions | ((permissions & 0o444) >> 2) : permissions & ~0o111;
}

/** The outermost folder that writing this file would make. */
export function missingFolder(path: string): string | undefined {
  const folder = dirname(path);
  return statIfExists(folder) || folder === path ? undefined : (missingFolder(folder) ?? folder);
}

/** Removes the folders from a deleted file's up to `outermost`, as far as they are empty. */
export function removeEmptyFolders(path: string, outermost: string): void {
  try {
    for (let folder = dirname(path); isInside(outermost, folder); folder = dirname(folder))
      if (statIfExists(folder)) rmdirSync(folder);
  } catch {
    // Something else has been put there.
  }
}

const queues = new Map<string, Promise<unknown>>();

/** Runs work on one real path in order, across the sessions of this process. */
export function withFileLock<T>(real: string, work: () => Promise<T>): Promise<T> {
  const key = pathKey(real);
  const result = (queues.get(key) ?? Promise.resolve()).then(work);
  const release = () => queues.get(key) === settled && queues.delete(key);
  const settled: Promise<unknown> = result.then(release, release);
  queues.set(key, settled);
  return result;
}
