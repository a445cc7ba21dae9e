import { KnackError, messageOf } from '../../config/errors.ts';
import type { Change, ChangeStore, Entry, Gap } from '../../store/changes.ts';
import { tryLock } from '../../store/lock.ts';
import { removeEmptyFolders } from '../../workspace/disk.ts';
import { keepDisplaced } from '../../workspace/displaced.ts';
import { type BranchSwitch, switchSince } from '../../workspace/reflog.ts';
import {
  type Conflict,
  type Direction,
  dropUnwritten,
  planRestore,
  type Restoration,
} from '../../workspace/restore.ts';
import { isSameState } from '../../workspace/snapshot.ts';
import { hashOf } from '../../workspace/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Runtime } from '../runtime.ts';
import { reopenRejected } from './review.ts';

const PROGRESS_MS = 3000;

export interface Selection {
  direction: Direction;
  /** In the order in which they are taken back, or made again. */
  changes: Change[];
  /** The changes whose gaps the user should hear of. */
  passed: Change[];
}

export interface FileOutcome {
  path: string;
  action: 'restored' | 'merged' | 'deleted' | 'recreated' | 'unchanged';
  /** Later edits that were in the way went too. */
  forced?: true;
  /** The disk had lines that the editor's unsaved text lacked. */
  overwritten?: true;
  /** The command during which the file had changed. */
  command?: string;
}

export interface UndoReport {
  direction: Direction;
  /** `stopped` means that a conflict, or being on another branch, kept anything from being written. */
  status: 'done' | 'previewed' | 'stopped' | 'nothing';
  changes: string[];
  files: FileOutcome[];
  conflicts: Conflict[];
  notCovered: Gap[];
  /** The folder with a copy of each file that lost text of the user's. */
  copies?: string;
  /** The undo is hindered, and the change was made on another branch. */
  switched?: BranchSwitch;
}

export interface UndoOptions {
  preview?: boolean;
  /** Leaves the files with conflicts as they are, and does the rest. */
  skipConflicts?: boolean;
  /** An undo also takes back the later edits that are in its way. */
  force?: boolean;
  /** Stops where the change lies on another branch, which would otherwise count as undone. */
  heedsBranch?: boolean;
  /** Ties the undo to a rewind of the conversation, so that one redo brings back both. */
  at?: number;
  /** Hears every few seconds how far a slow one has got. An editor can take a second for each file. */
  onProgress?(text: string): void;
}

function actionOf({ current, result, isMerged, isForced, needsWrite }: Restoration): FileOutcome['action'] {
  if (isSameState(current, result)) return needsWrite ? 'recreated' : 'unchanged';
  if (!result) return 'deleted';
  if (!current) return 'recreated';
  return isMerged && !isForced ? 'merged' : 'restored';
}

function statusOf(changes: Change[], isHindered: boolean, options: UndoOptions): UndoReport['status'] {
  if (changes.length === 0) return 'nothing';
  if (options.preview) return 'previewed';
  return isHindered && !options.skipConflicts ? 'stopped' : 'done';
}

/** Takes changes back and makes them again: all their files, or at a conflict none. */
export class Undo {
  private readonly store: ChangeStore;
  private progress = '';

  constructor(
    private readonly runtime: Runtime,
    private readonly workspace: Workspace,
    private readonly signal: AbortSignal,
  ) {
    this.store = runtime.store.changes;
  }

  /** The last of these changes that touched a file, or for a redo those that were undone last. */
  async select(direction: Direction, history: Change[]): Promise<Selection> {
    if (direction === 'redo') {
      const last = lastUndoneAt(history);
      const changes = history.filter(({ undoneAt }) => undoneAt === last).reverse();
      return { direction, changes, passed: changes.filter((change) => this.wasDropped(change)) };
    }
    const passed: Change[] = [];
    for (const change of history.filter(({ undoneAt }) => undoneAt === null)) {
      passed.push(change);
      await dropUnwritten(this.store, this.workspace, change.id, this.signal);
      if (this.store.entries(change.id).length > 0) return { direction, changes: [change], passed };
      // Going past it would undo an older change in its place.
      if (this.wasDropped(change)) break;
    }
    return { direction, changes: [], passed };
  }

  async run(selection: Selection, options: UndoOptions = {}): Promise<UndoReport> {
    const lock = tryLock(this.runtime.home, `undo-${hashOf(this.workspace.project.repository).slice(0, 16)}`);
    if (!lock) throw new KnackError('busy', 'Another window is undoing a change in this project. Try again.');
    this.progress = 'Still reading the files. None is written yet.';
    const reports = setInterval(() => options.onProgress?.(this.progress), PROGRESS_MS);
    try {
      return await this.restore(selection, options);
    } finally {
      clearInterval(reports);
      lock.release();
    }
  }

  private async restore({ direction, changes, passed }: Selection, options: UndoOptions): Promise<UndoReport> {
    const { store, workspace } = this;
    const entries = changes.flatMap((change) => this.entriesFor(direction, change));
    const force = direction === 'undo' && options.force === true;
    const { files, conflicts } = await planRestore(store, workspace, entries, { direction, force }, this.signal);
    const isAbsent = files.every((file) => actionOf(file) === 'unchanged' && file.left.length > 0);
    const isHindered = (isAbsent && options.heedsBranch) || conflicts.length > 0;
    const switched = direction === 'undo' && isHindered ? this.switchAfter(entries) : undefined;
    const status = statusOf(changes, conflicts.length > 0 || switched !== undefined, options);
    const copies =
      status === 'done' ? keepDisplaced(this.runtime.home, workspace.project.repository, files) : undefined;
    if (status === 'done') {
      await this.writeAll(direction, files, copies);
      const restored = files.flatMap((file) => file.entries);
      store.recordRestore(changes, restored, direction === 'undo' ? (options.at ?? Date.now()) : null);
      if (direction === 'undo') reopenRejected(this.runtime.store, changes, restored);
      this.audit(direction, changes, files);
    }
    const shown = (gap: Gap) => (gap.kind === 'file' ? { ...gap, subject: workspace.display(gap.subject) } : gap);
    return {
      direction,
      status,
      changes: changes.map(({ label }) => label),
      files: files.map((file) => ({
        path: this.workspace.displayReal(file.path),
        action: actionOf(file),
        forced: file.isForced || undefined,
        overwritten: file.unseenBytes && true,
        command: file.entries.find(({ command }) => command)?.command ?? undefined,
      })),
      conflicts: conflicts.map((conflict) => ({ ...conflict, path: workspace.displayReal(conflict.path) })),
      notCovered: passed.flatMap(({ id }) => store.gaps(id).map(shown)),
      copies,
      switched,
    };
  }

  private switchAfter([last]: Entry[]): BranchSwitch | undefined {
    const time = last && this.store.endedAt(last.id);
    return time === undefined ? undefined : switchSince(this.workspace.project.repository, time);
  }

  private entriesFor(direction: Direction, { id }: Change): Entry[] {
    const entries = this.store.entries(id).filter(({ state }) => (state === 'undone') === (direction === 'redo'));
    return direction === 'undo' ? entries.reverse() : entries;
  }

  private wasDropped({ id }: Change): boolean {
    return this.store.gaps(id).some(({ kind }) => kind === 'dropped');
  }

  private async writeAll(direction: Direction, files: Restoration[], copies: string | undefined): Promise<void> {
    try {
      for (const [done, file] of files.entries()) {
        this.progress = `Still writing: ${done} of ${files.length} files are done.`;
        await this.write(direction, file);
      }
    } catch (error) {
      if (!copies) throw error;
      throw new KnackError('failed', `${messageOf(error)}\nCopies of your files as they were are in ${copies}`);
    }
  }

  private async write(direction: Direction, file: Restoration): Promise<void> {
    const { path, entries, current, result } = file;
    if (file.needsWrite) {
      if (direction === 'undo') this.store.setWayBack(file.left, file.wayBack);
      this.store.intendRestore(entries, result);
      await this.workspace.restore(path, current, result);
    }
    for (const { madeFolder } of entries) if (madeFolder && !result) removeEmptyFolders(path, madeFolder);
  }

  private audit(action: Direction, changes: Change[], files: Restoration[]): void {
    this.runtime.store.audit.add({
      project: this.workspace.project.key,
      session: changes[0]?.session ?? null,
      action,
      subject: files.map(({ path }) => this.workspace.displayReal(path)).join(', '),
      outcome: 'approved',
      detail: changes.map(({ label }) => label).join('; '),
    });
  }
}

export function lastUndoneAt(history: Change[]): number {
  return history.reduce((last, { undoneAt }) => Math.max(last, undoneAt ?? 0), 0);
}
