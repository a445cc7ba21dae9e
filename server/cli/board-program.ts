import { type Command, Option } from 'commander';
import type { TaskAction } from '../../protocol/board.ts';
import { MAX_WORKERS } from '../config/board-schema.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { count, numberIn } from './numbers.ts';
import { subcommandsOf } from './subcommands.ts';

const ACTIONS: Record<TaskAction, string> = {
  comment: 'add a comment, which the next attempt reads',
  accept: 'take a task from review to done',
  retry: 'give a task fresh attempts and tokens',
  allow: 'give the approval that a task is blocked on',
  refuse: 'refuse that approval, and let the task go on without',
  cancel: 'stop a task, and keep its branch',
};

const ids = (value: string, earlier: number[] = []) => [...earlier, ...value.split(',').map((id) => count(id.trim()))];

export function addBoardCommands(program: Command, runtime: Runtime, jsonHelp: string): void {
  const load = () => import('./board.ts');
  const board = program.command('board').description('hand tasks to workers, and review what they did');
  const add = subcommandsOf(board, jsonHelp);
  const onTask = (name: string, description: string) => add(name, description).argument('<id>', 'the task', count);

  add('list', "this project's tasks", true).action(async (flags) => (await load()).listTasks(runtime, flags));
  add('add <text...>', 'add a task')
    .option('--check <command>', 'has to pass for the task to be done; without one it ends in review')
    .option('--after <ids>', 'the tasks that it builds on, such as 1,2', ids)
    .option('--assignee <profile>', 'the profile that works on it; by default this one')
    .option('--tokens <count>', 'its budget over all attempts; by default board.tokens', count)
    .action(async (words: string[], flags) => (await load()).addTask(runtime, words.join(' '), flags));
  add('work', 'start workers, and keep watching for tasks')
    .option('--until-idle', 'end when no task is ready or running')
    .option('--workers <count>', 'how many tasks run at once; by default board.workers', numberIn(1, MAX_WORKERS))
    .addOption(new Option('--stops <count>').argParser(Number).hideHelp())
    .action(async (flags) => (await load()).work(runtime, flags));
  add('stop', "stop this project's workers, wherever they were started").action(async (flags) =>
    (await load()).stop(runtime, flags),
  );
  onTask('show', 'a task with its history').action(async (id, flags) => (await load()).showTask(runtime, id, flags));
  onTask('diff', "a task's own changes").action(async (id, flags) => (await load()).showDiff(runtime, id, flags));
  for (const action of Object.keys(ACTIONS) as TaskAction[]) {
    const command = onTask(action, ACTIONS[action])
      .argument(action === 'comment' ? '<text...>' : '[text...]', 'a comment')
      .action(async (id, words: string[], flags) => (await load()).act(runtime, id, action, words.join(' '), flags));
    if (action === 'retry')
      command.option('--check <command>', 'another check').option('--tokens <count>', 'another budget', count);
  }
  board
    .command('worker <id> <holder>', { hidden: true })
    .action(async (id: string, holder: string) =>
      (await import('./board-worker.ts')).beWorker(runtime, { id: Number(id), holder }),
    );
}
