// The board and its tasks, for people and for the agent.
import type { TaskSummary } from '../../../protocol/board.ts';
import { AS_MARKDOWN, AS_TEXT, type Markup } from '../../runtime/markup.ts';
import { localTime } from '../../store/usage.ts';
import { Repository } from '../branch-repository.ts';
import { type Board, titleOf } from './board.ts';

const MAX_DIFF_CHARS = 4_000_000;

export const PLAIN: Markup = { ...AS_TEXT, block: (text) => text.replace(/^/gm, '    ') };
export const MARKDOWN: Markup = { ...AS_MARKDOWN, heading: (text) => `## ${text}` };

/** What keeps a task from running, in one line. */
export function holdUp({ state, reason, after }: TaskSummary): string {
  return state === 'waiting' ? `after ${after.join(', ')}` : (reason?.split('\n', 1)[0] ?? '');
}

export function boardPage(board: Board, { prose }: Markup): string {
  const lines = board.summaries().map((task) => {
    const why = holdUp(task) && ` (${holdUp(task)})`;
    return prose(`- Task ${task.id}, ${task.state}: ${task.title}${why}`);
  });
  return lines.join('\n') || 'The board is empty.';
}

export function nextStep({ state, isAsking }: TaskSummary): string[] {
  if (isAsking) return ['Answer with "allow" or "refuse".'];
  if (state === 'blocked') return ['"retry" gives it fresh attempts and tokens.'];
  return state === 'review' ? ['Read its "diff", then "accept" it, or "retry" with a comment.'] : [];
}

export function taskPage(board: Board, id: number, { heading, prose, code, block } = MARKDOWN): string {
  const task = board.task(id);
  const summary = board.summary(task);
  const priors = board.store.priors(id).map((prior) => `${prior.id} (${board.summary(prior).state})`);
  const facts = [
    `State: ${summary.state}`,
    `Attempts: ${task.attempts} of ${task.attemptLimit}`,
    `Tokens: ${task.tokens} of ${task.tokenLimit}`,
    `Assignee: ${code(task.profile)}`,
    `Check: ${task.check ? code(task.check) : 'none, so it ends in review'}`,
    ...(priors.length > 0 ? [`After: ${priors.join(', ')}`] : []),
    ...(summary.branch ? [`Branch: ${code(summary.branch)}`] : []),
  ];
  const history = board.store.notes(id).map(({ at, kind, author, text }) => {
    const origin = `${localTime(new Date(at))}, ${author}`;
    return kind === 'event' ? `${origin}: ${prose(text)}` : `${origin}, ${kind}:\n${block(text)}`;
  });
  return [
    heading(prose(`Task ${id}: ${titleOf(task)}`)),
    ...(task.text === titleOf(task) ? [] : [block(task.text)]),
    facts.map((fact) => `- ${fact}`).join('\n'),
    ...nextStep(summary),
    heading('History'),
    ...history,
  ].join('\n\n');
}

/** The task's own work, without that of the tasks before it. Empty if its branch is gone. */
export async function diffOf(board: Board, id: number): Promise<string> {
  const { runtime, project } = board;
  const { start, branch } = board.task(id);
  if (!start) return '';
  const repository = await Repository.open(runtime.home, runtime.env, project);
  const tip = await repository.resolve(`refs/heads/${branch}`);
  if (!tip) return '';
  const diff = (await repository.git.run(project.repository, ['diff-tree', '-p', '-M', start, tip])).toString();
  const rest = `\nThe rest is cut. See \`git diff ${start} ${branch}\`.\n`;
  return diff.length > MAX_DIFF_CHARS ? diff.slice(0, MAX_DIFF_CHARS) + rest : diff;
}
