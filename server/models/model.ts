import { setTimeout as sleep } from 'node:timers/promises';
import { APIError } from 'openai';
import type { Quirk } from '../store/facts.ts';
import { StorageFault } from '../store/faults.ts';
import type { Store } from '../store/store.ts';
import type { CallLabel, Spending, Tokens } from '../store/usage.ts';
import { ignoresTools } from './discover.ts';
import { readEvents } from './event-stream.ts';
import { explainFailure, ModelFailure } from './failures.ts';
import { MarkupSplitter } from './markup.ts';
import { findTariff, type Tariff } from './prices.ts';
import { PROVIDERS, type Route, routeKey } from './providers.ts';
import { quirkFor, refusesOldReasoning, usableEffort, wantedEffort } from './quirks.ts';
import { SilenceWatch } from './silence.ts';
import { estimateRequest } from './tokens.ts';
import type { ModelRequest, Reply, ReplyListener } from './types.ts';
import { openWire, type Wire } from './wire.ts';

interface Patience {
  delaysMs: number[];
  longestWaitMs: number;
}

const PATIENT: Patience = { delaysMs: [500, 1500, 4000], longestWaitMs: 60_000 };
const HURRIED: Patience = { delaysMs: [500], longestWaitMs: 10_000 };

const QUIRK_NOTICES: Partial<Record<Quirk, string>> = {
  no_images: 'The server does not take these images, so the model gets a note in their place.',
  text_tools: 'This server has no tool calling for the model, so tools are described in the prompt.',
};

export interface CallOptions {
  label: Omit<CallLabel, 'provider' | 'model'>;
  listener: ReplyListener;
  signal: AbortSignal;
  idleSeconds: number;
  /** Another model can take over, so this one gets fewer tries. */
  hasFallback?: boolean;
  /** Hears the cost of each attempt, failed and cancelled ones included. */
  onSpent?(spending: Spending): void;
}

/** One model at one endpoint: bounded retries, remembered quirks, and a usage row for every attempt. */
export class Model {
  private readonly quirks: Set<Quirk>;
  /** The `extra` of replies whose reasoning the provider no longer takes. */
  private readonly stale = new WeakSet<object>();

  private constructor(
    readonly route: Route,
    readonly tariff: Tariff,
    private readonly store: Store,
    private readonly wire: Wire,
    textTools: boolean,
  ) {
    this.quirks = new Set(store.facts.get('quirks', routeKey(route)));
    for (const quirk of PROVIDERS[route.provider]?.quirks ?? []) this.quirks.add(quirk);
    if (textTools) this.quirks.add('text_tools');
    if (route.settings.tools === 'native') this.quirks.delete('text_tools');
  }

  static async open(route: Route, store: Store): Promise<Model> {
    const textTools = route.settings.tools ? route.settings.tools === 'text' : await ignoresTools(route);
    // Now, and not at the first request, which is waited for.
    if (route.baseUrl.startsWith('https:')) await import('node:https');
    return new Model(route, await findTariff(route), store, await openWire(route), textTools);
  }

  async call(request: ModelRequest, options: CallOptions): Promise<Reply> {
    const tried: Quirk[] = [];
    try {
      const reply = await this.persist(request, options, tried);
      // One bad image can look like a model without vision, so that quirk is not kept.
      for (const quirk of tried) if (quirk !== 'no_images') this.remember(quirk);
      if (tried.some((quirk) => quirk.startsWith('no_effort_'))) this.reportEffort(request, options.listener);
      return reply;
    } catch (error) {
      for (const quirk of tried) this.quirks.delete(quirk);
      throw error;
    }
  }

  /** Makes attempts until one succeeds or none is due, and lists in `tried` the quirks that it puts in force. */
  private async persist(request: ModelRequest, options: CallOptions, tried: Quirk[]): Promise<Reply> {
    const { listener, signal } = options;
    const patience = options.hasFallback ? HURRIED : PATIENT;
    for (let retries = 0; ; ) {
      try {
        return await this.attempt(request, options);
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof StorageFault) throw error;
        const failure = explainFailure(error, this.route);
        if (refusesOldReasoning(failure) && this.giveUpReasoning(request)) {
          listener.dropAttempt();
          continue;
        }
        const quirk = quirkFor(failure, (each) => this.wouldChange(request, each));
        const wait = quirk ? 0 : retryDelay(failure, retries++, patience);
        listener.dropAttempt();
        if (quirk) {
          this.quirks.add(quirk);
          tried.push(quirk);
        }
        const again = `Trying again in ${Math.ceil(wait / 1000)} s (retry ${retries} of ${patience.delaysMs.length}).`;
        const notice = quirk ? QUIRK_NOTICES[quirk] : `${failure.message} ${again}`;
        if (notice) listener.notice(notice);
        await sleep(wait, undefined, { signal });
      }
    }
  }

  private encode(request: ModelRequest, quirks: ReadonlySet<Quirk>): unknown {
    const messages = request.messages.map((message) =>
      message.role === 'assistant' && message.extra && this.stale.has(message.extra)
        ? { ...message, extra: undefined }
        : message,
    );
    return this.wire.encode({ ...request, messages }, this.route, quirks);
  }

  private wouldChange(request: ModelRequest, quirk: Quirk): boolean {
    const changed = this.encode(request, new Set([...this.quirks, quirk]));
    return JSON.stringify(changed) !== JSON.stringify(this.encode(request, this.quirks));
  }

  /** Stops sending the reasoning that the request holds, and says whether it held any. Later reasoning is sent. */
  private giveUpReasoning({ messages }: ModelRequest): boolean {
    const held = messages.flatMap((message) => (message.role === 'assistant' && message.extra ? [message.extra] : []));
    const sent = held.filter((extra) => !this.stale.has(extra));
    for (const extra of sent) this.stale.add(extra);
    return sent.length > 0;
  }

  private reportEffort(request: ModelRequest, listener: ReplyListener): void {
    const wanted = wantedEffort(request, this.route);
    const used = usableEffort(request, this.route, this.quirks);
    if (used !== wanted)
      listener.notice(
        `${this.route.model} does not take the effort ${wanted}, so it runs at ${used ?? 'its default'}.`,
      );
  }

  private async attempt(request: ModelRequest, options: CallOptions): Promise<Reply> {
    const { listener, label } = options;
    const { provider, model } = this.route;
    const offered = new Set(request.tools.map(({ name }) => name));
    const markup = new MarkupSplitter(listener, offered, this.quirks.has('opens_in_thought'));
    const reply = new this.wire.Builder(listener, markup);
    const estimate = { input: estimateRequest(request), cached: 0, output: 0 };
    const row = this.store.usage.open({ ...label, provider, model }, this.price(estimate, true));
    const silence = new SilenceWatch(options.signal, options.idleSeconds, (text) => listener.notice(text));
    const { signal } = silence;
    let accepted = false;
    try {
      const response = await this.wire.post(this.encode(request, this.quirks), signal);
      accepted = true;
      await readEvents(response, reply, () => silence.heard());
      signal.throwIfAborted();
      // llama.cpp's Responses API calls a reply complete when it has hit the limit.
      const limit = request.maxOutputTokens ?? this.route.settings.max_output_tokens;
      if (limit && reply.usage.tokens?.output === limit && reply.ending === 'stop') reply.ending = 'length';
      const finished = reply.finish();
      if (markup.sawLoneClosingTag) this.remember('opens_in_thought');
      else if (markup.missedClosingTag && finished.finish === 'stop') this.forget('opens_in_thought');
      if (
        reply.size + finished.calls.length === 0 &&
        finished.finish === 'stop' &&
        request.messages.at(-1)?.role === 'user'
      ) {
        throw new ModelFailure('The model sent an empty reply.', { retry: true });
      }
      return finished;
    } catch (error) {
      // Responses refuses a prompt that is too long, or over a rate limit, inside the stream.
      if (error instanceof APIError && reply.size === 0 && !reply.usage.tokens) accepted = false;
      throw signal.aborted ? signal.reason : error;
    } finally {
      silence.stop();
      const { tokens, cost } = reply.usage;
      const billable = accepted || signal.aborted;
      const guess = { ...estimate, output: Math.ceil(reply.size / 4) };
      const isCounted = tokens !== undefined && !reply.awaitsOutputCount;
      const counted = isCounted ? tokens : { ...guess, ...tokens, output: guess.output };
      const spending = billable
        ? { ...this.price(counted, !isCounted), ...(cost !== undefined && { cost }) }
        : this.price({ input: 0, cached: 0, output: 0 }, false);
      this.store.usage.settle(row, spending);
      options.onSpent?.(spending);
    }
  }

  private price(tokens: Tokens, estimated: boolean): Spending {
    return { ...tokens, cost: this.tariff.cost(tokens), estimated };
  }

  private remember(quirk: Quirk): void {
    const key = routeKey(this.route);
    this.quirks.add(quirk);
    this.store.facts.set('quirks', key, [...new Set([...(this.store.facts.get('quirks', key) ?? []), quirk])]);
  }

  private forget(quirk: Quirk): void {
    const key = routeKey(this.route);
    const kept = (this.store.facts.get('quirks', key) ?? []).filter((each) => each !== quirk);
    this.quirks.delete(quirk);
    this.store.facts.set('quirks', key, kept);
  }
}

/** Throws the failure if no further try is due. */
function retryDelay(failure: ModelFailure, retries: number, { delaysMs, longestWaitMs }: Patience): number {
  const { retry, retryAfterMs = 0 } = failure.detail;
  const delay = delaysMs[retries];
  if (!retry || delay === undefined) throw failure;
  if (retryAfterMs > longestWaitMs) {
    const wait =
      retryAfterMs > 60_000 ? `${Math.ceil(retryAfterMs / 60_000)} minutes` : `${Math.ceil(retryAfterMs / 1000)} s`;
    throw new ModelFailure(`${failure.message} It asks for a wait of ${wait}. Try later, or choose another model.`);
  }
  return Math.max(delay, retryAfterMs);
}
