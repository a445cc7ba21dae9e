// What Knack may leave behind: processes, scratch files and databases.
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect } from 'vitest';

const DRAFT = /\.\d{3,}$|\.tmp$/;
/** The drafts that a kill may leave in the home, as docs/faults.md says. */
export const HOME_DRAFT = /\.md\.saving$/;

function about(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** Every process that Knack starts here inherits this home, apart from the reapers, which have no variables. */
export const processesOf = ({ user }) =>
  readdirSync('/proc').filter((pid) => about(pid, 'environ').split('\0').includes(`HOME=${user}`));

/** `started` are process ids to look at besides. A zombie has no command line, and counts as ended. */
export async function expectNoProcess(rig, started = []) {
  const left = () => [...processesOf(rig), ...started].flatMap((pid) => about(pid, 'cmdline') || []);
  await expect.poll(left, { timeout: 30_000, interval: 20 }).toEqual([]);
}

/** Gives the rig a temporary folder of its own, so that what is left there can be seen. */
export function watchTemp(rig) {
  rig.env.TMPDIR = join(rig.root, 'temp');
  mkdirSync(rig.env.TMPDIR);
}

export function expectNoDrafts({ root, env }) {
  const drafts = readdirSync(root, { recursive: true }).filter((name) => DRAFT.test(name) && !HOME_DRAFT.test(name));
  expect([...drafts, ...readdirSync(env.TMPDIR)]).toEqual([]);
}

export function query({ home }, sql, name = 'state.db') {
  const database = new Sqlite(join(home, name), { fileMustExist: true });
  try {
    return database.prepare(sql).raw().all();
  } finally {
    database.close();
  }
}

export function expectSoundDatabases(rig) {
  for (const name of ['state.db', 'recall.db'].filter((each) => existsSync(join(rig.home, each))))
    expect(query(rig, 'PRAGMA integrity_check', name)).toEqual([['ok']]);
  expect(query(rig, 'PRAGMA foreign_key_check')).toEqual([]);
  expect(readdirSync(rig.home).filter((name) => name.includes('damaged'))).toEqual([]);
}
