import { KnackError } from '../config/errors.ts';
import type { Part } from '../store/events.ts';

const MAX_WAITING = 100;

interface Waiting {
  parts: Part[];
  settle(isDelivered: boolean): void;
}

/** Holds what the user says during a turn until the model's next step. */
export class Steering {
  private waiting: Waiting[] = [];
  private isOver = false;

  /** Resolves to false if the turn ends first. */
  add(parts: Part[]): Promise<boolean> {
    if (this.waiting.length >= MAX_WAITING)
      throw new KnackError(
        'busy',
        `${MAX_WAITING} messages are waiting for the model's next step. Send this one later.`,
      );
    return new Promise((settle) => (this.isOver ? settle(false) : this.waiting.push({ parts, settle })));
  }

  async deliver(send: (parts: Part[]) => Promise<void>): Promise<void> {
    for (const { parts, settle } of this.waiting.splice(0)) {
      // A message that cannot join the turn fails in the open when it is sent as a prompt.
      settle(
        await send(parts).then(
          () => true,
          () => false,
        ),
      );
    }
  }

  end(): void {
    this.isOver = true;
    for (const { settle } of this.waiting.splice(0)) settle(false);
  }
}
