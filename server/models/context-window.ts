import type { FactStore } from '../store/facts.ts';
import { loadedContextSize } from './discover.ts';
import type { Model } from './model.ts';
import { routeKey } from './providers.ts';

/** Stands in where nobody tells the size, until the provider refuses a request. */
const ASSUMED_WINDOW = 128_000;
/** A server that counts less than this share of the estimate has dropped part of the prompt. */
const TRUNCATED_SHARE = 0.6;
const SMALLEST_WINDOW = 1000;
/** A server may be given a larger window without a word, and learning it again costs only one refused request. */
const LEARNED_FOR_MS = 24 * 60 * 60 * 1000;

export interface WindowReading {
  size: number;
  /** What to tell the user if the server cut the prompt. */
  warning?: string;
}

/** A model's window: as its server tells it, else as the user set it, else from the catalogue. */
export class ContextWindow {
  private loaded: Promise<number | undefined> | undefined;
  private learned: number | undefined;
  private hasWarned = false;

  constructor(
    private readonly model: Model,
    private readonly facts: FactStore,
  ) {
    const { route } = model;
    const fact = facts.get('window', routeKey(route));
    // A setting that was changed since is the newer word.
    if (fact && Date.now() - fact.at < LEARNED_FOR_MS && fact.configured === route.settings.context_window)
      this.learned = fact.size;
  }

  /** Undefined where the size is only assumed. */
  get statedSize(): number | undefined {
    const { route, tariff } = this.model;
    const configured = route.settings.context_window;
    return this.learned ? Math.min(this.learned, configured ?? Infinity) : (configured ?? tariff.contextWindow);
  }

  get knownSize(): number {
    return this.statedSize ?? ASSUMED_WINDOW;
  }

  /** The server has named its window. */
  learn(size: number): void {
    if (size === this.learned) return;
    const { route } = this.model;
    this.learned = size;
    this.facts.set('window', routeKey(route), { size, at: Date.now(), configured: route.settings.context_window });
  }

  /** Asks a local server. One that has yet to load the model cannot tell, so `read` then asks again. */
  async probe(): Promise<void> {
    const { local, provider } = this.model.route;
    if (local && !(await this.loadedSize(provider))) this.loaded = undefined;
  }

  /** After a reply, by which time a local server has loaded the model. */
  async read(sent: number, counted: number | undefined): Promise<WindowReading> {
    const { route } = this.model;
    const mayBeOllama = route.local || (!route.hosted && route.api === 'chat');
    const looksCut =
      mayBeOllama && counted !== undefined && counted >= SMALLEST_WINDOW && counted < sent * TRUNCATED_SHARE;
    // Ollama is the one server that cuts prompts in silence, whatever name the provider was given.
    const server = route.local ? route.provider : 'ollama';
    const loaded = await (route.local || looksCut ? this.loadedSize(server) : this.loaded);
    const size = this.knownSize;
    const overflows = loaded === undefined ? looksCut : sent > loaded && (counted ?? 0) < sent * 0.8;
    if (!overflows || this.hasWarned) return { size };
    this.hasWarned = true;
    return {
      size,
      warning:
        `The server seems to have cut the prompt: about ${sent} tokens were sent and it holds ${loaded ?? counted}, so ` +
        'the model has lost part of the conversation. Restart it with a larger context window: for Ollama, set ' +
        'OLLAMA_CONTEXT_LENGTH=32768 (its /v1 API ignores num_ctx).',
    };
  }

  private loadedSize(server: string): Promise<number | undefined> {
    this.loaded ??= loadedContextSize(this.model.route, server).then((size) => {
      if (size) this.learn(size);
      return size;
    });
    return this.loaded;
  }
}
