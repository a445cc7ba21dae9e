import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect } from 'vitest';
import { MIGRATIONS } from '../../server/store/migrations.ts';
import { moving } from '../support/migration.ts';
import { createRig } from '../support/rig.ts';
import { jsonOf, skillText } from '../support/skills.ts';
import { treeOf } from '../support/tree.ts';
import { afterRestart, campaign } from './support/campaign.ts';
import { HOME_DRAFT, query } from './support/remains.ts';

/** More than fit, so that some become notes. */
const FACTS = Array.from(
  { length: 12 },
  (_, n) => `Service ${n} is watched by kestrel${n}x, ${'day and night '.repeat(15)}.`,
);
const kitIn = (shelf) => ({
  [`${shelf}/kit/SKILL.md`]: skillText('kit', 'A skill of several files'),
  [`${shelf}/kit/scripts/run.sh`]: 'echo run\n',
  [`${shelf}/kit/references/notes.md`]: 'Notes\n',
});
const EXTRAS = {
  hermes: { 'memories/MEMORY.md': FACTS.join('\n§\n'), ...kitIn('skills') },
  openclaw: { 'workspace/MEMORY.md': FACTS.join('\n\n'), ...kitIn('workspace/skills') },
};

for (const [peer, files] of Object.entries(EXTRAS)) {
  campaign(`migration from ${peer}`, 35, async () => {
    const { rig, source, migrate } = await moving(peer, files);
    const untouched = treeOf(source, { times: true });
    let unharmed;
    async function round(victim) {
      rmSync(rig.home, { recursive: true, force: true });
      await victim.run('migrate', peer, '--yes', '--keys');
      const { code, stderr, having } = await migrate('--yes', '--keys');
      expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
      const outcome = {
        files: treeOf(rig.home, {
          skip: (name) => /^(state\.db|recall\.db|locks)/.test(name) || HOME_DRAFT.test(name),
        }),
        sessions: query(rig, 'SELECT id, title FROM sessions'),
        events: query(rig, 'SELECT session, type, data FROM events'),
        // What has no mark would come again after the user has deleted it.
        marks: query(rig, "SELECT key FROM facts WHERE scope = 'migrated' ORDER BY key"),
        left: having('left'),
      };
      unharmed ??= outcome;
      expect(Object.keys(outcome.files)).toContain('skills/kit/scripts/run.sh');
      expect(outcome).toEqual(unharmed);
      expect(treeOf(source, { times: true })).toEqual(untouched);
    }
    return { rig, round };
  });
}

/** A state.db as the release with this many steps left it, with one session. */
function writeOlder({ home, cwd }, steps) {
  mkdirSync(home);
  const database = new Sqlite(join(home, 'state.db'));
  database.pragma('journal_mode = WAL');
  database.exec(`BEGIN; ${MIGRATIONS.slice(0, steps).join(';')}; PRAGMA user_version = ${steps}; COMMIT`);
  database
    .prepare("INSERT INTO sessions (id, project, cwd, title, created_at, updated_at) VALUES ('old', ?, ?, 'Old', 1, 1)")
    .run(cwd, cwd);
  database
    .prepare("INSERT INTO events (session, at, type, data) VALUES ('old', 1, 'user', ?)")
    .run(JSON.stringify({ parts: [{ type: 'text', text: 'Said long ago' }] }));
  database.close();
}

campaign('migration of the schema', 30, async (random) => {
  const rig = await createRig();
  let schema;
  async function round(victim, number) {
    const steps = number % 3 === 0 ? 0 : 1 + random.below(MIGRATIONS.length - 1);
    rmSync(rig.home, { recursive: true, force: true });
    if (steps > 0) writeOlder(rig, steps);
    await victim.run('sessions', 'list');
    if (steps === 0) await jsonOf(rig, ['sessions', 'list']);
    else {
      await afterRestart(rig, 'old', async (editor) => {
        expect((await editor.prompt('Are you there?')).text).toBe('Done.');
        expect(JSON.stringify(rig.model.requests.at(-1).messages)).toContain('Said long ago');
      });
    }
    const now = query(rig, 'SELECT name, sql FROM sqlite_schema ORDER BY name');
    schema ??= now;
    expect(now).toEqual(schema);
    expect(query(rig, 'PRAGMA user_version')).toEqual([[MIGRATIONS.length]]);
  }
  return { rig, round };
});
