// One attempt at a task: a worktree, one turn, a commit and the check.
import { clip } from '../../agent/clip.ts';
import { KnackError } from '../../config/errors.ts';
import type { Approver } from '../../policy/gate.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Workbench } from '../../runtime/workbench.ts';
import type { Note, TaskRow, TaskStore } from '../../store/tasks.ts';
import { Branch } from '../branch.ts';
import { type Outcome, runUnattended } from '../unattended.ts';
import { titleOf } from './board.ts';
import type { Ending } from './claims.ts';
import { BRIEF, finishTool, requestFor, type Verdict } from './prompt.ts';
import { type Question, questionOf } from './questions.ts';

const LAST_WORDS_TOKENS = 200;

export interface AttemptParts {
  runtime: Runtime;
  /** The bench of the user's checkout. */
  origin: Workbench;
  store: TaskStore;
  task: TaskRow;
  signal: AbortSignal;
  /** Does the work if the claim stands, and throws if it does not. */
  fenced(work?: () => void): void;
}

export class Attempt {
  /** The provider failed, which the next task would meet too. */
  hasModelFailed = false;
  private verdict: Verdict | undefined;
  private question: Question | undefined;
  private stalledFor: number | undefined;

  constructor(private readonly parts: AttemptParts) {}

  /** If it throws, the worktree stays for the supervisor, which keeps the work in it. */
  async run(): Promise<Ending> {
    const { task, signal, fenced } = this.parts;
    const branch = await this.openBranch();
    await branch.prepare(signal);
    const outcome = await this.work(branch);
    fenced();
    const subject = `${titleOf(task)}${this.verdict?.outcome === 'done' ? '' : ' (unfinished)'}`;
    const message = [subject, this.verdict?.note, `Knack-Task: ${task.id}`].filter(Boolean).join('\n\n');
    const { commit, leftOut } = await branch.commit(message);
    const saved = commit ? `Committed ${commit.slice(0, 10)}.` : 'No file was changed.';
    const withheld =
      leftOut.length > 0 ? `\nLeft out of the commit, as they may hold secrets: ${leftOut.join(', ')}.` : '';
    this.note('event', 'knack', `${saved} The session is ${outcome.session}.`);
    const ending = await this.judge(branch, outcome);
    await branch.remove();
    // The check has seen those files, and the branch lacks them.
    return { ...ending, text: ending.text + withheld };
  }

  private async openBranch(): Promise<Branch> {
    const { runtime, origin, store, task, fenced } = this.parts;
    if (!task.branch) throw new KnackError('failed', `Task ${task.id} was never claimed.`);
    const bases = store.priors(task.id).flatMap((prior) => prior.branch ?? []);
    fenced();
    const branch = await Branch.open(runtime, origin, task.branch, bases);
    const start = task.start && !branch.isNew ? task.start : await branch.tip();
    fenced(() => store.update(task.id, { start }));
    return branch;
  }

  private async work(branch: Branch): Promise<Outcome> {
    const { runtime, origin, store, task, signal } = this.parts;
    const { mode, idle_steps } = (await runtime.settingsFor(origin.workspace.project)).config.board;
    const isStalled = this.watchProgress(branch, idle_steps);
    const finish = finishTool((verdict) => {
      this.verdict = verdict;
    });
    return runUnattended(runtime, {
      origin,
      mode,
      signal,
      cwd: branch.workspace,
      purpose: 'board',
      tools: [finish],
      title: `Task ${task.id}: ${titleOf(task)}`,
      brief: BRIEF,
      request: requestFor(store, task),
      limits: { tokens: task.tokenLimit - task.tokens },
      approve: this.approver(branch),
      isSettled: async () => this.verdict !== undefined || (await isStalled()),
    });
  }

  /** Looks at the files once every `steps` steps, since commands change them too. */
  private watchProgress(branch: Branch, steps: number): () => Promise<boolean> {
    let taken = 0;
    let last = Branch.UNCHANGED;
    return async () => {
      if (++taken % steps !== 0) return false;
      const stamp = await branch.stamp();
      if (stamp === last) this.stalledFor = steps;
      last = stamp;
      return this.stalledFor !== undefined;
    };
  }

  private approver({ root }: Branch): Approver {
    const { store, task } = this.parts;
    return async (approval) => {
      const question = questionOf(approval, root);
      const isAllowed = store.isAllowed(task.id, question.fingerprint);
      if (isAllowed !== undefined) return { choice: isAllowed ? 'once' : 'reject' };
      this.question ??= question;
      return { choice: 'cancel', message: 'left for the user, on the board' };
    };
  }

  private async judge(branch: Branch, outcome: Outcome): Promise<Ending> {
    const { task, signal } = this.parts;
    const { verdict, question } = this;
    if (question) {
      this.note('question', 'worker', question.full);
      return { kind: 'asking', text: question.summary, question: question.fingerprint };
    }
    if (!verdict) return { kind: 'failed', text: this.whyUnfinished(outcome) };
    this.note('handoff', 'worker', verdict.note);
    if (verdict.outcome === 'blocked') return { kind: 'blocked', text: `The worker cannot go on: ${verdict.note}` };
    if (!task.check) return { kind: 'review', text: `It has no check. The work is on ${branch.name}.` };
    const { ok, output } = await branch.run(task.check, signal);
    return ok
      ? { kind: 'done', text: `The check passed. The work is on ${branch.name}.` }
      : { kind: 'failed', text: `The check did not pass.\n${output}` };
  }

  private whyUnfinished({ reason, trouble, answer }: Outcome): string {
    this.hasModelFailed = reason === 'error';
    if (this.stalledFor) return `No progress: no file changed in ${this.stalledFor} steps (board.idle_steps).`;
    if (trouble) return trouble;
    const lastWords = answer && `\nIts last words: ${clip(answer, LAST_WORDS_TOKENS)}`;
    return `The model stopped without a verdict: it did not call finish_task.${lastWords}`;
  }

  private note(kind: Note['kind'], author: Note['author'], text: string): void {
    const { store, task, origin, fenced } = this.parts;
    fenced(() => store.note(task.id, kind, author, origin.secrets.mask(text)));
  }
}
