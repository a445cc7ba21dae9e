// One run: a scratch checkout and home, one turn, and the check.

import { join } from 'node:path';
import { KnackError, messageOf } from '../../config/errors.ts';
import type { Settings } from '../../config/settings.ts';
import { readTrajectory } from '../../runtime/export/trajectory.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Workbench } from '../../runtime/workbench.ts';
import { lendDependencies } from '../../workspace/dependencies.ts';
import type { Git } from '../../workspace/git.ts';
import { runGiven } from '../branch-commands.ts';
import { erase } from '../folders.ts';
import { type Outcome, runUnattended } from '../unattended.ts';
import { Checkout } from './checkout.ts';
import type { BatchFolder, Result } from './folder.ts';
import type { Learned } from './learned.ts';
import type { BatchOptions, Run } from './plan.ts';
import { type Purse, RunUsage } from './purse.ts';
import { RunRuntime } from './run-home.ts';

const BRIEF = 'Nobody is there to answer or approve. Do this task in the working folder, and then say what you did.';

export interface AttemptParts {
  runtime: Runtime;
  /** The bench of the user's checkout. */
  origin: Workbench;
  /** With the limits for each prompt. */
  settings: Settings;
  options: BatchOptions;
  git: Git;
  commit: string;
  folder: BatchFolder;
  purse: Purse;
  learned: Learned;
  signal: AbortSignal;
}

/** The limits for each run, by the option that sets them. */
export const limitsOf = ({ settings: { config }, options }: AttemptParts): Record<string, number> => ({
  '--prompt-steps': config.limits.steps,
  '--prompt-cost': config.limits.turn_cost,
  '--prompt-tokens': options.promptTokens ?? Infinity,
});

/** The loop names the settings of a chat, which are the wrong remedy here. */
const withOwnLimits = (trouble: string) =>
  trouble
    .replace(/^Paused at/, 'Stopped at')
    .replace(' a turn (limits.steps)', ' (--prompt-steps)')
    .replace(' a turn (limits.turn_cost)', ' (--prompt-cost)')
    .replace(/^Stopped at its budget of \d+ tokens/, '$& (--prompt-tokens)');

export class Attempt {
  private readonly scratch: string;
  private readonly checkout: Checkout;
  private readonly usage: RunUsage;
  private readonly runtime: RunRuntime;
  private readonly exhausted = new AbortController();
  private readonly signal: AbortSignal;
  private readonly startedAt = Date.now();
  private steps = 0;

  constructor(
    private readonly parts: AttemptParts,
    private readonly run: Run,
  ) {
    const { runtime: real, origin, settings, git, folder, purse, signal } = parts;
    const { project } = origin.workspace;
    this.scratch = folder.scratchOf(run.key);
    this.checkout = new Checkout(git, project, this.scratch);
    this.signal = AbortSignal.any([signal, this.exhausted.signal]);
    this.usage = new RunUsage(purse, (reason) => {
      this.exhausted.abort();
      throw new KnackError('failed', reason);
    });
    const terms = { real, project, settings, usage: this.usage, isLearningOn: run.arm.learning === 'on' };
    this.runtime = new RunRuntime(terms, join(this.scratch, 'home'));
  }

  /** Undefined if the batch stopped first. A turn that has been paid for then keeps its checkout for the check. */
  async finish(answered: Result | undefined): Promise<Result | undefined> {
    let result = answered;
    try {
      result ??= await this.answer();
      if (result?.state === 'answered') result = await this.check(result);
    } catch (error) {
      if (this.signal.aborted) return undefined;
      const trouble = this.parts.origin.secrets.mask(messageOf(error));
      return { ...(result ?? this.resultOf({ reason: 'error', answer: '', trouble })), state: 'error', trouble };
    } finally {
      this.runtime.store.database.close();
      if (result?.state !== 'answered') erase(this.scratch);
    }
    return result;
  }

  private async answer(): Promise<Result | undefined> {
    const { parts, checkout, runtime, signal } = this;
    const { origin, options, folder } = parts;
    const { key, prompt, arm } = this.run;
    folder.forget(key);
    await this.prepare();
    const before = await checkout.snapshot();
    const outcome = await runUnattended(runtime, {
      origin,
      signal,
      cwd: checkout.cwd,
      mode: options.mode,
      model: arm.model,
      purpose: 'batch',
      title: `Batch: ${prompt.id}`,
      brief: BRIEF,
      request: prompt.text,
      limits: { tokens: options.promptTokens },
      onEvent: ({ type }) => {
        if (type === 'reply') this.steps++;
      },
    });
    if (signal.aborted && outcome.reason !== 'done' && outcome.reason !== 'limit') return undefined;

    const { files, patch } = await checkout.changesSince(before);
    const trajectory = readTrajectory(runtime.store, runtime.store.sessions.get(outcome.session), origin.secrets);
    trajectory.outcome.edits = files.length > 0 ? 'unknown' : 'none';
    trajectory.run = { prompt: prompt.id, learning: arm.learning };
    const masked = origin.secrets.mask(String(patch));
    folder.saveWork(key, trajectory, masked === String(patch) ? patch : Buffer.from(masked));
    const result = { ...this.resultOf(outcome), files };
    folder.saveResult(key, result);
    return result;
  }

  private async prepare(): Promise<void> {
    const { origin, settings, commit, learned } = this.parts;
    const { root } = this.checkout;
    await this.checkout.create(commit);
    if (this.run.arm.learning === 'on') learned.lend(this.runtime, root);
    else learned.withhold(this.runtime, root);
    const { setup } = settings.config.worktree;
    if (!setup) lendDependencies(origin.workspace.project, root);
    const proof = setup ? await this.command(setup, 'network') : undefined;
    if (proof && !proof.ok) throw new KnackError('setup', `worktree.setup failed: ${setup}\n${proof.output}`);
  }

  private async check(answered: Result): Promise<Result> {
    const { key, prompt } = this.run;
    const proof = prompt.check ? await this.command(prompt.check) : undefined;
    const verdict = proof?.ok ? 'passed' : 'failed';
    const result: Result = { ...answered, state: proof ? verdict : 'unchecked', checkOutput: proof?.output };
    this.parts.folder.saveResult(key, result);
    return result;
  }

  private command(command: string, needs?: 'network') {
    const { origin, signal } = this.parts;
    return runGiven(this.runtime, origin, { command, cwd: this.checkout.cwd, needs, signal });
  }

  private resultOf({ reason, answer, trouble }: Omit<Outcome, 'session'>): Result {
    const { secrets } = this.parts.origin;
    const cause = trouble && secrets.mask(withOwnLimits(trouble));
    const reached = Object.entries(limitsOf(this.parts)).find(([option]) => cause?.includes(`(${option})`));
    return {
      state: reason === 'error' ? 'error' : 'answered',
      ending: reason,
      steps: this.steps,
      ...this.usage.total,
      seconds: Math.round((Date.now() - this.startedAt) / 100) / 10,
      files: [],
      answer: secrets.mask(answer),
      trouble: cause,
      stoppedAt: reason === 'limit' ? reached : undefined,
    };
  }
}
