import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { isInside } from '../../policy/paths.ts';
import type { Library } from '../../skills/library.ts';
import type { ShelfPlace } from '../../skills/shelves.ts';
import { isShared } from '../../skills/skill.ts';
import { statIfExists } from '../../workspace/disk.ts';

const SETTLE_MS = 200;

const nearest = (path: string): string => (statIfExists(path) ? path : nearest(dirname(path)));

/** Without it the home itself would be watched, where each write to the database wakes the watcher. */
function makeFolderInHome({ shelf, root }: ShelfPlace): void {
  try {
    // A project gets its own folder in `projects` only once something is learned there.
    mkdirSync(shelf === 'project' ? dirname(dirname(root)) : root, { recursive: true, mode: 0o700 });
  } catch {
    // Whatever keeps it from being made is reported when a skill is saved there.
  }
}

/** Tells when the files of a library's skills have changed. */
export class ShelfWatch {
  private readonly watchers: FSWatcher[];
  private timer: NodeJS.Timeout | undefined;
  private ready = 0;
  private hasFailed = false;

  constructor(library: Library, onChange: () => void) {
    const changed = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => {
        this.timer = undefined;
        onChange();
      }, SETTLE_MS).unref();
    };
    for (const place of library.places) if (!isShared(place)) makeFolderInHome(place);
    // A shelf that is not there yet is watched from the nearest folder above it.
    this.watchers = library.places.map(({ root }) => {
      const ignored = (path: string) =>
        !(isInside(root, path) || isInside(path, root)) || /[/\\](node_modules|\.git)$/.test(path);
      return watch(nearest(root), { ignored, ignoreInitial: true, followSymlinks: false, depth: 8 })
        .on('all', changed)
        .once('ready', () => this.ready++)
        .on('error', () => {
          this.hasFailed = true;
        });
    });
  }

  /** It watches every shelf, and has told of all that it has seen. */
  get isQuiet(): boolean {
    return this.ready === this.watchers.length && !this.hasFailed && !this.timer;
  }

  async close(): Promise<void> {
    clearTimeout(this.timer);
    await Promise.all(this.watchers.map((watcher) => watcher.close()));
  }
}
