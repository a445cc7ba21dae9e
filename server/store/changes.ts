// The undo journal. A change is all that one turn did to files, and is taken back as one step.

import { KnackError } from '../config/errors.ts';
import { sha256 } from '../config/sha256.ts';
import type { Database } from './database.ts';

/** A file's bytes and permissions; null if it does not exist. */
export type FileState = { bytes: Buffer; mode: number } | null;

export interface ChangeOrigin {
  /** The real path of the repository, or of the workspace outside one. */
  root: string;
  session: string | null;
  /** The id of the user's message. */
  turn: number | null;
  label: string;
}

export interface Change extends ChangeOrigin {
  id: number;
  /** Changes that were undone together share this time. */
  undoneAt: number | null;
}

export interface NewEntry {
  path: string;
  before: FileState;
  after: FileState;
  /** The outermost folder that was made for the file. */
  madeFolder?: string;
  /** The command during which it changed, if Knack did not write it itself. */
  command?: string;
}

export interface Entry {
  id: number;
  path: string;
  /** `intended` is stored ahead of a write, which may then not have happened. */
  state: 'intended' | 'applied' | 'undone';
  madeFolder: string | null;
  command: string | null;
  /** What an undo or redo was about to make of the file, if that has not been recorded as done. */
  restoringTo: string | null;
}

/** Leads from what an undo made of a file to exactly what it was, in place of the entries from `first` to `last`. */
export interface WayBack {
  first: number;
  last: number;
  isForced: boolean;
  from: FileState;
  to: FileState;
}

/** What undo does not cover. The subject is a command, or for `file` a path. */
export interface Gap {
  kind: 'untracked' | 'no_repository' | 'unwatched' | 'remote' | 'file' | 'dropped';
  subject: string;
}

export const stateHash = (state: FileState) => (state ? sha256(state.bytes) : '');

type Side = 'before' | 'after';

const CHANGE_COLUMNS = 'id, root, session, turn, label, undone_at AS undoneAt';
const NEXT_POSITION = '(SELECT ifnull(max(position), 0) + 1 FROM changes)';

export class ChangeStore {
  constructor(private readonly database: Database) {}

  open({ root, session, turn, label }: ChangeOrigin): number {
    const sql = `INSERT INTO changes (root, session, turn, label, position) VALUES (?, ?, ?, ?, ${NEXT_POSITION})`;
    return Number(this.database.run(sql, root, session, turn, label).lastInsertRowid);
  }

  /** The last one applied comes first. */
  ofSession(session: string): Change[] {
    return this.database.all(`SELECT ${CHANGE_COLUMNS} FROM changes WHERE session = ? ORDER BY position DESC`, session);
  }

  /** The changes made from this folder, or from one above it to files inside it. The last one applied comes first. */
  ofFolder(folder: string, separator: string): Change[] {
    return this.database.all(
      `SELECT ${CHANGE_COLUMNS} FROM changes
       WHERE root = @folder OR (instr(@folder, root || @separator) = 1 AND EXISTS (
         SELECT 1 FROM change_files WHERE change = changes.id AND instr(path, @folder || @separator) = 1))
       ORDER BY position DESC`,
      { folder, separator },
    );
  }

  add(change: number, { path, before, after, madeFolder, command }: NewEntry, state: Entry['state']): number {
    return this.database.transaction(() => {
      const { lastInsertRowid } = this.database.run(
        `INSERT INTO change_files (change, path, state, made_folder, command, before, before_mode, after, after_mode)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
        ...[change, path, state, madeFolder ?? null, command ?? null, ...this.keep(before), ...this.keep(after)],
      );
      return Number(lastInsertRowid);
    });
  }

  confirm(entry: number, after: FileState): void {
    const sql = "UPDATE change_files SET state = 'applied', after = ?, after_mode = ? WHERE id = ?";
    this.database.transaction(() => this.database.run(sql, ...this.keep(after), entry));
  }

  /** Replaces the way back over these entries of one file. */
  setWayBack(entries: Entry[], way: WayBack | undefined): void {
    this.database.transaction(() => {
      this.dropWaysBack(entries);
      if (!way) return;
      this.database.run(
        `INSERT INTO ways_back (first_entry, entry, forced, before, before_mode, after, after_mode)
         VALUES (?, ?, ?, ?, ?, ?, ?)`,
        ...[way.first, way.last, Number(way.isForced), ...this.keep(way.from), ...this.keep(way.to)],
      );
    });
  }

  /** The one that ends with this entry. */
  wayBack(last: number): WayBack | undefined {
    const sql = 'SELECT first_entry AS first, forced FROM ways_back WHERE entry = ?';
    const row = this.database.get<{ first: number; forced: number }>(sql, last);
    if (!row) return undefined;
    const stateAt = (side: Side) => this.stateIn('ways_back', last, side);
    return { first: row.first, last, isForced: row.forced === 1, from: stateAt('before'), to: stateAt('after') };
  }

  discard(entry: number): void {
    this.database.run('DELETE FROM change_files WHERE id = ?', entry);
  }

  /** In the order in which they were made. */
  entries(change: number): Entry[] {
    return this.database.all(
      `SELECT id, path, state, made_folder AS madeFolder, command, restoring_to AS restoringTo
       FROM change_files WHERE change = ? ORDER BY id`,
      change,
    );
  }

  content(entry: number, side: Side): FileState {
    return this.stateIn('change_files', entry, side);
  }

  /** When the turn, command or rejection that made this entry was over. Undefined until then, or with no session. */
  endedAt(entry: number): number | undefined {
    const sql = `SELECT at FROM change_files JOIN changes ON changes.id = change
                 JOIN events ON events.session = changes.session AND events.id > turn
                 WHERE change_files.id = ? AND type IN ('turn_end', 'command', 'verdict') ORDER BY events.id LIMIT 1`;
    return this.database.get<{ at: number }>(sql, entry)?.at;
  }

  /** The entry that next touched this file, in any session. */
  nextEntry(path: string, entry: number): number | undefined {
    const sql = 'SELECT min(id) AS id FROM change_files WHERE path = ? AND id > ?';
    return this.database.get<{ id: number | null }>(sql, path, entry)?.id ?? undefined;
  }

  /** The files that Knack itself has written in a session. */
  writtenIn(session: string): string[] {
    const sql = `SELECT DISTINCT path FROM change_files JOIN changes ON changes.id = change
                 WHERE session = ? AND command IS NULL`;
    return this.database.all<{ path: string }>(sql, session).map(({ path }) => path);
  }

  /** Whether a write or an undo of Knack's, in any process, has left this file with this content. */
  leftAs(path: string, hash: string): boolean {
    const sql = `SELECT 1 FROM change_files WHERE path = @path
                   AND ((after = @hash AND state != 'undone') OR (before = @hash AND (state = 'undone' OR restoring_to = @hash)))
                 UNION ALL SELECT 1 FROM ways_back JOIN change_files ON id = entry
                 WHERE ways_back.before = @hash AND path = @path`;
    return this.database.get(sql, { path, hash }) !== undefined;
  }

  intendRestore(entries: Entry[], result: FileState): void {
    const sql = 'UPDATE change_files SET restoring_to = ? WHERE id IN (SELECT value FROM json_each(?))';
    this.database.run(sql, stateHash(result), JSON.stringify(entries.map(({ id }) => id)));
  }

  /** Records an undo at this time, or with null a redo. */
  recordRestore(changes: Change[], entries: Entry[], undoneAt: number | null): void {
    const state = undoneAt === null ? 'applied' : 'undone';
    const position = undoneAt === null ? NEXT_POSITION : 'position';
    this.database.transaction(() => {
      if (undoneAt === null) this.dropWaysBack(entries);
      for (const { id } of entries)
        this.database.run('UPDATE change_files SET state = ?, restoring_to = NULL WHERE id = ?', state, id);
      for (const { id } of changes)
        this.database.run(`UPDATE changes SET undone_at = ?, position = ${position} WHERE id = ?`, undoneAt, id);
    });
  }

  addGap(change: number, { kind, subject }: Gap): number {
    const sql = 'INSERT INTO change_gaps (change, kind, subject) VALUES (?, ?, ?)';
    return Number(this.database.run(sql, change, kind, subject).lastInsertRowid);
  }

  reviseGap(gap: number, kind: Gap['kind']): void {
    this.database.run('UPDATE change_gaps SET kind = ? WHERE id = ?', kind, gap);
  }

  gaps(change: number): Gap[] {
    return this.database.all('SELECT kind, subject FROM change_gaps WHERE change = ? ORDER BY id', change);
  }

  /** Drops the oldest other changes until `bytes` more fit under the cap. Says whether they do. */
  makeRoom(change: number, bytes: number, cap: number): boolean {
    const fits = () => (this.database.get<{ size: number }>('SELECT size FROM blob_total')?.size ?? 0) + bytes <= cap;
    const oldest = `SELECT ${CHANGE_COLUMNS} FROM changes
                    WHERE id = (SELECT min(change) FROM change_files WHERE change != ?)`;
    while (!fits()) {
      const victim = bytes <= cap ? this.database.get<Change>(oldest, change) : undefined;
      if (!victim) return false;
      this.database.transaction(() => {
        this.database.run('DELETE FROM change_files WHERE change = ?', victim.id);
        this.addGap(victim.id, { kind: 'dropped', subject: victim.label });
      });
    }
    return true;
  }

  /** SQLite does not notice damage within a value, and a lost copy must not pass for a file that did not exist. */
  private stateIn(table: 'change_files' | 'ways_back', entry: number, side: Side): FileState {
    const sql = `SELECT ${side} AS hash, bytes, ${side}_mode AS mode
                 FROM ${table} LEFT JOIN blobs ON blobs.hash = ${side} WHERE ${table}.rowid = ?`;
    const row = this.database.get<{ hash: string | null; bytes: Buffer | null; mode: number }>(sql, entry);
    if (!row?.hash) return null;
    const state = row.bytes && { bytes: row.bytes, mode: row.mode };
    if (stateHash(state) !== row.hash)
      throw new KnackError('failed', 'the copy of the file in state.db is damaged. Take it from git or a backup');
    return state;
  }

  private dropWaysBack(entries: Entry[]): void {
    for (const { id } of entries) this.database.run('DELETE FROM ways_back WHERE entry = ?', id);
  }

  private keep(state: FileState): [hash: string | null, mode: number | null] {
    if (!state) return [null, null];
    const hash = stateHash(state);
    this.database.run('INSERT OR IGNORE INTO blobs VALUES (?, ?)', hash, state.bytes);
    return [hash, state.mode];
  }
}
