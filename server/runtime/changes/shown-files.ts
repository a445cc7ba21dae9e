import type { Pending } from '../../store/reviews.ts';

export interface Shown {
  pending: Pending;
  /** The session's last journal entry for the file at that time. */
  entry: number | undefined;
}

/**
 * What waited in each file when the review was last looked at. A stash or a checkout takes it away as if the user had
 * put the file back, and it waits again if the very same text returns. It is not stored: only an open review loses it.
 */
export class ShownFiles {
  private readonly waiting = new Map<string, Shown>();
  readonly away = new Map<string, Shown>();

  saw(real: string, shown: Shown): void {
    this.away.delete(real);
    this.waiting.set(real, shown);
  }

  wasPutBack(real: string): void {
    const shown = this.waiting.get(real);
    this.waiting.delete(real);
    if (shown) this.away.set(real, shown);
  }

  forget(real: string): void {
    this.waiting.delete(real);
    this.away.delete(real);
  }
}

const bySession = new WeakMap<object, ShownFiles>();

export function shownIn(session: object): ShownFiles {
  const shown = bySession.get(session) ?? new ShownFiles();
  bySession.set(session, shown);
  return shown;
}
