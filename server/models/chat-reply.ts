import { isRecord } from '../config/validate.ts';
import { CallAccumulator, splitJoined } from './chat-calls.ts';
import { count, type Fields, fields, records } from './fields.ts';
import { errorInStream, ReplyBuilder } from './reply-builder.ts';
import type { RawCall } from './tool-calls.ts';
import type { Reply } from './types.ts';

const REASONING_FIELDS = ['reasoning_content', 'reasoning'];
const ENDINGS = new Map<unknown, Reply['finish']>([
  ['length', 'length'],
  ['content_filter', 'refused'],
]);
/** For each kind of reasoning detail that comes in pieces, the field that grows. */
const DETAIL_FIELDS = new Map<unknown, string>([
  ['reasoning.text', 'text'],
  ['reasoning.summary', 'summary'],
]);

/** Assembles one reply from Chat Completions chunks. */
export class ChatReply extends ReplyBuilder {
  private readonly accumulator = new CallAccumulator();
  private readonly reasoningDetails: Fields[] = [];
  private reasoningField: string | undefined;

  add(chunk: Fields): void {
    const [choice = {}] = records(chunk.choices);
    const reason = choice.finish_reason;
    const error = chunk.error ?? choice.error ?? (chunk.object === 'error' ? chunk : undefined);
    if (error || reason === 'error') throw errorInStream(error);
    if (isRecord(chunk.usage)) this.addUsage(chunk.usage);
    if (typeof reason === 'string' && reason) this.ending = ENDINGS.get(reason) ?? 'stop';
    const delta = choice.delta ?? choice.message;
    if (isRecord(delta)) this.addDelta(delta);
  }

  protected rawCalls(): RawCall[] {
    return this.accumulator.calls.flatMap(splitJoined);
  }

  protected keepsakes(): Pick<Reply, 'reasoningField' | 'extra'> {
    return {
      reasoningField: this.reasoningField,
      extra: this.reasoningDetails.length ? { reasoning_details: this.reasoningDetails } : undefined,
    };
  }

  private addDelta(delta: Fields): void {
    const field = REASONING_FIELDS.find((name) => typeof delta[name] === 'string' && delta[name]);
    if (field) {
      this.reasoningField = field;
      this.addThought(String(delta[field]));
    }
    for (const detail of records(delta.reasoning_details)) this.addReasoningDetail(detail);
    this.addText(delta.content);
    this.addText(delta.refusal);
    // Mistral's reasoning models send a list of parts.
    for (const part of records(delta.content)) {
      for (const { text } of records(part.thinking)) this.addThought(String(text ?? ''));
      this.addText(part.text);
    }
    for (const call of records(delta.tool_calls)) {
      this.size += 1 + (isRecord(call.function) ? String(call.function.arguments ?? '').length : 0);
      this.accumulator.add(call);
    }
  }

  /** OpenRouter streams signed reasoning in pieces, and wants each block back whole. */
  private addReasoningDetail(detail: Fields): void {
    const last = this.reasoningDetails.at(-1);
    const field = DETAIL_FIELDS.get(detail.type);
    if (!last || !field || last.type !== detail.type || last.index !== detail.index) {
      this.reasoningDetails.push(detail);
      return;
    }
    const joined = `${last[field] ?? ''}${detail[field] ?? ''}`;
    Object.assign(last, Object.fromEntries(Object.entries(detail).filter(([, value]) => value)), { [field]: joined });
  }

  private addUsage(usage: Fields): void {
    const { cached_tokens = usage.prompt_cache_hit_tokens, cache_write_tokens } = fields(usage.prompt_tokens_details);
    // Gemini bills its thinking, and counts it only in the total.
    const output = Math.max(count(usage.completion_tokens), count(usage.total_tokens) - count(usage.prompt_tokens));
    this.countTokens(count(usage.prompt_tokens), output, count(cached_tokens), count(cache_write_tokens));
    if (typeof usage.cost === 'number' && usage.cost >= 0) this.usage.cost = usage.cost;
  }
}
