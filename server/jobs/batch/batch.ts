// Works through a batch's runs, a few at a time, and passes over those that an earlier start finished.

import { existsSync } from 'node:fs';
import { messageOf } from '../../config/errors.ts';
import type { Settings } from '../../config/settings.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Workbench } from '../../runtime/workbench.ts';
import { jobSettings } from '../branch-commands.ts';
import { erase } from '../folders.ts';
import type { Spent } from '../spent.ts';
import { Attempt, type AttemptParts, limitsOf } from './attempt.ts';
import { findHead } from './checkout.ts';
import { BatchFolder, type Result } from './folder.ts';
import { Learned } from './learned.ts';
import { type Arm, armsOf, type BatchOptions, type Run, runsOf } from './plan.ts';
import type { Prompt } from './prompts.ts';
import { Purse } from './purse.ts';
import { isFinished, reportOf } from './report.ts';

/** So many in a row mean that the provider or the setup is at fault, which the rest would meet too. */
const MAX_ERRORS = 3;

export interface Watcher {
  warn(text: string): void;
  /** `spent` stays current. */
  started(progress: { total: number; finished: number; spent: Spent }): void;
  ended(run: Run, result: Result): void;
}

export interface BatchOrder {
  file: string;
  prompts: Prompt[];
  options: BatchOptions;
  signal: AbortSignal;
  watcher: Watcher;
}

export interface BatchReport extends ReturnType<typeof reportOf> {
  folder: string;
  commit: string;
  /** How many runs are unfinished, and why the batch ended before them. */
  left: number;
  stopped: string | null;
  spent: Spent;
}

async function settingsOf(runtime: Runtime, origin: Workbench, { options, watcher }: BatchOrder): Promise<Settings> {
  const { config, env, warning } = await jobSettings(runtime, origin.workspace.project);
  if (warning) watcher.warn(warning);
  const { promptSteps: steps = config.limits.steps, promptCost: turn_cost = config.limits.turn_cost } = options;
  return { env, config: { ...config, limits: { ...config.limits, steps, turn_cost } } };
}

class Batch {
  private readonly runs: Run[];
  private readonly results = new Map<string, Result>();
  private errorsInRow = 0;

  constructor(
    private readonly parts: AttemptParts,
    private readonly arms: Arm[],
    private readonly order: BatchOrder,
  ) {
    this.runs = runsOf(order.prompts, arms, order.options.mode);
  }

  async run(): Promise<BatchReport> {
    const { folder, purse, options, commit } = this.parts;
    for (const { key } of this.runs) this.recall(key);
    const queue = this.unfinished;
    this.sweep();
    try {
      if (queue.length > 0) await this.prepare();
      const total = this.runs.length;
      this.order.watcher.started({ total, finished: total - queue.length, spent: purse.spent });
      const workers = await Promise.allSettled(Array.from({ length: options.jobs }, () => this.work(queue)));
      for (const worker of workers) if (worker.status === 'rejected') throw worker.reason;
    } finally {
      this.sweep();
    }
    const left = this.unfinished.length;
    const report = {
      folder: folder.path,
      commit,
      left,
      stopped: (left > 0 && this.obstacle) || null,
      spent: purse.spent,
      ...reportOf(this.arms, this.runs, this.results, folder),
    };
    folder.saveReport(report);
    return report;
  }

  private get unfinished(): Run[] {
    return this.runs.filter(({ key }) => !isFinished(this.results.get(key)));
  }

  private get obstacle(): string | undefined {
    if (this.parts.signal.aborted) return 'Interrupted.';
    return this.errorsInRow >= MAX_ERRORS
      ? `Stopped after ${MAX_ERRORS} errors in a row.`
      : this.parts.purse.exhaustion;
  }

  private recall(key: string): void {
    const { folder } = this.parts;
    try {
      const result = folder.result(key);
      const limit = result?.stoppedAt;
      const isOutdated = limit && (limitsOf(this.parts)[limit[0]] ?? 0) > limit[1];
      const awaitsCheck = result?.state === 'answered' && existsSync(folder.scratchOf(key));
      if (result && !isOutdated && (awaitsCheck || isFinished(result))) this.results.set(key, result);
    } catch (error) {
      this.order.watcher.warn(`Run ${key} is made again. ${messageOf(error)}`);
    }
  }

  /** A run whose check has yet to run, or could not start, keeps its checkout. */
  private sweep(): void {
    this.parts.folder.sweep([...this.results].flatMap(([key, result]) => (isFinished(result) ? [] : key)));
  }

  private async prepare(): Promise<void> {
    const { runtime, origin, learned, options } = this.parts;
    const { warn } = this.order.watcher;
    origin.learnSecrets();
    if (options.learning !== 'off') learned.take(runtime);
    if (options.learning === 'both' && learned.isEmpty)
      warn('You have no memory or skills for this project yet, so learning on has nothing to offer.');
    if (!(await origin.commands.canConfine()))
      warn("There is no sandbox: the model's commands are refused unless allowed, and checks run unconfined.");
  }

  private async work(queue: Run[]): Promise<void> {
    while (!this.obstacle) {
      const run = queue.shift();
      if (!run) return;
      const result = await new Attempt(this.parts, run).finish(this.results.get(run.key));
      this.results.delete(run.key);
      if (!result) {
        this.recall(run.key);
        continue;
      }
      this.results.set(run.key, result);
      this.errorsInRow = result.state === 'error' ? this.errorsInRow + 1 : 0;
      this.order.watcher.ended(run, result);
    }
  }
}

export async function workBatch(runtime: Runtime, origin: Workbench, order: BatchOrder): Promise<BatchReport> {
  const { file, options, signal, watcher } = order;
  const { project } = origin.workspace;
  const settings = await settingsOf(runtime, origin, order);
  const arms = await armsOf(options, settings, runtime.store.facts);
  const { git, head } = await findHead(origin);
  const folder = new BatchFolder(runtime.home, project, file);
  const lock = folder.lock();
  try {
    if (options.fresh) erase(folder.path);
    const { id, commit } = folder.start(head);
    if (commit !== head)
      watcher.warn(
        `This batch began at ${commit.slice(0, 10)}, and stays there. --fresh starts from your last commit.`,
      );
    const label = { project: project.key, session: id, purpose: 'batch' };
    const purse = new Purse(runtime.store, label, options, settings.config.limits);
    const learned = new Learned(origin, folder.scratchOf('learned'));
    const parts = { runtime, origin, settings, options, git, commit, folder, purse, learned, signal };
    return await new Batch(parts, arms, order).run();
  } finally {
    lock.release();
  }
}
