import { GENERATED_MARKS, type TreeChanges, UNSURVEYED } from '../policy/survey.ts';
import type { TreeThread } from './tree-thread.ts';

const MAX_KEPT_PATHS = 20_000;

const watches = new Map<string, TreeWatch>();

/** Tells what has changed in a large repository without a look at each folder. Only on Linux; one for a process. */
export class TreeWatch {
  private readonly holders = new Set<object>();
  private starting: Promise<void> | undefined;
  private thread: TreeThread | undefined;
  /** A reader that has its place in an earlier list has missed something. */
  private changed: string[] = [];

  private constructor(private readonly root: string) {}

  static of(root: string): TreeWatch {
    const watch = watches.get(root) ?? new TreeWatch(root);
    watches.set(root, watch);
    return watch;
  }

  get isRunning(): boolean {
    return this.thread !== undefined;
  }

  /** Resolves once it runs, or has turned out not to work here. */
  async hold(holder: object): Promise<void> {
    if (process.platform !== 'linux') return;
    this.holders.add(holder);
    if (!this.thread) this.starting ??= this.start();
    await this.starting;
  }

  release(holder: object): void {
    this.holders.delete(holder);
    if (this.holders.size === 0) this.stop();
  }

  /** The function gives what has changed since its last call. Undefined, as at first, means that anything may have. */
  reader(): () => TreeChanges | undefined {
    let place: { list: string[]; index: number } | undefined;
    return () => {
      const unwatched = this.catchUp();
      const last = place;
      place = unwatched && { list: this.changed, index: this.changed.length };
      if (!unwatched || last?.list !== this.changed) return undefined;
      return { changed: [...new Set(this.changed.slice(last.index))], unwatched };
    };
  }

  /** Gives the folders that are not watched. */
  private catchUp(): string[] | undefined {
    if (!this.thread) return undefined;
    const news = this.thread.ask();
    if (!news) {
      this.stop();
      this.starting = this.start();
      return undefined;
    }
    if (this.changed.length + news.changed.length > MAX_KEPT_PATHS) this.changed = [];
    else this.changed.push(...news.changed);
    return news.unwatched;
  }

  private async start(): Promise<void> {
    try {
      const { TreeThread } = await import('./tree-thread.ts');
      this.thread = await TreeThread.start({
        root: this.root,
        skipped: UNSURVEYED,
        marks: [...GENERATED_MARKS],
        maxChanged: MAX_KEPT_PATHS,
      });
      if (this.holders.size === 0) this.stop();
    } catch {
      // Without it, its readers look for themselves.
    } finally {
      this.starting = undefined;
    }
  }

  private stop(): void {
    this.thread?.stop();
    this.thread = undefined;
    this.changed = [];
  }
}
