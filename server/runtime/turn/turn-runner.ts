import { Budget, lowered } from '../../agent/budget.ts';
import { typedIn } from '../../agent/entries.ts';
import { runLoop } from '../../agent/loop.ts';
import { ProblemWatch } from '../../agent/problems.ts';
import type { Steering } from '../../agent/steering.ts';
import type { FinishedCall } from '../../agent/tool-runner.ts';
import type { SaveWatch } from '../../learning/save-watch.ts';
import type { Part, SessionEvent, StopReason } from '../../store/events.ts';
import { isUnattended, type OpenSession } from '../open-session.ts';
import type { SessionTools } from '../session-tools.ts';
import type { LearningLoop } from '../skills/learning-loop.ts';
import type { SessionSkills } from '../skills/session-skills.ts';
import type { Loan } from '../subagents/loan.ts';
import type { Workbench } from '../workbench.ts';
import { pathOf, resolveAttachments } from './attachments.ts';
import type { Briefing } from './briefing.ts';
import { endFailedTurn } from './failed-turn.ts';
import type { Stepper } from './stepper.ts';
import { titleFor, wordsOf } from './title.ts';
import type { TurnTools } from './turn-tools.ts';

const LAST_STEP = 'This is your last step. Make no more calls, and write your report now.';

export interface TurnParts {
  session: OpenSession;
  bench: Workbench;
  briefing: Briefing;
  stepper: Stepper;
  skills: SessionSkills;
  tools: SessionTools;
  turnTools: TurnTools;
  saves: SaveWatch;
  learning: LearningLoop;
  /** Set where a person can write during the turn. */
  steering?(): Steering | undefined;
  /** Set in a subagent. */
  loan?: Loan;
}

/** Opens and ends a session's turns, and hands the loop what it needs in between. */
export class TurnRunner {
  constructor(private readonly parts: TurnParts) {}

  /** `skillNote` brings a guide that the user has called. Without one, the model is offered the skills that fit. */
  async ask(asked: Part[], controller: AbortController, skillNote?: SessionEvent): Promise<StopReason> {
    const { session, bench, briefing, skills, tools } = this.parts;
    const { signal } = controller;
    const message = await resolveAttachments(asked, bench.workspace, bench.territory, signal);
    await tools.mcp.prepare(signal);
    briefing.startTurn();
    return this.inTurn(message, signal, async (turn) => {
      if (skillNote) session.log.append(skillNote);
      else await skills.offer(wordsOf(message), signal);
      return this.runSteps(message, controller, turn);
    });
  }

  /** Opens a turn with the user's message, and ends it however the work ends. */
  async inTurn(message: Part[], signal: AbortSignal, work: (turn: number) => Promise<StopReason>): Promise<StopReason> {
    const { session, briefing, saves, learning } = this.parts;
    const { log } = session;
    const turn = log.append({ type: 'user', parts: message });
    try {
      if (!log.state.title) log.append({ type: 'title', title: titleFor(message) });
      const attached = message.flatMap((part) => pathOf(part) ?? []);
      briefing.enter(attached);
      saves.touch(attached);
      const reason = await work(turn);
      log.endTurn(reason);
      return reason;
    } catch (error) {
      endFailedTurn(log, error, signal);
      if (signal.aborted) return 'cancelled';
      throw error;
    } finally {
      briefing.endTurn();
      if (!isUnattended(session)) learning.turnEnded(turn);
    }
  }

  private async runSteps(message: Part[], controller: AbortController, turn: number): Promise<StopReason> {
    const { session, bench, stepper, tools, turnTools, loan } = this.parts;
    const { log, runtime, settings, commission } = session;
    const { signal } = controller;
    const problems = new ProblemWatch(tools.code.problems, bench, signal);
    const budget = loan?.budget ?? new Budget(lowered(settings.config.limits, commission?.limits), runtime.store.usage);
    const { runner, hooks } = turnTools.open({ controller, label: titleFor(message), turn, budget, problems });
    const loop = async () =>
      runLoop({
        log,
        signal,
        budget,
        isUnattended: isUnattended(session),
        isSettled: commission?.isSettled,
        tools: runner,
        step: await stepper.forTurn(budget, signal),
        brief: (lastCalls) => this.brief(lastCalls, problems, signal),
      });
    return bench.commands.baselines.during(async () => (hooks ? (await hooks).around(typedIn(message), loop) : loop()));
  }

  private async brief(lastCalls: FinishedCall[], problems: ProblemWatch, signal: AbortSignal): Promise<void> {
    const { session, bench, briefing, saves, tools, steering, loan } = this.parts;
    const { log } = session;
    for (const { card } of lastCalls) briefing.follow(card);
    saves.touch(lastCalls.flatMap(({ card }) => card.locations.map(({ path }) => path)));
    briefing.update();
    tools.mcp.brief();
    const news = await problems.report(lastCalls.flatMap(({ result }) => result.diffs ?? []));
    if (news) log.append({ type: 'note', text: news });
    if (loan?.budget.stepsLeft === 1) log.append({ type: 'note', text: LAST_STEP });
    await steering?.()?.deliver(async (said) => {
      log.append({ type: 'steer', parts: await resolveAttachments(said, bench.workspace, bench.territory, signal) });
    });
  }
}
