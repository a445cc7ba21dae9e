// What is known about each turn beyond its events: its signals, its review, and how the skills that it used did.
import type { Database } from './database.ts';
import type { StoredEvent } from './events.ts';

export interface Signal {
  kind: 'recovery' | 'rework' | 'refusal' | 'procedure' | 'rule' | 'request' | 'setback';
  /** The fact, in a sentence. */
  fact: string;
  /** What the digest cannot read from the events, such as the user's rework. */
  detail?: string;
}

export interface EpisodeKey {
  session: string;
  /** The id of the user's message. */
  turn: number;
}

export interface EpisodeRow extends EpisodeKey {
  at: number;
  /** The commit that was checked out, if git says. */
  head: string | null;
  /** Changes when git moves files. */
  moves: string;
  signals: Signal[];
}

export type Outcome = 'helped' | 'harmed';
export interface Tally extends Record<Outcome, number> {
  /** The sessions in which it helped. */
  sessions: number;
}

const COLUMNS = 'session, turn, at, head, moves, signals';
const NEXT_TURN =
  "ifnull((SELECT min(id) FROM events WHERE session = @session AND id > @turn AND type = 'user'), 1e18)";
const MAX_ATTEMPTS = 4;
const parsed = (row: Omit<EpisodeRow, 'signals'> & { signals: string }) => ({
  ...row,
  signals: JSON.parse(row.signals),
});

export class EpisodeStore {
  constructor(private readonly database: Database) {}

  /** `awaitsUser` says that it changed files, and what the user does with them is still to be seen. */
  add(project: string, row: EpisodeRow, procedure: string | null, awaitsUser: boolean): void {
    this.database.run(
      `INSERT OR IGNORE INTO episodes (project, ${COLUMNS}, procedure, awaits_user, is_due)
       VALUES (@project, @session, @turn, @at, @head, @moves, @signals, @procedure, @awaitsUser, @signals != '[]')`,
      { ...row, project, procedure, awaitsUser: Number(awaitsUser), signals: JSON.stringify(row.signals) },
    );
  }

  /** Makes its review due, with this signal beside those that have not been reviewed. */
  addSignal({ session, turn }: EpisodeKey, signal: Signal): void {
    this.database.run(
      `UPDATE episodes SET signals = json_insert(iif(is_due, signals, '[]'), '$[#]', json(@signal)), is_due = 1, attempts = 0
       WHERE session = @session AND turn = @turn`,
      { signal: JSON.stringify(signal), session, turn },
    );
  }

  /** From the user's message up to their next one, without the streamed text. */
  eventsOf(session: string, turn: number): StoredEvent[] {
    const sql = `SELECT id, at, type, data FROM events WHERE session = @session AND id >= @turn AND type NOT IN ('text', 'thought')
                 AND id < ${NEXT_TURN} ORDER BY id`;
    return this.database
      .all<{ id: number; at: number; type: string; data: string }>(sql, { session, turn })
      .map(({ id, at, type, data }) => ({ id, at, event: { type, ...JSON.parse(data) } }));
  }

  turnBefore({ session, turn }: EpisodeKey): number | undefined {
    const sql = "SELECT id FROM events WHERE session = ? AND id < ? AND type = 'user' ORDER BY id DESC LIMIT 1";
    return this.database.get<{ id: number }>(sql, session, turn)?.id;
  }

  hasOpenTurn(session: string): boolean {
    const sql = "SELECT type FROM events WHERE session = ? AND type IN ('user', 'turn_end') ORDER BY id DESC LIMIT 1";
    return this.database.get<{ type: string }>(sql, session)?.type === 'user';
  }

  /** Whether a turn was open at some moment between these times. */
  wasInTurn(session: string, from: number, to: number): boolean {
    const sql = `SELECT type, at FROM events WHERE session = ? AND type IN ('user', 'turn_end') AND at < ?
                 ORDER BY id DESC LIMIT 1`;
    const last = this.database.get<{ type: string; at: number }>(sql, session, to);
    return last !== undefined && (last.type === 'user' || last.at >= from);
  }

  /** Whether each hunk that the user judged before their next message was kept. */
  verdictsOn({ session, turn }: EpisodeKey): boolean[] {
    const sql = `SELECT data ->> 'kept' AS kept FROM events WHERE session = @session AND id > @turn AND type = 'verdict' AND id < ${NEXT_TURN}`;
    return this.database.all<{ kept: number }>(sql, { session, turn }).map(({ kept }) => Boolean(kept));
  }

  sessionsWith(project: string, procedure: string): string[] {
    const sql = 'SELECT DISTINCT session FROM episodes WHERE project = ? AND procedure = ?';
    return this.database.all<{ session: string }>(sql, project, procedure).map(({ session }) => session);
  }

  awaitingUser(project: string, since: number): EpisodeRow[] {
    return this.select('project = ? AND awaits_user AND at > ? ORDER BY at', project, since);
  }

  stopAwaiting({ session, turn }: EpisodeKey): void {
    this.database.run('UPDATE episodes SET awaits_user = 0 WHERE session = ? AND turn = ?', session, turn);
  }

  /** The newest first. */
  due(project: string, since: number, maxAttempts = MAX_ATTEMPTS): EpisodeRow[] {
    return this.select(
      'project = ? AND is_due AND at > ? AND attempts < ? ORDER BY at DESC',
      project,
      since,
      maxAttempts,
    );
  }

  /** Counted before the call, so that a review which keeps crashing is given up. */
  chargeAttempt({ session, turn }: EpisodeKey): void {
    this.database.run('UPDATE episodes SET attempts = attempts + 1 WHERE session = ? AND turn = ?', session, turn);
  }

  markReviewed({ session, turn }: EpisodeKey): void {
    this.database.run('UPDATE episodes SET is_due = 0 WHERE session = ? AND turn = ?', session, turn);
  }

  /** Ties a version of a skill to an episode that used it, or that it came from. */
  link({ session, turn }: EpisodeKey, hash: string, role: 'used' | 'source', outcome: Outcome | null = null): void {
    this.database.run(
      'INSERT OR REPLACE INTO skill_episodes VALUES (?, ?, ?, ?, ?)',
      hash,
      session,
      turn,
      role,
      outcome,
    );
  }

  /** What the user did with the result outweighs the exit codes. */
  reviseOutcome({ session, turn }: EpisodeKey, outcome: Outcome): void {
    const sql = "UPDATE skill_episodes SET outcome = ? WHERE session = ? AND turn = ? AND role = 'used'";
    this.database.run(sql, outcome, session, turn);
  }

  tally(hashes: string[]): Tally {
    return this.database.get<Tally>(
      `SELECT total(outcome = 'helped') AS helped, total(outcome = 'harmed') AS harmed,
         count(DISTINCT iif(outcome = 'helped', session, NULL)) AS sessions
       FROM skill_episodes WHERE hash IN (SELECT value FROM json_each(?))`,
      JSON.stringify(hashes),
    ) as Tally;
  }

  /** The episodes of these versions whose sessions still exist, the newest first. */
  ofSkill(hashes: string[], outcome?: Outcome): EpisodeRow[] {
    const linked = `SELECT session, turn FROM skill_episodes
                    WHERE hash IN (SELECT value FROM json_each(@hashes)) AND (@outcome IS NULL OR outcome = @outcome)`;
    return this.select(`(session, turn) IN (${linked}) ORDER BY at DESC`, {
      hashes: JSON.stringify(hashes),
      outcome: outcome ?? null,
    });
  }

  private select(condition: string, ...values: unknown[]): EpisodeRow[] {
    return this.database
      .all<Parameters<typeof parsed>[0]>(`SELECT ${COLUMNS} FROM episodes WHERE ${condition}`, ...values)
      .map(parsed);
  }
}
