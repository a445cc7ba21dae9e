// Moves a damaged database to a folder of its own under `damaged/`, and puts what can be read of it in its place.
// The copy is made in that folder and moves out last. While it is there, the next process takes the work up again.
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import Sqlite from 'better-sqlite3';
import type { Home } from '../config/home.ts';
import { salvage } from './salvage.ts';

const LOCK_TIMEOUT_MS = 10_000;
const SQLITE_HEADER_BYTES = 100;
const NOTICE = 'notice.txt';

export const inodeAt = (path: string) => statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;
const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
const copyIn = (folder: string, path: string) => join(folder, `${basename(path)}.new`);

function foldersAsideIn(root: string): string[] {
  const damaged = join(root, 'damaged');
  return existsSync(damaged)
    ? readdirSync(damaged)
        .sort()
        .map((name) => join(damaged, name))
    : [];
}

const unfinishedFolder = (path: string) =>
  foldersAsideIn(dirname(path)).findLast((folder) => existsSync(copyIn(folder, path)));

/** The file is empty or gone, and is not simply new. SQLite would delete its log, and start again in silence. */
export function hasVanished(path: string): boolean {
  const hasLog = sizeOf(`${path}-wal`) > 0;
  return sizeOf(path) < SQLITE_HEADER_BYTES && (hasLog || unfinishedFolder(path) !== undefined);
}

/** What has been set aside in this home, until the user deletes the notices. */
export function damageNotices({ root, base }: Home): string[] {
  const notices = [...new Set([base, root])].flatMap(foldersAsideIn).map((folder) => join(folder, NOTICE));
  return notices.flatMap((path) => (existsSync(path) && readFileSync(path, 'utf8').trim()) || []);
}

export interface DamagedFile {
  path: string;
  migrations: string[];
  reason: string;
  /** Asked once no other process can be replacing it. */
  isInPlace(): boolean;
  /** Closes the caller's connection to it. */
  close(): void;
}

/** Returns the notice for the user, or undefined if another process has done the work. */
export function setAside(file: DamagedFile): string | undefined {
  const damaged = join(dirname(file.path), 'damaged');
  mkdirSync(damaged, { recursive: true, mode: 0o700 });
  const lock = new Sqlite(join(damaged, 'lock'), { timeout: LOCK_TIMEOUT_MS });
  try {
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    if (!file.isInPlace()) return undefined;
    const time = new Date().toISOString().slice(0, 19).replaceAll(':', '');
    const begun = hasVanished(file.path) ? unfinishedFolder(file.path) : undefined;
    return replace(file, begun ?? mkdtempSync(join(damaged, `${time}-`)));
  } finally {
    lock.close();
  }
}

function replace({ path, migrations, reason, close }: DamagedFile, folder: string): string {
  const aside = join(folder, basename(path));
  const copy = copyIn(folder, path);
  writeFileSync(copy, '');
  // Closing a file that has not moved writes its log into it, but Windows moves no open file.
  if (process.platform === 'win32') close();
  for (const ending of ['', '-wal', '-shm'])
    if (existsSync(path + ending) && !existsSync(aside + ending)) renameSync(path + ending, aside + ending);
  close();

  const losses = sizeOf(aside) < SQLITE_HEADER_BYTES ? undefined : salvage(aside, copy, migrations);
  const notice =
    `${basename(path)} was damaged, and has been set aside: ${reason}.\n${outcomeOf(losses)} If something failed, ` +
    `try it again. The old file is in ${folder}; delete ${NOTICE} there to end this notice.`;
  writeFileSync(join(folder, NOTICE), `${notice}\n`);
  renameSync(copy, path);
  return notice;
}

function outcomeOf(losses: string[] | undefined): string {
  if (!losses) return 'Nothing could be read from it, so the new one is empty.';
  const copied = 'What could be read was copied to a new one';
  return losses.length > 0 ? `${copied}, which lacks rows of: ${losses.join(', ')}.` : `${copied}.`;
}
