import type { Budget } from '../../agent/budget.ts';
import { clip } from '../../agent/clip.ts';
import { type AgentEvent, SessionLog } from '../../agent/log.ts';
import { KnackError, messageOf } from '../../config/errors.ts';
import type { Mode } from '../../config/schema.ts';
import type { Settings } from '../../config/settings.ts';
import type { Route } from '../../models/providers.ts';
import { markUntrusted, untrustedIn } from '../../policy/untrusted.ts';
import type { FileDiff, Part, StopReason } from '../../store/events.ts';
import type { Project } from '../../workspace/project.ts';
import type { Host, OpenSession } from '../open-session.ts';
import type { Runtime } from '../runtime.ts';
import { asTitle } from '../turn/title.ts';
import type { Loan } from './loan.ts';

const SUMMARY_TOKENS = 2000;
const BRIEF =
  'You are a subagent. Another agent gave you this task, and reads only your last message. Nobody can answer ' +
  'questions. End with a short report that stands alone: what you found or changed, what you checked, what remains.';
const IN_WORKTREE =
  ' Your workspace is a copy of the project: use relative paths, even where the task gives absolute ones. Do not ' +
  'commit, and install nothing, since dependencies are shared with the original.';
const OUT_OF_STEPS = "It used up its share of the turn's steps, and was told to report.";

export type EngineFor = (
  session: OpenSession,
  loan: Loan,
) => { delegated(parts: Part[], controller: AbortController): Promise<StopReason>; close(): Promise<void> };

export interface SubagentSetup {
  name: string;
  task: string;
  isReadOnly: boolean;
  /** Its own worktree, if it has one. */
  checkout: Project | undefined;
  budget: Budget;
  /** A line for the user. */
  progress(text: string): void;
}

export interface Report {
  reason: StopReason;
  /** Why it did not finish. */
  trouble: string | undefined;
  summary: string;
  diffs: FileDiff[];
}

/** A child session for one task. Mode, model and settings are its parent's at every moment, so it can never have more. */
export class Subagent implements OpenSession {
  readonly id: string;
  readonly runtime: Runtime;
  readonly project: Project;
  readonly host: Host;
  readonly log: SessionLog;
  readonly openedAt = Date.now();
  private readonly diffs: FileDiff[] = [];
  private hasReadUntrusted = false;
  private lastNotice: string | undefined;

  constructor(
    readonly parent: OpenSession,
    private readonly setup: SubagentSetup,
  ) {
    const { approve, files, problems, onLearned } = parent.host;
    this.runtime = parent.runtime;
    this.project = setup.checkout ?? parent.project;
    this.id = this.runtime.store.sessions.create(this.project.key, this.project.cwd, parent.id).id;
    this.host = {
      onEvent: (event) => this.hear(event),
      approve:
        approve &&
        (({ call, ...approval }, signal) =>
          approve({ ...approval, call: { ...call, card: { ...call.card, by: setup.name } } }, signal)),
      onLearned,
      // The editor has no buffers or checkers for a worktree.
      ...(setup.checkout ? {} : { files, problems }),
    };
    this.log = new SessionLog(this.runtime.store.sessions, this.id, this.host.onEvent);
  }

  get settings(): Settings {
    return this.parent.settings;
  }

  get mode(): Mode {
    return this.setup.isReadOnly ? 'plan' : this.parent.mode;
  }

  get route(): Route {
    return this.parent.route;
  }

  setMode(): never {
    throw new KnackError('invalid', "A subagent has its parent's mode.");
  }

  setModel(): never {
    throw new KnackError('invalid', "A subagent has its parent's model.");
  }

  async run(engineFor: EngineFor, loan: Omit<Loan, 'budget'>, signal: AbortSignal): Promise<Report> {
    const { task, budget, checkout } = this.setup;
    const controller = new AbortController();
    const cancel = () => controller.abort();
    signal.addEventListener('abort', cancel);
    if (signal.aborted) cancel();
    this.log.record({ type: 'title', title: asTitle(task) });
    const { effort } = this.parent.log.state;
    if (effort) this.log.record({ type: 'effort', effort });
    const engine = engineFor(this, { ...loan, budget });
    try {
      const text = `${BRIEF}${checkout ? IN_WORKTREE : ''}\n\n${task}`;
      const reason = await engine.delegated([{ type: 'text', text }], controller);
      // It was told to stop and report, so an ending without calls does not mean that the task is done.
      if (reason === 'done' && budget.stepsLeft <= 0) return this.report('limit', OUT_OF_STEPS);
      return this.report(reason, this.lastNotice);
    } catch (error) {
      return this.report('error', messageOf(error));
    } finally {
      signal.removeEventListener('abort', cancel);
      await engine.close();
    }
  }

  private report(reason: StopReason, trouble: string | undefined): Report {
    const said = clip(this.log.state.transcript.lastAnswer, SUMMARY_TOKENS);
    // Retelling a stranger's text must not make it trusted.
    const summary = this.hasReadUntrusted ? markUntrusted(this.setup.name, said) : said;
    return {
      reason,
      trouble: ['done', 'cancelled'].includes(reason) ? undefined : trouble,
      summary,
      diffs: this.diffs,
    };
  }

  /** Its calls show as cards in the parent's editor. They are stored in its own log alone. */
  private hear(event: AgentEvent): void {
    const { name, progress } = this.setup;
    const relay = this.parent.log.announce;
    switch (event.type) {
      case 'tool_call':
        relay({ ...event, card: { ...event.card, by: name } });
        break;
      case 'tool_running':
      case 'tool_output':
        relay(event);
        break;
      case 'tool_result':
        this.hasReadUntrusted ||= untrustedIn(event.output).length > 0;
        this.diffs.push(...(event.diffs ?? []));
        relay(event);
        break;
      case 'notice':
        this.lastNotice = event.text;
        progress(`${name}: ${event.text}`);
        break;
    }
  }
}
