import { shortened } from '../config/shortened.ts';
import type { Database } from './database.ts';

export interface AuditEntry {
  project: string;
  session: string | null;
  action: 'read' | 'write' | 'command' | 'skill' | 'service' | 'hook' | 'trust' | 'undo' | 'redo';
  /** A path or a command. */
  subject: string;
  /** `approved` and `rejected` are the user's answers. Knack decided the others, with nobody asked. */
  outcome: 'approved' | 'rejected' | 'unattended' | 'refused';
  detail: string;
}

const MAX_ENTRIES = 100_000;
const MAX_TEXT_CHARS = 2000;

export class AuditStore {
  constructor(private readonly database: Database) {}

  add(entry: AuditEntry): void {
    const { lastInsertRowid } = this.database.run(
      `INSERT INTO audit (at, project, session, action, subject, outcome, detail)
       VALUES (@at, @project, @session, @action, @subject, @outcome, @detail)`,
      {
        ...entry,
        subject: shortened(entry.subject, MAX_TEXT_CHARS),
        detail: shortened(entry.detail, MAX_TEXT_CHARS),
        at: Date.now(),
      },
    );
    this.database.run('DELETE FROM audit WHERE id <= ?', Number(lastInsertRowid) - MAX_ENTRIES);
  }

  /** The newest entries of one project, or of all, oldest first. */
  latest(project: string | null, limit: number): (AuditEntry & { at: number })[] {
    const sql = `SELECT at, project, session, action, subject, outcome, detail FROM audit
                 WHERE @project IS NULL OR project = @project ORDER BY id DESC LIMIT @limit`;
    return this.database.all<AuditEntry & { at: number }>(sql, { project, limit }).reverse();
  }
}
