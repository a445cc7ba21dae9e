import { constants, copyFileSync, existsSync, mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type Sqlite from 'better-sqlite3';
import { withDraft } from '../shell/reaper.ts';
import { openSqlite } from '../store/database.ts';

/** Reads a copy, since even a read-only connection makes files beside a database in WAL mode. */
export function readDatabase<T>(path: string, read: (database: Sqlite.Database) => T): T | undefined {
  if (!existsSync(path)) return undefined;
  return withDraft(tmpdir(), (folder) => {
    mkdirSync(folder, { mode: 0o700 });
    for (const suffix of ['', '-wal'].filter((each) => existsSync(path + each)))
      copyFileSync(path + suffix, join(folder, `copy${suffix}`), constants.COPYFILE_FICLONE);
    const database = openSqlite(join(folder, 'copy'), 0);
    try {
      return read(database);
    } finally {
      database.close();
    }
  });
}
