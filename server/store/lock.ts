import { join } from 'node:path';
import type Sqlite from 'better-sqlite3';
import { codeOf, KnackError } from '../config/errors.ts';
import type { Home } from '../config/home.ts';
import { openSqlite } from './database.ts';
import { explainFault, isDamage } from './faults.ts';

export interface Lock {
  release(): void;
}

export const lockPath = (home: Home, name: string) => join(home.locks, name);

/**
 * Takes a lock that other processes see, or returns undefined if one holds it. It is SQLite's lock on an
 * empty file: the system drops that when the holder dies, so there is no lease to expire and no pid to check.
 */
export function tryLock(home: Home, name: string): Lock | undefined {
  const path = lockPath(home, name);
  let connection: Sqlite.Database | undefined;
  try {
    connection = openSqlite(path, 0);
    connection.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return { release: () => connection?.close() };
  } catch (error) {
    connection?.close();
    if (codeOf(error) === 'SQLITE_BUSY') return undefined;
    if (isDamage(error)) throw new KnackError('failed', `The lock ${path} should be an empty file. Delete it.`);
    throw explainFault(path, error);
  }
}
