import { TASK_ACTIONS } from '../../../protocol/board.ts';
import { codeBlock, plainProse } from '../../runtime/markdown.ts';
import { orMistake } from '../../runtime/markup.ts';
import type { OpenSession } from '../../runtime/open-session.ts';
import { firstWord } from '../../runtime/words.ts';
import { type Board, type Draft, withBoard } from './board.ts';
import { boardPage, diffOf, MARKDOWN, taskPage } from './pages.ts';
import { workInBackground } from './supervisor.ts';

const USAGE = [
  '- `/board`: list the tasks',
  '- `/board add TEXT`, and after the text any of `--check COMMAND`, `--after 1,2`, `--assignee PROFILE`, `--tokens N`',
  '- `/board work`, `/board stop`: start or stop the workers',
  '- `/board show ID`, `/board diff ID`',
  '- `/board comment ID TEXT`, and likewise `accept`, `allow`, `refuse` and `cancel`',
  '- `/board retry ID TEXT`, and after the text `--check COMMAND` or `--tokens N`',
].join('\n');

/** An option's value runs to the next option, so a command needs no quotes, and may have a `--check` of its own. */
function draftOf(argument: string): Draft {
  const options = new Map<string, string>([['text', '']]);
  let current = 'text';
  for (const piece of ` ${argument}`.split(/(\s--(?:check|after|assignee|tokens)(?:[\s=]|$))/)) {
    const name = piece.match(/^\s--(check|after|assignee|tokens)[\s=]?$/)?.[1];
    const isNew = name !== undefined && !options.has(name);
    if (isNew) current = name;
    options.set(current, isNew ? '' : options.get(current) + piece);
  }
  const value = (name: string) =>
    options
      .get(name)
      ?.trim()
      .replace(/^(["'`])((?:(?!\1).)*)\1$/s, '$2');
  return {
    text: value('text') ?? '',
    check: value('check'),
    assignee: value('assignee'),
    after: value('after')
      ?.split(/[\s,]+/)
      .map(Number),
    tokens: options.has('tokens') ? Number(value('tokens')) : undefined,
  };
}

async function run(board: Board, argument: string): Promise<string> {
  const [word, rest] = firstWord(argument.trim());
  const verb = word.toLowerCase();
  if (verb === '') return `${boardPage(board, MARKDOWN)}\n\n\`/board help\` lists the commands.`;
  if (verb === 'list') return boardPage(board, MARKDOWN);
  if (verb === 'add')
    return `Added task ${await board.add(draftOf(rest), 'user')}. \`/board work\` starts the workers.`;
  if (verb === 'work') return plainProse(await workInBackground(board));
  if (verb === 'stop') return board.stop();
  const [, number, text] = (/^#?\d/.test(verb) ? verb : rest).match(/^#?(\d{1,15})(?:\s+(.*))?$/s) ?? [];
  if (!number) return USAGE;
  const id = Number(number);
  if (verb === 'show' || !rest) return taskPage(board, id);
  if (verb === 'diff') return codeBlock((await diffOf(board, id)).trimEnd() || 'No changes.', 'diff');
  if (verb === 'retry') {
    const { text: comment, check, tokens } = draftOf(text ?? '');
    return plainProse(board.act(id, 'retry', comment, { check, tokens }));
  }
  const action = TASK_ACTIONS.find((each) => each === verb);
  return action ? plainProse(board.act(id, action, text)) : USAGE;
}

export function boardCommand(argument: string, { runtime, project }: OpenSession): Promise<string> {
  return orMistake(() => withBoard(runtime, project.cwd, (board) => run(board, argument)));
}
