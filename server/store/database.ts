import { existsSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import Sqlite from 'better-sqlite3';
import { codeOf, KnackError, messageOf } from '../config/errors.ts';
import { Damage, explainFault, explainOpening, isDamage, isReadOnly, StorageFault } from './faults.ts';
import { MIGRATIONS } from './migrations.ts';
import { hasVanished, inodeAt, setAside } from './set-aside.ts';
import { goesOnAfter, hasLostCommits } from './write-ahead-log.ts';

const BUSY_TIMEOUT_MS = 10_000;
const CHECKPOINT_TIMEOUT_MS = 200;
/** SQLite's own mark is 1,000, which some fifty steps write. */
const EARLY_CHECKPOINT_PAGES = 200;

export function openSqlite(path: string, timeout: number, fileMustExist = false): Sqlite.Database {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  return new Sqlite(path, { timeout, fileMustExist });
}

export function preparingOnce(connection: () => Sqlite.Database): (sql: string) => Sqlite.Statement {
  const statements = new Map<string, Sqlite.Statement>();
  return (sql) => {
    const statement = statements.get(sql) ?? connection().prepare(sql);
    statements.set(sql, statement);
    return statement;
  };
}

/** SQLite does not apply the busy timeout to this switch, and two windows may start at once. */
export function enableWal(connection: Sqlite.Database): void {
  const deadline = Date.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      connection.pragma('journal_mode = WAL');
      return;
    } catch (error) {
      if (!codeOf(error)?.startsWith('SQLITE_BUSY') || Date.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    }
  }
}

interface OpenFile {
  connection: Sqlite.Database;
  prepare(sql: string): Sqlite.Statement;
  inode: bigint | undefined;
}

/**
 * A migrated database that prepares each statement once. The call that meets damage sets the file aside and fails.
 * The next one, in every process, goes on with the file that has taken its place.
 */
export class Database {
  private file: OpenFile | undefined;
  private isInUse = false;
  private isClosed = false;
  private lookedAt = 0;

  constructor(
    private readonly path: string,
    private readonly migrations = MIGRATIONS,
  ) {
    this.use(() => {});
  }

  run(sql: string, ...values: unknown[]): Sqlite.RunResult {
    return this.use(({ prepare }) => prepare(sql).run(...values));
  }

  get<Row>(sql: string, ...values: unknown[]): Row | undefined {
    return this.use(({ prepare }) => prepare(sql).get(...values) as Row | undefined);
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.use(({ prepare }) => prepare(sql).all(...values) as Row[]);
  }

  transaction<T>(work: () => T): T {
    return this.use(({ connection }) => connection.transaction(work).immediate());
  }

  /** Runs a deletion so that its text is overwritten in the file, and leaves the write-ahead log. */
  erase(sql: string, ...values: unknown[]): void {
    this.use(({ connection }) => {
      connection.pragma('secure_delete = ON');
      try {
        this.run(sql, ...values);
        // Writers wait while this waits for readers, so it gives up soon. The log is then overwritten as it is reused.
        connection.pragma(`busy_timeout = ${CHECKPOINT_TIMEOUT_MS}`);
        connection.pragma('wal_checkpoint(TRUNCATE)');
      } finally {
        connection.pragma(`busy_timeout = ${BUSY_TIMEOUT_MS}`);
        connection.pragma('secure_delete = FAST');
      }
    });
  }

  /** For an idle moment. SQLite would otherwise do it in the middle of a turn, and wait for the disk there. */
  checkpointEarly(): void {
    this.use(({ connection }) => {
      const [{ log = 0, checkpointed = 0 } = {}] = connection.pragma('wal_checkpoint(NOOP)') as Record<
        string,
        number
      >[];
      if (log > EARLY_CHECKPOINT_PAGES && checkpointed < log) connection.pragma('wal_checkpoint(PASSIVE)');
    });
  }

  /** Reads the whole file, to meet the damage that no other call has, and tries a write that changes nothing. */
  check(): void {
    this.use(({ connection }) => {
      if (connection.pragma('quick_check(1)', { simple: true }) !== 'ok') throw new Damage('it fails the full check');
      connection.pragma(`user_version = ${connection.pragma('user_version', { simple: true })}`);
    });
  }

  /** Changes whenever another process has written. */
  get foreignWrites(): number {
    return this.use(({ connection }) => Number(connection.pragma('data_version', { simple: true })));
  }

  close(): void {
    this.isClosed = true;
    this.disconnect();
  }

  /** Only the outermost call deals with a fault, since a transaction has to end on the file where it began. */
  private use<T>(work: (file: OpenFile) => T): T {
    if (this.isInUse && this.file) return work(this.file);
    if (this.isClosed) throw new Error(`${this.path} has been closed.`);
    if (this.isReplaced()) this.disconnect();
    const file = this.file ?? this.connect();
    this.isInUse = true;
    try {
      return work(file);
    } catch (error) {
      if (isDamage(error)) throw this.replaceDamaged(error);
      // A transaction may write other files, whose errors are not the database's.
      if (!(error instanceof Sqlite.SqliteError)) throw error;
      // SQLite keeps a file read-only for as long as it is open.
      if (isReadOnly(error)) this.disconnect();
      throw explainFault(this.path, error);
    } finally {
      this.isInUse = false;
    }
  }

  /** It looks once for a burst of statements. A home that has been deleted is not made again. */
  private isReplaced(): boolean {
    const now = Date.now();
    if (!this.file || now === this.lookedAt) return false;
    this.lookedAt = now;
    return inodeAt(this.path) !== this.file.inode && existsSync(dirname(this.path));
  }

  private connect(): OpenFile {
    const { path } = this;
    let known: bigint | undefined;
    try {
      known = inodeAt(path);
      if (hasVanished(path)) throw new Damage('it is empty or missing');
      const connection = openSqlite(path, BUSY_TIMEOUT_MS, known !== undefined);
      known ??= inodeAt(path);
      this.file = { connection, prepare: preparingOnce(() => connection), inode: known };
      enableWal(connection);
      if (inodeAt(path) !== known) throw new Error('it was replaced meanwhile');
      connection.pragma('synchronous = NORMAL');
      connection.pragma('secure_delete = FAST');
      assertWholeLog(connection);
      migrate(connection, this.migrations);
      return this.file;
    } catch (error) {
      if (isDamage(error)) throw this.replaceDamaged(error);
      this.disconnect();
      if (known !== undefined && inodeAt(path) !== known) return this.connect();
      throw explainOpening(path, error);
    }
  }

  private disconnect(): void {
    this.file?.connection.close();
    this.file = undefined;
  }

  /** Returns the error for the call that met the damage. */
  private replaceDamaged(damage: unknown): StorageFault {
    const { path, migrations, file } = this;
    const isInPlace = () => hasVanished(path) || (file !== undefined && inodeAt(path) === file.inode);
    try {
      const notice = setAside({
        path,
        migrations,
        reason: messageOf(damage),
        isInPlace,
        close: () => this.disconnect(),
      });
      return new StorageFault(notice ?? `${path} was damaged, and has just been set aside. Try again.`);
    } catch (error) {
      const obstacle = explainOpening(path, error).message;
      return new StorageFault(`${path} is damaged, and could not be replaced yet. ${obstacle}`);
    } finally {
      this.disconnect();
    }
  }
}

function assertWholeLog(connection: Sqlite.Database): void {
  const path = `${connection.name}-wal`;
  try {
    const [accepted] = connection.pragma('wal_checkpoint(NOOP)') as { log: number }[];
    if (!accepted || accepted.log < 0 || !goesOnAfter(path, accepted.log)) return;
    if (connection.transaction(() => hasLostCommits(path)).immediate())
      throw new Damage('its write-ahead log is broken, and the latest changes are lost');
  } catch (error) {
    // Reading does no harm, and a write connects anew.
    if (!isReadOnly(error)) throw error;
  }
}

function migrate(connection: Sqlite.Database, migrations: string[]): void {
  const version = () => Number(connection.pragma('user_version', { simple: true }));
  if (version() === migrations.length) return;
  const catchUp = connection.transaction(() => {
    if (version() > migrations.length) {
      throw new KnackError(
        'failed',
        `${connection.name} was written by a newer Knack. Update Knack, or set another KNACK_HOME.`,
      );
    }
    for (const step of migrations.slice(version())) connection.exec(step);
    connection.pragma(`user_version = ${migrations.length}`);
  });
  catchUp.immediate();
}
