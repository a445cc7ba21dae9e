import { cpSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { parse } from 'yaml';
import { createRig, put, ROOT } from './rig.ts';

/** A user who has the home that the real program wrote, with `files` laid over it. */
export async function moving(peer, files = {}, options = {}) {
  const rig = await createRig(options);
  const source = join(rig.user, `.${peer}`);
  cpSync(join(ROOT, 'fixtures/homes', peer), source, { recursive: true });
  for (const name of readdirSync(source, { recursive: true }).filter((each) => each.endsWith('.sql'))) {
    const database = new Sqlite(join(source, name.slice(0, -4)));
    database.pragma('journal_mode = WAL');
    database.pragma('foreign_keys = OFF');
    database.exec(readFileSync(join(source, name), 'utf8')).close();
    rmSync(join(source, name));
  }
  for (const [name, content] of Object.entries(files)) put(join(source, name), content);
  const read = (name) => readFileSync(join(rig.home, name), 'utf8');
  async function migrate(...flags) {
    const { stdout, ...rest } = await rig.knack(['migrate', peer, '--json', ...flags]);
    const { items } = JSON.parse(stdout);
    const having = (status) =>
      items
        .filter((item) => item.status === status)
        .map(({ name, reason }) => `${name}: ${reason}`)
        .join('\n');
    return { ...rest, stdout, having };
  }
  return { rig, source, read, migrate, config: () => parse(read('config.yaml')) };
}
