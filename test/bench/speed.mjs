// Start, memory, steps and the first request, beside bare Node. docs/performance.md gives the method.
// Usage: node test/bench/speed.mjs [RUNS]
import { cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { Agent, model, support } from './agent.mjs';
import { newUser, project } from './places.mjs';
import { mean, median, shown } from './statistics.mjs';

const RUNS = Number(process.argv[2] ?? 11);
const READS = Array.from({ length: 20 }, (_, index) => support.read(`work/${index}.js`));
const CHUNKS = Array.from({ length: 2000 }, (_, index) => `w${index} `);
const IDLE_MS = 1000;

if (!Number.isInteger(RUNS) || RUNS < 1) throw new Error('Give the number of runs, such as 11.');
const place = { user: newUser(), cwd: await project() };

async function startOf(agent) {
  const { wall } = await agent.open();
  await sleep(IDLE_MS);
  return { start: wall, memory: agent.memory.amount };
}

async function floorRun() {
  const agent = new Agent(place, [join(import.meta.dirname, 'floor.mjs')]);
  return startOf(agent).finally(() => agent.close());
}

const tokensOf = ({ messages, tools }) =>
  countTokens(messages.map(({ content }) => content).join('') + JSON.stringify(tools));

async function knackRun() {
  const agent = new Agent(place);
  const start = await startOf(agent);
  const { toRequest, firstRequest } = await agent.turn('Say hello.');
  await sleep(IDLE_MS);
  const { steps } = await agent.turn('Read the files.', READS);
  await sleep(IDLE_MS);
  model.script({ text: CHUNKS });
  const prompt = [{ type: 'text', text: 'Write a lot.' }];
  const reply = await agent.time('session/prompt', { sessionId: agent.sessionId, prompt });
  // Recall indexes the session now, and not at the next run's start.
  await sleep(IDLE_MS);
  await agent.close();
  return {
    ...start,
    prompt: toRequest.wall,
    read: mean(steps.map(({ wall }) => wall)),
    reply: reply.wall,
    tokens: tokensOf(firstRequest),
  };
}

const ROWS = [
  ['start', 'Start to open session', 'ms'],
  ['memory', 'Idle memory (RSS)', 'MiB'],
  ['prompt', 'First prompt to model request', 'ms'],
  ['read', 'Round trip per file read', 'ms'],
  ['reply', 'A reply of 2,000 chunks', 'ms'],
  ['tokens', 'First request', 'tokens'],
];

// This run makes the home, and fills the system's caches.
await knackRun();
const runs = [];
while (runs.length < RUNS) runs.push({ floor: await floorRun(), knack: await knackRun() });
model.close();

console.log(
  `Medians of ${RUNS}. Node ${process.version} on ${cpus().length} cores, at a load of ${shown(loadavg()[0])}.`,
);
console.log('\n| Measure | Knack | Bare Node | Ratio |\n| --- | --- | --- | --- |');
for (const [key, title, unit] of ROWS) {
  const [knack, floor] = ['knack', 'floor'].map((agent) => median(runs.map((run) => run[agent][key])));
  if (Number.isNaN(knack)) continue;
  const comparison = floor ? `${shown(floor)} ${unit} | ${(knack / floor).toFixed(2)}x` : ' | ';
  console.log(`| ${title} | ${shown(knack)} ${unit} | ${comparison} |`);
}
