// In a large repository git compares the working tree once for a turn, and the watcher tells the rest to each command.
// Linux does not report a write through a memory map or a hard link, so git compares again when the turn ends.
import { dirname } from 'node:path';
import { statsAt } from '../policy/stamp.ts';
import type { TreeChanges } from '../policy/survey.ts';
import type { IndexEntries, IndexEntry } from './index-entries.ts';
import { IndexFacts, indexOf, versionOf } from './index-facts.ts';
import type { Comparison, TrackedFiles } from './tracked-files.ts';
import type { TreeWatch } from './tree-watch.ts';

/** The clock of a file system lags by up to one tick of the kernel. */
const TICK_MS = 10;
/** For more, git is quicker. */
const MAX_LOOKUPS = 1000;
/** Tracked files that no watch covers, such as fixtures in a `node_modules`, are read around each command. */
const MAX_UNWATCHED_BYTES = 4 * 1024 * 1024;

export const knownEntries = new IndexFacts<IndexEntries>();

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
  private readonly unwatchedFiles = new Map<string, IndexEntry[]>();
  private isOutdated = false;

  private constructor(
    private readonly root: string,
    private readonly tracked: TrackedFiles,
    private readonly entries: IndexEntries,
    private readonly tree: TreeWatch,
    private readonly sinceCatchUp: () => TreeChanges | undefined,
    /** The files that may differ from the index. */
    private readonly unlike: Set<string>,
  ) {}

  /** `tracked` is the baseline's to close from here on. */
  static async take(root: string, tracked: TrackedFiles, tree: TreeWatch): Promise<TurnBaseline> {
    try {
      const changes = readerFromNow(tree);
      const [unlike, entries] = await Promise.all([
        tracked.unlikeIndex(),
        knownEntries.of(root, tracked.version, () => tracked.entries()),
      ]);
      return new TurnBaseline(root, tracked, entries, tree, changes, new Set(unlike));
    } catch (error) {
      tracked.close();
      throw error;
    }
  }

  /** Undefined once the index has changed, since other files may be tracked then. */
  async forCommand(late: LateNews): Promise<Comparison | undefined> {
    if (!this.isOutdated && !(this.tracked.version && this.tracked.version === versionOf(indexOf(this.root)))) {
      this.isOutdated = true;
      await this.settleRuns();
    }
    if (this.isOutdated) return undefined;
    const run = { from: Infinity, to: Infinity, late };
    // A reader of its own, since the hooks of parallel calls run side by side.
    const sinceStart = readerFromNow(this.tree);
    this.runs.push(run);
    return {
      unlikeIndex: async () => {
        await this.catchUp();
        run.from = Date.now() - TICK_MS;
        return [...this.unlike];
      },
      differing: async () => {
        run.to = Date.now();
        const files = this.trackedIn(sinceStart()) ?? (await this.differingAfter(run));
        this.doubt(files);
        return files;
      },
      formerBytes: (files, limits) => this.tracked.formerBytes(files, limits),
      close() {},
    };
  }

  /** A write would hide that a command has changed the file unreported. */
  async beforeWrite(paths: string[]): Promise<void> {
    if (this.runs.length === 0) return;
    try {
      await this.catchUp();
      await this.attribute(paths.flatMap((path) => this.entries.at(path) ?? []));
    } catch {
      this.giveUpRuns();
    }
  }

  async close(): Promise<void> {
    await this.settleRuns().finally(() => this.tracked.close());
  }

  private async settleRuns(): Promise<void> {
    if (this.runs.length === 0) return;
    await this.reconcile().catch(() => this.giveUpRuns());
    this.runs.length = 0;
  }

  private giveUpRuns(): void {
    for (const { late } of this.runs) late.unknown();
  }

  private async catchUp(): Promise<void> {
    const reported = this.trackedIn(this.sinceCatchUp());
    if (reported) this.doubt(reported);
    else await this.reconcile();
  }

  private async reconcile(): Promise<void> {
    const differing = await this.tracked.differing();
    this.doubt(this.trackedIn(this.sinceCatchUp()) ?? []);
    await this.attribute(differing);
  }

  /** By git, which also finds what was written unreported before the run. A file that came in a folder keeps its time. */
  private async differingAfter(run: Run): Promise<IndexEntry[]> {
    const differing = await this.tracked.differing();
    const older = new Set(
      differing.filter(({ path }) => {
        const stats = statsAt(path);
        return stats && stats.ctimeMs < run.from && stats.ino % 2 ** 32 === this.entries.at(path)?.inode;
      }),
    );
    await this.attribute([...older]);
    return differing.filter((file) => !older.has(file));
  }

  /** Gives each change that nobody has reported to the command during which it was made, if any. */
  private async attribute(files: IndexEntry[]): Promise<void> {
    const unreported = files.filter(({ path }) => !this.unlike.has(path));
    this.doubt(unreported);
    const runs = unreported.map(({ path }) => {
      const at = Math.floor(statsAt(path)?.ctimeMs ?? 0);
      return this.runs.findLast(({ from, to }) => from <= at && at <= to);
    });
    for (const run of new Set(runs)) {
      const own = unreported.filter((_, index) => runs[index] === run);
      await run?.late.changed(own, this.tracked);
    }
  }

  private doubt(files: IndexEntry[]): void {
    for (const { path } of files) this.unlike.add(path);
  }

  /** The files that may have changed. Undefined where only git can tell, as after a folder has moved. */
  private trackedIn(changes: TreeChanges | undefined): IndexEntry[] | undefined {
    const { entries } = this;
    if (!changes || changes.changed.some((path) => entries.isFolder(path))) return undefined;
    const near = changes.changed.filter((path) => entries.isFolder(dirname(path)));
    const unwatched = changes.unwatched.flatMap((folder) => (entries.isFolder(folder) ? this.filesIn(folder) : []));
    const unwatchedBytes = unwatched.reduce((sum, { size = 0 }) => sum + size, 0);
    if (near.length + unwatched.length > MAX_LOOKUPS || unwatchedBytes > MAX_UNWATCHED_BYTES) return undefined;
    return [...near.sort().flatMap((path) => entries.at(path) ?? []), ...unwatched];
  }

  private filesIn(folder: string): IndexEntry[] {
    const files = this.unwatchedFiles.get(folder) ?? this.entries.below(folder);
    this.unwatchedFiles.set(folder, files);
    return files;
  }
}

function readerFromNow(tree: TreeWatch): () => TreeChanges | undefined {
  const changes = tree.reader();
  changes();
  return changes;
}
