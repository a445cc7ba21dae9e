import { KnackError } from '../config/errors.ts';
import type { Database } from './database.ts';
import type { SessionEvent, StoredEvent } from './events.ts';

export interface SessionRow {
  id: string;
  project: string;
  cwd: string;
  title: string | null;
  createdAt: number;
  updatedAt: number;
}

export interface SessionFilter {
  cwd?: string;
  project?: string;
  /** Only sessions in which something happened in this stretch of time. */
  during?: { from: number; to: number };
  /** Continues a listing after this row. */
  after?: Pick<SessionRow, 'updatedAt' | 'id'>;
  /** Sessions with no prompt yet are left out, except these. */
  including?: string[];
  limit: number;
}

interface EventRow {
  id: number;
  at: number;
  type: string;
  data: string;
}

const eventOf = ({ id, at, type, data }: EventRow): StoredEvent => ({ id, at, event: { type, ...JSON.parse(data) } });

const COLUMNS = 'sessions.id, project, cwd, title, created_at AS createdAt, updated_at AS updatedAt';

/** SQLite could use no index for `@cwd IS NULL OR cwd = @cwd`. */
const only = (column: 'cwd' | 'project', value: string | undefined) =>
  value === undefined ? '' : `AND ${column} = @${column}`;

export class SessionStore {
  constructor(private readonly database: Database) {}

  /** A session with a parent is a subagent's. It is in no list, and is deleted with its parent. */
  create(project: string, cwd: string, parent: string | null = null): SessionRow {
    const id = this.newId();
    const now = Date.now();
    this.database.run('INSERT INTO sessions VALUES (?, ?, ?, NULL, ?, ?, ?)', id, project, cwd, now, now, parent);
    return { id, project, cwd, title: null, createdAt: now, updatedAt: now };
  }

  /** A UUID of version 4 from SQLite's ChaCha20 generator, so that opening a session need not load Node's crypto. */
  private newId(): string {
    const { hex } = this.database.get('SELECT lower(hex(randomblob(15))) AS hex') as { hex: string };
    return hex.replace(/(.{8})(.{4})(.{3})(.{3})(.{12})/, '$1-$2-4$3-8$4-$5');
  }

  /** Stores a whole session that took place elsewhere, with its own times. One that is here already stays as it is. */
  adopt(session: Omit<SessionRow, 'createdAt' | 'updatedAt'>, events: Omit<StoredEvent, 'id'>[]): void {
    const { id, project, cwd, title } = session;
    this.database.transaction(() => {
      if (this.lookUp(id)) return;
      const first = events[0]?.at;
      const last = events.at(-1)?.at;
      this.database.run('INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, NULL)', id, project, cwd, title, first, last);
      for (const { at, event } of events) {
        const { type, ...data } = event;
        const sql = 'INSERT INTO events (session, at, type, data) VALUES (?, ?, ?, ?)';
        this.database.run(sql, id, at, type, JSON.stringify(data));
      }
    });
  }

  get(id: string): SessionRow {
    const row = this.lookUp(id);
    if (!row) throw unknownSession(id);
    return row;
  }

  lookUp(id: string): SessionRow | undefined {
    return this.database.get<SessionRow>(`SELECT ${COLUMNS} FROM sessions WHERE id = ?`, id);
  }

  isSubagent(id: string): boolean {
    return Boolean(this.database.get('SELECT 1 FROM sessions WHERE id = ? AND parent IS NOT NULL', id));
  }

  subagentsOf(id: string): string[] {
    return this.database.all<{ id: string }>('SELECT id FROM sessions WHERE parent = ?', id).map((row) => row.id);
  }

  /** The session whose id starts this way, as people type it. */
  find(prefix: string): SessionRow {
    const sql = `SELECT ${COLUMNS} FROM sessions WHERE instr(id, ?) = 1 LIMIT 2`;
    const [row, other] = this.database.all<SessionRow>(sql, prefix.toLowerCase());
    if (!row || !prefix) throw unknownSession(prefix);
    if (other) throw new KnackError('invalid', `Several sessions start with "${prefix}". Give more of the id.`);
    return row;
  }

  list({ cwd, project, during, after, including = [], limit }: SessionFilter): SessionRow[] {
    return this.database.all<SessionRow>(
      `SELECT ${COLUMNS} FROM sessions
       WHERE (updated_at, id) < (@updatedAt, @id) AND parent IS NULL ${only('cwd', cwd)} ${only('project', project)}
         AND (@from IS NULL OR created_at < @to AND updated_at >= @from AND EXISTS (
           SELECT 1 FROM events WHERE session = sessions.id AND at >= @from AND at < @to))
         AND (title IS NOT NULL OR id IN (SELECT value FROM json_each(@including)))
       ORDER BY updated_at DESC, id DESC LIMIT @limit`,
      {
        updatedAt: after?.updatedAt ?? Number.MAX_SAFE_INTEGER,
        id: after?.id ?? '',
        cwd: cwd ?? null,
        project: project ?? null,
        from: during?.from ?? null,
        to: during?.to ?? null,
        including: JSON.stringify(including),
        limit,
      },
    );
  }

  /** Sessions in which the user or the model wrote this text, newest first. It reads the whole log. */
  scan(text: string, limit: number, cwd?: string): SessionRow[] {
    return this.database.all<SessionRow>(
      `SELECT ${COLUMNS} FROM sessions WHERE parent IS NULL ${only('cwd', cwd)} AND EXISTS (
         SELECT 1 FROM events, json_tree(events.data) AS field
         WHERE events.session = sessions.id AND events.type IN ('user', 'steer', 'text')
           AND field.key = 'text' AND instr(lower(field.atom), lower(@text)))
       ORDER BY updated_at DESC LIMIT @limit`,
      { text, limit, cwd: cwd ?? null },
    );
  }

  idleSince(time: number): SessionRow[] {
    return this.database.all<SessionRow>(
      `SELECT ${COLUMNS} FROM sessions WHERE parent IS NULL AND updated_at < ?`,
      time,
    );
  }

  delete(id: string): void {
    this.database.erase('DELETE FROM sessions WHERE id = ?', id);
  }

  /** Gives the event as a later read would. */
  append(session: string, event: SessionEvent): StoredEvent {
    const at = Date.now();
    const { type, ...data } = event;
    const json = JSON.stringify(data);
    const sql = 'INSERT INTO events (session, at, type, data) SELECT id, ?, ?, ? FROM sessions WHERE id = ?';
    const { lastInsertRowid, changes } = this.database.run(sql, at, type, json, session);
    if (changes === 0) throw unknownSession(session);
    if (event.type === 'title') this.database.run('UPDATE sessions SET title = ? WHERE id = ?', event.title, session);
    if (type === 'user' || type === 'turn_end') {
      this.database.run('UPDATE sessions SET updated_at = ? WHERE id = ?', at, session);
    }
    return eventOf({ id: Number(lastInsertRowid), at, type, data: json });
  }

  events(session: string, afterId = 0, limit = -1): StoredEvent[] {
    // A bare `LIMIT ?` would be compiled anew for each event.
    const sql = 'SELECT id, at, type, data FROM events WHERE session = ? AND id > ? ORDER BY id LIMIT ? + 0';
    return this.database.all<EventRow>(sql, session, afterId, limit).map(eventOf);
  }

  /** The events that set a mode, a model or an effort. No rewind takes those back. */
  choicesIn(session: string): StoredEvent[] {
    const sql = `SELECT id, at, type, data FROM events
                 WHERE session = ? AND type IN ('mode', 'model', 'effort') ORDER BY id`;
    return this.database.all<EventRow>(sql, session).map(eventOf);
  }
}

function unknownSession(id: string): KnackError {
  const shown = JSON.stringify(id.slice(0, 80));
  return new KnackError('not_found', `There is no session ${shown}. Start a new one, or see \`knack sessions\`.`);
}
