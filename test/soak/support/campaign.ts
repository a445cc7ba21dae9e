import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { KNACK } from '../../support/rig.ts';
import { IS_FULL, randomFor, SEED } from './random.ts';
import { expectNoDrafts, expectNoProcess, expectSoundDatabases, watchTemp } from './remains.ts';

const TRIPWIRE = join(import.meta.dirname, 'tripwire.cjs');
const NEWLINE = 10;
const SHORT_FORM_DIVISOR = 20;
const SHARE_BY_CLOCK = 1 / 3;

/** One process of Knack, which dies at the planned `moment` of its work: `{ ms }`, `{ kind, count }`, or never. */
class Victim {
  constructor(rig, moment) {
    const trace = join(rig.root, 'trace');
    const [node, knack] = KNACK;
    writeFileSync(trace, '');
    const command = ['env', `TRIPWIRE=${JSON.stringify({ ...moment, trace })}`, node, '--require', TRIPWIRE, knack];
    Object.assign(this, { rig, moment, trace, command });
  }

  /** Loads a session and sends a prompt. Gives all that the editor was shown of the turn. */
  async prompt(sessionId, words) {
    const editor = this.rig.start({ command: this.command });
    const outputEnded = once(editor.process.stdout, 'close');
    let from;
    let endsInMidFrame = false;
    editor.process.stdout.on('data', (chunk) => {
      endsInMidFrame = chunk.at(-1) !== NEWLINE;
    });
    try {
      await editor.initialize();
      await editor.load(sessionId);
      from = editor.frames.length;
      await this.#during(editor.process, editor.prompt(words));
    } catch (error) {
      // An error with a code is Knack's own answer. Without one, the connection has closed.
      if (error.code) throw error;
    }
    await editor.kill();
    await this.#settle(editor.process);
    await outputEnded;
    // A kill can cut a frame that is larger than the pipe.
    if (endsInMidFrame) editor.invalidFrames.pop();
    expect(editor.invalidFrames).toEqual([]);
    const shown = editor.since(from ?? editor.frames.length);
    editor.frames.length = 0;
    return shown;
  }

  async run(...args) {
    const [file, ...rest] = [...this.command, ...args];
    const child = spawn(file, rest, { cwd: this.rig.cwd, env: this.rig.env, stdio: ['ignore', 'ignore', 'pipe'] });
    const ended = Promise.all([text(child.stderr), once(child, 'exit')]);
    const [stderr, [code, signal]] = await this.#during(child, ended);
    if (signal === 'SIGKILL') this.finishedIn = undefined;
    else expect(code, stderr).toBe(0);
    await this.#settle(child);
  }

  /** It died after the first effect of its work: before the prompt's reply, or before a command's last change. */
  diedInTheMiddleOf(model) {
    const changesOf = ({ effects }) => effects.filter(([kind]) => kind !== 'output').length;
    if (this.finishedIn !== undefined || !(this.effects.length > this.effectsBefore)) return false;
    return this.isEditor || (changesOf(this) > 0 && changesOf(this) < changesOf(model));
  }

  #traced() {
    return readFileSync(this.trace, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => line.split(' '));
  }

  async #during(child, work) {
    const start = performance.now();
    const { ms } = this.moment;
    const timer = ms === undefined ? undefined : setTimeout(() => child.kill('SIGKILL'), ms);
    this.isEditor = Boolean(child.stdin);
    this.effectsBefore = this.isEditor ? this.#traced().length : 0;
    try {
      const result = await work;
      this.finishedIn = performance.now() - start;
      return result;
    } finally {
      clearTimeout(timer);
    }
  }

  async #settle({ exitCode }) {
    expect(exitCode ?? 0).toBe(0);
    this.effects = this.#traced();
    await expectNoProcess(
      this.rig,
      this.effects.flatMap(([kind, pid]) => (kind === 'process' ? pid : [])),
    );
    expectNoDrafts(this.rig);
  }
}

/** A moment within the work of `model`, a run that ended by itself. Rare kinds of effect get their share of kills. */
function momentIn(model, random) {
  const dice = random();
  const which = random();
  const when = random();
  if (dice < SHARE_BY_CLOCK) return { ms: Math.round(when * model.finishedIn) };
  const kinds = model.effects.map(([kind]) => kind);
  const numbered = kinds.map((kind, at) => ({ kind, count: kinds.slice(0, at + 1).filter((k) => k === kind).length }));
  const work = numbered.slice(model.effectsBefore).filter(({ kind }) => model.isEditor || kind !== 'output');
  const { kind } = work[Math.floor(which * work.length)];
  const present = [...new Set(work.map((effect) => effect.kind))].sort();
  const chosen = dice < (1 + SHARE_BY_CLOCK) / 2 ? kind : present[Math.floor(which * present.length)];
  const candidates = work.filter((effect) => effect.kind === chosen);
  return candidates[Math.floor(when * candidates.length)];
}

/**
 * Repeats a round until `fullKills` kills have fallen in the middle of its work; a twentieth of them in the short form.
 * `prepare(random)` gives the `rig` and `round(victim, number)`, which sets the victim to work and checks what is left.
 * Round 0 has no kill, and shows where kills can fall.
 */
export function campaign(name, fullKills, prepare) {
  const wanted = IS_FULL ? fullKills : Math.ceil(fullKills / SHORT_FORM_DIVISOR);
  test(`${name}: ${wanted} kills, with seed ${SEED}`, async () => {
    const { rig, round } = await prepare(randomFor(`work of ${name}`));
    const random = randomFor(`kills of ${name}`);
    const tally = { clock: 0, file: 0, database: 0, process: 0, output: 0 };
    let model;
    let kills = 0;
    let number = 0;
    watchTemp(rig);
    for (; kills < wanted; number++) {
      expect(number, 'Too few kills fall in the middle of the work').toBeLessThan(wanted * 3 + 20);
      const victim = new Victim(rig, model ? momentIn(model, random) : {});
      try {
        await round(victim, number);
        await expectNoProcess(rig);
        expectSoundDatabases(rig);
        expect(rig.model.rejected).toEqual([]);
      } catch (error) {
        console.error(`SEED=${SEED}: "${name}" failed in round ${number}, killed at`, victim.moment);
        throw error;
      }
      // Requests are large, and only their number matters from here on.
      rig.model.requests.fill(undefined);
      if (victim.finishedIn !== undefined) model = victim;
      if (!victim.diedInTheMiddleOf(model)) continue;
      kills++;
      tally[victim.moment.kind ?? 'clock']++;
    }
    console.log(`${name}, seed ${SEED}: ${kills} kills in the middle, in ${number} rounds`, JSON.stringify(tally));
  });
}

/** Runs work in a new process that has loaded the session. It gets the editor and the replay. */
export async function afterRestart(rig, sessionId, work) {
  const editor = rig.start();
  await editor.initialize();
  const result = await work(editor, await editor.load(sessionId));
  await editor.kill();
  expect(editor.stderr).toBe('');
  editor.frames.length = 0;
  return result;
}

/** Gives a function that puts a folder back as it is now. */
export function checkpoint(folder) {
  const copy = `${folder}-checkpoint`;
  cpSync(folder, copy, { recursive: true, preserveTimestamps: true });
  return () => {
    rmSync(folder, { recursive: true });
    cpSync(copy, folder, { recursive: true, preserveTimestamps: true });
  };
}

/** The names in `tree` that are as in none of the `versions`, which are trees too: half written, stray or lost. */
export function unlikeAny(tree, ...versions) {
  const names = new Set([tree, ...versions].flatMap(Object.keys));
  return [...names].filter((name) => !versions.some((version) => version[name] === tree[name]));
}
