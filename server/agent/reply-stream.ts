import type { ReplyListener } from '../models/types.ts';
import type { SessionLog } from './log.ts';

/** About one frame of a screen. */
const ANNOUNCE_MS = 12;
const STORE_MS = 500;

/** Batches streamed text, so that neither the editor nor the database gets a write per token. */
export class ReplyStream implements ReplyListener {
  private kind: 'text' | 'thought' = 'text';
  private unannounced = '';
  private unstored = '';
  private hasStreamed = false;
  private announceTimer: NodeJS.Timeout | undefined;
  private storeTimer: NodeJS.Timeout | undefined;

  constructor(private readonly log: SessionLog) {}

  text(text: string): void {
    this.add('text', text);
  }

  thought(text: string): void {
    this.add('thought', text);
  }

  textWasThought(): void {
    const unshown = this.kind === 'text' ? this.unannounced : '';
    this.unstored = this.unstored.slice(0, this.unstored.length - unshown.length);
    this.unannounced = this.unannounced.slice(unshown.length);
    this.flush();
    this.log.append({ type: 'text_was_thought' });
    if (unshown) this.thought(unshown);
  }

  dropAttempt(): void {
    this.flush();
    if (this.hasStreamed) this.log.append({ type: 'attempt_dropped' });
    this.hasStreamed = false;
  }

  notice(text: string): void {
    this.flush();
    this.log.notice('warning', text);
  }

  flush(): void {
    clearTimeout(this.storeTimer);
    this.storeTimer = undefined;
    if (this.unstored) this.log.record({ type: this.kind, text: this.unstored });
    this.unstored = '';
    this.announce();
  }

  private add(kind: 'text' | 'thought', text: string): void {
    if (kind !== this.kind) this.flush();
    this.kind = kind;
    this.unannounced += text;
    this.unstored += text;
    // The user is waiting for the first words.
    this.announceTimer ??= setTimeout(() => this.announce(), this.hasStreamed ? ANNOUNCE_MS : 0);
    this.hasStreamed = true;
    this.storeTimer ??= setTimeout(() => this.flushInBackground(), STORE_MS);
  }

  private flushInBackground(): void {
    try {
      this.flush();
    } catch {
      // The text is kept, and the flush at the end of the step reports the failure.
    }
  }

  private announce(): void {
    clearTimeout(this.announceTimer);
    this.announceTimer = undefined;
    if (this.unannounced) this.log.announce({ type: this.kind, text: this.unannounced });
    this.unannounced = '';
    this.log.inFlight = this.unstored ? { type: this.kind, text: this.unstored } : undefined;
  }
}
