// The agent's access to the board. Accepting, retrying, answering approvals and changing a check stay with the user.
import * as z from 'zod/mini';
import { defineTool, described, type Tool, type ToolContext } from '../../agent/tool.ts';
import { KnackError } from '../../config/errors.ts';
import { markUntrusted } from '../../policy/untrusted.ts';
import type { OpenSession } from '../../runtime/open-session.ts';
import { type Board, titleOf, withBoard } from './board.ts';
import { boardPage, PLAIN, taskPage } from './pages.ts';
import { workInBackground } from './supervisor.ts';

const input = z.object({
  action: described(z.enum(['list', 'show', 'add', 'comment', 'work']), 'work starts the workers in the background'),
  id: z.optional(described(z.int(), 'For show and comment')),
  text: z.optional(described(z.string(), 'The comment, or the whole task: its worker sees nothing of this chat')),
  check: z.optional(described(z.string(), 'For add: a command that passes once the task is done')),
  after: z.optional(described(z.array(z.int()), 'For add: the ids of the tasks that it builds on')),
  assignee: z.optional(described(z.string(), 'For add: a profile')),
});
type Input = z.infer<typeof input>;

function titleFor({ action, id = 0, text = '' }: Input): string {
  const titles = {
    list: 'List the board',
    show: `Show task ${id}`,
    add: `Add a task: ${text.trim() && titleOf({ text })}`,
    comment: `Comment on task ${id}`,
    work: "Start the board's workers",
  };
  return titles[action];
}

/** It spends money after the turn has ended, so no mode and no earlier answer covers it. */
function askToSpend({ permit }: ToolContext, subject: string, detail: string): Promise<unknown> {
  return permit({
    kind: 'service',
    subject,
    detail,
    judge: () => ({ decision: 'ask', reason: 'workers spend tokens while nobody watches', always: [] }),
  });
}

async function act(board: Board, given: Input, context: ToolContext): Promise<string> {
  const { action, id, text = '', check, after, assignee } = given;
  if (action === 'add') {
    const draft = { text, check: check || undefined, after, assignee: assignee || undefined };
    const task = await board.complete(draft);
    const terms = [
      task.check ? `Check, which Knack will run without asking again: ${task.check}` : 'No check',
      `Budget: ${task.budget} tokens, under the profile ${task.profile}`,
      ...(task.after.length > 0 ? [`After: ${task.after.join(', ')}`] : []),
    ];
    await askToSpend(context, titleFor(given), `${terms.join('\n')}\n\n${task.text}`);
    return `Added task ${await board.add({ ...draft, tokens: task.budget }, 'agent')}.`;
  }
  if (check) throw new KnackError('invalid', "Only the user can change a task's check. Leave check out.");
  if (action === 'list') return markUntrusted('the board', boardPage(board, PLAIN));
  if (action === 'work') {
    const open = board.store.all(board.project.key).filter(({ state }) => state === 'open');
    const tokens = open.reduce((sum, task) => sum + task.tokenLimit - task.tokens, 0);
    await askToSpend(context, titleFor(given), `Open tasks: ${open.length}. Their budgets add up to ${tokens} tokens.`);
    return workInBackground(board);
  }
  if (id === undefined) throw new KnackError('invalid', `"${action}" needs the task's id.`);
  // A worker may have copied a stranger's text into its notes.
  if (action === 'show') return markUntrusted(`task ${id}`, taskPage(board, id, PLAIN));
  await context.permit({
    kind: 'service',
    subject: titleFor(given),
    detail: text,
    judge({ mode }) {
      if (mode === 'plan') return { decision: 'deny', reason: 'plan mode changes nothing' };
      if (mode === 'auto') return { decision: 'allow', basis: 'auto mode' };
      return { decision: 'ask', reason: 'a worker will act on it without asking', always: [] };
    },
  });
  board.comment(id, text, 'agent');
  return `Commented on task ${id}.`;
}

export function boardTool({ runtime, project }: OpenSession): Tool {
  return defineTool({
    name: 'board',
    description:
      'The task board (kanban): a durable queue of tasks that background workers do later, each on a git branch of ' +
      'its own, starting from the last commit. Use it when the user wants to hand work off.',
    input,
    card: (given) => ({ title: titleFor(given), kind: 'other', locations: [] }),
    run: async (given, context) => ({
      ok: true,
      output: await withBoard(runtime, project.cwd, (board) => act(board, given, context)),
    }),
  });
}
