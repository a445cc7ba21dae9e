import { APIError } from 'openai';
import { isRecord } from '../config/validate.ts';
import { ModelFailure } from './failures.ts';
import type { Fields } from './fields.ts';
import type { MarkupSplitter } from './markup.ts';
import { assertFewCalls, finishCall, type RawCall } from './tool-calls.ts';
import type { Reply, ReplyListener } from './types.ts';

export const brokeOff = () => new ModelFailure('The reply broke off before its end.', { retry: true });

export function errorInStream(error: unknown): APIError {
  const body = isRecord(error) ? error : { message: String(error ?? 'the reply ended in an error') };
  return new APIError(undefined, body, undefined, undefined);
}

/** Assembles one reply from the events of one API. */
export abstract class ReplyBuilder {
  /** Characters received, as text, thoughts or arguments. */
  size = 0;
  /** Why the reply ended, once that is known. */
  ending: Reply['finish'] | undefined;
  /** The API's last event has come. */
  isOver = false;
  usage: Pick<Reply, 'tokens' | 'cost'> = {};
  /** So far `usage` counts only the prompt. */
  awaitsOutputCount = false;

  constructor(
    private readonly listener: ReplyListener,
    private readonly markup: MarkupSplitter,
  ) {}

  abstract add(event: Fields): void;

  protected abstract rawCalls(): RawCall[];

  /** What the provider wants back with this reply in later requests. */
  protected abstract keepsakes(): Pick<Reply, 'reasoningField' | 'extra'>;

  finish(): Reply {
    this.markup.end();
    const native = this.rawCalls();
    const raw = native.length ? native : this.markup.calls;
    assertFewCalls(raw);
    const finish = this.ending ?? 'stop';
    return {
      calls: raw.map((call, index) => finishCall(call, finish === 'length' && index === raw.length - 1)),
      finish,
      ...this.keepsakes(),
      ...this.usage,
    };
  }

  protected addText(text: unknown): void {
    if (typeof text !== 'string') return;
    this.size += text.length;
    this.markup.push(text);
  }

  protected addThought(text: string): void {
    if (!text) return;
    this.size += text.length;
    this.markup.thoughtsCameApart();
    this.listener.thought(text);
  }

  /** `input` takes in the tokens that were read from the cache or written to it. */
  protected countTokens(input: number, output: number, read: number, written: number): void {
    const cached = Math.min(input, read);
    if (input > 0) this.usage.tokens = { input, output, cached, cacheWrites: Math.min(input - cached, written) };
  }
}
