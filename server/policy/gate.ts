import { KnackError } from '../config/errors.ts';
import type { AuditEntry } from '../store/audit.ts';
import type { FileDiff, ToolCard } from '../store/events.ts';
import type { Grant } from '../store/grants.ts';
import { describeGrant } from './grants.ts';
import { type CommandCase, judgeCommand, type Reach } from './judge-command.ts';
import { judgeRead, judgeSkillChange, judgeWrites } from './judge-files.ts';
import type { Target } from './territory.ts';
import type { Rules, Verdict } from './verdict.ts';

export type Access =
  | { kind: 'read'; target: Target }
  /** `detail` is what the user should see beside the diffs. */
  | { kind: 'write'; targets: Target[]; diffs: FileDiff[]; detail?: string }
  | { kind: 'skill'; folder: string; diffs: FileDiff[]; isPersons: boolean }
  /** Something beyond files and commands, such as an MCP tool or a web page, with the rule for its kind. */
  | { kind: 'service'; subject: string; detail?: string; judge(rules: Rules): Verdict }
  /** `denial` is why the deny list forbids it. */
  | ({ kind: 'command'; denial?: string; diffs?: FileDiff[] } & CommandCase);

export type Choice = 'once' | 'turn' | 'always' | 'reject';

/** The tool call that wants something. */
export interface Requester {
  id: string;
  input: Record<string, unknown>;
  card: ToolCard;
}

export interface Approval {
  call: Requester;
  /** Why it needs approval, where the mode alone does not explain that. */
  reason?: string;
  /** What the call's card does not show, such as the command behind a skill. */
  detail?: string;
  diffs: FileDiff[];
  options: { choice: Choice; label: string }[];
}

/** A refusal may carry words for the model. `cancel` also ends the turn. */
export type Answer = { choice: Choice | 'cancel'; message?: string };
export type Approver = (approval: Approval, signal: AbortSignal) => Promise<Answer>;

export class Refusal extends KnackError {
  constructor(message: string) {
    super('failed', message);
  }
}

/** What a turn shares with its subagents, so that the user is asked one thing at a time, and nothing twice. */
export class TurnApprovals {
  readonly grants: Grant[] = [];
  questions: Promise<unknown> = Promise.resolve();

  constructor(readonly cancelTurn: () => void = () => {}) {}
}

export interface GateOptions {
  /** Read at each request, so that a change of mode applies in mid-turn. */
  rules(): Omit<Rules, 'grants'>;
  grants(): Grant[];
  remember(grant: Grant): void;
  audit(entry: Omit<AuditEntry, 'project' | 'session'>): void;
  /** Absent where nobody can answer. */
  approver: Approver | undefined;
  signal: AbortSignal;
  turn: TurnApprovals;
}

type Judgement = Verdict & { reach?: Reach; where?: string };

const REACHES: Record<Reach, string> = {
  sandbox: 'in the sandbox',
  network: 'in the sandbox with network',
  host: 'unconfined',
};

function labelOfOnce(always: Grant[]): string {
  if (always.some(({ kind }) => kind.startsWith('host_'))) return 'Allow once, outside the sandbox';
  if (always.some(({ kind }) => kind.startsWith('network_'))) return 'Allow once, with network';
  return 'Allow once';
}

function optionsFor(always: Grant[]): Approval['options'] {
  const options: Approval['options'] = [{ choice: 'once', label: labelOfOnce(always) }];
  if (always.some(({ kind }) => kind === 'edits'))
    options.push({ choice: 'turn', label: 'Allow all edits of this turn' });
  if (always.length > 0)
    options.push({
      choice: 'always',
      label: `Always allow ${always.map(describeGrant).join(' and ')} in this project`,
    });
  return [...options, { choice: 'reject', label: 'Reject' }];
}

function subjectOf(access: Access, { card }: Requester): string {
  if (access.kind === 'command') return card.terminal ? card.title : access.command;
  if (access.kind === 'service') return access.subject;
  if (access.kind === 'write') return access.targets.map(({ real }) => real).join(', ');
  return access.kind === 'skill' ? access.folder : access.target.real;
}

function detailOf(access: Access, { card }: Requester): string | undefined {
  if (access.kind === 'command') return card.terminal ? undefined : access.command;
  return 'detail' in access ? access.detail : undefined;
}

/** The one door for permission. It lives for one turn, and puts each decision on record before it takes effect. */
export class Gate {
  constructor(private readonly options: GateOptions) {}

  /** Resolves, for a command with where it may run, if the access may go ahead. Throws a Refusal if not. */
  async permit(access: Access, call: Requester): Promise<Reach | undefined> {
    const { turn } = this.options;
    const verdict = this.judge(access);
    const mustAsk = verdict.decision === 'ask';
    // One question at a time: its answer may settle the next.
    const settled = mustAsk
      ? turn.questions.then(() => this.settle(access, call, this.judge(access)))
      : this.settle(access, call, verdict);
    if (mustAsk) turn.questions = settled.catch(() => {});
    const reach = await settled;
    this.options.signal.throwIfAborted();
    return reach;
  }

  private judge(access: Access): Judgement {
    const { options } = this;
    let grants: Grant[] | undefined;
    const rules: Rules = {
      ...options.rules(),
      // They come from the database, and most reads need none.
      get grants() {
        grants ??= [...options.grants(), ...options.turn.grants];
        return grants;
      },
    };
    if (access.kind === 'read') return judgeRead(rules, access.target);
    if (access.kind === 'write') return judgeWrites(rules, access.targets);
    if (access.kind === 'service') return access.judge(rules);
    if (access.kind === 'skill') return judgeSkillChange(rules, access.isPersons);
    return access.denial ? { decision: 'deny', reason: access.denial } : judgeCommand(rules, access);
  }

  private async settle(access: Access, call: Requester, verdict: Judgement): Promise<Reach | undefined> {
    const { approver, signal, remember, turn, rules } = this.options;
    signal.throwIfAborted();
    const subject = subjectOf(access, call);
    const audit = (outcome: AuditEntry['outcome'], ...details: (string | undefined)[]) =>
      this.options.audit({ action: access.kind, subject, outcome, detail: details.filter(Boolean).join('; ') });
    const where = verdict.where ?? (verdict.reach && REACHES[verdict.reach]);

    if (verdict.decision === 'allow') {
      if (verdict.basis) audit('unattended', verdict.basis, where);
      return verdict.reach;
    }
    if (verdict.decision === 'deny' || !approver) {
      const why = verdict.reason ? `because ${verdict.reason}` : `in ${rules().mode} mode`;
      const reason =
        verdict.decision === 'deny' ? verdict.reason : `this needs approval ${why}, and nobody is there to give it`;
      audit('refused', reason);
      throw new Refusal(`Refused: ${reason}.`);
    }

    const options = optionsFor(verdict.always);
    const diffs = ('diffs' in access && access.diffs) || [];
    const detail = detailOf(access, call);
    const { choice, message } = await approver({ call, reason: verdict.reason, detail, diffs, options }, signal).catch(
      (error) => {
        audit('rejected', 'left unanswered');
        throw error;
      },
    );
    if (choice === 'cancel') turn.cancelTurn();
    const chosen = signal.aborted ? undefined : options.find((option) => option.choice === choice);
    if (!chosen || choice === 'reject') {
      audit('rejected', message ?? (signal.aborted ? 'cancelled' : 'Reject'));
      signal.throwIfAborted();
      throw new Refusal(`The user refused this${message ? `: ${message}` : '. Do not try to do it another way.'}`);
    }
    audit('approved', chosen.label, where, verdict.reason);
    if (choice === 'turn') turn.grants.push(...verdict.always);
    if (choice === 'always') verdict.always.forEach(remember);
    return verdict.reach;
  }
}
