// Who may work on a task, and how an attempt ends. Each change is one transaction that checks the fencing token.
import { randomBytes, randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import type { Home } from '../../config/home.ts';
import { lockPath, tryLock } from '../../store/lock.ts';
import type { TaskRow, TaskStore } from '../../store/tasks.ts';
import { withSharedLocks } from '../folders.ts';
import { spentReason } from './board.ts';

export interface Claim {
  id: number;
  holder: string;
}

export type Ending =
  { kind: 'failed' | 'blocked' | 'done' | 'review'; text: string } | { kind: 'asking'; text: string; question: string };

/** A fencing token, with a lock that the system drops when this process dies. */
export interface Holder {
  token: string;
  release(): void;
}

/** Undefined while a living process has that token. */
export function takeHolder(home: Home, token: string = randomUUID()): Holder | undefined {
  const shared = withSharedLocks(home);
  const name = `claim-${token}`;
  const lock = tryLock(shared, name);
  const release = () => {
    lock?.release();
    rmSync(lockPath(shared, name), { force: true });
  };
  return lock && { token, release };
}

/** The attempt is charged here, so that no kind of crash can evade the limit. */
export function claim(store: TaskStore, { id, project }: TaskRow, holder: string, workers: number): boolean {
  return store.transaction(() => {
    const task = store.ready(project).find((each) => each.id === id);
    if (!task || store.held(project).length >= workers) return false;
    // The suffix keeps apart the branches of two homes.
    const branch = task.branch ?? `knack/task-${id}-${randomBytes(2).toString('hex')}`;
    store.update(id, { state: 'running', holder, branch, attempts: task.attempts + 1 });
    store.note(id, 'event', 'knack', `Attempt ${task.attempts + 1} started.`);
    return true;
  });
}

/** Does the work only if the claim stands, and says whether it did. */
export function whileHeld(store: TaskStore, { id, holder }: Claim, work: (task: TaskRow) => void): boolean {
  return store.transaction(() => {
    const task = store.get(id);
    if (task?.holder !== holder) return false;
    work(task);
    return true;
  });
}

/** Gives up on the holder, which can change nothing from now on. */
export const takeOver = (store: TaskStore, lost: Claim, holder: string) =>
  whileHeld(store, lost, ({ id }) => store.update(id, { holder }));

/** Every attempt ends here, whichever process ends it. False if the claim was lost. */
export function endAttempt(store: TaskStore, held: Claim, ending: Ending): boolean {
  return whileHeld(store, held, (task) => {
    const { id } = task;
    store.update(id, { holder: null });
    // The user cancelled it meanwhile.
    if (task.state !== 'running') return;
    if (ending.kind === 'failed') store.note(id, 'failure', 'knack', `Attempt ${task.attempts} failed: ${ending.text}`);
    const { state, text } = outcomeOf(task, ending);
    const question = ending.kind === 'asking' ? ending.question : null;
    store.update(id, { state, question, reason: state === 'blocked' ? text : null });
    if (state === 'open') return;
    store.note(id, 'ending', 'knack', `${HEADINGS[state]}: ${text}`);
    store.update(id, { hasNews: 1 });
  });
}

const HEADINGS = { blocked: 'Blocked', review: 'Ready for review', done: 'Done' };

function outcomeOf({ attempts, attemptLimit, tokens, tokenLimit }: TaskRow, { kind, text }: Ending) {
  if (kind !== 'failed') return { state: kind === 'asking' ? ('blocked' as const) : kind, text };
  if (tokens >= tokenLimit) return { state: 'blocked' as const, text: spentReason(tokens, tokenLimit) };
  if (attempts < attemptLimit) return { state: 'open' as const, text };
  return { state: 'blocked' as const, text: `No attempts are left after ${attempts}. The last: ${text}` };
}
