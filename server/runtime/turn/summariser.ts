import type { Budget } from '../../agent/budget.ts';
import { digestOf } from '../../agent/digest.ts';
import type { Gauge } from '../../agent/gauge.ts';
import { ReplyText } from '../../agent/reply-text.ts';
import { type Fact, readSummary, type SummaryTask, summaryRequest } from '../../agent/summary-call.ts';
import { messageOf } from '../../config/errors.ts';
import { ModelFailure } from '../../models/failures.ts';
import type { Model } from '../../models/model.ts';
import { estimateRequest } from '../../models/tokens.ts';
import type { ModelRequest } from '../../models/types.ts';
import type { OpenSession } from '../open-session.ts';
import type { ModelConnection, OpenModel } from './model-connection.ts';

/** Bounds the bill in a very large window. */
const MAX_INPUT_TOKENS = 60_000;
/** More than a summary takes, since a model may think first. */
const MAX_OUTPUT_TOKENS = 4096;
/** JSON records take more tokens than the text in them would. */
const SAFE_SHARE = 0.85;
/** Nothing is known of how another model counts. */
const CAUTIOUS_DENSITY = 1.5;

type BoundedRequest = ModelRequest & { maxOutputTokens: number };

/** One turn, or one `/compact`: the model, and what bounds its calls. */
export interface Occasion {
  model: Model;
  gauge: Gauge;
  budget: Budget;
  signal: AbortSignal;
}

export interface Written {
  text: string;
  facts: Fact[];
  /** Why code wrote it, and not the model. */
  problem?: string;
}

/** Gets a summary from a model, or else writes a digest. Only a cancel makes it throw. */
export class Summariser {
  constructor(
    private readonly session: OpenSession,
    private readonly connection: ModelConnection,
    private readonly occasion: Occasion,
  ) {}

  async write(task: SummaryTask): Promise<Written> {
    const digest = (problem: string) => ({ text: digestOf(task.entries, task.tokens), facts: [], problem });
    const { budget, signal } = this.occasion;
    if (budget.reached()) return digest('A spending limit is reached.');
    try {
      return readSummary(await this.ask(task), task) ?? digest("The model's answer was no usable summary.");
    } catch (error) {
      signal.throwIfAborted();
      return digest(
        isOverflow(error) ? 'The provider refused the request for a summary as too long.' : messageOf(error),
      );
    }
  }

  private async ask(task: SummaryTask): Promise<string> {
    const { model, gauge, signal } = this.occasion;
    const request = this.requestFor(task, Infinity);
    const own = { model, window: gauge.window };
    let chosen: OpenModel | undefined;
    try {
      chosen = (await this.cheaperFor(request)) ?? own;
      return await this.call(chosen.model, request);
    } catch (error) {
      signal.throwIfAborted();
      if (isOverflow(error)) {
        const named = error.detail.overflow?.window;
        if (named) chosen?.window.learn(named);
        return this.call(model, this.requestFor(task, estimateRequest(request) / 2));
      }
      if (chosen === own) throw error;
      this.session.log.notice(
        'warning',
        `${this.session.settings.config.cheap_model ? 'cheap_model' : 'learning.model'} failed, so the session's model summarises. ${messageOf(error)}`,
      );
      return this.call(model, request);
    }
  }

  /** The cheap model, if its window is large enough. No hosted service has a small one. */
  private async cheaperFor(request: BoundedRequest): Promise<OpenModel | undefined> {
    const { density, size } = this.occasion.gauge;
    const cheaper = await this.connection.openCheaper();
    await cheaper?.window.probe();
    const needed = estimateRequest(request) * Math.max(density, CAUTIOUS_DENSITY) + request.maxOutputTokens;
    const window = cheaper?.model.route.hosted ? cheaper.window.knownSize : cheaper?.window.statedSize;
    return (window ?? 0) >= Math.min(needed, size) ? cheaper : undefined;
  }

  private requestFor(task: SummaryTask, mostTokens: number): BoundedRequest {
    const { size, density } = this.occasion.gauge;
    const maxOutputTokens = Math.floor(Math.min(size / 4, MAX_OUTPUT_TOKENS));
    const budget = Math.min(((size - maxOutputTokens) / density) * SAFE_SHARE, MAX_INPUT_TOKENS, mostTokens);
    return { ...summaryRequest(task, budget), maxOutputTokens };
  }

  private async call(model: Model, request: ModelRequest): Promise<string> {
    const { log, project, id, parent, settings } = this.session;
    const { gauge, budget, signal } = this.occasion;
    const listener = new ReplyText((text) => log.notice('warning', text));
    const { finish, calls } = await model.call(request, {
      label: { project: project.key, session: parent?.id ?? id, purpose: 'compaction' },
      listener,
      signal,
      idleSeconds: settings.config.limits.idle_seconds,
      onSpent(spending) {
        budget.spend(spending);
        const cost = (log.state.usage?.cost ?? 0) + (spending.cost ?? 0);
        if (spending.cost) log.append({ type: 'usage', used: gauge.used, size: gauge.size, cost });
      },
    });
    if (finish === 'refused' || calls.length > 0) return '';
    // Half a fact is worse than none.
    return finish === 'length' ? listener.whole.replace(/\n[^\n]*$/, '') : listener.whole;
  }
}

const isOverflow = (error: unknown): error is ModelFailure =>
  error instanceof ModelFailure && error.detail.overflow !== undefined;
