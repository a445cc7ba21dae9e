// What a checkout and its copy on an SSH host held when they last agreed. All sessions and processes share it.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import type { Home } from '../config/home.ts';
import { namesIn } from '../config/listing.ts';
import { tryLock } from '../store/lock.ts';
import { writeWhole } from './disk.ts';
import { hashOf } from './text.ts';

export interface MirrorRecords {
  /** The project's folder of records. */
  folder: string;
  home: Home;
}

export interface Agreement {
  readonly name: string;
  /** The stamps of a path here and there. An empty one means that it is missing. */
  readonly agreed: Map<string, [local: string, remote: string]>;
  /** The copy counts the exchanges too. If it is behind, it is not the one that was agreed with. */
  round: number;
  save(): void;
}

const LOCK_POLL_MS = 50;

const recordSchema = z.object({
  root: z.string(),
  destination: z.string(),
  /** The copy's folder. It is random, so a copy whose record is lost is never mistaken for news. */
  name: z.string().check(z.regex(/^[\w-]+$/)),
  round: z.number(),
  agreed: z.array(z.tuple([z.string(), z.tuple([z.string(), z.string()])])),
});
type Stored = z.infer<typeof recordSchema>;

function readRecord(file: string): Stored | undefined {
  try {
    return recordSchema.parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    return undefined;
  }
}

export class MirrorRecord {
  private readonly file: string;

  constructor(
    private readonly records: MirrorRecords,
    private readonly root: string,
    private readonly destination: string,
  ) {
    this.file = join(records.folder, `${hashOf(`${root}\n${destination}`).slice(0, 16)}.json`);
  }

  /** Runs `work` alone, and stores what it has made of the agreement, even if it fails. */
  async hold<T>(freshName: string, work: (agreement: Agreement) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const { root, destination, file } = this;
    const take = () => tryLock(this.records.home, `mirror-${basename(file, '.json')}`);
    let lock = take();
    for (; !lock; lock = take()) await sleep(LOCK_POLL_MS, undefined, { signal });
    try {
      const { name = freshName, round = 0, agreed: pairs } = readRecord(file) ?? {};
      const agreed = new Map(pairs);
      const save = () => {
        const stored: Stored = { root, destination, name, round: agreement.round, agreed: [...agreed] };
        writeWhole(file, Buffer.from(JSON.stringify(stored)));
      };
      const agreement: Agreement = { name, agreed, round, save };
      return await work(agreement).finally(save);
    } finally {
      lock.release();
    }
  }

  /** The project's copies at this destination whose checkout is gone, as a finished task's worktree is. */
  orphans(): { name: string; forget(): void }[] {
    const { folder } = this.records;
    return namesIn(folder).flatMap((each) => {
      const file = join(folder, each);
      const record = readRecord(file);
      const isOrphan = record?.destination === this.destination && !existsSync(record.root);
      return isOrphan ? { name: record.name, forget: () => rmSync(file, { force: true }) } : [];
    });
  }
}
