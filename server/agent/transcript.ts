import { partText } from '../models/part-text.ts';
import type { AssistantMessage, Message } from '../models/types.ts';
import { asData, withoutNoteTags } from '../policy/own-tags.ts';
import type { CompactionEvent, Part, SessionEvent, StopReason, ToolCall, ToolResult } from '../store/events.ts';
import { type Entry, messageOf, type Note, typedIn, withCuts } from './entries.ts';
import { withSummary } from './summary-entries.ts';

const NO_ANSWER = '[No answer.]';

/** Closes a turn that the model did not finish, so that roles alternate and it does not resume a dropped task. */
const CLOSING_WORDS: Partial<Record<StopReason, string>> = {
  cancelled: '[The user stopped this turn. I will not resume it unless asked.]',
  interrupted: '[This turn was interrupted. I will not resume it unless asked.]',
  error: '[This turn ended with an error.]',
  limit: '[Paused at a limit. I will go on if asked.]',
  circling: '[Stopped for making no progress.]',
};

/** The conversation as the model reads it, folded from events. Whatever their order, it is a valid history. */
export class Transcript {
  entries: Entry[] = [];
  /** One for each entry. */
  messages: Message[] = [];
  lastCompaction: CompactionEvent | undefined;
  /** The last words that the model itself wrote. */
  lastAnswer = '';
  /** The model has been shown a tag with `&lt;`, and may copy it so. */
  hasEscapes = false;
  private unanswered: ToolCall[] = [];
  /** Results that wait for those of earlier calls. */
  private readonly early = new Map<string, ToolResult>();
  private readonly notes: Note[] = [];
  private draft = { text: '', thought: '' };

  get endsWithoutAnswer(): boolean {
    const last = this.messages.at(-1);
    return last?.role === 'assistant' && last.text === NO_ANSWER;
  }

  /** The hashes of the skills that its notes tell of. */
  get toldSkills(): string[] {
    return [...this.entries.flatMap(({ notes }) => notes), ...this.notes].flatMap(({ skills = [] }) => skills);
  }

  apply(event: SessionEvent): void {
    switch (event.type) {
      case 'user':
        this.close('interrupted');
        this.add({ message: { role: 'user', parts: this.withFilesAsData(event.parts) }, notes: [] });
        this.attachNotes();
        break;
      case 'steer':
        // Some providers refuse a user message after a tool result.
        this.notes.push({
          text: `The user has just written this. Take it into account:\n${this.withFilesAsData(event.parts).map(partText).join('\n')}`,
          steering: typedIn(event.parts),
        });
        this.attachNotes();
        break;
      case 'note':
        if (event.text) this.notes.push(event);
        this.attachNotes();
        break;
      case 'text':
      case 'thought':
        this.draft[event.type] += event.text;
        break;
      case 'text_was_thought':
        this.draft = { text: '', thought: this.draft.thought + this.draft.text };
        break;
      case 'attempt_dropped':
        this.draft = { text: '', thought: '' };
        break;
      case 'reply': {
        const { type: _type, ...reply } = event;
        this.lastAnswer = this.draft.text.trim() || this.lastAnswer;
        const text = this.draft.text.trim() || reply.calls.length > 0 ? this.draft.text : NO_ANSWER;
        this.addReply({ role: 'assistant', ...reply, ...this.draft, text });
        break;
      }
      case 'tool_result':
        this.answer(event.id, event);
        this.attachNotes();
        break;
      case 'compaction':
        this.compact(event);
        break;
      case 'turn_end':
        this.close(event.reason);
        break;
    }
  }

  private addReply(message: AssistantMessage): void {
    this.abandonCalls();
    this.draft = { text: '', thought: '' };
    const last = this.messages.at(-1);
    if (!last || last.role === 'assistant') return;
    this.add({ message, notes: [] });
    this.unanswered = [...message.calls];
  }

  private answer(callId: string, given: ToolResult): void {
    if (!this.unanswered.some(({ id }) => id === callId)) return;
    this.early.set(callId, given);
    for (const { id } of [...this.unanswered]) {
      const result = this.early.get(id);
      if (result === undefined) return;
      this.add({
        message: { role: 'tool', callId: id, text: this.asData(result.output) },
        notes: [],
        failed: !result.ok,
      });
      this.early.delete(id);
      this.unanswered.shift();
    }
  }

  private abandonCalls(): void {
    for (const { id } of this.unanswered.filter(({ id }) => !this.early.has(id)))
      this.answer(id, { ok: false, output: 'Not run: the turn ended first.' });
  }

  private close(reason: StopReason): void {
    const text = [this.draft.text, CLOSING_WORDS[reason] ?? NO_ANSWER].filter(Boolean).join('\n');
    this.addReply({ role: 'assistant', text, thought: '', calls: [] });
  }

  private attachNotes(): void {
    const last = this.entries.at(-1);
    if (this.notes.length === 0 || !last || last.message.role === 'assistant') return;
    this.entries.pop();
    this.messages.pop();
    this.add({ ...last, notes: [...last.notes, ...this.notes.splice(0)] });
  }

  private add(entry: Entry): void {
    this.entries.push(entry);
    this.messages.push(messageOf(entry));
  }

  private compact(event: CompactionEvent): void {
    if (this.unanswered.length > 0) return;
    const summarised = event.summary ? withSummary(this.entries, event.summary) : this.entries;
    this.entries = withCuts(summarised, event.cuts).map(withoutBoundThinking);
    this.messages = this.entries.map(messageOf);
    this.lastCompaction = event;
  }

  private asData(text: string): string {
    const shown = asData(text);
    this.hasEscapes ||= shown !== text;
    return shown;
  }

  private withFilesAsData(parts: Part[]): Part[] {
    return parts.map((part) =>
      part.type === 'file'
        ? { ...part, name: withoutNoteTags(part.name), text: part.text && this.asData(part.text) }
        : part,
    );
  }
}

/** Anthropic binds a thinking block to the history before it, and refuses the block once that has changed. */
function withoutBoundThinking(entry: Entry): Entry {
  const { message } = entry;
  return message.role === 'assistant' && message.extra?.content
    ? { ...entry, message: { ...message, extra: undefined } }
    : entry;
}
