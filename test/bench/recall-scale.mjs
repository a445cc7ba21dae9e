// How long a search takes in a history of a million messages. The history is kept in FOLDER between runs.
// Usage: node test/bench/recall-scale.mjs LOCOMO_JSON [FOLDER] [MESSAGES]
import { mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { loadServer, readLocomo, writeSession } from './recall-common.mjs';

const [data = process.env.LOCOMO, folder = join(tmpdir(), 'knack-recall-bench'), size = '1000000'] =
  process.argv.slice(2);
const PROJECTS = 20;
const MESSAGES_PER_SESSION = 50;
const QUERIES = 400;
const YEAR_MS = 365 * 86_400_000;
const recallFiles = ['history', 'recall', 'session-erasure', 'english', 'passage', 'presenter'];
const server = loadServer(
  ...['config/home.ts', 'store/store.ts', 'policy/masking.ts', 'policy/territory.ts'],
  ...recallFiles.map((name) => `memory/recall/${name}.ts`),
);
const home = server.findHome({ KNACK_HOME: join(folder, 'home') });
const store = server.openStore(home);
const projectAt = (number) => join(folder, `project-${number % PROJECTS}`);

let seed = 1;
function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}
const pick = (list) => list[Math.floor(random() * list.length)];

const conversations = readLocomo(data);
const prose = conversations.flatMap(({ sessions }) => sessions.flatMap(({ turns }) => turns.map(({ text }) => text)));
const sentences = prose.flatMap((text) => text.split(/(?<=[.!?]) /));
const source = resolve(import.meta.dirname, '../../server');
const code = readdirSync(source, { recursive: true })
  .filter((name) => name.endsWith('.ts'))
  .flatMap((name) => readFileSync(join(source, name), 'utf8').split('\n'))
  .flatMap((line) => (line.trim().length > 30 ? line.trim() : []));
/** A long tail of names, as real histories have. */
const rareName = () => `item${Math.floor(500_000 ** random()).toString(36)}`;

function fillLog() {
  const sessions = Number(size) / MESSAGES_PER_SESSION;
  const { made } = store.database.get('SELECT count(*) AS made FROM sessions');
  for (let number = made; number < sessions; number++) {
    const at = Math.round(Date.now() - YEAR_MS * (1 - number / sessions));
    store.database.transaction(() => {
      const say = writeSession(store, `session-${number}`, projectAt(number), at);
      for (let message = 0; message < MESSAGES_PER_SESSION; message++)
        say(message % 2 === 0, `${pick(sentences)} ${pick(sentences)} ${rareName()} ${pick(code)}`);
    });
  }
}

async function timed(work) {
  const cpu = process.cpuUsage();
  const start = performance.now();
  await work();
  const { user, system } = process.cpuUsage(cpu);
  return { wall: performance.now() - start, cpu: (user + system) / 1000 };
}

function summary(times) {
  const at = (key, share) =>
    times.map((time) => time[key]).sort((a, b) => a - b)[Math.floor((times.length - 1) * share)];
  const shares = { median: 0.5, p95: 0.95, max: 1 };
  const cells = ['wall', 'cpu'].flatMap((key) =>
    Object.entries(shares).map(([name, share]) => [`${key} ${name}`, Number(at(key, share).toFixed(1))]),
  );
  return Object.fromEntries(cells);
}

async function fillIndex() {
  const history = new server.History({ home, store, env: {} });
  const stalls = monitorEventLoopDelay({ resolution: 1 });
  stalls.enable();
  const { wall, cpu } = await timed(() => history.catchUp());
  stalls.disable();
  history.close();
  const stall = Math.round(stalls.percentile(95) / 1e6);
  console.log(`Indexed in ${Math.round(wall / 1000)} s, CPU ${Math.round(cpu / 1000)} s; p95 of a slice ${stall} ms`);
}

/** What the bounded reading costs: how often five words of one of the project's messages, of any age, find it. */
async function findOldMessages(recall, session) {
  const sql = "SELECT id, data FROM events WHERE session = ? AND type IN ('user', 'text')";
  let found = 0;
  for (let count = 0; count < QUERIES; count++) {
    const number = PROJECTS * Math.floor((random() * Number(size)) / MESSAGES_PER_SESSION / PROJECTS);
    const { id, data } = pick(store.database.all(sql, `session-${number}`));
    const { parts, text = parts[0].text } = JSON.parse(data);
    const words = text.match(/\b[a-z]{4,}\b/gi).filter((word) => !server.STOP_WORDS.has(word.toLowerCase()));
    const answer = await recall.search({ query: Array.from({ length: 5 }, () => pick(words)).join(' '), session });
    if (answer.match(/\[p\w+\]/g)?.some((tag) => server.eventOf(server.parseTag(tag).id) === id)) found++;
  }
  console.log(`Five everyday words of a message found it ${found} times in ${QUERIES}`);
}

async function measure() {
  const { ProjectRecall, Secrets, Territory, eraseSession } = server;
  const cwd = projectAt(0);
  mkdirSync(cwd, { recursive: true });
  const recall = new ProjectRecall({
    ...{ home, store, ownFolder: join(home.projects, 'own'), secrets: new Secrets() },
    project: { cwd, workspace: cwd, repository: cwd, key: cwd },
    territory: new Territory(cwd, cwd, home.root, home.output),
    settings: () => ({ recall: true, memory: true }),
  });
  const questions = conversations.flatMap((each) => each.questions.map(({ question }) => question));
  const commonWords = 'const return string path really great thanks new time like good make help know love work'.split(
    ' ',
  );
  const kinds = {
    'plain questions': () => pick(questions),
    'common words': () => `what did we do about the ${Array.from({ length: 8 }, () => pick(commonWords)).join(' ')}`,
    'lines of code': () => pick(code),
    'a name': () => `where did we use ${rareName()}?`,
  };
  const { id: session } = store.sessions.create(cwd, cwd);
  const times = Object.fromEntries(Object.keys(kinds).map((kind) => [kind, []]));
  await recall.search({ query: 'warm up', session });
  // The kinds take turns, so that each has its share of a cold process.
  for (let count = 0; count < QUERIES; count++)
    for (const [kind, next] of Object.entries(kinds)) {
      const query = next();
      // As in a turn, the search first has to index the question.
      store.sessions.append(session, { type: 'user', parts: [{ type: 'text', text: query }] });
      times[kind].push(await timed(() => recall.search({ query, session })));
    }
  const rows = Object.entries({ ...times, all: Object.values(times).flat() });
  console.table(Object.fromEntries(rows.map(([kind, each]) => [kind, summary(each)])));
  await findOldMessages(recall, session);
  console.log(`Load average ${loadavg()[0].toFixed(1)} on ${cpus().length} cores`);
  store.sessions.delete(session);
  console.log(
    `Erasing ${4 * QUERIES} messages, ms:`,
    await timed(() => eraseSession({ home, store, env: {} }, session)),
  );
  recall.close();
}

fillLog();
await fillIndex();
const megabytes = (name) => Math.round(statSync(join(home.root, name)).size / 1e6);
console.log(`state.db ${megabytes('state.db')} MB, recall.db ${megabytes('recall.db')} MB`);
await measure();
