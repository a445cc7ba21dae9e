// Copies the rows that can still be read from a damaged database into a new one.
import Sqlite from 'better-sqlite3';
import { codeOf } from '../config/errors.ts';
import { isDamage } from './faults.ts';

/** Each failed read skips this much further, so little more is passed over than was damaged. */
const SKIP_GROWTH = 1.2;
const MAX_ROW_ID = 2 ** 32;
const TABLES = `SELECT name, sql LIKE '%WITHOUT ROWID' AS isKeyed FROM sqlite_schema
                WHERE type = 'table' AND name NOT LIKE 'sqlite_%' ORDER BY rowid`;

interface Table {
  name: string;
  isKeyed: number;
}

/** After any other error, such as a full disk, the whole copy is tried again. */
const isAboutContent = (error: unknown) =>
  isDamage(error) || /^SQLITE_(ERROR|CONSTRAINT|MISMATCH|TOOBIG|NOMEM|IOERR_READ)/.test(codeOf(error) ?? '');

/** Says whether the work succeeded. */
function attempt(work: () => void): boolean {
  try {
    work();
    return true;
  } catch (error) {
    if (isAboutContent(error)) return false;
    throw error;
  }
}

/** Returns the tables that have lost rows, or undefined if none could be read. The copy keeps the file's version. */
export function salvage(damaged: string, copy: string, migrations: string[]): string[] | undefined {
  const [from, to] = [new Sqlite(damaged, { readonly: true }), new Sqlite(copy)];
  try {
    let version = 0;
    const isReadable = attempt(() => {
      // Without this, SQLite refuses the whole of a file that is shorter than its header says.
      from.unsafeMode().exec('PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON');
      from.prepare(TABLES).all();
      version = Number(from.pragma('user_version', { simple: true }));
    });
    if (!isReadable || version < 1) return undefined;
    const steps = migrations.slice(0, version);
    to.pragma('journal_mode = MEMORY');
    return to.transaction(() => {
      for (const step of steps) to.exec(step);
      to.pragma(`user_version = ${steps.length}`);
      // In the order of their making, so a row comes after the one that it refers to.
      const tables = to.prepare<[], Table>(TABLES).all();
      return tables.filter((table) => !copyTable(from, to, table)).map(({ name }) => name);
    })();
  } finally {
    from.close();
    to.close();
  }
}

/** Says whether the table is whole. */
function copyTable(from: Sqlite.Database, to: Sqlite.Database, { name, isKeyed }: Table): boolean {
  // A table that has rows already holds sums, which triggers keep.
  if (to.prepare(`SELECT 1 FROM ${name}`).get()) return true;
  const own = to.prepare(`SELECT * FROM ${name}`).columns();
  const columns = [...(isKeyed ? [] : ['rowid']), ...own.map((column) => `"${column.name}"`)];
  const insert = to.prepare(`INSERT INTO ${name} (${columns}) VALUES (${columns.map(() => '?')})`);
  const select = `SELECT ${columns} FROM ${name} NOT INDEXED`;
  let [isWhole, next, skip] = [true, 0, 1];

  function copyRest(): void {
    const rows = from.prepare<[], unknown[]>(isKeyed ? select : `${select} WHERE rowid >= ${next} ORDER BY rowid`);
    for (const row of rows.raw().iterate()) {
      if (!attempt(() => insert.run(row))) isWhole = false;
      if (Number(row[0]) >= next) [next, skip] = [Number(row[0]) + 1, 1];
    }
  }

  while (!attempt(copyRest)) {
    isWhole = false;
    next += Math.floor(skip);
    skip *= SKIP_GROWTH;
    if (isKeyed || next > MAX_ROW_ID) break;
  }
  return isWhole;
}
