// One project's tasks, as people and the agent change them. Claims and their endings are in claims.ts.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import type { TaskAction, TaskState, TaskSummary } from '../../../protocol/board.ts';
import { KnackError } from '../../config/errors.ts';
import { findHome } from '../../config/home.ts';
import { DEFAULT_PROFILE } from '../../config/profile.ts';
import { validate } from '../../config/validate.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { titleFor } from '../../runtime/turn/title.ts';
import { type TaskRow, TaskStore } from '../../store/tasks.ts';
import { findProject, type Project } from '../../workspace/project.ts';

const ATTEMPTS = 3;
const MAX_TEXT_CHARS = 20_000;
const MAX_DEPENDENCIES = 100;

export const textSchema = z.string().check(z.trim(), z.minLength(1, 'it is empty'), z.maxLength(MAX_TEXT_CHARS));
const termsSchema = z.object({ check: z.optional(textSchema), tokens: z.optional(z.int().check(z.positive())) });
const draftSchema = z.extend(termsSchema, {
  text: textSchema,
  after: z.optional(z.array(z.int()).check(z.maxLength(MAX_DEPENDENCIES))),
  assignee: z.optional(z.string()),
});
export type Terms = z.infer<typeof termsSchema>;
export type Draft = z.infer<typeof draftSchema>;

/** The stored states in which each action makes sense. */
const ACTS_ON: Record<Exclude<TaskAction, 'comment'>, TaskRow['state'][]> = {
  accept: ['review'],
  retry: ['blocked', 'review', 'cancelled'],
  allow: ['blocked'],
  refuse: ['blocked'],
  cancel: ['open', 'running', 'blocked', 'review'],
};

export const titleOf = ({ text }: Pick<TaskRow, 'text'>) =>
  titleFor([{ type: 'text', text: text.split('\n', 1)[0] ?? '' }]);

export const openTasks = ({ home }: Runtime) => new TaskStore(join(home.base, 'board.db'));

export async function withBoard<T>(runtime: Runtime, cwd: string, work: (board: Board) => T | Promise<T>): Promise<T> {
  const board = new Board(runtime, findProject(cwd), openTasks(runtime));
  try {
    return await work(board);
  } finally {
    board.store.close();
  }
}

export class Board {
  constructor(
    readonly runtime: Runtime,
    readonly project: Project,
    readonly store: TaskStore,
  ) {}

  task(id: number): TaskRow {
    const task = this.store.get(id);
    if (task?.project !== this.project.key)
      throw new KnackError('not_found', `This project has no task ${id}. See \`knack board\`.`);
    return task;
  }

  summaries(): TaskSummary[] {
    return this.store.all(this.project.key).map((task) => this.summary(task));
  }

  summary(task: TaskRow): TaskSummary {
    const { id, attempts, tokens, reason } = task;
    const priors = this.store.priors(id);
    const open: TaskState = priors.every(({ state }) => state === 'done') ? 'ready' : 'waiting';
    return {
      id,
      title: titleOf(task),
      state: task.state === 'open' ? open : task.state,
      attempts,
      tokens,
      reason,
      after: priors.map((prior) => prior.id),
      profile: task.profile === DEFAULT_PROFILE ? null : task.profile,
      branch: task.start ? task.branch : null,
      isAsking: task.question !== null,
    };
  }

  /** Checks a draft, and fills in what it leaves open. */
  async complete(given: Draft) {
    const { runtime, project } = this;
    const { text, check, tokens, assignee, after = [] } = validate(draftSchema, given, invalid);
    const { profile, root } = findHome({ ...runtime.env, KNACK_PROFILE: assignee ?? runtime.home.profile });
    if (profile !== runtime.home.profile && !existsSync(root))
      throw new KnackError(
        'not_found',
        `There is no profile ${profile}. \`knack --profile ${profile} setup\` makes it.`,
      );
    for (const id of after) this.task(id);
    const budget = tokens ?? (await runtime.settingsFor(project)).config.board.tokens;
    return { text, check: check ?? null, profile, budget, after };
  }

  /** A task can depend only on earlier ones, so there is never a cycle. */
  async add(draft: Draft, author: 'user' | 'agent'): Promise<number> {
    const { store, project } = this;
    const { after, ...task } = await this.complete(draft);
    return store.transaction(() => {
      const id = store.add({ ...task, project: project.key, cwd: project.workspace, attemptLimit: ATTEMPTS }, after);
      store.note(id, 'event', author, 'Added.');
      return id;
    });
  }

  comment(id: number, text: string, author: 'user' | 'agent'): void {
    this.store.note(this.task(id).id, 'comment', author, validate(textSchema, text, invalid));
  }

  /** For the user alone. `terms` apply to a retry. Says what happened. */
  act(id: number, action: TaskAction, text = '', terms: Terms = {}): string {
    return this.store.transaction(() => {
      const task = this.task(id);
      if (action === 'comment' || text.trim()) this.comment(id, text, 'user');
      if (action === 'comment') return `Commented on task ${id}.`;
      if (!ACTS_ON[action].includes(task.state)) {
        const states = ACTS_ON[action].join(', ').replace('open', 'waiting, ready');
        const { state } = this.summary(task);
        throw new KnackError('invalid', `Task ${id} is ${state}, and "${action}" needs one of: ${states}.`);
      }
      if (action === 'retry') return this.retry(task, validate(termsSchema, terms, invalid));
      if (action === 'allow' || action === 'refuse') return this.answer(task, action === 'allow');
      return action === 'accept' ? this.accept(task) : this.cancel(task);
    });
  }

  stop(): string {
    this.store.requestStop(this.project.key);
    return "This project's workers stop. What they have written is kept on their branches.";
  }

  private accept({ id, branch }: TaskRow): string {
    this.store.update(id, { state: 'done' });
    this.store.note(id, 'ending', 'user', 'Accepted.');
    return `Task ${id} is done. \`git merge ${branch}\` brings its work into your checkout.`;
  }

  private cancel({ id }: TaskRow): string {
    this.store.update(id, { state: 'cancelled', reason: null, question: null });
    this.store.note(id, 'ending', 'user', 'Cancelled.');
    const stuck = this.summaries().filter(({ state, after }) => state === 'waiting' && after.includes(id));
    const waiting = stuck.length > 0 ? ` These still wait for it: ${stuck.map((each) => each.id).join(', ')}.` : '';
    return `Task ${id} is cancelled.${waiting}`;
  }

  private retry(task: TaskRow, terms: Terms): string {
    const { id, attempts, tokens } = task;
    const check = terms.check ?? task.check;
    const budget = terms.tokens ?? task.budget;
    const limits = { attemptLimit: attempts + ATTEMPTS, tokenLimit: tokens + budget };
    this.store.update(id, { state: 'open', reason: null, question: null, check, budget, ...limits });
    const granted = `${ATTEMPTS} more attempts and ${budget} more tokens`;
    this.store.note(id, 'event', 'user', `Given ${granted}.`);
    return `Task ${id} has ${granted}.`;
  }

  /** The attempt that asked did not fail, so it is made good. Tokens are not. */
  private answer({ id, question, attemptLimit, tokens, tokenLimit }: TaskRow, isAllowed: boolean): string {
    if (!question) throw new KnackError('invalid', `Task ${id} waits for no approval. Use "retry".`);
    this.store.answer(id, question, isAllowed);
    const verdict = isAllowed ? 'Allowed: that exact call will now run.' : 'Refused: do without it.';
    this.store.note(id, 'answer', 'user', verdict);
    const isSpent = tokens >= tokenLimit;
    const next = isSpent ? { reason: spentReason(tokens, tokenLimit) } : { state: 'open' as const, reason: null };
    this.store.update(id, { ...next, question: null, attemptLimit: attemptLimit + 1 });
    const outlook = isSpent ? 'has spent its tokens, so it needs "retry"' : 'is ready again';
    return `${isAllowed ? 'Allowed' : 'Refused'}. Task ${id} ${outlook}.`;
  }
}

export const spentReason = (tokens: number, limit: number) => `Its budget of ${limit} tokens is spent (${tokens}).`;

const invalid = (problems: string) => `The board cannot take that: ${problems}.`;
