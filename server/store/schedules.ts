// What has become of each schedule. The schedules themselves are in the user's file.
import type { Database } from './database.ts';

/** What the usage rows of runs say. */
export const PURPOSES = { prompt: 'schedule', heartbeat: 'heartbeat' };
const RUNS_KEPT = 50;

export interface ScheduleState {
  name: string;
  /** The timing that `nextAt` was worked out for. */
  timing: string;
  /** Every time up to this one is dealt with. */
  since: number;
  nextAt: number | null;
  /** In a row. */
  failures: number;
  /** Why Knack paused it. */
  halt: string | null;
  /** What a heartbeat last told the user, and when. */
  lastReport: string | null;
  reportedAt: number;
}

/** A `quiet` heartbeat had nothing to say, and a `skipped` one nothing to check. */
export type RunOutcome = 'done' | 'quiet' | 'skipped' | 'failed';

export interface ScheduleRun {
  id: number;
  name: string;
  folder: string;
  startedAt: number;
  /** Null until it has ended. */
  outcome: RunOutcome | null;
  /** Why it failed or was skipped. */
  reason: string | null;
  session: string | null;
  branch: string | null;
  tokens: number;
  cost: number | null;
}

const RUN = `SELECT id, name, folder, started_at AS startedAt, outcome, reason, session, branch, tokens, cost
  FROM schedule_runs`;

export class ScheduleStore {
  constructor(private readonly database: Database) {}

  state(name: string): ScheduleState | undefined {
    const sql = `SELECT name, timing, since, next_at AS nextAt, failures, halt, last_report AS lastReport,
                 reported_at AS reportedAt FROM schedules WHERE name = ?`;
    return this.database.get(sql, name);
  }

  save(state: ScheduleState): void {
    const sql =
      'INSERT OR REPLACE INTO schedules VALUES (@name, @timing, @since, @nextAt, @failures, @halt, @lastReport, @reportedAt)';
    this.database.run(sql, state);
  }

  /** A run that is under way stays, so that it can end. */
  forget(name: string): void {
    this.database.run('DELETE FROM schedules WHERE name = ?', name);
    this.database.run('DELETE FROM schedule_runs WHERE name = ? AND outcome IS NOT NULL', name);
  }

  startRun(name: string, folder: string): number {
    const older = 'SELECT id FROM schedule_runs WHERE name = ? ORDER BY id DESC LIMIT -1 OFFSET ?';
    this.database.run(`DELETE FROM schedule_runs WHERE id IN (${older})`, name, RUNS_KEPT - 1);
    const sql = 'INSERT INTO schedule_runs (name, folder, started_at) VALUES (?, ?, ?)';
    return Number(this.database.run(sql, name, folder, Date.now()).lastInsertRowid);
  }

  note(id: number, column: 'session' | 'branch', value: string | null): void {
    this.database.run(`UPDATE schedule_runs SET ${column} = ? WHERE id = ?`, value, id);
  }

  endRun(id: number, outcome: RunOutcome, reason: string | undefined): ScheduleRun | undefined {
    const spent = 'SELECT total(input + output), sum(cost) FROM usage WHERE usage.session = schedule_runs.session';
    const sql = `UPDATE schedule_runs SET outcome = ?, reason = ?, (tokens, cost) = (${spent}) WHERE id = ?`;
    this.database.run(sql, outcome, reason ?? null, id);
    return this.database.get(`${RUN} WHERE id = ?`, id);
  }

  isRun(session: string): boolean {
    const sql = `SELECT 1 FROM usage WHERE session = @session AND purpose IN (@prompt, @heartbeat)
                 UNION ALL SELECT 1 FROM schedule_runs WHERE session = @session`;
    return Boolean(this.database.get(sql, { session, ...PURPOSES }));
  }

  /** A summary of a long run has a purpose of its own, so it is found by its session. */
  spentOn(day: string): { cost: number; tokens: number } {
    const byRuns = 'purpose IN (@prompt, @heartbeat)';
    const sql = `SELECT total(cost) AS cost, total(input + output) AS tokens FROM usage WHERE day = @day AND (${byRuns}
                 OR purpose = 'compaction' AND session IN (SELECT session FROM usage WHERE day = @day AND ${byRuns}))`;
    return this.database.get(sql, { day, ...PURPOSES }) ?? { cost: 0, tokens: 0 };
  }

  /** Under way, or cut off. */
  openRuns(): ScheduleRun[] {
    return this.database.all(`${RUN} WHERE outcome IS NULL`);
  }

  /** Newest first. */
  runs(name: string, limit: number): ScheduleRun[] {
    return this.database.all(`${RUN} WHERE name = ? ORDER BY id DESC LIMIT ?`, name, limit);
  }
}
