import { KnackError } from '../config/errors.ts';
import type { FileDiff, SessionEvent, StopReason, StoredEvent } from '../store/events.ts';
import { applyRewinds, type Timeline } from '../store/rewinds.ts';
import type { SessionStore } from '../store/sessions.ts';
import { SessionState } from './session-state.ts';

/** Progress that is shown and not stored. */
export type LiveEvent =
  | { type: 'tool_running'; id: string; diffs?: FileDiff[] }
  | { type: 'tool_output'; id: string; text: string }
  | { type: 'models_changed' }
  | { type: 'skill_commands'; commands: { name: string; description: string; hint: string }[] };

export type AgentEvent = SessionEvent | LiveEvent;
export type Listener = (event: AgentEvent) => void;

/** One session's events: stored first, then folded into its state, then announced. */
export class SessionLog {
  state = new SessionState();
  lastId = 0;
  /** Streamed text that has been announced and is not stored yet, which a replay must not miss. */
  inFlight: { type: 'text' | 'thought'; text: string } | undefined;

  constructor(
    private readonly store: SessionStore,
    readonly session: string,
    readonly announce: Listener,
  ) {
    this.catchUp();
  }

  /** Reads what has been stored since the last look, by this process or another. */
  catchUp(): void {
    this.absorb(this.eventsAfter(this.lastId));
  }

  private absorb(stored: StoredEvent[]): void {
    const isRewound = stored.some(({ event }) => event.type === 'rewind' || event.type === 'rewind_cancelled');
    if (isRewound) this.state = new SessionState();
    for (const { id, event } of isRewound ? this.timeline().events : stored) {
      this.state.apply(event);
      this.lastId = id;
    }
    this.lastId = Math.max(this.lastId, stored.at(-1)?.id ?? 0);
  }

  timeline(): Timeline {
    return applyRewinds(this.eventsAfter(0));
  }

  history(): SessionEvent[] {
    return this.timeline().events.map(({ event }) => event);
  }

  /** Returns the event's id. */
  record(event: SessionEvent): number {
    const stored = this.store.append(this.session, event);
    const { id } = stored;
    // Ids go back when the database has lost its latest events to damage.
    if (id <= this.lastId) [this.state, this.lastId] = [new SessionState(), 0];
    // The very next id means that nobody else has written, so there is nothing to read.
    if (id === this.lastId + 1) this.absorb([stored]);
    else this.catchUp();
    return id;
  }

  append(event: SessionEvent): number {
    const id = this.record(event);
    this.announce(event);
    return id;
  }

  notice(severity: 'info' | 'warning' | 'error', text: string): void {
    this.append({ type: 'notice', severity, text });
  }

  /** Ends the open turn, if there is one. A call that was cut off is never run again. */
  endTurn(reason: StopReason): void {
    if (!this.state.turnIsOpen) return;
    for (const id of [...this.state.runningCalls]) {
      const output =
        'Interrupted: Knack was stopped during this call, which may have partly run. Check before repeating it.';
      this.append({ type: 'tool_result', id, ok: false, output });
    }
    this.append({ type: 'turn_end', reason });
  }

  /** SQLite does not notice damage within a value. */
  private eventsAfter(id: number): StoredEvent[] {
    try {
      return this.store.events(this.session, id);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      throw new KnackError('failed', `Session ${this.session} has a damaged event in state.db. Start a new session.`);
    }
  }
}
