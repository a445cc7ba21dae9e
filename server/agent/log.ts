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

/** One session's events: stored first, then folded into its state, then announced. Those of before are read when needed. */
export class SessionLog {
  private folded = new SessionState();
  /** The last event that is folded. */
  private foldedId: number | undefined;
  private chosen: SessionState | undefined;
  /** Streamed text that has been announced and is not stored yet, which a replay must not miss. */
  inFlight: { type: 'text' | 'thought'; text: string } | undefined;

  constructor(
    private readonly store: SessionStore,
    readonly session: string,
    readonly announce: Listener,
  ) {}

  get state(): SessionState {
    if (this.foldedId === undefined) this.catchUp();
    return this.folded;
  }

  get lastId(): number {
    if (this.foldedId === undefined) this.catchUp();
    return this.foldedId ?? 0;
  }

  /** As far as the log has been read. */
  get isInTurn(): boolean {
    return this.folded.turnIsOpen;
  }

  /** All that opening a session needs, without reading a long one. */
  get choices(): Pick<SessionState, 'mode' | 'model' | 'effort'> {
    if (this.foldedId !== undefined) return this.folded;
    this.chosen ??= this.readChoices();
    return this.chosen;
  }

  /** Reads what has been stored since the last look, by this process or another. */
  catchUp(): void {
    this.absorb(this.eventsAfter(this.foldedId ?? 0));
  }

  private absorb(stored: StoredEvent[]): void {
    const isRewound = stored.some(({ event }) => event.type === 'rewind' || event.type === 'rewind_cancelled');
    const events = isRewound ? this.timeline().events : stored;
    if (isRewound) this.folded = new SessionState();
    for (const { event } of events) this.folded.apply(event);
    this.foldedId = Math.max(this.foldedId ?? 0, events.at(-1)?.id ?? 0, stored.at(-1)?.id ?? 0);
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
    if (id <= (this.foldedId ?? 0)) [this.folded, this.foldedId] = [new SessionState(), 0];
    // The very next id means that nobody else has written, so there is nothing to read.
    if (id - 1 === this.foldedId) this.absorb([stored]);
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

  private readChoices(): SessionState {
    const state = new SessionState();
    for (const { event } of readable(this.session, () => this.store.choicesIn(this.session))) state.apply(event);
    return state;
  }

  private eventsAfter(id: number): StoredEvent[] {
    return readable(this.session, () => this.store.events(this.session, id));
  }
}

/** SQLite does not notice damage within a value. */
function readable(session: string, read: () => StoredEvent[]): StoredEvent[] {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new KnackError('failed', `Session ${session} has a damaged event in state.db. Start a new session.`);
  }
}
