import type { OpenSession } from '../open-session.ts';
import type { Workbench } from '../workbench.ts';

/** Long enough for a quick next prompt to come first. */
const AFTER_TURN_MS = 3000;
/** While the session is idle, the user may be reworking what it wrote. */
const IDLE = { everyMs: 60_000, settledMs: 30_000 };
/** A backlog is worked off slowly, so that opening an editor never starts a run of calls. */
const REVIEWS_AT_ONCE = 2;
/** Each try is paid for, so a review that was cut off or failed this often waits for the next start. */
const TRIES_IN_SESSION = 2;

/** Learns from a session between its turns. It listens, never delays a reply, and gives way to the next prompt. */
export class LearningLoop {
  private readonly ended: number[] = [];
  private timer: NodeJS.Timeout | undefined;
  private controller = new AbortController();
  private work: Promise<void> = Promise.resolve();
  private isStarted = false;
  private isPaused = false;
  private isFirstLook = true;

  constructor(
    private readonly session: OpenSession,
    private readonly bench: Workbench,
  ) {}

  /** Takes up what an earlier process left. A session that runs one turn and ends never starts. */
  start(): void {
    this.isStarted = true;
    this.schedule(AFTER_TURN_MS, 0);
  }

  /** Resolves once a review that was under way has let go. It stays due. */
  pause(): Promise<void> {
    this.isPaused = true;
    clearTimeout(this.timer);
    this.controller.abort();
    return this.work;
  }

  resume(): void {
    this.isPaused = false;
    this.schedule(AFTER_TURN_MS, 0);
  }

  /** The episode is stored right after the reply has gone out, since editors quit without warning. */
  turnEnded(turn: number): void {
    this.ended.push(turn);
    setImmediate(() => this.recordEnded());
  }

  async close(): Promise<void> {
    this.isStarted = false;
    this.recordEnded();
    await this.pause();
  }

  private recordEnded(): void {
    try {
      for (const turn of this.ended.splice(0)) this.bench.observer.record({ session: this.session.id, turn });
    } catch (error) {
      console.error(error);
    }
  }

  private schedule(delay: number, settledMs: number): void {
    clearTimeout(this.timer);
    if (!this.isStarted || this.isPaused) return;
    this.timer = setTimeout(() => {
      this.controller = new AbortController();
      const { signal } = this.controller;
      this.work = this.work
        .then(() => this.look(settledMs, signal))
        .catch((error: unknown) => (signal.aborted ? undefined : console.error(error)))
        .finally(() => signal.aborted || this.schedule(IDLE.everyMs, IDLE.settledMs));
    }, delay).unref();
  }

  private async look(settledMs: number, signal: AbortSignal): Promise<void> {
    const { session, bench } = this;
    const { runtime, settings, log } = session;
    bench.observer.followUp(Date.now() - settledMs);
    const { runDueReviews } = await import('./reviews.ts');
    signal.throwIfAborted();
    const tell = (text: string) => log.announce({ type: 'notice', severity: 'info', text });
    const maxAttempts = this.isFirstLook ? undefined : TRIES_IN_SESSION;
    this.isFirstLook = false;
    await runDueReviews(
      { runtime, bench, settings, signal, tell, route: () => session.route },
      REVIEWS_AT_ONCE,
      maxAttempts,
    );
  }
}
