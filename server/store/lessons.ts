// The ledger of what Knack has learned, wanted to learn, or looked at and let be.
import type { Database } from './database.ts';

export interface Lesson {
  id: number;
  at: number;
  session: string | null;
  kind: 'guide' | 'recipe' | 'memory' | 'review';
  /** A review that kept nothing is `nothing`, `refused` or `failed`. */
  state: 'kept' | 'staged' | 'undone' | 'rejected' | 'nothing' | 'refused' | 'failed';
  /** A skill's name, or a memory's text. */
  subject: string;
  why: string;
  /** Why it waits, or was refused. */
  remark: string;
  /** JSON of the write. */
  change: string | null;
  /** Of the review that it came from. */
  tokens: number | null;
  cost: number | null;
}

export type NewLesson = Pick<Lesson, 'session' | 'kind' | 'state' | 'subject' | 'why'> &
  Partial<Pick<Lesson, 'remark' | 'change'>>;

const COLUMNS = 'id, at, session, kind, state, subject, why, remark, change, tokens, cost';

export class LessonStore {
  constructor(private readonly database: Database) {}

  add(project: string, { remark = '', change = null, ...lesson }: NewLesson): number {
    const { lastInsertRowid } = this.database.run(
      `INSERT INTO lessons (project, at, session, kind, state, subject, why, remark, change)
       VALUES (@project, @at, (SELECT id FROM sessions WHERE id = @session), @kind, @state, @subject, @why, @remark, @change)`,
      { ...lesson, project, remark, change, at: Date.now() },
    );
    return Number(lastInsertRowid);
  }

  get(project: string, id: number): Lesson | undefined {
    return this.database.get(`SELECT ${COLUMNS} FROM lessons WHERE project = ? AND id = ?`, project, id);
  }

  /** All that wait, and the latest of the others. The newest come first. */
  list(project: string, limit: number): Lesson[] {
    return this.database.all(
      `SELECT ${COLUMNS} FROM lessons WHERE project = @project AND (state = 'staged' OR id IN (
         SELECT id FROM lessons WHERE project = @project ORDER BY id DESC LIMIT @limit)) ORDER BY id DESC`,
      { project, limit },
    );
  }

  about(project: string, subject: string): Lesson[] {
    return this.database.all(
      `SELECT ${COLUMNS} FROM lessons WHERE project = ? AND subject = ? ORDER BY id`,
      project,
      subject,
    );
  }

  update(id: number, state: Lesson['state'], change?: string): void {
    this.database.run(
      'UPDATE lessons SET state = ?, change = ifnull(?, change) WHERE id = ?',
      state,
      change ?? null,
      id,
    );
  }

  /** Ties a lesson to the session that was reviewed, whichever window ran the review. */
  charge(id: number, session: string, tokens: number, cost: number | null): void {
    const sql =
      'UPDATE lessons SET session = (SELECT id FROM sessions WHERE id = ?), tokens = ?, cost = ? WHERE id = ?';
    this.database.run(sql, session, tokens, cost, id);
  }

  /** With its earlier wordings, and in every project, since a memory may be global. What its review cost stays. */
  blankMemory(text: string): void {
    const matches = "kind = 'memory' AND (subject = @text OR instr(change, @quoted))";
    const values = { text, quoted: JSON.stringify(text) };
    const earlier = this.database.all<{ old: string | null }>(
      `SELECT change ->> '$.write.old' AS old FROM lessons WHERE ${matches}`,
      values,
    );
    this.database.run(
      `UPDATE lessons SET subject = '(forgotten)', why = '', change = NULL, state = 'undone' WHERE ${matches}`,
      values,
    );
    for (const { old } of earlier) if (old) this.blankMemory(old);
  }
}
