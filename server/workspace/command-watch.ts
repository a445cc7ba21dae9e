import { randomUUID } from 'node:crypto';
import { lstatSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { isInside } from '../policy/paths.ts';
import { stampOf } from '../policy/stamp.ts';
import type { FileState, Gap } from '../store/changes.ts';
import { MAX_EDIT_BYTES, newFileMode, readState, withExecutable } from './disk.ts';
import type { Git } from './git.ts';
import type { Journal } from './journal.ts';
import { isSameState } from './snapshot.ts';
import { type Differing, TrackedFiles } from './tracked-files.ts';

const LIMITS = { each: MAX_EDIT_BYTES, all: 64 * 1024 * 1024 };
const MAX_REPOSITORIES = 20;

/** Tells whether a file that was not read has changed. */
function stampAt(path: string): string {
  try {
    return stampOf(lstatSync(path));
  } catch {
    return '';
  }
}

/** git records only whether a file is executable. */
const formerMode = ({ mode }: Differing, current: FileState | undefined) =>
  withExecutable(current?.mode ?? newFileMode(), mode === '100755');

export interface WatchOptions {
  command: string;
  cwd: string;
  /** The roots of the repositories in the project. */
  repositories: string[];
  git: Git | undefined;
  journal: Journal;
  /** A folder that the command cannot write to. */
  scratch: string;
}

/** Journals what one command does to tracked files, and to those that Knack has written. */
export class CommandWatch {
  private readonly watched: TrackedFiles[] = [];
  /** The files whose content git does not have. */
  private readonly earlier = new Map<string, { stamp: string; state: FileState | undefined }>();
  private readonly reviseGap: (kind: Gap['kind']) => void;
  private readonly writesBefore: number;
  private room = LIMITS.all;
  private couldWrite = (_path: string) => true;

  private constructor(private readonly options: WatchOptions) {
    this.writesBefore = options.journal.writes;
    // This stands if Knack is killed before the command ends.
    this.reviseGap = options.journal.leaveOut({ kind: 'unwatched', subject: options.command });
  }

  static async start(options: WatchOptions): Promise<CommandWatch> {
    const { repositories, cwd, journal, scratch } = options;
    const watch = new CommandWatch(options);
    for (const path of journal.ownFiles) watch.remember(path);
    mkdirSync(scratch, { recursive: true, mode: 0o700 });
    const nearFirst = repositories.toSorted((a, b) => Number(isInside(b, cwd)) - Number(isInside(a, cwd)));
    await Promise.all(nearFirst.slice(0, MAX_REPOSITORIES).map((root) => watch.watchRepository(root)));
    return watch;
  }

  /** `hasEnded` is false for a job that goes on in the background. What the command could not write, others changed. */
  async finish(hasEnded: boolean, couldWrite = this.couldWrite): Promise<void> {
    this.couldWrite = couldWrite;
    for (const [path, { stamp, state }] of this.earlier) {
      if (state !== undefined || stampAt(path) !== stamp) this.record(path, state, readState(path));
    }
    const outcomes = await Promise.allSettled(this.watched.map((tracked) => this.recordTracked(tracked)));
    for (const tracked of this.watched) tracked.close();
    const covered = outcomes.filter(({ status }) => status === 'fulfilled').length;
    if (hasEnded && covered === this.options.repositories.length)
      this.reviseGap(covered > 0 ? 'untracked' : 'no_repository');
  }

  private async watchRepository(root: string): Promise<void> {
    const { git, scratch } = this.options;
    let tracked: TrackedFiles | undefined;
    try {
      tracked = git && (await TrackedFiles.open(git, root, join(scratch, `${randomUUID()}.index`)));
      for (const path of (await tracked?.unlikeIndex()) ?? []) if (isInside(root, path)) this.remember(path);
      if (tracked) this.watched.push(tracked);
    } catch {
      tracked?.close(); // The command still runs, and stays on record as unwatched.
    }
  }

  private remember(path: string): void {
    if (this.earlier.has(path)) return;
    const state = this.room > 0 ? readState(path) : undefined;
    this.room -= state?.bytes.length ?? 0;
    this.earlier.set(path, { stamp: stampAt(path), state });
  }

  private async recordTracked(tracked: TrackedFiles): Promise<void> {
    const changed = (await tracked.differing()).filter(({ path }) => !this.earlier.has(path));
    if (changed.length === 0) return;
    const former = await tracked.formerBytes(changed, LIMITS);
    for (const file of changed) {
      const bytes = file.mode.startsWith('100') ? former.get(file.path) : undefined;
      const after = readState(file.path);
      this.record(file.path, bytes && { bytes, mode: formerMode(file, after) }, after);
    }
  }

  private record(path: string, found: FileState | undefined, after: FileState | undefined): void {
    const { journal, command } = this.options;
    if (!this.couldWrite(path)) return;
    if (found !== undefined && after !== undefined && isSameState(found, after)) return;
    // A subagent beside this command may have changed the file, and has journalled that itself.
    const left = journal.leftSince(this.writesBefore, path);
    const before = left === undefined ? found : left;
    if (before === undefined || after === undefined) journal.leaveOut({ kind: 'file', subject: path });
    else if (!isSameState(before, after)) journal.record({ path, before, after, command });
  }
}
