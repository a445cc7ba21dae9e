import { createInterface, type Interface } from 'node:readline';
import { FRAME_EXCESS, MAX_FRAME_BYTES } from '../../protocol/json-limits.ts';
import { isInteractive, stderr, stdout } from './terminal.ts';

/** Lines that arrive this close together were pasted. Unlike bracketed paste, this also holds on Windows. */
const PASTE_MS = 15;
/** With more lines than this waiting, the rest stays in the pipe. */
const READ_AHEAD = 1000;

/** What the user enters, kept until it is asked for. A paste waits for Enter, and is one entry. */
export class LineInput {
  private readonly readline: Interface;
  private entries: string[] = [];
  /** The finished lines of an entry that has not been sent yet. */
  private draft: string[] = [];
  private burst = 0;
  private burstEnd: NodeJS.Timeout | undefined;
  private isClosed = false;
  private lineBytes = 0;
  private wake = () => {};

  constructor(onInterrupt: () => void) {
    this.readline = createInterface({ input: process.stdin, output: process.stdout, terminal: isInteractive() });
    if (!this.readline.terminal) process.stdin.on('data', (chunk: Buffer) => this.measure(chunk));
    this.readline.on('SIGINT', onInterrupt);
    this.readline.on('line', (line) => this.receive(line));
    this.readline.on('close', () => {
      this.isClosed = true;
      this.wake();
    });
  }

  /** The next message; undefined at the end of input. */
  async message(prompt: string, signal?: AbortSignal): Promise<string | undefined> {
    const isAsked = Boolean(process.stdin.isTTY) && this.entries.length === 0 && !this.isClosed;
    if (isAsked) {
      this.readline.setPrompt(prompt);
      this.readline.prompt(true);
    }
    const entry = await this.next(signal);
    // Without this, a piped or typed-ahead line would be missing above its answer.
    if (!isAsked && entry !== undefined) stdout.line(prompt + entry);
    if (isAsked && entry === undefined) stdout.line();
    return entry;
  }

  /** An answer typed after the question was shown. Lines that were typed ahead stay for the next message. */
  async answer(prompt: string, signal: AbortSignal): Promise<string | undefined> {
    if (!this.readline.terminal) return this.message(prompt, signal);
    const typedAhead = [...this.entries.splice(0), ...this.draft];
    this.clear();
    const entry = await this.message(prompt, signal);
    this.clear();
    if (typedAhead.length > 0) this.entries.unshift(typedAhead.join('\n'));
    return entry;
  }

  /** Drops what has been typed or pasted but not sent, and says whether there was any. */
  clear(): boolean {
    if (this.isClosed || !this.readline.terminal || (!this.readline.line && this.draft.length === 0)) return false;
    clearTimeout(this.burstEnd);
    [this.draft, this.burst] = [[], 0];
    this.readline.write(null, { ctrl: true, name: 'e' });
    this.readline.write(null, { ctrl: true, name: 'u' });
    return true;
  }

  close(): void {
    this.readline.close();
  }

  /** readline would gather a line without end. */
  private measure(chunk: Buffer): void {
    this.lineBytes += chunk.length;
    if (this.lineBytes <= MAX_FRAME_BYTES) return;
    stderr.line(
      `A line of input ${FRAME_EXCESS}, so the chat ends before it. Put the text in a file and name that.`,
      'red',
    );
    process.exitCode = 1;
    process.stdin.destroy();
    this.close();
  }

  private receive(line: string): void {
    this.lineBytes = 0;
    this.draft.push(line);
    if (!this.readline.terminal) {
      this.send();
      return;
    }
    this.burst++;
    clearTimeout(this.burstEnd);
    this.burstEnd = setTimeout(() => {
      const wasEnter = this.burst === 1 && !this.readline.line;
      this.burst = 0;
      if (wasEnter) this.send();
    }, PASTE_MS);
  }

  private send(): void {
    this.entries.push(this.draft.splice(0).join('\n').trimEnd());
    if (this.entries.length > READ_AHEAD && !this.isClosed) this.readline.pause();
    this.wake();
  }

  private async next(signal?: AbortSignal): Promise<string | undefined> {
    if (this.entries.length === 0 && !this.isClosed) this.readline.resume();
    const wake = () => this.wake();
    signal?.addEventListener('abort', wake);
    while (this.entries.length === 0 && !this.isClosed && !signal?.aborted) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    signal?.removeEventListener('abort', wake);
    return signal?.aborted ? undefined : this.entries.shift();
  }
}
