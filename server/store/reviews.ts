// How far the user has got in reviewing what a session changed.
import type { Database } from './database.ts';

/** A file without and with the hunks that wait for a verdict. Null where it does not exist. */
export interface Pending {
  base: string | null;
  text: string | null;
}

export interface ReviewMark {
  /** The last journal entry that this takes into account. */
  entry: number;
  pending: Pending | undefined;
}

export class ReviewStore {
  constructor(private readonly database: Database) {}

  /** The files that may have hunks without a verdict. */
  openPaths(session: string): string[] {
    const sql = `SELECT DISTINCT change_files.path FROM change_files JOIN changes ON changes.id = change
                 LEFT JOIN reviews ON reviews.session = changes.session AND reviews.path = change_files.path
                 WHERE changes.session = ? AND (change_files.id > ifnull(entry, 0) OR pending IS NOT NULL) ORDER BY 1`;
    return this.database.all<{ path: string }>(sql, session).map(({ path }) => path);
  }

  /** The session's journal entries for a file that have not been undone, oldest first. */
  entriesAfter(session: string, path: string, entry: number): number[] {
    const sql = `SELECT change_files.id FROM change_files JOIN changes ON changes.id = change
                 WHERE session = ? AND path = ? AND change_files.id > ? AND undone_at IS NULL ORDER BY 1`;
    return this.database.all<{ id: number }>(sql, session, path, entry).map(({ id }) => id);
  }

  /** The session's last journal entry for a file that has not been undone. */
  lastEntry(session: string, path: string): number | undefined {
    return this.entriesAfter(session, path, 0).at(-1);
  }

  /** Whether an undo or redo, in any process, has written the file and not yet recorded that. */
  isBeingRestored(session: string, path: string): boolean {
    const sql = `SELECT 1 FROM change_files JOIN changes ON changes.id = change
                 WHERE session = ? AND path = ? AND restoring_to IS NOT NULL`;
    return this.database.get(sql, session, path) !== undefined;
  }

  mark(session: string, path: string): ReviewMark {
    const sql = 'SELECT entry, pending FROM reviews WHERE session = ? AND path = ?';
    const row = this.database.get<{ entry: number; pending: string | null }>(sql, session, path);
    return { entry: row?.entry ?? 0, pending: row?.pending ? JSON.parse(row.pending) : undefined };
  }

  /** Changes what waits, and not which entries are taken into account. */
  setPending(session: string, path: string, pending: Pending): void {
    const sql = 'UPDATE reviews SET pending = ? WHERE session = ? AND path = ?';
    this.database.run(sql, JSON.stringify(pending), session, path);
  }

  /** Takes every entry so far into account. */
  setMark(session: string, path: string, pending: Pending): void {
    this.database.run(
      `INSERT OR REPLACE INTO reviews
       SELECT @session, @path, ifnull(max(change_files.id), 0), @pending FROM change_files JOIN changes ON changes.id = change
       WHERE session = @session AND path = @path`,
      { session, path, pending: pending.base === pending.text ? null : JSON.stringify(pending) },
    );
  }
}
