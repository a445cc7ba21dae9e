import { count, type Fields, fields, records, textIn } from './fields.ts';
import { brokeOff, errorInStream, ReplyBuilder } from './reply-builder.ts';
import type { RawCall } from './tool-calls.ts';
import type { Reply } from './types.ts';

/** Assembles one reply from the events of OpenAI's Responses API. */
export class ResponsesReply extends ReplyBuilder {
  /** The finished items, in order. */
  private output: Fields[] = [];
  private hasText = false;
  private hasThought = false;

  add(event: Fields): void {
    switch (event.type) {
      case 'response.output_text.delta':
      case 'response.refusal.delta':
        this.hasText = true;
        this.addText(event.delta);
        break;
      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta':
        this.hasThought = true;
        this.addThought(textIn(event.delta));
        break;
      case 'response.reasoning_summary_part.added':
        if (this.hasThought) this.addThought('\n\n');
        break;
      case 'response.function_call_arguments.delta':
        this.size += textIn(event.delta).length;
        break;
      case 'response.output_item.added':
        if (this.hasText && fields(event.item).type === 'message') this.addText('\n\n');
        break;
      case 'response.output_item.done':
        this.output.push(fields(event.item));
        break;
      case 'response.completed':
      case 'response.incomplete':
      case 'response.failed':
        this.end(fields(event.response), event.type);
        break;
      default:
        if (event.error || event.type === 'error') throw errorInStream(event.error ?? event);
    }
  }

  protected rawCalls(): RawCall[] {
    if (!this.ending) throw brokeOff();
    return this.output
      .filter(({ type }) => type === 'function_call')
      .map((item) => ({
        id: textIn(item.call_id) || undefined,
        name: textIn(item.name),
        arguments: textIn(item.arguments),
      }));
  }

  /** The items go back as they came, or else the reply goes as plain text and calls: the API refuses a part of them. */
  protected keepsakes(): Pick<Reply, 'extra'> {
    const reasoning = this.output.filter(({ type }) => type === 'reasoning');
    const isPlain = reasoning.length === 0 && !this.output.some(({ phase }) => phase);
    const isWhole =
      this.ending === 'stop' && reasoning.every(holdsReasoning) && this.output.at(-1)?.type !== 'reasoning';
    if (isPlain || !isWhole) return {};
    // A call's arguments are stored with the call.
    const output = this.output.map((item) => (item.type === 'function_call' ? { type: item.type, id: item.id } : item));
    return { extra: { output } };
  }

  private end(response: Fields, type: string): void {
    const usage = fields(response.usage);
    const { cached_tokens, cache_write_tokens } = fields(usage.input_tokens_details);
    this.countTokens(
      count(usage.input_tokens),
      count(usage.output_tokens),
      count(cached_tokens),
      count(cache_write_tokens),
    );
    if (typeof usage.cost === 'number' && usage.cost >= 0) this.usage.cost = usage.cost;
    if (response.error) throw errorInStream(response.error);
    // Azure gives the reason in the next event.
    if (type === 'response.failed') return;
    if (records(response.output).length > this.output.length) this.output = records(response.output);
    if (!this.hasText) for (const item of this.output) if (item.type === 'message') this.addMessage(item);
    const isCut = type === 'response.incomplete' || response.status === 'incomplete';
    if (fields(response.incomplete_details).reason === 'content_filter') this.ending = 'refused';
    else this.ending = isCut ? 'length' : 'stop';
    this.isOver = true;
  }

  private addMessage({ content }: Fields): void {
    for (const part of records(content)) this.addText(part.text ?? part.refusal);
  }
}

/** With nothing stored on the server, an item that holds only an id and a summary cannot be read back. */
const holdsReasoning = (item: Fields) => Boolean(item.encrypted_content) || records(item.content).length > 0;
