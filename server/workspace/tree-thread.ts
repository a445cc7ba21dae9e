// Runs `InotifyTree` in a thread, which can be asked without giving way to other work.
import { once } from 'node:events';
import {
  MessageChannel,
  type MessagePort,
  parentPort,
  receiveMessageOnPort,
  Worker,
  workerData,
} from 'node:worker_threads';
import type { TreeChanges } from '../policy/survey.ts';
import { InotifyTree, type TreeShape } from './inotify-tree.ts';

const PATIENCE_MS = 2000;

interface Line {
  port: MessagePort;
  /** Set to 1 once an answer is on the port. */
  answered: Int32Array;
}

export class TreeThread {
  private constructor(
    private readonly worker: Worker,
    private readonly line: Line,
  ) {}

  /** Resolves once every folder is watched, and rejects where that cannot be done. It keeps no process alive. */
  static async start(treeShape: TreeShape): Promise<TreeThread> {
    const { port1, port2 } = new MessageChannel();
    const answered = new Int32Array(new SharedArrayBuffer(4));
    const worker = new Worker(import.meta.filename, {
      workerData: { treeShape, port: port2, answered },
      transferList: [port2],
      resourceLimits: { maxYoungGenerationSizeMb: 2 },
    });
    const ready = once(worker, 'message');
    // After the listener is added, which would undo it.
    worker.on('error', () => {}).unref();
    await ready;
    return new TreeThread(worker, { port: port1, answered });
  }

  /** After an undefined, the thread is of no more use. */
  ask(): TreeChanges | undefined {
    const { port, answered } = this.line;
    Atomics.store(answered, 0, 0);
    port.postMessage(null);
    Atomics.wait(answered, 0, 0, PATIENCE_MS);
    return receiveMessageOnPort(port)?.message;
  }

  stop(): void {
    void this.worker.terminate();
  }
}

function serve({ treeShape, port, answered }: Line & { treeShape: TreeShape }): void {
  const folders = new InotifyTree(treeShape);
  port.on('message', async () => {
    port.postMessage(await folders.take().catch(() => undefined));
    Atomics.store(answered, 0, 1);
    Atomics.notify(answered, 0);
  });
  parentPort?.postMessage('ready');
}

// The thread runs this same file.
if (workerData?.treeShape) serve(workerData);
