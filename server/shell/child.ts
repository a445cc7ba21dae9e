import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import crossSpawn from 'cross-spawn';
import { KnackError } from '../config/errors.ts';
import type { Environment } from '../config/home.ts';
import { ProcessTree } from './reaper.ts';

/** How long output may trail the exit. A process left in the background keeps the pipes open for ever. */
const DRAIN_MS = 200;
const GRACE_MS = 500;

export interface Launch {
  file: string;
  args: string[];
  cwd: string;
  env: Environment;
  input?: string | Buffer;
  /** Its input stays open: it is a server, or takes the end of its input for the end of Knack. */
  keepsInput?: boolean;
}

export interface Exit {
  code: number | null;
  signal: string | null;
  /** Something that it started still holds its output open. */
  leftRunning: boolean;
}

/** The one door for processes: no terminal, none of Knack's own streams, and a group of its own. */
export class Child {
  readonly stdin: Writable | null;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Rejects if the program could not be started. */
  readonly exited: Promise<Exit>;
  /** Lets Knack exit while the process runs, which then ends it. */
  readonly unref: () => void;
  private readonly tree: ProcessTree | undefined;

  constructor({ file, args, cwd, env, input, keepsInput }: Launch) {
    const options = { cwd, env, detached: process.platform !== 'win32', windowsHide: true };
    // On Windows, `npx` and its like are batch files, which Node does not start by itself.
    const start = keepsInput ? (crossSpawn as typeof spawn) : spawn;
    const child =
      input === undefined && !keepsInput
        ? spawn(file, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] })
        : start(file, args, options);
    // Before any input, which a command may be waiting for in order to start.
    this.tree = child.pid === undefined ? undefined : new ProcessTree(child.pid);
    this.stdin = child.stdin?.on('error', () => {}) ?? null;
    if (!keepsInput) this.stdin?.end(input);
    else if (input) this.stdin?.write(input);
    this.unref = () => {
      child.unref();
      for (const pipe of child.stdio) (pipe as Socket | null)?.unref();
    };
    this.stdout = child.stdout;
    this.stderr = child.stderr;
    this.exited = new Promise((resolve, reject) => {
      child.on('error', (error) => reject(new KnackError('failed', `Cannot start ${file}: ${error.message}`)));
      child.on('exit', (code, signal) => {
        const finish = (leftRunning: boolean) => {
          clearTimeout(drain);
          child.removeAllListeners('close');
          this.tree?.leaderExited();
          resolve({ code, signal, leftRunning });
        };
        // The immediate lets output that is already waiting be read first, after a stall of the event loop.
        const drain = setTimeout(() => setImmediate(() => child.listenerCount('close') && finish(true)), DRAIN_MS);
        child.on('close', () => finish(false));
      });
    });
  }

  get isAlive(): boolean {
    return this.tree?.isAlive ?? false;
  }

  /** Asks the whole tree to end, then makes it. Returns even if a process survives. */
  async stop(): Promise<void> {
    this.tree?.signal('SIGTERM');
    await Promise.race([this.exited.catch(() => {}), sleep(GRACE_MS, undefined, { ref: false })]);
    this.kill();
  }

  /** Lets Knack exit although a process that escaped the tree still holds the pipes. */
  closePipes(): void {
    this.stdout.destroy();
    this.stderr.destroy();
  }

  kill(): void {
    this.tree?.signal('SIGKILL');
  }

  /** Waits for the exit, and then ends what it has left running. */
  async finish(): Promise<Exit> {
    const exit = await this.exited;
    if (exit.leftRunning) this.kill();
    else this.tree?.killGroup();
    this.closePipes();
    return exit;
  }
}

export interface Captured {
  code: number | null;
  stdout: Buffer;
  stderr: string;
  /** It was stopped at a limit, so the output is only a beginning. */
  cut: boolean;
}

/** Runs one of Knack's own helpers, such as ripgrep or git, within a time and an output limit. It leaves no child. */
export async function capture(
  launch: Launch,
  limits: { ms: number; bytes: number; signal?: AbortSignal },
): Promise<Captured> {
  limits.signal?.throwIfAborted();
  const child = new Child(launch);
  const chunks: Buffer[] = [];
  let size = 0;
  let stderr = '';
  let cut = false;
  const stop = () => {
    cut = true;
    child.kill();
  };
  child.stdout.on('data', (chunk: Buffer) => {
    if (size <= limits.bytes) chunks.push(chunk);
    size += chunk.length;
    if (size > limits.bytes) stop();
  });
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(0, 2000);
  });
  const timer = setTimeout(stop, limits.ms);
  limits.signal?.addEventListener('abort', stop);
  try {
    const { code } = await child.finish();
    limits.signal?.throwIfAborted();
    return { code, stdout: Buffer.concat(chunks), stderr, cut };
  } finally {
    clearTimeout(timer);
    limits.signal?.removeEventListener('abort', stop);
  }
}
