import type { Git } from './git.ts';
import { indexOf, versionOf } from './index-facts.ts';
import { type Comparison, TrackedFiles } from './tracked-files.ts';
import type { TreeWatch } from './tree-watch.ts';
import { knownEntries, type LateNews, TurnBaseline } from './turn-baseline.ts';

/** By then the turn's first request is out, and the model is thinking. */
const HEAD_START_MS = 100;

export interface BaselineParts {
  root: string;
  tree: TreeWatch;
  /** A folder that commands cannot write to. */
  scratch: string;
  findGit(): Promise<Git | undefined>;
}

/** Gives each turn of a session one baseline, where the repository is watched. */
export class BaselineKeeper {
  private turn: { baseline?: Promise<TurnBaseline | undefined>; isUsed?: boolean } | undefined;
  private closing: Promise<void> | undefined;
  /** Until a session has run a command that may write, none is taken ahead. */
  private hasBeenNeeded = false;

  constructor(private readonly parts: BaselineParts) {}

  async during<T>(work: () => Promise<T>): Promise<T> {
    this.turn = {};
    const { turn } = this;
    const timer = this.hasBeenNeeded ? setTimeout(() => this.baseline(), HEAD_START_MS) : undefined;
    try {
      return await work();
    } finally {
      clearTimeout(timer);
      this.turn = undefined;
      const closed = turn.baseline?.then((baseline) => baseline?.close());
      this.closing = Promise.allSettled([this.closing, closed]).then(() => {});
      if (turn.isUsed) await closed;
    }
  }

  /** Undefined where git has to compare before and after this command. */
  async comparisonIn(root: string, late: LateNews): Promise<Comparison | undefined> {
    if (root !== this.parts.root) return undefined;
    this.hasBeenNeeded = true;
    if (this.turn) this.turn.isUsed = true;
    return (await this.baseline())?.forCommand(late);
  }

  async beforeWrite(paths: string[]): Promise<void> {
    if (this.turn?.isUsed) await (await this.turn.baseline)?.beforeWrite(paths);
  }

  /** After the session has let go of the watch. */
  async close(): Promise<void> {
    await this.closing;
    if (!this.parts.tree.isRunning) knownEntries.forget(this.parts.root);
  }

  private baseline(): Promise<TurnBaseline | undefined> | undefined {
    const { turn } = this;
    if (turn && this.parts.tree.isRunning) turn.baseline ??= this.take().catch(() => undefined);
    return turn?.baseline;
  }

  private async take(): Promise<TurnBaseline | undefined> {
    const { root, tree, scratch, findGit } = this.parts;
    const git = versionOf(indexOf(root)) ? await findGit() : undefined;
    return git && TurnBaseline.take(root, await TrackedFiles.open(git, root, scratch), tree);
  }
}
