import type { Database } from './database.ts';

const MAX_ITEMS = 1000;

export interface InboxNews {
  /** What it comes from, such as `schedule` or `board`. */
  source: string;
  /** One line. */
  title: string;
  body: string;
  isFailure?: boolean;
  folder?: string;
  /** The session that did the work. */
  session?: string;
  /** Of the items with one key, only the first is kept, whichever process posts it. */
  key?: string;
}

export interface InboxItem extends Pick<InboxNews, 'source' | 'title' | 'body'> {
  id: number;
  at: number;
  isFailure: boolean;
  isRead: boolean;
  folder: string | null;
  session: string | null;
  webhookError: string | null;
}

type Row = Omit<InboxItem, 'isFailure' | 'isRead'> & { isFailure: number; isRead: number };

const SELECT = `SELECT id, at, source, title, body, is_failure AS isFailure, is_read AS isRead, folder, session,
  webhook_error AS webhookError FROM inbox WHERE is_listed`;

const itemOf = (row: Row): InboxItem => ({ ...row, isFailure: Boolean(row.isFailure), isRead: Boolean(row.isRead) });

export class InboxStore {
  constructor(private readonly database: Database) {}

  /** Undefined if its key has been posted before. */
  add({ source, title, body, isFailure, folder, session, key }: InboxNews): InboxItem | undefined {
    if (key && this.database.get('SELECT 1 FROM inbox WHERE key = ?', key)) return undefined;
    const { changes, lastInsertRowid } = this.database.run(
      `INSERT OR IGNORE INTO inbox (at, source, title, body, is_failure, folder, session, key)
       VALUES (@at, @source, @title, @body, @isFailure, @folder, @session, @key)`,
      { at: Date.now(), source, title, body, isFailure: Number(Boolean(isFailure)), folder, session, key },
    );
    if (changes === 0) return undefined;
    this.database.run('DELETE FROM inbox WHERE id <= ?', Number(lastInsertRowid) - MAX_ITEMS);
    return this.get(Number(lastInsertRowid));
  }

  get(id: number): InboxItem | undefined {
    const row = this.database.get<Row>(`${SELECT} AND id = ?`, id);
    return row && itemOf(row);
  }

  /** Oldest first. */
  unread(after = 0): InboxItem[] {
    return this.database.all<Row>(`${SELECT} AND id > ? AND NOT is_read ORDER BY id`, after).map(itemOf);
  }

  newest(limit: number): InboxItem[] {
    return this.database.all<Row>(`${SELECT} ORDER BY id DESC LIMIT ?`, limit).map(itemOf);
  }

  markRead(ids: number[]): void {
    this.database.run('UPDATE inbox SET is_read = 1 WHERE id IN (SELECT value FROM json_each(?))', JSON.stringify(ids));
  }

  setWebhookError(id: number, error: string): void {
    this.database.run('UPDATE inbox SET webhook_error = ? WHERE id = ?', error, id);
  }

  /** The rows stay, emptied, so that no number is used again and no key is posted again. Returns how many. */
  clear(): number {
    return this.database.run("UPDATE inbox SET is_listed = 0, title = '', body = '' WHERE is_listed").changes;
  }
}
