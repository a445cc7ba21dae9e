// What Knack costs at a usual size and at ten times that. docs/scale.md gives the method.
// Usage: node test/bench/scale.mjs [files|skills|messages|steps|import]...
import { cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, model, support, timeCommand } from './agent.mjs';
import { addSkills, newUser, project, put, SETTLE_MS, userWithHistory, WORK_FILES, word } from './places.mjs';
import { mean, median, shown } from './statistics.mjs';

const { call, edit, read, shell } = support;
const STARTS = 3;
const REPEATS = 9;
const STEPS_PER_TURN = 50;
/** A person takes longer to type a prompt, and Knack warms up meanwhile. */
const TYPING_MS = 2000;
/** A real model takes longer to make its first call, and Knack has git compare the working tree meanwhile. */
const THINKING_MS = 1000;

const several = (make, length = REPEATS) => Array.from({ length }, (_, index) => make(index));
const summed = (by, spans) => ({ wall: by(spans.map(({ wall }) => wall)), cpu: by(spans.map(({ cpu }) => cpu)) });
const typical = (spans) => summed(median, spans);

async function inTurn(work, times = REPEATS) {
  const results = [];
  for (let index = 0; index < times; index++) results.push(await work(index));
  return results;
}

const repeated = async (work, times) => typical(await inTurn(work, times));

/** The steps of one turn, without the first, which is measured by itself. */
async function step(agent, make) {
  const { steps } = await agent.turn('Go on', [read('work/0.js'), ...several(make)]);
  return typical(steps.slice(1));
}

/** What is measured in every dimension. `own` adds to it, in the same session. */
async function measure(place, own, open = (agent) => agent.open()) {
  let agent;
  const starts = await inTurn(async () => {
    await agent?.close();
    agent = new Agent(place);
    const opening = await open(agent);
    await sleep(TYPING_MS);
    return { opening, ...(await agent.turn('Look at the work', [read('work/0.js')])) };
  }, STARTS);
  await agent.setMode('edit');
  const turns = await inTurn((index) => agent.turn(`Look at part ${index}`, [read(`work/${index}.js`)]));
  const rows = {
    'Start to open session': typical(starts.map(({ opening }) => opening)),
    'First prompt to request': typical(starts.map(({ toRequest }) => toRequest)),
    'Later prompt to request': typical(turns.map(({ toRequest }) => toRequest)),
    'First step of a session': typical(starts.map(({ steps }) => steps[0])),
    'First step of a later turn': typical(turns.map(({ steps }) => steps[0])),
    'Read step': await step(agent, (index) => read(`work/${index + 1}.js`)),
    // Each edit is unlike the others, so that no recipe comes of them.
    'Edit step': await step(agent, (index) =>
      edit(
        `work/${index + 1}.js`,
        `export const ${word(index)} =`,
        `// ${word(index + 99)}\nexport const ${word(index)} =`,
      ),
    ),
    'Undo of one edit': await repeated(async (index) => {
      await agent.turn('Note it', [call('write', { path: 'work/note.txt', content: word(index) })]);
      return agent.time('session/prompt', { sessionId: agent.sessionId, prompt: [{ type: 'text', text: '/undo' }] });
    }, STARTS),
    'Read-only command': await step(agent, (index) => shell(`echo ${word(index)}`)),
    'Command watched for undo': await step(agent, (index) => shell(`printf ${word(index)}`)),
    'End of turn': typical(turns.map(({ ending }) => ending)),
    'Memory (RSS)': agent.memory,
    ...(await own(agent)),
  };
  await agent.close();
  return rows;
}

async function files(count) {
  const place = { user: newUser(), cwd: await project(count) };
  return measure(place, async (agent) => {
    const turns = await inTurn((index) => agent.turn('Run it', [shell(`printf ${word(index)}`)], THINKING_MS), STARTS);
    const rows = {
      'First such command of a later turn': typical(turns.map(({ steps }) => steps[0])),
      'End of a turn with such a command': typical(turns.map(({ ending }) => ending)),
      'Command that changes a file': await step(agent, (index) => shell(`touch work/${index + 20}.js`)),
      'Read-only git command': await step(agent, (index) => shell(`git log -1 --format=${word(index)}%s`)),
      'Search of contents': await step(agent, (index) => call('search', { pattern: `${word(index)} = 0` })),
      'Search of names': await step(agent, (index) => call('search', { pattern: `${index + 1}77.js`, names: true })),
    };
    if (process.platform === 'win32') return rows;
    await agent.setMode('auto');
    return { ...rows, 'Command in the sandbox': await step(agent, (index) => shell(`printf ${word(index)}`)) };
  });
}

async function skills(count) {
  const place = { user: newUser(), cwd: await project() };
  addSkills(place.user, count);
  await sleep(SETTLE_MS);
  const firstSight = await timeCommand(place, ['skills', 'list']);
  const fitting = (index) => `Release ${word(index)} and ${word(index + 5000)}`;
  return measure(place, async (agent) => ({
    'Prompt that a skill fits, to request': await repeated(
      async (index) => (await agent.turn(fitting(index))).toRequest,
    ),
    'Step that searches skills': await step(agent, (index) =>
      call('skill', { action: 'search', query: fitting(index) }),
    ),
    'Step that views a skill': await step(agent, (index) =>
      call('skill', { action: 'view', name: `${word(index)}-guide` }),
    ),
    "The editor's list of skills": await repeated(() => agent.time('_knack/skills', { cwd: place.cwd }), STARTS),
    '`knack skills list`': await repeated(() => timeCommand(place, ['skills', 'list']), STARTS),
    '`knack skills list`, all of them new': firstSight,
  }));
}

async function messages(count) {
  const cwd = await project();
  const place = { user: await userWithHistory(count, cwd), cwd };
  const made = [];
  async function open(agent) {
    const opening = await agent.open();
    made.push(agent.sessionId);
    return opening;
  }
  async function own(agent) {
    const search = (index) => agent.time('_knack/search_sessions', { cwd, query: word(index + 300) });
    return {
      'Recall step': await step(agent, (index) => call('recall', { query: `${word(index + 3)} ${word(index + 900)}` })),
      'List of sessions': await repeated(() => agent.time('session/list', { cwd })),
      'List of sessions, in a new project': await repeated(() =>
        agent.time('session/list', { cwd: join(cwd, 'work') }),
      ),
      'Search of sessions': await repeated(search),
      '`knack usage`': await repeated(() => timeCommand(place, ['usage']), STARTS),
      'Deleting a session': await repeated((index) => agent.time('session/delete', { sessionId: made[index] }), STARTS),
    };
  }
  return measure(place, own, open);
}

/** A session of this many steps, most of them reads. A small window makes it compact again and again. */
async function steps(count, window) {
  const place = { user: newUser(window), cwd: await project() };
  const agent = new Agent(place);
  await agent.open();
  await agent.setMode('edit');
  const callAt = (index) =>
    index % 10 === 9
      ? call('write', { path: `.scratch/${index}.txt`, content: `${word(index)}\n` })
      : read(`work/${index % WORK_FILES}.js`, { offset: 1 + (index % 7), limit: 40 });
  const turns = await inTurn(
    (turn) =>
      agent.turn(
        `Do part ${turn}`,
        several((index) => callAt(turn * STEPS_PER_TURN + index), STEPS_PER_TURN),
      ),
    count / STEPS_PER_TURN,
  );
  const all = turns.flatMap((turn) => turn.steps);
  const rows = {
    'Step, among the first 100': typical(all.slice(0, 100)),
    'Step, among the last 100': typical(all.slice(-100)),
    'Step, mean of all': summed(mean, all),
    'Largest request': { amount: Math.max(...all.map(({ bytes }) => bytes)) / 1000, unit: 'kB' },
    Summaries: { amount: turns.reduce((sum, turn) => sum + turn.summaries, 0), unit: '' },
    'Memory after those steps': agent.memory,
  };
  await agent.close();
  const resumed = await repeated(async () => {
    const next = new Agent(place);
    return next.open('resume', agent.sessionId).finally(() => next.close());
  }, STARTS);
  const own = async (loaded) => ({
    'Step that saves a memory': await step(loaded, (index) =>
      call('memory', { action: 'add', target: 'project', content: `Part ${index} is called ${word(index)}.` }),
    ),
  });
  const { 'Start to open session': loading, ...later } = await measure(place, own, (each) =>
    each.open('load', agent.sessionId),
  );
  return { ...rows, 'Start to loaded session': loading, 'Start to resumed session': resumed, ...later };
}

async function importing(count) {
  const place = { user: newUser(), cwd: await project() };
  const entries = several((index) => `The service ${word(index)} is looked after by team ${index}.`, count);
  put(join(place.user, '.hermes', 'memories', 'MEMORY.md'), entries.join('\n§\n'));
  return { '`knack migrate hermes`': await timeCommand(place, ['migrate', 'hermes', '--yes']) };
}

const TABLES = [
  { dimension: 'files', title: 'Files', usual: 10_000, run: files },
  { dimension: 'skills', title: 'Skills', usual: 100, run: skills },
  { dimension: 'messages', title: 'Messages', usual: 100_000, run: messages },
  { dimension: 'steps', title: 'Steps, with compaction', usual: 200, run: (count) => steps(count, 32_000) },
  { dimension: 'steps', title: 'Steps, without compaction', usual: 200, run: steps },
  { dimension: 'import', title: 'Imported memories', usual: 200, run: importing },
];

const cell = ({ wall, cpu, amount, unit }) =>
  wall === undefined ? `${shown(amount)} ${unit}`.trim() : `${shown(wall)} ms${cpu >= 0 ? ` (${shown(cpu)})` : ''}`;
const growth = (from, to) => (to.cpu || to.wall || to.amount) / (from.cpu || from.wall || from.amount);

const wanted = process.argv.slice(2);
const known = new Set(TABLES.map(({ dimension }) => dimension));
if (!wanted.every((name) => known.has(name))) throw new Error(`The dimensions are: ${[...known].join(', ')}.`);
console.log(`Wall time, and CPU time in parentheses. Node ${process.version} on ${cpus().length} cores.`);
for (const { dimension, title, usual, run } of TABLES) {
  if (wanted.length > 0 && !wanted.includes(dimension)) continue;
  const small = await run(usual);
  const large = await run(usual * 10);
  console.log(`\n| ${title} | ${shown(usual)} | ${shown(usual * 10)} | Growth |\n| --- | --- | --- | --- |`);
  for (const name of Object.keys(small)) {
    const factor = growth(small[name], large[name]);
    console.log(
      `| ${name} | ${cell(small[name])} | ${cell(large[name])} | ${Number.isFinite(factor) ? `${factor.toFixed(1)}x` : ''} |`,
    );
  }
  console.log(`\nLoad average ${loadavg()[0].toFixed(1)}`);
}
model.close();
