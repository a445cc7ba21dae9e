import { stripVTControlCharacters } from 'node:util';
import type { ContentBlock, SessionUpdate, ToolCallContent } from '@agentclientprotocol/sdk';
import type { MessageMeta, ToolMeta } from '../../protocol/meta.ts';
import type { AgentEvent } from '../agent/log.ts';
import { codeBlock, plainProse } from '../runtime/markdown.ts';
import type { FileDiff, Part, ToolCard } from '../store/events.ts';
import type { Capabilities } from './params.ts';

type EventOf<Type> = Extract<AgentEvent, { type: Type }>;

const LIVE_CHARS = 8000;
const RESULT_CHARS = 20_000;

const text = (value: string): ContentBlock => ({ type: 'text', text: value });
const said = (value: string): SessionUpdate => ({ sessionUpdate: 'agent_message_chunk', content: text(value) });
const forTerminal = (output: string) => output.replace(/\r?\n/g, '\r\n');

export const textContent = (value: string): ToolCallContent => ({ type: 'content', content: text(value) });
export const titleOf = ({ title, by }: ToolCard) => (by ? `${by}: ${title}` : title);
export const diffContent = ({ path, before, after }: FileDiff): ToolCallContent => ({
  type: 'diff',
  path,
  oldText: before,
  newText: after,
});

function toBlock(part: Part): ContentBlock {
  if (part.type !== 'file') return part;
  const { uri, name, text } = part;
  return text === undefined ? { type: 'resource_link', uri, name } : { type: 'resource', resource: { uri, text } };
}

/** Translates one session's events into `session/update` payloads. */
export class UpdateTranslator {
  private readonly calls = new Map<string, { card: ToolCard; shown: string }>();

  constructor(
    private readonly capabilities: Capabilities,
    /** History is being replayed, so the client does not have the user's own messages. */
    private readonly isReplay = false,
  ) {}

  private get isKnackClient(): boolean {
    return Boolean(this.capabilities?._meta?.knack);
  }

  /** Zed can show output of a process that it did not start, as a terminal. */
  private hasTerminal(card: ToolCard): boolean {
    return Boolean(card.terminal && this.capabilities?._meta?.terminal_output);
  }

  /** What a call's card holds before it has any result. */
  openingContent(id: string, card: ToolCard): ToolCallContent[] {
    return this.hasTerminal(card) ? [{ type: 'terminal', terminalId: id }] : [];
  }

  /** `prompts` counts the user's prompts up to and with this event. */
  translate(event: AgentEvent, prompts = 0): SessionUpdate[] {
    switch (event.type) {
      case 'user':
        return this.echo(event.parts, { kind: 'prompt', number: prompts });
      case 'steer':
        return this.echo(event.parts, { kind: 'steer' });
      case 'command':
        return [...this.echo([{ type: 'text', text: event.input }], { kind: 'command' }), said(event.output)];
      case 'text':
        return [said(event.text)];
      case 'thought':
        return [{ sessionUpdate: 'agent_thought_chunk', content: text(event.text) }];
      case 'notice':
        return [this.notice(event)];
      case 'tool_call':
        return [this.toolCall(event)];
      case 'tool_running':
        return [
          {
            sessionUpdate: 'tool_call_update',
            toolCallId: event.id,
            status: 'in_progress',
            content: event.diffs?.map(diffContent),
          },
        ];
      case 'tool_output':
        return this.toolOutput(event);
      case 'tool_result':
        return this.toolResult(event);
      case 'plan':
        return [{ sessionUpdate: 'plan', entries: event.entries.map((entry) => ({ ...entry, priority: 'medium' })) }];
      case 'title':
        return [{ sessionUpdate: 'session_info_update', title: event.title }];
      case 'usage': {
        const cost = event.cost === null ? undefined : { amount: event.cost, currency: 'USD' };
        return [{ sessionUpdate: 'usage_update', used: event.used, size: event.size, cost }];
      }
      default:
        return [];
    }
  }

  private echo(parts: Part[], meta: MessageMeta): SessionUpdate[] {
    if (!this.isReplay && !this.isKnackClient) return [];
    return parts.map((part, index) => ({
      sessionUpdate: 'user_message_chunk',
      content: toBlock(part),
      _meta: index === 0 && this.isKnackClient ? { knack: meta } : undefined,
    }));
  }

  private notice({ severity, text: words }: EventOf<'notice'>): SessionUpdate {
    const [title = '', ...rest] = words.split('\n');
    if (this.isKnackClient)
      return { sessionUpdate: 'notice', severity, title, description: rest.join('\n') || undefined };
    // A client may show a notice only for a moment, so one that the user must act on goes into the chat.
    if (this.capabilities?.session?.notices && !this.isReplay && rest.length === 0)
      return { sessionUpdate: 'notice', severity, title };
    return said(`\n\n${plainProse(words).replace(/^/gm, '> ')}\n\n`);
  }

  private toolCall({ id, input, card }: EventOf<'tool_call'>): SessionUpdate {
    const { kind, locations, terminal } = card;
    this.calls.set(id, { card, shown: '' });
    return {
      sessionUpdate: 'tool_call',
      toolCallId: id,
      title: titleOf(card),
      kind,
      locations,
      status: 'pending',
      rawInput: input,
      content: this.openingContent(id, card),
      _meta: this.hasTerminal(card) ? { terminal_info: { terminal_id: id, cwd: terminal?.cwd } } : undefined,
    };
  }

  private toolOutput({ id, text: output }: EventOf<'tool_output'>): SessionUpdate[] {
    const call = this.calls.get(id);
    if (!call) return [];
    call.shown = (call.shown + output).slice(-LIVE_CHARS);
    const update = this.hasTerminal(call.card)
      ? { _meta: { terminal_output: { terminal_id: id, data: forTerminal(output) } } }
      : { content: [textContent(codeBlock(stripVTControlCharacters(call.shown).trimEnd()))] };
    return [{ sessionUpdate: 'tool_call_update', toolCallId: id, ...update }];
  }

  private toolResult({ id, ok, output, diffs, exitCode, refused }: EventOf<'tool_result'>): SessionUpdate[] {
    const call = this.calls.get(id);
    const ending = { sessionUpdate: 'tool_call_update', toolCallId: id, status: ok ? 'completed' : 'failed' } as const;
    if (!call || !this.hasTerminal(call.card)) {
      this.calls.delete(id);
      const shown = output.length > RESULT_CHARS + 1000 ? `${output.slice(0, RESULT_CHARS)}\n[…]` : output;
      const _meta = refused && this.isKnackClient ? { knack: { refused } satisfies ToolMeta } : undefined;
      // An edit's words only repeat its diff.
      const words = diffs && call?.card.kind === 'edit' ? [] : [textContent(codeBlock(shown))];
      return [{ ...ending, content: [...(diffs ?? []).map(diffContent), ...words], _meta }];
    }
    // The terminal has the live output. It lacks only an ending other than a plain exit, such as a time-out.
    const unusualEnding = typeof exitCode === 'number' ? '' : `\n${output.split('\n').at(-1)}`;
    const unshown = call.shown ? unusualEnding : output;
    const rest = unshown ? this.toolOutput({ type: 'tool_output', id, text: `${unshown}\n` }) : [];
    this.calls.delete(id);
    const exit = { terminal_id: id, exit_code: exitCode ?? (ok ? 0 : 1), signal: null };
    return [...rest, { ...ending, rawOutput: { output }, _meta: { terminal_exit: exit } }];
  }
}
