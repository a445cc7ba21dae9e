// The connection to `recall.db`. Everything in that file can be made again from `state.db` and the notes.
import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type Sqlite from 'better-sqlite3';
import { codeOf, isMissing, messageOf } from '../../config/errors.ts';
import type { Home } from '../../config/home.ts';
import { enableWal, openSqlite, preparingOnce } from '../../store/database.ts';
import { inodeAt } from '../../store/set-aside.ts';

export const indexPath = (home: Home) => join(home.root, 'recall.db');
export const damagedPath = (home: Home) => `${indexPath(home)}.damaged`;
export const isBusy = (error: unknown) => codeOf(error)?.startsWith('SQLITE_BUSY') === true;

/** A type of its own, so that damage to `state.db` never passes for damage to the index. */
export class DamagedIndex extends Error {}

function removeSideFiles(home: Home): void {
  for (const ending of ['-wal', '-shm']) rmSync(indexPath(home) + ending, { force: true });
}

export class IndexFile {
  private readonly connection: Sqlite.Database;
  private readonly prepare = preparingOnce(() => this.connection);
  private readonly inode: bigint | undefined;

  /** It never waits for another process, since that would stop this one's event loop. The caller tries again. */
  constructor(private readonly home: Home) {
    // A process that still holds a deleted index must not share its log with the new one.
    if (!existsSync(indexPath(home))) removeSideFiles(home);
    this.connection = openSqlite(indexPath(home), 0);
    this.inode = inodeAt(indexPath(home));
  }

  /** Someone has deleted the file, or set it aside. */
  get isReplaced(): boolean {
    return inodeAt(indexPath(this.home)) !== this.inode;
  }

  configure(): void {
    this.guard(() => enableWal(this.connection));
    this.exec('PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8000000');
    // A search touches hundreds of scattered pages, and mapping them saves a system call for each.
    this.exec('PRAGMA mmap_size = 2000000000');
  }

  exec(sql: string): void {
    this.guard(() => this.connection.exec(sql));
  }

  run(sql: string, ...values: unknown[]): Sqlite.RunResult {
    return this.guard(() => this.prepare(sql).run(...values));
  }

  get<Row>(sql: string, ...values: unknown[]): Row | undefined {
    return this.guard(() => this.prepare(sql).get(...values) as Row | undefined);
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.guard(() => this.prepare(sql).all(...values) as Row[]);
  }

  /** `DEFERRED` is for reading from one snapshot. */
  transaction<T>(work: () => T, mode: 'IMMEDIATE' | 'DEFERRED' = 'IMMEDIATE'): T {
    this.run(`BEGIN ${mode}`);
    try {
      const result = work();
      this.run('COMMIT');
      return result;
    } finally {
      if (this.connection.inTransaction) this.run('ROLLBACK');
    }
  }

  /** After a deletion, drops the older copies of its text. Says whether other processes let it. */
  scrub(): boolean {
    rmSync(damagedPath(this.home), { force: true });
    return this.get<{ busy: number }>('PRAGMA wal_checkpoint(TRUNCATE)')?.busy === 0;
  }

  /** Closes the file and moves it out of the way, unless another process has just done so. */
  setAside(): void {
    this.close();
    if (this.isReplaced) return;
    try {
      removeSideFiles(this.home);
      renameSync(indexPath(this.home), damagedPath(this.home));
    } catch (error) {
      if (!isMissing(error)) throw error;
    }
  }

  close(): void {
    this.connection.close();
  }

  private guard<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      // The statements are fixed, so a plain SQLITE_ERROR means a missing table or an unreadable format.
      if (/^SQLITE_(CORRUPT|NOTADB|ERROR$)/.test(codeOf(error) ?? '')) throw new DamagedIndex(messageOf(error));
      throw error;
    }
  }
}
