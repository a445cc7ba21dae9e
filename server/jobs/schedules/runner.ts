import { KnackError } from '../../config/errors.ts';
import { configSchema } from '../../config/schema.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { InboxItem, InboxNews } from '../../store/inbox.ts';
import { type Lock, tryLock } from '../../store/lock.ts';
import type { ScheduleRun } from '../../store/schedules.ts';
import { addToInbox } from '../inbox.ts';
import { PLAIN } from '../inbox-voice.ts';
import { sendToWebhook } from '../inbox-webhook.ts';
import { describeSpent } from '../spent.ts';
import { Attempt, type Result } from './attempt.ts';
import { Calendar, isDue } from './calendar.ts';
import type { Schedule } from './entry.ts';
import type { ScheduleFile } from './file.ts';
import { recentReport } from './heartbeat.ts';
import { rescueBranch } from './run-branch.ts';

const KILLED = 'The process that ran it was killed. The run is not repeated.';

export interface Ended {
  run: ScheduleRun;
  /** A heartbeat with nothing to say has none. */
  item: InboxItem | undefined;
}

interface Terms {
  isHeartbeat?: boolean;
  /** The user is watching, so its failure does not count toward a pause. */
  isByHand?: boolean;
}

function newsOf(run: ScheduleRun, { outcome, reason, answer, remarks }: Result, halt: string | undefined): InboxNews {
  const isFailure = outcome === 'failed';
  const gist = (isFailure ? reason : answer)?.split('\n', 1)[0]?.replace(/^[#\s]+|\*\*|[.:\s]+$/g, '') ?? '';
  const verdict = `${isFailure ? ' failed' : ''}${halt ? ', and is paused' : ''}`;
  const body = [
    reason,
    isFailure && answer ? `Its last words: ${answer}` : answer,
    ...remarks,
    halt && `It is paused because ${halt}. When that is mended: ${PLAIN.command(`cron resume ${run.name}`)}`,
    run.tokens > 0 && `Spent: ${describeSpent(run)}.`,
  ];
  return {
    source: 'schedule',
    isFailure,
    folder: run.folder,
    session: run.session ?? undefined,
    title: `${run.name}${verdict}: ${gist.length > 100 ? `${gist.slice(0, 99)}…` : gist}`,
    body: body.filter(Boolean).join('\n\n'),
  };
}

/**
 * Runs schedules and keeps their record. A run holds its schedule's lock, which the system frees when the process
 * dies and not while it sleeps. So a run that is open while the lock is free was killed, and no other was.
 */
export class Runner {
  private readonly calendar: Calendar;

  constructor(
    private readonly runtime: Runtime,
    private readonly file: ScheduleFile,
  ) {
    this.calendar = new Calendar(runtime.store);
  }

  /** Its time is used up before the work starts, so that no crash can make it run twice. */
  async runIfDue(name: string, signal: AbortSignal): Promise<Ended[]> {
    const ended = await this.locked(name, async () => {
      const { schedules, savedAt } = this.file.read();
      const schedule = schedules.find((each) => each.name === name);
      if (!schedule || signal.aborted || !isDue(this.calendar.stateOf(schedule, savedAt))) return [];
      const run = this.runtime.store.database.transaction(() => {
        this.calendar.advance(schedule);
        return this.runtime.store.schedules.startRun(name, schedule.folder);
      });
      try {
        return await this.perform(schedule, run, signal, false);
      } finally {
        // A run that outlasts its interval is not followed by the next at once.
        this.calendar.skipDue(schedule);
      }
    });
    return ended ?? [];
  }

  /** Even if it is paused. If it is due, this is that run. */
  async runNow(schedule: Schedule, signal: AbortSignal): Promise<Ended | undefined> {
    const { name, folder } = schedule;
    const ended = await this.locked(name, () => {
      const run = this.runtime.store.database.transaction(() => {
        this.calendar.skipDue(schedule);
        return this.runtime.store.schedules.startRun(name, folder);
      });
      return this.perform(schedule, run, signal, true);
    });
    if (!ended) throw new KnackError('busy', `${name} is running already. Its result will be in the inbox.`);
    return ended.at(-1);
  }

  /** Records the failure of a run whose process is gone. */
  async settleKilled(name: string): Promise<Ended[]> {
    return (await this.locked(name, async () => [])) ?? [];
  }

  isRunning(name: string): boolean {
    if (!this.runtime.store.schedules.openRuns().some((run) => run.name === name)) return false;
    const lock = this.tryLock(name);
    lock?.release();
    return !lock;
  }

  private tryLock(name: string): Lock | undefined {
    return tryLock(this.runtime.home, `schedule-${name}`);
  }

  /** Undefined if another run holds the lock. */
  private async locked(name: string, work: () => Promise<Ended[]>): Promise<Ended[] | undefined> {
    const lock = this.tryLock(name);
    if (!lock) return undefined;
    try {
      const killed: Ended[] = [];
      for (const run of this.runtime.store.schedules.openRuns().filter((each) => each.name === name)) {
        const remarks = await rescueBranch(this.runtime, run);
        killed.push(...(await this.settle(run.id, { outcome: 'failed', reason: KILLED, remarks }, {})));
      }
      return [...killed, ...(await work())];
    } finally {
      lock.release();
    }
  }

  private async perform(schedule: Schedule, run: number, signal: AbortSignal, isByHand: boolean): Promise<Ended[]> {
    // Whoever asks for a heartbeat wants to hear of an old problem too.
    const lastReport = isByHand ? null : recentReport(this.runtime.store.schedules.state(schedule.name));
    const result = await new Attempt(this.runtime, schedule, { run, lastReport, isByHand, signal }).make();
    return this.settle(run, result, { isHeartbeat: !schedule.prompt, isByHand });
  }

  private async settle(id: number, result: Result, terms: Terms): Promise<Ended[]> {
    const { runtime } = this;
    const { database, schedules, inbox } = runtime.store;
    const { config } = await runtime.settings().catch(() => ({ config: configSchema.parse({}) }));
    const ended = database.transaction(() => {
      const run = schedules.endRun(id, result.outcome, result.reason);
      if (!run) return undefined;
      const halt = this.count(run.name, result, terms, config.schedules.max_failures);
      const isSilent = result.outcome === 'quiet' || result.outcome === 'skipped';
      return { run, item: isSilent ? undefined : addToInbox(runtime, newsOf(run, result, halt)) };
    });
    if (!ended) return [];
    const { run, item } = ended;
    // Dozens a day would bury the user's own sessions. The usage rows stay.
    if (run.outcome === 'quiet' && run.session) await runtime.deleteSession(run.session);
    if (item) await sendToWebhook(runtime, item);
    return [{ run, item: item && inbox.get(item.id) }];
  }

  /** Returns why the schedule is paused, if this run has paused it. */
  private count(name: string, { outcome, answer }: Result, terms: Terms, maxFailures: number): string | undefined {
    const { schedules } = this.runtime.store;
    const state = schedules.state(name);
    if (!state || outcome === 'skipped' || (outcome === 'failed' && terms.isByHand)) return undefined;
    const failures = outcome === 'failed' ? state.failures + 1 : 0;
    const runs = failures === 1 ? 'a run' : `${failures} runs in a row`;
    const halt = failures >= maxFailures ? `${runs} failed` : undefined;
    const hasReported = terms.isHeartbeat && outcome === 'done' && answer;
    const report = hasReported ? { lastReport: answer, reportedAt: Date.now() } : {};
    schedules.save({ ...state, ...report, failures, halt: halt ?? state.halt });
    return halt;
  }
}
