import { TASK_STATES, type TaskAction } from '../../protocol/board.ts';
import { type Board, type Draft, type Terms, withBoard } from '../jobs/board/board.ts';
import { diffOf, holdUp, PLAIN, taskPage } from '../jobs/board/pages.ts';
import { type Shift, Supervisor } from '../jobs/board/supervisor.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type JsonFlag, printReport } from './report.ts';
import { stopSignal } from './stop-signal.ts';
import { stderr, stdout } from './terminal.ts';

const here = (runtime: Runtime, work: (board: Board) => void | Promise<void>) =>
  withBoard(runtime, process.cwd(), work);

const tell = (message: string, flags: JsonFlag) => printReport({ text: message, data: { message } }, flags);

export function listTasks(runtime: Runtime, { json }: JsonFlag): Promise<void> {
  return here(runtime, (board) => {
    const tasks = board.summaries();
    if (json) return stdout.json({ tasks });
    if (tasks.length === 0) return stdout.line('The board is empty. `knack board add TEXT` adds a task.');
    stdout.table([
      ['Id', 'State', 'Attempts', 'Tokens', 'Task', ''],
      ...tasks.map((task) => [task.id, task.state, task.attempts, task.tokens, task.title, holdUp(task)].map(String)),
    ]);
  });
}

export function addTask(runtime: Runtime, text: string, flags: JsonFlag & Omit<Draft, 'text'>): Promise<void> {
  return here(runtime, async (board) => {
    const id = await board.add({ ...flags, text }, 'user');
    if (flags.json) stdout.json(board.summary(board.task(id)));
    else stdout.line(`Added task ${id}.`);
  });
}

export function showTask(runtime: Runtime, id: number, { json }: JsonFlag): Promise<void> {
  return here(runtime, (board) => {
    const task = board.task(id);
    if (json) stdout.json({ ...board.summary(task), text: task.text, check: task.check, notes: board.store.notes(id) });
    else stdout.line(taskPage(board, id, PLAIN));
  });
}

export function showDiff(runtime: Runtime, id: number, { json }: JsonFlag): Promise<void> {
  return here(runtime, async (board) => {
    const diff = await diffOf(board, id);
    if (json) stdout.json({ diff });
    else if (diff) stdout.patch(diff);
    else stderr.line(`Task ${id} has no changes on a branch.`);
  });
}

export function act(runtime: Runtime, id: number, action: TaskAction, text: string, flags: JsonFlag & Terms) {
  return here(runtime, (board) => tell(board.act(id, action, text, flags), flags));
}

export const stop = (runtime: Runtime, flags: JsonFlag) => here(runtime, (board) => tell(board.stop(), flags));

export function work(
  runtime: Runtime,
  flags: JsonFlag & Partial<Pick<Shift, 'untilIdle' | 'workers' | 'stops'>>,
): Promise<void> {
  const { json, workers, stops, untilIdle = false } = flags;
  const signal = stopSignal();
  const report = (line: string) => (json ? stderr : stdout).line(line);
  return here(runtime, async (board) => {
    if (!untilIdle) report('Watching the board. Ctrl+C stops.');
    await new Supervisor(board, { workers, stops, untilIdle, report, signal }).run();
    const tasks = board.summaries();
    const counts = TASK_STATES.flatMap((state) => {
      const { length } = tasks.filter((task) => task.state === state);
      return length > 0 ? `${length} ${state}` : [];
    });
    if (json) stdout.json({ tasks });
    else stdout.line(tasks.length > 0 ? `The board: ${counts.join(', ')}.` : 'The board is empty.');
  });
}
