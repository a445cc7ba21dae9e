import { Budget } from '../../agent/budget.ts';
import { Gauge } from '../../agent/gauge.ts';
import { type StepOptions, takeStep } from '../../agent/step.ts';
import { KnackError } from '../../config/errors.ts';
import { ModelFailure } from '../../models/failures.ts';
import { effortFor } from '../../models/model-names.ts';
import type { Route } from '../../models/providers.ts';
import type { Reply } from '../../models/types.ts';
import type { CompactionEvent } from '../../store/events.ts';
import { codeBlock, plainProse } from '../markdown.ts';
import type { OpenSession } from '../open-session.ts';
import type { Workbench } from '../workbench.ts';
import type { Compacted } from './compactor.ts';
import { Fallbacks } from './fallbacks.ts';
import { forgetLostFiles } from './held-files.ts';
import type { ModelConnection } from './model-connection.ts';
import type { Occasion } from './summariser.ts';

export interface StepperParts {
  session: OpenSession;
  bench: Workbench;
  connection: ModelConnection;
}

/** Each try about halves a window that the provider does not name. */
const MAX_OVERFLOW_RETRIES = 5;
/** Every usable window holds this, so a smaller request need not wait for a local server to tell its own. */
const SURELY_FITS = 2000;

/** Makes a session's model calls, and keeps its conversation within the model's window. */
export class Stepper {
  private readonly gauges = new Map<string, Gauge>();
  /** The last compaction that `workspace.seen` takes account of. */
  private accountedFor: CompactionEvent | undefined;
  private hasWarnedOfRoom = false;

  constructor(private readonly parts: StepperParts) {}

  /** Gives the function that takes each step of one turn. */
  async forTurn(budget: Budget, signal: AbortSignal): Promise<() => Promise<Reply>> {
    const fallbacks = new Fallbacks(this.parts.session, budget);
    let step = this.stepsOf(await this.open(budget, signal), fallbacks);
    return async () => {
      for (;;) {
        try {
          return await step();
        } catch (error) {
          signal.throwIfAborted();
          step = this.stepsOf(await this.open(budget, signal, fallbacks.after(error)), fallbacks);
        }
      }
    };
  }

  private stepsOf(occasion: Occasion, fallbacks: Fallbacks): () => Promise<Reply> {
    const { gauge, model } = occasion;
    const { settings, log } = this.parts.session;
    const manner = { effort: effortFor(settings, model.route, log.state.effort), hasFallback: fallbacks.hasNext };
    let hasProbed = false;
    return async () => {
      // A Messages request must name a limit for the reply, which depends on the window.
      if (!hasProbed && (gauge.used > SURELY_FITS || model.route.api === 'messages')) {
        hasProbed = true;
        await gauge.window.probe();
      }
      if (gauge.isFull) await this.makeRoom(occasion, 'full');
      for (let retries = 0; ; retries++) {
        try {
          return await this.step(occasion, manner);
        } catch (error) {
          if (!(error instanceof ModelFailure && error.detail.overflow)) throw error;
          gauge.refused(error.detail.overflow);
          if (gauge.isHopeless) throw new KnackError('failed', promptTooLarge(gauge, 'no'));
          if (retries === MAX_OVERFLOW_RETRIES || !(await this.makeRoom(occasion, 'overflow'))) throw error;
        }
      }
    };
  }

  /** `/compact`. Returns Markdown for the user. */
  async compact(focus: string, signal: AbortSignal): Promise<string> {
    const { settings, runtime } = this.parts.session;
    const occasion = await this.open(new Budget(settings.config.limits, runtime.store.usage), signal);
    try {
      await occasion.gauge.window.probe();
      const compacted = await this.runCompactor(occasion, 'asked', focus);
      if (!compacted) return 'There is nothing to compact.';
      const { report, summary } = compacted;
      return [...report.split('\n').map(plainProse), ...(summary ? [codeBlock(summary)] : [])].join('\n\n');
    } catch (error) {
      if (signal.aborted) return 'Cancelled. The conversation is as it was.';
      throw error;
    }
  }

  private async open(budget: Budget, signal: AbortSignal, route?: Route): Promise<Occasion> {
    const { session, connection } = this.parts;
    const { model, window } = await connection.open(route);
    connection.warnOfUnknownPrice(model);
    const key = JSON.stringify(model.route);
    const gauge = this.gauges.get(key) ?? new Gauge(session.log, model.route, window);
    this.gauges.set(key, gauge);
    // A local model is opened again for each turn, and what refusals have taught the gauge must outlast that.
    gauge.window = window;
    return { model, gauge, budget, signal };
  }

  private async step(
    { model, gauge, budget, signal }: Occasion,
    manner: Pick<StepOptions, 'effort' | 'hasFallback'>,
  ): Promise<Reply> {
    const { session, bench } = this.parts;
    const { log, project, id, parent, commission, settings } = session;
    const { lastCompaction, messages } = log.state.transcript;
    // Here, and not where it is made, since another process may have made it.
    if (lastCompaction !== this.accountedFor) forgetLostFiles(bench.workspace, messages);
    this.accountedFor = lastCompaction;
    const reply = await takeStep({
      log,
      model,
      window: gauge.window,
      signal,
      ...manner,
      label: {
        project: project.key,
        session: parent?.id ?? id,
        purpose: parent ? 'subagent' : (commission?.purpose ?? 'chat'),
      },
      idleSeconds: settings.config.limits.idle_seconds,
      onSpent: (spending) => budget.spend(spending),
    });
    if (reply.tokens?.input) gauge.counted();
    return reply;
  }

  /** Says whether anything was taken away. */
  private async makeRoom(occasion: Occasion, cause: 'full' | 'overflow'): Promise<boolean> {
    const { log } = this.parts.session;
    if (occasion.gauge.isCramped && !this.hasWarnedOfRoom) {
      this.hasWarnedOfRoom = true;
      log.notice('warning', promptTooLarge(occasion.gauge, 'little'));
    }
    const compacted = await this.runCompactor(occasion, cause);
    if (!compacted) return false;
    const why = cause === 'overflow' ? 'The provider refused the request as too long. ' : '';
    log.notice(compacted.isWarning ? 'warning' : 'info', why + compacted.report);
    return true;
  }

  private async runCompactor(
    occasion: Occasion,
    cause: CompactionEvent['cause'],
    focus = '',
  ): Promise<Compacted | undefined> {
    const { Compactor } = await import('./compactor.ts');
    return new Compactor(this.parts, occasion).run(cause, focus);
  }
}

function promptTooLarge({ fixed, size }: Gauge, room: 'no' | 'little'): string {
  return (
    `The system prompt, instruction files and tools take about ${fixed} of the model's ${size} tokens, which leaves ` +
    `${room} room to work. Use a model with a larger context window, or start a new session with shorter instruction ` +
    'files (see /context) or a lower limits.instruction_chars in config.yaml.'
  );
}
