// The work of one run: a fresh session on a budget, in a worktree if it may edit.
import { KnackError, messageOf } from '../../config/errors.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { PURPOSES, type RunOutcome } from '../../store/schedules.ts';
import { statIfExists } from '../../workspace/disk.ts';
import { findProject } from '../../workspace/project.ts';
import { type Order, runUnattended } from '../unattended.ts';
import { capReached } from './allowance.ts';
import type { Schedule } from './entry.ts';
import { HEARTBEAT_FILE, heartbeatBrief, isQuiet, readChecklist } from './heartbeat.ts';
import { onBranch } from './run-branch.ts';
import { localZone, MINUTE, timeIn } from './timing.ts';

const REFUSALS_NAMED = 5;

export interface Result {
  outcome: RunOutcome;
  /** Why it failed or was skipped. */
  reason?: string;
  answer?: string;
  /** What Knack itself has to add. */
  remarks: string[];
}

export interface Occasion {
  run: number;
  lastReport: string | null;
  /** The user asked for it, so the day's cap for schedules does not hold it. */
  isByHand: boolean;
  signal: AbortSignal;
}

/** The loop names the settings of a chat, which are the wrong remedy here. */
const withOwnLimits = (trouble: string) =>
  trouble
    .replace(/^Paused at/, 'Stopped at')
    .replace(' a turn (limits.steps)', ' (max_steps, within limits.steps)')
    .replace(' a turn (limits.turn_cost)', ' (max_cost, within limits.turn_cost)')
    .replace(/budget of \d+ tokens/, '$& (max_tokens)');

export class Attempt {
  private readonly deadline: AbortSignal;
  private readonly signal: AbortSignal;
  private readonly remarks: string[] = [];

  constructor(
    private readonly runtime: Runtime,
    private readonly schedule: Schedule,
    private readonly occasion: Occasion,
  ) {
    this.deadline = AbortSignal.timeout(Math.ceil(schedule.budget.minutes * MINUTE));
    this.signal = AbortSignal.any([occasion.signal, this.deadline]);
  }

  /** Never throws. */
  async make(): Promise<Result> {
    const { remarks } = this;
    try {
      return { ...(await this.work()), remarks };
    } catch (error) {
      return { outcome: 'failed', reason: this.interruption ?? messageOf(error), remarks };
    }
  }

  private get interruption(): string | undefined {
    if (this.deadline.aborted) return `Stopped at its limit of ${this.schedule.budget.minutes} minutes (max_minutes).`;
    return this.signal.aborted ? 'Knack was stopped during the run. It is not repeated.' : undefined;
  }

  private async work(): Promise<Omit<Result, 'remarks'>> {
    const { runtime, schedule, signal, remarks } = this;
    const { name, folder, prompt, mode } = schedule;
    if (!statIfExists(folder)?.isDirectory())
      throw new KnackError('invalid', `The folder ${folder} is missing. Correct it in the schedule.`);
    const request = prompt ?? readChecklist(runtime.home, findProject(folder));
    if (!request) return { outcome: 'skipped', reason: `${HEARTBEAT_FILE} is missing or lists nothing.` };
    if (mode === 'plan') return this.ask(request, { cwd: folder });

    const job = { name, folder, run: this.occasion.run, signal, remarks };
    const { result, hasWork } = await onBranch(runtime, job, (place) => this.ask(request, place));
    return hasWork && result.outcome === 'quiet' ? { ...result, outcome: 'done' } : result;
  }

  private async ask(request: string, place: Pick<Order, 'cwd' | 'origin'>): Promise<Omit<Result, 'remarks'>> {
    const { runtime, schedule, occasion, signal } = this;
    const { name, prompt, mode, model, budget } = schedule;
    const titles = new Map<string, string>();
    const refused = new Set<string>();
    const { config } = await runtime.settings();
    let cap: string | undefined;
    const { reason, answer, trouble } = await runUnattended(runtime, {
      ...place,
      request,
      mode,
      model,
      signal,
      title: `Schedule ${name}`,
      brief: this.brief(),
      purpose: prompt ? PURPOSES.prompt : PURPOSES.heartbeat,
      limits: { steps: budget.steps, turn_cost: budget.cost, tokens: budget.tokens },
      // Each window starts runs of its own, so a check before the start would let them pass the cap many times over.
      isSettled() {
        cap = occasion.isByHand ? undefined : capReached(runtime, config);
        return cap !== undefined;
      },
      onOpened: (session) => runtime.store.schedules.note(occasion.run, 'session', session),
      onEvent(event) {
        if (event.type === 'tool_call') titles.set(event.id, event.card.title);
        if (event.type === 'tool_result' && event.refused) refused.add(titles.get(event.id) ?? 'a call');
      },
    });
    if (refused.size > 0) {
      const named = [...refused].slice(0, REFUSALS_NAMED).join('; ');
      this.remarks.push(`Refused in ${mode} mode, with nobody there to approve: ${named}`);
    }
    if (cap) return { outcome: 'failed', reason: `Stopped at the day's cap. ${cap}`, answer };
    if (reason !== 'done') {
      const why = this.interruption ?? withOwnLimits(trouble ?? `The model's reply ended as "${reason}".`);
      return { outcome: 'failed', reason: why, answer };
    }
    if (!answer) return { outcome: 'failed', reason: 'The model ended without a report.' };
    return { outcome: !prompt && isQuiet(answer, occasion.lastReport) ? 'quiet' : 'done', answer };
  }

  private brief(): string {
    const { prompt, mode, timezone = localZone() } = this.schedule;
    return [
      `This is a scheduled run, at ${timeIn(Date.now(), timezone)} (${timezone}). Nobody is there to answer or approve.`,
      mode === 'plan'
        ? 'Report what you find; a plan is needed only if the request asks for one.'
        : 'You are in a worktree of your own. Do not commit: Knack does that when you finish.',
      prompt ? "Your last message goes to the user's inbox." : heartbeatBrief(this.occasion.lastReport),
    ].join(' ');
  }
}
