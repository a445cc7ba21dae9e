// Tells the inbox of tasks that have come to rest.
import type { InboxItem, InboxNews } from '../../store/inbox.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { addToInbox } from '../inbox.ts';
import { type Board, titleOf } from './board.ts';
import { nextStep } from './pages.ts';

const STATES: Partial<Record<TaskRow['state'], string>> = {
  blocked: 'blocked',
  review: 'ready for review',
  done: 'done',
};

function newsOf(board: Board, task: TaskRow): InboxNews {
  const { id, state, branch, attempts, cwd } = task;
  const ending = board.store.notes(id).findLast(({ kind }) => kind === 'ending');
  const advice = [`See \`knack board show ${id}\`.`, ...nextStep(board.summary(task))].join(' ');
  return {
    source: 'board',
    folder: cwd,
    isFailure: state === 'blocked',
    key: `${branch} ${attempts}`,
    title: `Task ${id} is ${STATES[state]}: ${titleOf(task)}`,
    body: `${ending?.text}\n\n${advice}`,
  };
}

/** The mark is cleared after the item is stored, so a supervisor that dies leaves the news to the next one. */
export function postNews(board: Board): InboxItem[] {
  const { runtime, store, project } = board;
  if (store.withNews(project.key).length === 0) return [];
  return store.transaction(() =>
    store.withNews(project.key).flatMap((task) => {
      // The user may have retried or cancelled it meanwhile.
      const item = STATES[task.state] && addToInbox(runtime, newsOf(board, task));
      store.update(task.id, { hasNews: 0 });
      return item || [];
    }),
  );
}
