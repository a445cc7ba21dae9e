// One inotify watch for each folder of a tree. chokidar would take one for each file, and cannot tell when it has
// caught up or lost events.
import { type FSWatcher, lstatSync, readdirSync, readFileSync, statfsSync, watch } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { TreeChanges } from '../policy/survey.ts';

/** ext2 to 4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs. On a network, another machine's changes are not reported. */
const LOCAL_FILE_SYSTEMS = new Set([0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0x2fc12fc1, 0x01021994, 0x794c7630]);
/** The editor needs the user's watches too. */
const SHARE_OF_WATCHES = 0.25;
const OUT_OF_WATCHES = new Set<unknown>(['ENOSPC', 'EMFILE', 'ENOMEM']);

const kernelLimit = (name: string) => Number(readFileSync(`/proc/sys/fs/inotify/${name}`, 'utf8'));

export interface TreeShape {
  root: string;
  /** The names of folders that are not entered. */
  skipped: string[];
  /** The names of files beside which no folder is entered. */
  marks: string[];
  maxChanged: number;
}

/** It needs a thread to itself, whose queue of events nothing else fills. Throws where it cannot watch the tree. */
export class InotifyTree {
  private readonly folders = new Map<string, { watcher: FSWatcher; inner: Set<string> }>();
  private readonly unwatched = new Set<string>();
  private readonly changed = new Set<string>();
  private readonly maxFolders = kernelLimit('max_user_watches') * SHARE_OF_WATCHES;
  private readonly maxQueued = kernelLimit('max_queued_events');
  private readonly footing: string;
  private readonly device: number;
  private queued = 0;
  private hasLostTrack = false;

  constructor(private readonly shape: TreeShape) {
    if (!LOCAL_FILE_SYSTEMS.has(statfsSync(shape.root).type)) throw new Error('The file system is not local.');
    this.device = lstatSync(shape.root).dev;
    this.footing = this.footingNow();
    this.enter(shape.root);
  }

  /** All that has changed between the last call and this one. Undefined once that can no longer be told. */
  async take(): Promise<TreeChanges | undefined> {
    await queueIsRead();
    if (this.hasLostTrack || this.footingNow() !== this.footing) return undefined;
    const changed = [...this.changed];
    this.changed.clear();
    for (const path of changed) this.leave(path);
    for (const path of changed) if (this.folders.has(dirname(path))) this.enter(path);
    return { changed, unwatched: [...this.unwatched] };
  }

  /** No event tells of a mount, or that a folder above the root has moved. */
  private footingNow(): string {
    const { root } = this.shape;
    const { dev, ino } = lstatSync(root);
    const [unescaped = root] = root.split(/[\s\\]/);
    const mounts = readFileSync('/proc/self/mountinfo', 'utf8').split('\n');
    return [dev, ino, ...mounts.filter((line) => line.includes(` ${unescaped}`))].join();
  }

  private enter(folder: string): void {
    if (this.folders.has(folder)) return;
    const parent = this.folders.get(dirname(folder));
    try {
      const stats = lstatSync(folder, { throwIfNoEntry: false });
      if (!stats?.isDirectory()) return;
      parent?.inner.add(folder);
      const isSkipped = parent && this.shape.skipped.includes(basename(folder));
      if (isSkipped || stats.dev !== this.device) this.unwatched.add(folder);
      else this.watch(folder);
    } catch (error) {
      if (!(error instanceof Error && 'code' in error) || OUT_OF_WATCHES.has(error.code)) throw error;
      parent?.inner.add(folder);
      this.unwatched.add(folder);
    }
  }

  /** The watch comes before the reading, so that nothing falls between them. */
  private watch(folder: string): void {
    if (this.folders.size >= this.maxFolders) throw new Error('There are too many folders.');
    const watcher = watch(folder, (_, name) => this.hear(join(folder, name ?? ''))).on('error', () => {
      this.hasLostTrack = true;
    });
    const inner = new Set<string>();
    this.folders.set(folder, { watcher, inner });
    const entries = readdirSync(folder, { withFileTypes: true });
    const isMarked = folder !== this.shape.root && entries.some(({ name }) => this.shape.marks.includes(name));
    for (const entry of entries) {
      if (!entry.isDirectory()) continue;
      const path = join(folder, entry.name);
      inner.add(path);
      if (isMarked) this.unwatched.add(path);
      else this.enter(path);
    }
  }

  /** A folder that has changed may be another one now, or lie elsewhere. */
  private leave(path: string): void {
    const known = this.folders.get(path);
    this.unwatched.delete(path);
    this.folders.get(dirname(path))?.inner.delete(path);
    if (!known) return;
    this.folders.delete(path);
    known.watcher.close();
    this.countQueued();
    for (const inner of known.inner) this.leave(inner);
  }

  private hear(path: string): void {
    const { root } = this.shape;
    // An event of a watched folder itself bears its name. A root that is made anew may have the old one's inode.
    const mayBeRoot = path === join(root, basename(root));
    this.countQueued();
    if (mayBeRoot || this.changed.size === this.shape.maxChanged) this.hasLostTrack = true;
    else this.changed.add(path);
  }

  /**
   * libuv hides that the kernel's queue has overflowed, but reads it whole, so a full queue shows as a long burst.
   * Closing a watch queues an event too, which libuv drops.
   */
  private countQueued(): void {
    if (++this.queued > this.maxQueued / 2) this.hasLostTrack = true;
    if (this.queued > 1) return;
    void queueIsRead().then(() => {
      this.queued = 0;
    });
  }
}

/** The kernel queues an event before the call that causes it returns, and libuv polls between two immediates. */
async function queueIsRead(): Promise<void> {
  await setImmediate();
  await setImmediate();
}
