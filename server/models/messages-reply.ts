import { count, type Fields, fields, textIn } from './fields.ts';
import { brokeOff, errorInStream, ReplyBuilder } from './reply-builder.ts';
import type { RawCall } from './tool-calls.ts';
import type { Reply } from './types.ts';

const ENDINGS = new Map<unknown, Reply['finish']>([
  ['max_tokens', 'length'],
  ['model_context_window_exceeded', 'length'],
  ['refusal', 'refused'],
]);

/** For each kind of delta, the field that it carries and adds to. */
const DELTA_FIELDS = new Map<unknown, string>([
  ['text_delta', 'text'],
  ['thinking_delta', 'thinking'],
  ['signature_delta', 'signature'],
  ['input_json_delta', 'partial_json'],
]);

const isThinking = ({ type }: Fields) => type === 'thinking' || type === 'redacted_thinking';

/** Assembles one reply from the events of Anthropic's Messages API. */
export class MessagesReply extends ReplyBuilder {
  private readonly blocks = new Map<unknown, Fields>();
  private readonly counts: Record<string, number> = {};

  add(event: Fields): void {
    if (event.error || event.type === 'error') throw errorInStream(event.error);
    switch (event.type) {
      case 'message_start':
        this.addUsage(fields(fields(event.message).usage));
        this.awaitsOutputCount = true;
        break;
      case 'content_block_start':
        this.startBlock(event.index, fields(event.content_block));
        break;
      case 'content_block_delta':
        this.addDelta(event.index, fields(event.delta));
        break;
      case 'message_delta':
        this.addUsage(fields(event.usage));
        this.awaitsOutputCount = false;
        this.ending = ENDINGS.get(fields(event.delta).stop_reason) ?? 'stop';
        break;
      case 'message_stop':
        this.ending ??= 'stop';
        this.isOver = true;
        break;
    }
  }

  protected rawCalls(): RawCall[] {
    if (!this.ending) throw brokeOff();
    // A refusal can stop a reply after a call that the model should not have begun.
    if (this.ending === 'refused') return [];
    return [...this.blocks.values()]
      .filter(({ type }) => type === 'tool_use')
      .map(({ id, name, input, partial_json }) => ({
        id: textIn(id) || undefined,
        name: textIn(name),
        // The opening block's `input` is an empty placeholder, unless the server does not stream arguments.
        arguments: textIn(partial_json) || (Object.keys(fields(input)).length > 0 ? JSON.stringify(input) : ''),
      }));
  }

  /** Thinking must go back unchanged, and in its place among the text and the calls. */
  protected keepsakes(): Pick<Reply, 'extra'> {
    const blocks = [...this.blocks.values()];
    const last = blocks.at(-1);
    if (!last || isThinking(last) || this.ending === 'refused' || !blocks.some(isThinking)) return {};
    // A call's arguments are stored with the call.
    return { extra: { content: blocks.map((block) => (block.type === 'tool_use' ? { type: block.type } : block)) } };
  }

  private startBlock(index: unknown, block: Fields): void {
    const earlier = [...this.blocks.values()];
    if (block.type === 'thinking' && earlier.some(({ thinking }) => thinking)) this.addThought('\n\n');
    this.blocks.set(index, block.type === 'thinking' ? { signature: '', ...block } : block);
    this.addText(block.text);
    this.addThought(textIn(block.thinking));
  }

  private addDelta(index: unknown, delta: Fields): void {
    const block = this.blocks.get(index);
    const field = DELTA_FIELDS.get(delta.type);
    if (!block || !field) return;
    const more = textIn(delta[field]);
    block[field] = textIn(block[field]) + more;
    if (field === 'text') this.addText(more);
    else if (field === 'thinking') this.addThought(more);
    else this.size += more.length;
  }

  /** The counts are running totals, and `input_tokens` leaves out what the cache served or took in. */
  private addUsage(usage: Fields): void {
    for (const [name, value] of Object.entries(usage)) if (typeof value === 'number') this.counts[name] = value;
    const { input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens } = this.counts;
    const read = count(cache_read_input_tokens);
    const written = count(cache_creation_input_tokens);
    this.countTokens(count(input_tokens) + read + written, count(output_tokens), read, written);
  }
}
