import { isInside } from '../policy/paths.ts';
import { stampOf, statsAt } from '../policy/stamp.ts';
import type { FileState, Gap } from '../store/changes.ts';
import type { BaselineKeeper } from './baseline-keeper.ts';
import { MAX_EDIT_BYTES, newFileMode, readState, withExecutable } from './disk.ts';
import type { Git } from './git.ts';
import type { IndexEntry } from './index-entries.ts';
import type { Journal } from './journal.ts';
import { isSameState } from './snapshot.ts';
import { type Comparison, TrackedFiles } from './tracked-files.ts';
import type { LateNews } from './turn-baseline.ts';

const LIMITS = { each: MAX_EDIT_BYTES, all: 64 * 1024 * 1024 };
const MAX_REPOSITORIES = 20;

/** Tells whether a file that was not read has changed. */
function stampAt(path: string): string {
  const stats = statsAt(path);
  return stats ? stampOf(stats) : '';
}

/** git records only whether a file is executable. */
const formerMode = ({ mode }: IndexEntry, current: FileState | undefined) =>
  withExecutable(current?.mode ?? newFileMode(), mode === '100755');

export interface WatchOptions {
  command: string;
  cwd: string;
  /** The roots of the repositories in the project. */
  repositories: string[];
  git: Git | undefined;
  baselines: BaselineKeeper;
  journal: Journal;
  /** A folder that the command cannot write to. */
  scratch: string;
}

/** Journals what one command does to tracked files, and to those that Knack has written. */
export class CommandWatch {
  private readonly watched: Comparison[] = [];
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
    const { repositories, cwd, journal } = options;
    const watch = new CommandWatch(options);
    for (const path of journal.ownFiles) watch.remember(path);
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
    this.earlier.clear();
    const covered = outcomes.filter(({ status }) => status === 'fulfilled').length;
    if (hasEnded && covered === this.options.repositories.length)
      this.reviseGap(covered > 0 ? 'untracked' : 'no_repository');
  }

  private async watchRepository(root: string): Promise<void> {
    const { git, baselines, scratch } = this.options;
    const late: LateNews = {
      changed: (files, comparison) => this.recordChanged(files, comparison),
      unknown: () => this.reviseGap('unwatched'),
    };
    let tracked: Comparison | undefined;
    try {
      tracked = git && ((await baselines.comparisonIn(root, late)) ?? (await TrackedFiles.open(git, root, scratch)));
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

  private async recordTracked(tracked: Comparison): Promise<void> {
    const changed = (await tracked.differing()).filter(({ path }) => !this.earlier.has(path));
    if (changed.length > 0) await this.recordChanged(changed, tracked);
  }

  private async recordChanged(changed: IndexEntry[], tracked: Pick<Comparison, 'formerBytes'>): Promise<void> {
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
