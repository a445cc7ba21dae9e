import { closeSync, existsSync, openSync, readdirSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';

export const PAGE = 4096;
export const SET_ASIDE = /was damaged, and has (just )?been set aside/;

export function overwrite(path, position, bytes = Buffer.alloc(PAGE, 0xa5)) {
  const file = openSync(path, 'r+');
  writeSync(file, bytes, 0, bytes.length, position);
  closeSync(file);
}

/** Moves the log into the file, and returns the first column of a query. */
export function settled(path, sql = 'SELECT 1') {
  const database = new Sqlite(path);
  try {
    database.pragma('wal_checkpoint(TRUNCATE)');
    return database.prepare(sql).pluck().all();
  } finally {
    database.close();
  }
}

/** Where the pages that hold the rows of a table or an index start. */
export const leavesOf = (path, name, type = 'leaf') =>
  settled(path, `SELECT (pageno - 1) * ${PAGE} FROM dbstat WHERE name = '${name}' AND pagetype = '${type}'`);

/** The folders to which databases have been set aside. */
export function foldersAside(home) {
  const damaged = join(home, 'damaged');
  const entries = existsSync(damaged) ? readdirSync(damaged, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(damaged, name));
}
