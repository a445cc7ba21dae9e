import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { stripVTControlCharacters } from 'node:util';

const HEAD_CHARS = 6000;
const TAIL_CHARS = 14_000;
const FILE_CHARS = 10 * 1024 * 1024;

/** As a terminal would leave it: no colours or half characters, and only the last state of a line that was redrawn. */
function asPlainText(output: string): string {
  return stripVTControlCharacters(output)
    .split('\n')
    .map((line) => line.replace(/\r+$/, '').split('\r').at(-1))
    .join('\n')
    .replace(/\0|\p{Surrogate}/gu, '');
}

/** Keeps the start and the end of a command's output in memory, and the whole, up to a cap, in a file. */
export class OutputBuffer {
  private head = '';
  private tail = '';
  private omitted = 0;
  private saved = 0;

  constructor(
    private readonly file: string,
    private readonly localise = (text: string) => text,
  ) {}

  push(text: string): void {
    const room = Math.max(0, HEAD_CHARS - this.head.length);
    this.head += text.slice(0, room);
    this.tail += text.slice(room);
    const excess = this.tail.length - TAIL_CHARS;
    if (excess <= 0) return;
    this.save(this.omitted === 0 ? this.head + this.tail : text);
    this.omitted += excess;
    this.tail = this.tail.slice(excess);
  }

  /** The output since the last call. */
  take(): string {
    const kept = this.saved < FILE_CHARS ? 'all of it is' : 'the first 10 MiB are';
    const where = this.saved > 0 ? `; ${kept} in ${this.file}` : '';
    const gap = this.omitted > 0 ? `\n[… ${this.omitted} characters left out${where} …]\n` : '';
    const text = this.localise(asPlainText(this.head + gap + this.tail));
    this.head = '';
    this.tail = '';
    this.omitted = 0;
    return text.trimEnd();
  }

  private save(text: string): void {
    if (this.saved >= FILE_CHARS) return;
    const part = text.slice(0, FILE_CHARS - this.saved);
    try {
      mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
      appendFileSync(this.file, part);
      this.saved += part.length;
    } catch {
      // A full disk costs only the middle of the output.
    }
  }
}
