import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, mkdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, KnackError, messageOf } from '../../config/errors.ts';
import { bodyOf } from '../http.ts';
import type { Hub, HubFile } from './hub.ts';

const STALL_MS = 60_000;
/** For tries in a row that get no further. */
const RETRY_DELAYS_MS = [500, 2000];
const DISK_ERRORS = ['ENOSPC', 'EDQUOT', 'EACCES', 'EPERM', 'EROFS'];

const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size;

/** One file of the hub. It continues where an earlier try stopped, and gets its name once its hash is right. */
export class Download {
  /** Named by the hash, so that a file which has changed on the hub starts afresh. */
  private readonly partial: string;

  constructor(
    private readonly hub: Hub,
    readonly file: HubFile,
    private readonly path: string,
  ) {
    this.partial = `${path}.${file.sha256.slice(0, 12)}.part`;
  }

  get received(): number {
    return sizeOf(this.path) ?? sizeOf(this.partial) ?? 0;
  }

  async run(signal: AbortSignal): Promise<void> {
    if (sizeOf(this.path) !== undefined) return;
    mkdirSync(dirname(this.path), { recursive: true });
    let furthest = this.received;
    for (let failures = 0; this.received < this.file.bytes; ) {
      try {
        await this.fetchRest(signal);
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof KnackError) throw error;
        if (this.received > furthest) {
          furthest = this.received;
          failures = 0;
        }
        const isDisk = DISK_ERRORS.includes(codeOf(error) ?? '');
        const delay = isDisk ? undefined : RETRY_DELAYS_MS[failures++];
        if (delay === undefined)
          throw new KnackError(
            'failed',
            `The download of ${this.file.name} stopped: ${messageOf(error)}. Check the ${isDisk ? 'disk' : 'connection'} and run setup again: it continues where it stopped.`,
          );
        await sleep(delay, undefined, { signal });
      }
    }
    await this.verify(signal);
    renameSync(this.partial, this.path);
  }

  private async fetchRest(cancel: AbortSignal): Promise<void> {
    const stalled = new AbortController();
    const timer = setTimeout(() => stalled.abort(new Error(`nothing came for ${STALL_MS / 1000} s`)), STALL_MS);
    const signal = AbortSignal.any([cancel, stalled.signal]);
    const { url, bytes } = this.file;
    try {
      const response = await this.hub.get(url, { range: `bytes=${this.received}-` }, signal);
      // A server that ignores the range sends the whole file.
      let received = response.status === 206 ? this.received : 0;
      const output = createWriteStream(this.partial, { flags: received ? 'a' : 'w' });
      async function* counted(chunks: AsyncIterable<Buffer>) {
        for await (const chunk of chunks) {
          timer.refresh();
          received += chunk.length;
          yield chunk;
          if (received > bytes) return;
        }
      }
      await pipeline(bodyOf(response), counted, output, { signal });
      if (received < bytes) throw new Error('the file ended early');
    } catch (error) {
      throw stalled.signal.reason ?? error;
    } finally {
      clearTimeout(timer);
    }
  }

  private async verify(signal: AbortSignal): Promise<void> {
    const hash = createHash('sha256');
    await pipeline(createReadStream(this.partial), hash, { signal });
    if (hash.digest('hex') === this.file.sha256) return;
    rmSync(this.partial);
    throw new KnackError('failed', `${this.file.name} arrived damaged, and was deleted. Run setup again.`);
  }
}
