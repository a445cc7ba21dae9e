// In a large repository git compares the working tree once for a turn, and the watcher tells the rest to each command.
// Linux does not report a write through a memory map or a hard link, so git compares again when the turn ends.
import { lstatSync } from 'node:fs';
import { dirname } from 'node:path';
import type { TreeChanges } from '../policy/survey.ts';
import type { IndexEntries, IndexEntry } from './index-entries.ts';
import { indexOf, versionOf } from './index-facts.ts';
import type { Comparison, TrackedFiles } from './tracked-files.ts';
import type { TreeWatch } from './tree-watch.ts';

/** The clock of a file system lags by up to one tick of the kernel. */
const TICK_MS = 10;
/** For more, git is quicker. */
const MAX_LOOKUPS = 1000;

/** For a command that has ended. */
export interface LateNews {
  /** It changed these files unreported. */
  changed(files: IndexEntry[], comparison: Pick<Comparison, 'formerBytes'>): Promise<void>;
  /** What else it changed cannot be told. */
  unknown(): void;
}

interface Run {
  from: number;
  to: number;
  late: LateNews;
}

export class TurnBaseline {
  private readonly runs: Run[] = [];

  private constructor(
    private readonly root: string,
    private readonly tracked: TrackedFiles,
    private readonly entries: IndexEntries,
    private readonly tree: TreeWatch,
    private readonly changes: () => TreeChanges | undefined,
    /** The files that may differ from the index. */
    private readonly unlike: Set<string>,
  ) {}

  /** `tracked` is the baseline's to close from here on. */
  static async take(root: string, tracked: TrackedFiles, tree: TreeWatch): Promise<TurnBaseline> {
    try {
      const changes = readerFromNow(tree);
      const [unlike, entries] = await Promise.all([tracked.unlikeIndex(), tracked.entries()]);
      return new TurnBaseline(root, tracked, entries, tree, changes, new Set(unlike));
    } catch (error) {
      tracked.close();
      throw error;
    }
  }

  /** With another index, other files are tracked. */
  get isCurrent(): boolean {
    return this.tracked.version !== undefined && this.tracked.version === versionOf(indexOf(this.root));
  }

  forCommand(late: LateNews): Comparison {
    const run = { from: Infinity, to: Infinity, late };
    // Its own, since the hooks of parallel calls run side by side.
    const changes = readerFromNow(this.tree);
    this.runs.push(run);
    return {
      unlikeIndex: async () => {
        if (!this.absorb(this.changes())) await this.reconcile();
        run.from = Date.now() - TICK_MS;
        return [...this.unlike];
      },
      differing: async () => {
        run.to = Date.now();
        const files = this.trackedIn(changes()) ?? (await this.tracked.differing());
        for (const { path } of files) this.unlike.add(path);
        return files;
      },
      formerBytes: (files, limits) => this.tracked.formerBytes(files, limits),
      close() {},
    };
  }

  async close(): Promise<void> {
    try {
      if (this.runs.length > 0) await this.reconcile();
    } catch {
      for (const { late } of this.runs) late.unknown();
    } finally {
      this.tracked.close();
    }
  }

  /** Asks git, and gives each change that nobody has reported to the command during which it was made. */
  private async reconcile(): Promise<void> {
    const differing = await this.tracked.differing();
    this.absorb(this.changes());
    const unreported = new Map<Run, IndexEntry[]>();
    for (const file of differing.filter(({ path }) => !this.unlike.has(path))) {
      this.unlike.add(file.path);
      const at = Math.floor(changeTimeOf(file.path));
      const run = this.runs.findLast(({ from, to }) => from <= at && at <= to);
      if (run) unreported.set(run, (unreported.get(run) ?? []).concat(file));
    }
    for (const [run, files] of unreported) await run.late.changed(files, this.tracked);
  }

  /** Says whether the watcher could tell. */
  private absorb(changes: TreeChanges | undefined): boolean {
    const files = this.trackedIn(changes);
    for (const { path } of files ?? []) this.unlike.add(path);
    return files !== undefined;
  }

  /** Undefined where only git can tell, as after a folder has moved. */
  private trackedIn(changes: TreeChanges | undefined): IndexEntry[] | undefined {
    const { entries } = this;
    if (!changes || [...changes.changed, ...changes.unwatched].some((path) => entries.isFolder(path))) return undefined;
    const near = changes.changed.filter((path) => entries.isFolder(dirname(path)));
    return near.length > MAX_LOOKUPS ? undefined : near.flatMap((path) => entries.at(path) ?? []);
  }
}

function readerFromNow(tree: TreeWatch): () => TreeChanges | undefined {
  const changes = tree.reader();
  changes();
  return changes;
}

function changeTimeOf(path: string): number {
  try {
    return lstatSync(path).ctimeMs;
  } catch {
    return Number.NaN;
  }
}
