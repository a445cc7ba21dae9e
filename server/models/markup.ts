import { readTextCalls } from './text-tools.ts';
import type { RawCall } from './tool-calls.ts';
import type { ReplyListener } from './types.ts';

const THINK = '<think>';
const END_THINK = '</think>';
const CALL_OPENERS = ['<tool_call>', '<function='];

type Listener = Pick<ReplyListener, 'text' | 'thought' | 'textWasThought'>;

/** Follows Markdown's code spans and fences, inside which a tag is only quoted. */
class CodeTracker {
  private open = 0;
  private run = 0;

  get inCode(): boolean {
    return this.run > 0 ? this.afterRun() > 0 : this.open > 0;
  }

  feed(text: string): void {
    for (const char of text) {
      if (char === '`') {
        this.run++;
        continue;
      }
      if (this.run > 0) {
        this.open = this.afterRun();
        this.run = 0;
      }
      if (char === '\n' && this.open < 3) this.open = 0;
    }
  }

  private afterRun(): number {
    if (this.open === 0) return this.run;
    return this.run === this.open || (this.open >= 3 && this.run > this.open) ? 0 : this.open;
  }
}

/** Separates thinking and tool calls that a model writes as tags from its answer, wherever the chunks are cut. */
export class MarkupSplitter {
  readonly calls: RawCall[] = [];
  /** A closing tag came with no opening one: the chat template opens it. */
  sawLoneClosingTag = false;
  /** The reply was taken to open in thought, and it did not. */
  missedClosingTag = false;
  private state: 'start' | 'thinking' | 'answer' | 'call' = 'start';
  private pending = '';
  private thinkingIsOver = false;
  private assumedThought: string | undefined;
  private lastChar = '';
  private code = new CodeTracker();

  constructor(
    private readonly listener: Listener,
    private readonly offered: ReadonlySet<string>,
    private opensInThought = false,
  ) {}

  /** The provider sent thoughts in a field of their own, so tags in the answer are text. */
  thoughtsCameApart(): void {
    this.thinkingIsOver = true;
    this.opensInThought = false;
  }

  push(chunk: string): void {
    this.pending += chunk;
    while (this.advance(false));
  }

  end(): void {
    while (this.advance(true));
    if (this.state === 'thinking' && this.assumedThought) {
      // No closing tag came after all, so what was shown as thinking is the answer.
      this.missedClosingTag = true;
      this.pending = this.assumedThought;
      this.assumedThought = undefined;
      this.state = 'answer';
      while (this.advance(true));
    }
  }

  /** Consumes some of the pending text, and says whether to go on. */
  private advance(final: boolean): boolean {
    if (!this.pending) return false;
    if (this.state === 'start') return this.atStart(final);
    if (this.state === 'thinking') return this.inThought(final);
    return this.state === 'answer' ? this.inAnswer(final) : final && this.inCall();
  }

  private atStart(final: boolean): boolean {
    const text = this.pending.trimStart();
    if (!final && THINK.startsWith(text) && text !== THINK) return false;
    if (text.startsWith(THINK)) {
      this.pending = text.slice(THINK.length);
      this.state = 'thinking';
    } else if (this.opensInThought) {
      this.assumedThought = '';
      this.state = 'thinking';
    } else this.state = 'answer';
    return true;
  }

  private inThought(final: boolean): boolean {
    const end = this.pending.indexOf(END_THINK);
    const last = this.pending.lastIndexOf('<');
    const held = !final && last >= 0 && END_THINK.startsWith(this.pending.slice(last)) ? last : this.pending.length;
    const thought = this.take(end >= 0 ? end : held);
    if (thought) this.listener.thought(thought);
    if (this.assumedThought !== undefined) this.assumedThought += thought;
    if (end >= 0) this.closeThought();
    return end >= 0;
  }

  private closeThought(): void {
    this.take(END_THINK.length);
    this.state = 'answer';
    this.thinkingIsOver = true;
    this.lastChar = '';
    this.code = new CodeTracker();
  }

  private inAnswer(final: boolean): boolean {
    const tag = this.pending.indexOf('<');
    if (tag !== 0) return this.say(tag < 0 ? this.pending.length : tag);
    if (this.code.inCode || /["']/.test(this.lastChar)) return this.say(1);
    if (!final && [THINK, END_THINK, ...CALL_OPENERS].some((known) => known.startsWith(this.pending))) return false;

    if (CALL_OPENERS.some((opener) => this.pending.startsWith(opener))) {
      this.state = 'call';
      return true;
    }
    if (this.pending.startsWith(THINK)) this.thinkingIsOver = true;
    const inSentence = this.lastChar === ' ' && /[ .,;:]/.test(this.pending.charAt(END_THINK.length));
    if (this.thinkingIsOver || inSentence || !this.pending.startsWith(END_THINK)) return this.say(1);
    this.sawLoneClosingTag = true;
    this.listener.textWasThought();
    this.closeThought();
    return true;
  }

  /** Runs once the reply is whole: only then is it known whether the call is. */
  private inCall(): boolean {
    this.state = 'answer';
    const found = readTextCalls(this.pending, this.offered);
    if (!found) return this.say(1);
    this.calls.push(...found.calls);
    this.take(found.length);
    this.lastChar = '';
    return true;
  }

  private say(length: number): true {
    const taken = this.take(length);
    const text = this.lastChar ? taken : taken.replace(/^[\r\n]+/, '');
    if (!text) return true;
    this.code.feed(text);
    this.lastChar = text.slice(-1);
    this.listener.text(text);
    return true;
  }

  private take(length: number): string {
    const taken = this.pending.slice(0, length);
    this.pending = this.pending.slice(length);
    return taken;
  }
}
