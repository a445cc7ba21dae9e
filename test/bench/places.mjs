// The projects and homes that are measured. The large ones are kept between runs.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadServer, writeSession } from './recall-common.mjs';

const FOLDER = join(realpathSync(tmpdir()), 'knack-scale-bench');
const FILES_PER_FOLDER = 10;
const MESSAGES_PER_SESSION = 50;
const PROJECTS = 20;
const YEAR_MS = 365 * 86_400_000;
export const WORK_FILES = 40;
/** Folders and files that have just changed are not taken on trust, by git or by Knack. */
export const SETTLE_MS = 1200;

/** A made-up word for each number. */
export const word = (number) =>
  `z${[...number.toString(20)].map((d) => 'bcdfghjklmnpqrstvwxz'[parseInt(d, 20)]).join('a')}o`;

export function put(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

const git = (cwd, ...args) =>
  execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'gc.auto=0', ...args], {
    cwd,
  });

async function kept(name, make) {
  const folder = join(FOLDER, name);
  if (!existsSync(join(folder, 'complete'))) {
    console.error(`Making ${folder}, which is kept for the next run`);
    rmSync(folder, { recursive: true, force: true });
    await make(folder);
    put(join(folder, 'complete'), '');
  }
  return folder;
}

/** A committed repository, with files in `work/` for the model to read and edit. */
export async function project(files = WORK_FILES) {
  const folder = await kept(`files-${files}`, async (root) => {
    const cwd = join(root, 'project');
    for (let index = 0; index < WORK_FILES; index++) {
      const lines = Array.from({ length: 60 }, (_, line) => `export const ${word(line)} = ${index * line};\n`);
      put(join(cwd, 'work', `${index}.js`), lines.join(''));
    }
    for (let index = WORK_FILES; index < files; index++) {
      const inner = Math.floor(index / FILES_PER_FOLDER);
      put(join(cwd, 'src', `${inner % 100}`, `${inner}`, `${index}.js`), '// same\n');
    }
    await sleep(SETTLE_MS);
    git(cwd, 'init', '-q');
    git(cwd, 'add', '.');
    git(cwd, 'commit', '-qm', 'Start');
  });
  const cwd = join(folder, 'project');
  git(cwd, 'checkout', '-q', '--', 'work');
  for (const name of ['.scratch', 'work/note.txt']) rmSync(join(cwd, name), { recursive: true, force: true });
  put(join(cwd, '.env'), 'API_TOKEN=4f9a1c77e2b04d35\n');
  return cwd;
}

export function configure(user, window = 100_000_000) {
  const config = {
    permissions: { allow: ['printf', 'touch'] },
    limits: { daily_cost: 1e9, monthly_cost: 1e9, turn_cost: 1e9 },
    models: { 'test-model': { context_window: window, price: { input: 1, output: 1 } } },
  };
  put(join(user, '.knack', 'config.yaml'), JSON.stringify(config));
  return user;
}

const users = mkdtempSync(`${FOLDER}-users-`);
process.once('exit', () => rmSync(users, { recursive: true, force: true }));

export const newUser = (window) => configure(mkdtempSync(join(users, 'user-')), window);

export function addSkills(user, count) {
  for (let index = 0; index < count; index++) {
    const name = `${word(index)}-guide`;
    const subject = `${word(index)} and ${word(index + 5000)}`;
    const body = Array.from(
      { length: 40 },
      (_, line) => `${line + 1}. Check that ${word(index * 7 + line)} is in place.`,
    );
    const text = `---\nname: ${name}\ndescription: Use when releasing ${subject}.\n---\n${body.join('\n')}\n`;
    put(join(user, '.knack', 'skills', name, 'SKILL.md'), text);
  }
}

/** A year of sessions in twenty projects, one of them `cwd`, with a usage row for each reply, all indexed for recall. */
export async function userWithHistory(messages, cwd) {
  const month = new Date().toISOString().slice(0, 7);
  const user = await kept(`messages-${messages}-${month}`, async (folder) => {
    const server = loadServer('config/home.ts', 'store/store.ts', 'store/usage.ts', 'memory/recall/history.ts');
    const home = server.findHome({ KNACK_HOME: join(folder, '.knack') });
    const store = server.openStore(home);
    const usage = `INSERT INTO usage (at, day, project, session, provider, model, purpose, input, cached, output, cost, estimated)
                   VALUES (?, ?, ?, ?, 'openai', 'test-model', 'chat', 900, 0, 100, 0.001, 0)`;
    let seed = 1;
    function anyWord() {
      seed = (seed * 48271) % 2147483647;
      return word(Math.floor(50_000 ** (seed / 2147483647)));
    }
    const sessions = messages / MESSAGES_PER_SESSION;
    for (let number = 0; number < sessions; number++) {
      const at = Math.round(Date.now() - YEAR_MS * (1 - number / sessions));
      const id = `session-${number}`;
      const where = number % PROJECTS ? join(folder, `${number % PROJECTS}`) : cwd;
      store.database.transaction(() => {
        const say = writeSession(store, id, where, at);
        for (let message = 0; message < MESSAGES_PER_SESSION; message++) {
          say(message % 2 === 0, Array.from({ length: 8 }, anyWord).join(' '));
          if (message % 2) store.database.run(usage, at, server.localDay(new Date(at)), where, id);
        }
      });
    }
    const history = new server.History({ home, store, env: {} });
    await history.catchUp();
    history.close();
    store.database.close();
  });
  return configure(user);
}
