// Works out what taking journal entries back, or making them again, does to each file as it is now.
import { messageOf } from '../config/errors.ts';
import { type ChangeStore, type Entry, type FileState, stateHash, type WayBack } from '../store/changes.ts';
import { assertWritable, removeEmptyFolders } from './disk.ts';
import { merge, overrule } from './merge.ts';
import { isSameContent, isSameState, isSaved, isText, type Snapshot, stateOf } from './snapshot.ts';
import { inFormOf, toPlain } from './text.ts';
import type { Workspace } from './workspace.ts';

export type Direction = 'undo' | 'redo';

export interface Restoration {
  path: string;
  entries: Entry[];
  current: FileState;
  result: FileState;
  /** Later edits by others were kept. */
  isMerged: boolean;
  /** Later edits that were in the way go too. */
  isForced: boolean;
  /** The entries that no earlier, cut-off attempt has written. */
  left: Entry[];
  /** How a redo gives the file back as it is now, where making those entries again might not. */
  wayBack?: WayBack;
  /** Also where the result is only in the editor, and the disk has no such file. */
  needsWrite: boolean;
  /** The file on disk, if it has lines that the editor's unsaved text would overwrite and that Knack has never seen. */
  unseenBytes?: Buffer;
}

interface Request {
  direction: Direction;
  force: boolean;
}

export interface Conflict {
  path: string;
  reason: string;
  /** It is a later edit, which a forced undo would take back. */
  canForce: boolean;
}

class LaterEdit extends Error {}

interface Step {
  from: FileState;
  to: FileState;
}

function eachStep(store: ChangeStore, entries: Entry[], direction: Direction, waysBack: WayBack[]): Step[] {
  return entries.flatMap(({ id }) => {
    const way = waysBack.find(({ first, last }) => first <= id && id <= last);
    if (way) return id === way.last ? { from: way.from, to: way.to } : [];
    const before = store.content(id, 'before');
    const after = store.content(id, 'after');
    return direction === 'undo' ? { from: after, to: before } : { from: before, to: after };
  });
}

/** Steps that follow on from each other become one, so that only their net effect has to merge. */
function stepsOf(store: ChangeStore, entries: Entry[], direction: Direction, waysBack: WayBack[]): Step[] {
  const steps: Step[] = [];
  for (const step of eachStep(store, entries, direction, waysBack)) {
    const last = steps.at(-1);
    if (last && isSameContent(last.to, step.from)) last.to = step.to;
    else steps.push(step);
  }
  return steps;
}

const plain = ({ bytes }: { bytes: Buffer }) => toPlain(bytes.toString());
const modeAfter = (mode: number, { from, to }: Step) => (from?.mode === to?.mode ? mode : (to?.mode ?? 0));

/** Throws the reason if the step cannot be made without losing someone else's work. */
export function applyStep(current: FileState, { from, to }: Step): FileState {
  const mode = current ? modeAfter(current.mode, { from, to }) : (to?.mode ?? 0);
  if (isSameContent(current, from) || isSameContent(current, to)) return to && { bytes: to.bytes, mode };
  if (isSameContent(from, to)) return current && { bytes: current.bytes, mode };
  if (!current) throw new LaterEdit('it has been deleted since');
  if (!from) throw new LaterEdit('another file of that name has been made since');
  if (!to) throw new LaterEdit('it would be deleted, and has been edited since');
  if (![current, from, to].every(({ bytes }) => isText(bytes)))
    throw new LaterEdit('it is not text, and has changed since');
  const merged = merge(plain(from), plain(current), plain(to));
  if ('conflictAt' in merged)
    throw new LaterEdit(`the same lines have been edited since, near line ${merged.conflictAt}`);
  return { bytes: Buffer.from(inFormOf(current.bytes.toString(), merged.text)), mode };
}

/** Makes the step whatever is in its way. Edits to other lines stay. */
function forceStep(current: FileState, step: Step): FileState {
  const { from, to } = step;
  if (isSameContent(from, to) || isSameContent(current, from) || isSameContent(current, to))
    return applyStep(current, step);
  if (!current || !from || !to || ![current, from, to].every(({ bytes }) => isText(bytes))) return to;
  const text = overrule(plain(from), plain(current), plain(to));
  return { bytes: Buffer.from(inFormOf(current.bytes.toString(), text)), mode: modeAfter(current.mode, step) };
}

function canApply(current: FileState, steps: Step[]): boolean {
  try {
    steps.reduce(applyStep, current);
    return true;
  } catch {
    return false;
  }
}

function lineCounts(state: FileState): Map<string, number> {
  const counts = new Map<string, number>();
  for (const line of state ? plain(state).split('\n') : []) counts.set(line, (counts.get(line) ?? 0) + 1);
  return counts;
}

/** Another program may have written the file under the editor's unsaved text. */
function unseenOnDisk(snapshot: Snapshot, steps: Step[]): Buffer | undefined {
  const { bytes, mode } = snapshot;
  if (!bytes || isSaved(snapshot)) return undefined;
  const known = [stateOf(snapshot), ...steps.flatMap(({ from, to }) => [from, to])].map(lineCounts);
  const isKnown = ([line, count]: [string, number]) => known.some((counts) => (counts.get(line) ?? 0) >= count);
  return [...lineCounts({ bytes, mode })].every(isKnown) ? undefined : bytes;
}

function planFile(store: ChangeStore, entries: Entry[], snapshot: Snapshot, { direction, force }: Request) {
  const current = stateOf(snapshot);
  const waysBack = direction === 'redo' ? entries.flatMap(({ id }) => store.wayBack(id) ?? []) : [];
  // An undo that was cut off may have written this file already. The hash does not tell whether it set the mode.
  const hash = stateHash(current);
  const written = entries.findLastIndex((entry) => entry.restoringTo === hash) + 1;
  const made = stepsOf(store, entries.slice(0, written), direction, waysBack);
  const start = current && { ...current, mode: made.reduce(modeAfter, current.mode) };
  const left = entries.slice(written);
  let steps = stepsOf(store, left, direction, waysBack);
  // The edits that an undo merged around may be gone by now. Only those that it forced have to come back.
  const forcedWays = waysBack.filter((way) => way.isForced);
  if (forcedWays.length < waysBack.length && !canApply(start, steps))
    steps = stepsOf(store, left, direction, forcedWays);

  const isForced = force && !canApply(start, steps);
  const result = steps.reduce(isForced ? forceStep : applyStep, start);
  const isMerged = steps.length > 0 && !isSameContent(result, steps.at(-1)?.to ?? null);
  const isChanged = !isSameContent(start, result);
  // Even a clean merge cannot always be reversed, as when both sides would then insert at one place.
  const needsWayBack = direction === 'undo' && isChanged && (isForced || isMerged);
  const ids = left.map(({ id }) => id).sort((a, b) => a - b);
  const wayBack = { first: ids[0] ?? 0, last: ids.at(-1) ?? 0, isForced, from: result, to: start };
  return {
    current,
    result,
    isMerged,
    isForced,
    left,
    wayBack: needsWayBack ? wayBack : undefined,
    needsWrite: !isSameState(current, result) || (result !== null && !snapshot.bytes),
    unseenBytes: isChanged ? unseenOnDisk(snapshot, steps) : undefined,
  };
}

async function snapshotAt(workspace: Workspace, path: string, signal: AbortSignal): Promise<Snapshot> {
  const target = workspace.targetAt(path);
  if (target.real !== path) throw new Error(`it is now a link to ${target.real}`);
  return workspace.snapshot(target, signal);
}

export async function currentState(workspace: Workspace, path: string, signal: AbortSignal): Promise<FileState> {
  return stateOf(await snapshotAt(workspace, path, signal));
}

/** Drops the intents whose write never happened, as after a crash, and the empty folders made for them. */
export async function dropUnwritten(store: ChangeStore, workspace: Workspace, change: number, signal: AbortSignal) {
  for (const { id, path, state, madeFolder } of store.entries(change)) {
    const current =
      state === 'intended' ? await currentState(workspace, path, signal).catch(() => undefined) : undefined;
    if (current === undefined || !isSameContent(current, store.content(id, 'before'))) continue;
    if (madeFolder) removeEmptyFolders(path, madeFolder);
    store.discard(id);
  }
}

/** `entries` come in the order in which they are to be taken back, or made again. Nothing is written. */
export async function planRestore(
  store: ChangeStore,
  workspace: Workspace,
  entries: Entry[],
  request: Request,
  signal: AbortSignal,
): Promise<{ files: Restoration[]; conflicts: Conflict[] }> {
  const byPath = new Map<string, Entry[]>();
  for (const entry of entries) byPath.set(entry.path, [...(byPath.get(entry.path) ?? []), entry]);
  const files: Restoration[] = [];
  const conflicts: Conflict[] = [];
  for (const [path, own] of [...byPath].sort(([a], [b]) => a.localeCompare(b))) {
    try {
      const plan = planFile(store, own, await snapshotAt(workspace, path, signal), request);
      if (!isSameContent(plan.current, plan.result)) assertWritable(path);
      files.push({ path, entries: own, ...plan });
    } catch (error) {
      signal.throwIfAborted();
      conflicts.push({
        path,
        reason: messageOf(error),
        canForce: request.direction === 'undo' && error instanceof LaterEdit,
      });
    }
  }
  return { files, conflicts };
}
