// What is known about skills beyond their files: versions, standing, proofs and records.
import { sha256 } from '../config/sha256.ts';
import type { Database } from './database.ts';

/** A skill's files, by their path in its folder, with forward slashes. */
export type SkillFiles = ReadonlyMap<string, { bytes: Buffer; executable: boolean }>;

export interface Authorship {
  /** `agent` is the model, and `learner` is Knack's own code. */
  author: 'person' | 'agent' | 'learner';
  reason: string;
  /** Where the change came from: a session, a commit, a URL, or the disk. */
  origin: string;
}

export interface Version extends Authorship {
  id: number;
  folder: string;
  number: number;
  hash: string;
  at: number;
}

export interface Standing {
  isArchived?: boolean;
  /** The hash of the version that has helped often enough to leave its trial. */
  proven?: string;
  /** Set while the skill is a candidate. */
  expiresAt?: number;
  /** The hash of the shared skill that this private one builds on, and stands in for. */
  refines?: string;
}

export interface Proof {
  ok: boolean;
  output: string;
}

const listingOf = (files: SkillFiles) =>
  [...files]
    .map(([name, { bytes, executable }]): [string, string, boolean] => [name, sha256(bytes), executable])
    .sort(([a], [b]) => (a < b ? -1 : 1));

export const hashOfFiles = (files: SkillFiles) => sha256(JSON.stringify(listingOf(files)));

const VERSION_COLUMNS = 'id, folder, number, hash, at, author, reason, origin';

export class SkillStore {
  constructor(private readonly database: Database) {}

  /** Keeps other processes from writing or recording a skill meanwhile. */
  exclusively<T>(work: () => T): T {
    return this.database.transaction(work);
  }

  /** Oldest first. */
  versions(folder: string): Version[] {
    return this.database.all(`SELECT ${VERSION_COLUMNS} FROM skill_versions WHERE folder = ? ORDER BY number`, folder);
  }

  /** Grows whenever a process records a version. */
  get lastVersion(): number {
    return this.database.get<{ id: number | null }>('SELECT max(id) AS id FROM skill_versions')?.id ?? 0;
  }

  /** Every folder in which a skill of this name has been, the latest first. */
  foldersOf(name: string): string[] {
    const sql = 'SELECT folder FROM skill_versions WHERE name = ? GROUP BY folder ORDER BY max(id) DESC';
    return this.database.all<{ folder: string }>(sql, name).map(({ folder }) => folder);
  }

  addVersion(folder: string, name: string, files: SkillFiles, { author, reason, origin }: Authorship): void {
    for (const { bytes } of files.values())
      this.database.run('INSERT OR IGNORE INTO skill_blobs VALUES (?, ?)', sha256(bytes), bytes);
    this.database.run(
      `INSERT INTO skill_versions (folder, name, number, hash, at, author, reason, origin, files)
       SELECT @folder, @name, ifnull(max(number), 0) + 1, @hash, @at, @author, @reason, @origin, @files
       FROM skill_versions WHERE folder = @folder`,
      {
        folder,
        name,
        hash: hashOfFiles(files),
        at: Date.now(),
        author,
        reason,
        origin,
        files: JSON.stringify(listingOf(files)),
      },
    );
  }

  files(hash: string): SkillFiles {
    const rows = this.database.all<{ name: string; bytes: Buffer; executable: number }>(
      `SELECT value ->> 0 AS name, bytes, value ->> 2 AS executable
       FROM json_each((SELECT files FROM skill_versions WHERE hash = ? LIMIT 1))
       JOIN skill_blobs ON skill_blobs.hash = value ->> 1`,
      hash,
    );
    return new Map(rows.map(({ name, bytes, executable }) => [name, { bytes, executable: Boolean(executable) }]));
  }

  /** Puts one folder's history after another's. */
  moveHistory(from: string, to: string): void {
    const last = this.versions(to).at(-1)?.number ?? 0;
    this.database.run('UPDATE skill_versions SET folder = ?, number = number + ? WHERE folder = ?', to, last, from);
    this.setStanding(from, {});
  }

  forget(folder: string): void {
    this.database.run('DELETE FROM skill_versions WHERE folder = ?', folder);
    this.database.run(
      'DELETE FROM skill_blobs WHERE hash NOT IN (SELECT value ->> 1 FROM skill_versions, json_each(files))',
    );
    this.setStanding(folder, {});
  }

  standings(): Map<string, Standing> {
    const rows = this.database.all<{ folder: string; value: string }>('SELECT folder, value FROM skill_standings');
    return new Map(rows.map(({ folder, value }) => [folder, JSON.parse(value)]));
  }

  /** Changes whenever a standing does. */
  get stampOfStandings(): string {
    const sql = "SELECT ifnull(group_concat(folder || value), '') AS stamp FROM skill_standings";
    return this.database.get<{ stamp: string }>(sql)?.stamp ?? '';
  }

  setStanding(folder: string, standing: Standing): void {
    const value = JSON.stringify(standing);
    if (value === '{}') this.database.run('DELETE FROM skill_standings WHERE folder = ?', folder);
    else this.database.run('INSERT OR REPLACE INTO skill_standings VALUES (?, ?)', folder, value);
  }

  proof(key: string): Proof | undefined {
    const row = this.database.get<{ ok: number; output: string }>(
      'SELECT ok, output FROM skill_proofs WHERE key = ?',
      key,
    );
    return row && { ok: Boolean(row.ok), output: row.output };
  }

  setProof(key: string, { ok, output }: Proof): void {
    this.database.run('INSERT OR REPLACE INTO skill_proofs VALUES (?, ?, ?, ?)', key, Number(ok), output, Date.now());
  }

  count(hash: string, event: 'offered' | 'used' | 'corrected'): void {
    const sql = 'INSERT INTO skill_records VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1';
    this.database.run(sql, hash, event);
  }

  /** What has happened to all versions of the skill in this folder. */
  record(folder: string): Record<'offered' | 'used' | 'corrected' | 'helped' | 'harmed', number> {
    const sql = `WITH own AS (SELECT hash FROM skill_versions WHERE folder = ?)
                 SELECT event, sum(count) AS count FROM (
                   SELECT event, count FROM skill_records WHERE hash IN own
                   UNION ALL SELECT outcome, 1 FROM skill_episodes WHERE hash IN own AND outcome IS NOT NULL)
                 GROUP BY event`;
    const rows = this.database.all<{ event: string; count: number }>(sql, folder);
    const counts = Object.fromEntries(rows.map(({ event, count }) => [event, count]));
    return { offered: 0, used: 0, corrected: 0, helped: 0, harmed: 0, ...counts };
  }
}
