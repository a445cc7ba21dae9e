// What a batch keeps in the home. Each file appears whole or not at all, so a kill loses no finished run.

import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isMissing, KnackError, messageOf } from '../../config/errors.ts';
import type { Home } from '../../config/home.ts';
import { namesIn } from '../../config/listing.ts';
import { pathKey, realPath } from '../../policy/paths.ts';
import type { Trajectory } from '../../runtime/export/terms.ts';
import type { StopReason } from '../../store/events.ts';
import { type Lock, tryLock } from '../../store/lock.ts';
import { writeWhole } from '../../workspace/disk.ts';
import type { Project } from '../../workspace/project.ts';
import { hashOf } from '../../workspace/text.ts';
import { erase } from '../folders.ts';

export interface Start {
  /** Names the batch's usage rows. */
  id: string;
  /** Every run starts from it, also after a resume. */
  commit: string;
}

export interface Result {
  /** `answered` still waits for its check. `error` says nothing of the model's work, and is run again. */
  state: 'answered' | 'passed' | 'failed' | 'unchecked' | 'error';
  ending: StopReason;
  steps: number;
  tokens: number;
  cost: number | null;
  seconds: number;
  /** The files that it changed. */
  files: string[];
  answer: string;
  /** Why the turn ended early. */
  trouble?: string;
  checkOutput?: string;
  /** The limit that stopped it. With a higher one, it is run again. */
  stoppedAt?: [option: string, value: number];
}

function readJson<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8'));
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw new KnackError('failed', `${path} is damaged: ${messageOf(error)}. --fresh starts the batch anew.`);
  }
}

function save(path: string, content: Buffer | object): void {
  writeWhole(path, Buffer.isBuffer(content) ? content : Buffer.from(`${JSON.stringify(content)}\n`), 0o600);
}

export class BatchFolder {
  readonly path: string;
  private readonly name: string;

  constructor(
    private readonly home: Home,
    { workspace }: Project,
    private readonly file: string,
  ) {
    this.name = hashOf(JSON.stringify([workspace, realPath(resolve(file))].map((path) => pathKey(path)))).slice(0, 12);
    this.path = join(realPath(home.root), 'batches', this.name);
  }

  lock(): Lock {
    const lock = tryLock(this.home, `batch-${this.name}`);
    if (!lock) throw new KnackError('busy', `${this.file} is being run by another process. Wait for it, or stop it.`);
    return lock;
  }

  /** The first start's terms, which are these if there was none. */
  start(commit: string): Start {
    const path = join(this.path, 'batch.json');
    const earlier = readJson<Start>(path);
    if (earlier) return earlier;
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    const start = { id: `batch-${randomUUID()}`, commit };
    save(path, { ...start, file: resolve(this.file) });
    return start;
  }

  scratchOf(name: string): string {
    return join(this.path, 'scratch', name);
  }

  /** Removes the scratch folders, except these. */
  sweep(kept: string[]): void {
    const scratch = this.scratchOf('');
    if (kept.length === 0) erase(scratch);
    for (const name of namesIn(scratch)) if (!kept.includes(name)) erase(join(scratch, name));
  }

  patchOf(key: string): string | null {
    const path = this.fileOf(key, 'changes.patch');
    return existsSync(path) ? path : null;
  }

  result(key: string): Result | undefined {
    return readJson(this.fileOf(key, 'result.json'));
  }

  forget(key: string): void {
    erase(this.fileOf(key, ''));
  }

  saveWork(key: string, trajectory: Trajectory, patch: Buffer): void {
    save(this.fileOf(key, 'trajectory.json'), trajectory);
    if (patch.length > 0) save(this.fileOf(key, 'changes.patch'), patch);
  }

  saveResult(key: string, result: Result): void {
    save(this.fileOf(key, 'result.json'), result);
  }

  saveReport(report: object): void {
    save(join(this.path, 'report.json'), report);
  }

  /** Those of the finished runs, whose `checks` is what the prompt's own check said. */
  trajectories(): { name: string; read(): Trajectory }[] {
    const has = (key: string) => ['result.json', 'trajectory.json'].every((name) => existsSync(this.fileOf(key, name)));
    const keys = namesIn(join(this.path, 'runs')).filter(has);
    if (keys.length === 0)
      throw new KnackError('not_found', `${this.file} has no runs in this folder. Run \`knack batch\` on it first.`);
    return keys.map((key) => ({
      name: `Run ${key}`,
      read: () => {
        const trajectory = readJson<Trajectory>(this.fileOf(key, 'trajectory.json'));
        if (!trajectory) throw new KnackError('not_found', 'It has just been removed.');
        const state = this.result(key)?.state;
        const checks = state === 'passed' || state === 'failed' ? state : 'none';
        return { ...trajectory, outcome: { ...trajectory.outcome, checks } };
      },
    }));
  }

  private fileOf(key: string, name: string): string {
    return join(this.path, 'runs', key, name);
  }
}
