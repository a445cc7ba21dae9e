import type { ReplyListener } from '../models/types.ts';

/** Gathers the text of a reply that nobody watches while it streams. */
export class ReplyText implements ReplyListener {
  whole = '';

  constructor(readonly notice: (text: string) => void = () => {}) {}

  text(text: string): void {
    this.whole += text;
  }

  thought(): void {}

  textWasThought(): void {
    this.whole = '';
  }

  dropAttempt(): void {
    this.whole = '';
  }
}
