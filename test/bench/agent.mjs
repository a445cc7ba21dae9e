// A built `knack acp` on the scripted model, with a clock for wall time and for the CPU time of its process tree.
import { spawn } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { importSources } from './sources.mjs';

export const support = await importSources('test/support', ['model.ts', 'calls.ts']);

const KNACK = resolve(import.meta.dirname, '../../dist/knack.cjs');
const HAS_PROC = existsSync('/proc/self/schedstat');
const MS_PER_TICK = 10;
export const model = await support.startModel();

// A request counts as made when its first bytes arrive, since the scripted model takes long to check a large one.
let onRequest = () => {};
subscribe('http.server.request.start', ({ request }) => request.method === 'POST' && onRequest(request));

const between = (from, to) => ({ wall: to.wall - from.wall, cpu: to.cpu - from.cpu });

/** Its threads, to the nanosecond, and the children that have ended, in ticks. */
function cpuOf(pid) {
  if (!HAS_PROC) return Number.NaN;
  const threads = readdirSync(`/proc/${pid}/task`).map((id) => `/proc/${pid}/task/${id}/schedstat`);
  const own = threads.reduce((sum, path) => sum + Number.parseInt(readFileSync(path, 'utf8'), 10) / 1e6, 0);
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(13);
  return own + (Number(user) + Number(system)) * MS_PER_TICK;
}

/** With its children's. One that has just ended has none. */
function memoryOf(pid) {
  const read = (name) => (existsSync(`/proc/${pid}`) ? readFileSync(`/proc/${pid}/${name}`, 'utf8') : '');
  const own = Number(read('status').match(/VmRSS:\s*(\d+)/)?.[1] ?? 0) / 1024;
  return (read(`task/${pid}/children`).match(/\d+/g) ?? []).reduce((sum, child) => sum + memoryOf(child), own);
}

function launch({ user, cwd }, args) {
  const env = { PATH: process.env.PATH, SystemRoot: process.env.SystemRoot, HOME: user, USERPROFILE: user };
  const endpoint = { OPENAI_BASE_URL: model.url, OPENAI_API_KEY: 'test-key-0123456789', KNACK_MODEL: 'test-model' };
  const stdio = ['pipe', 'pipe', 'inherit'];
  return spawn(process.execPath, args, { cwd, env: { ...env, ...endpoint }, stdio });
}

/** A command of the terminal, from its start to its end. */
export async function timeCommand(place, args) {
  const now = () => ({ cpu: cpuOf(process.pid), wall: performance.now() });
  const start = now();
  const child = launch(place, [KNACK, ...args]);
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
  if (code !== 0) throw new Error(`knack ${args.join(' ')} failed: ${output}`);
  return between(start, now());
}

/** A client that checks no frame, so that it costs next to nothing. */
export class Agent {
  #waiting = new Map();
  #lastId = 0;
  #failures = [];

  constructor(place, args = [KNACK, 'acp']) {
    this.place = place;
    this.startedAt = { wall: performance.now(), cpu: 0 };
    this.process = launch(place, args);
    createInterface({ input: this.process.stdout }).on('line', (line) => this.#hear(JSON.parse(line)));
  }

  #hear({ id, method, params, result, error }) {
    if (method === 'session/request_permission') throw new Error(`Knack asked: ${JSON.stringify(params)}`);
    if (params?.update?.status === 'failed') this.#failures.push(params.update);
    if (method) return;
    const { resolve, reject } = this.#waiting.get(id);
    if (error) reject(new Error(error.message));
    else resolve(result);
  }

  request(method, params = {}) {
    const frame = { jsonrpc: '2.0', id: ++this.#lastId, method, params };
    this.process.stdin.write(`${JSON.stringify(frame)}\n`);
    return new Promise((resolve, reject) => this.#waiting.set(frame.id, { resolve, reject }));
  }

  #begin = () => ({ cpu: cpuOf(this.process.pid), wall: performance.now() });
  #end = () => ({ wall: performance.now(), cpu: cpuOf(this.process.pid) });

  async time(method, params) {
    const start = this.#begin();
    await this.request(method, params);
    return between(start, this.#end());
  }

  /** Gives the time since the process was started. */
  async open(action = 'new', sessionId = undefined) {
    await this.request('initialize', { protocolVersion: 1, clientCapabilities: {} });
    const reply = await this.request(`session/${action}`, { sessionId, cwd: this.place.cwd, mcpServers: [] });
    this.sessionId = sessionId ?? reply.sessionId;
    return between(this.startedAt, this.#end());
  }

  setMode(modeId) {
    return this.request('session/set_mode', { sessionId: this.sessionId, modeId });
  }

  /**
   * One turn, in which the model makes these calls one by one. A step lasts from a call to the next request for one,
   * so it includes a compaction. The model thinks for `thinkingMs` before its first call.
   */
  async turn(prompt, calls = [], thinkingMs = 0) {
    const spans = [];
    let firstRequest;
    let start = this.#begin();
    let arrival;
    let bytes = 0;
    let summaries = 0;
    onRequest = (request) => {
      arrival = this.#end();
      bytes = Number(request.headers['content-length']);
    };
    const think = async () => {
      await sleep(thinkingMs);
      start = this.#begin();
    };
    const answer = (request) => {
      model.script(answer);
      firstRequest ??= request;
      // The list numbers the calls' ids, and would otherwise hold gigabytes.
      model.requests[model.requests.length - 1] = undefined;
      const usage = { prompt_tokens: Math.ceil(bytes / 4), completion_tokens: 20 };
      if (!request.tools) return { text: `Summary ${++summaries}: files were read, as asked.`, usage };
      spans.push({ ...between(start, arrival), bytes });
      start = this.#begin();
      const hold = thinkingMs && spans.length === 1 ? think() : undefined;
      return { ...(calls[spans.length - 1] ?? { text: 'Done.' }), usage, hold };
    };
    model.script(answer);
    const params = { sessionId: this.sessionId, prompt: [{ type: 'text', text: prompt }] };
    const { stopReason } = await this.request('session/prompt', params);
    const ending = between(start, this.#end());
    if (stopReason !== 'end_turn' || this.#failures.length > 0 || spans.length !== calls.length + 1)
      throw new Error(`The turn went wrong (${stopReason}): ${JSON.stringify(this.#failures[0])}`);
    return { toRequest: spans[0], steps: spans.slice(1), ending, summaries, firstRequest };
  }

  get memory() {
    return { amount: HAS_PROC ? memoryOf(this.process.pid) : Number.NaN, unit: 'MiB' };
  }

  async close() {
    this.process.stdin.end();
    await once(this.process, 'exit');
  }
}
