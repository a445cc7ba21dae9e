import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CancellationTokenSource,
  createMessageConnection,
  ErrorCodes,
  type MessageConnection,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
} from 'vscode-jsonrpc/node';
import type * as z from 'zod/mini';
import { LspFrameGuard } from '../../protocol/lsp-frames.ts';
import { KnackError, messageOf } from '../config/errors.ts';
import { validate } from '../config/validate.ts';
import { Child, type Launch } from '../shell/child.ts';
import { until } from './waiting.ts';

const STDERR_CHARS = 300;
/** LSP's ContentModified and ServerCancelled, which both mean "ask again". */
const TRY_AGAIN = [-32801, -32802];
const RETRY_MS = 200;

export interface Listeners {
  onRequest(method: string, params: unknown): unknown;
  onNotification(method: string, params: unknown): void;
}

/** A language server's process, and the messages to and from it. */
export class Connection {
  /** Fires, with the cause, when the server can answer no more. */
  readonly ended: AbortSignal;
  private readonly child: Child;
  private readonly rpc: MessageConnection;
  private stderr = '';

  constructor(
    private readonly title: string,
    launch: Launch,
    listeners: Listeners,
  ) {
    const child = new Child({ ...launch, keepsInput: true });
    const end = new AbortController();
    const fail = (cause: string) => end.abort(new KnackError('failed', `${title} ${cause}`));
    this.child = child;
    this.ended = end.signal;
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.stderr = (this.stderr + text).slice(0, STDERR_CHARS);
    });
    child.exited.then(
      ({ code, signal }) => fail(`ended with ${signal ?? `exit code ${code}`}. ${this.stderr}`.trim()),
      (error) => fail(`did not start. ${messageOf(error)}`),
    );

    const guard = new LspFrameGuard(({ id, isAnswer, excess }) => {
      if (isAnswer)
        return { id, error: { code: ErrorCodes.InternalError, message: `The answer ${excess}. Ask for less.` } };
      fail(`sent a message that ${excess}.`);
      return undefined;
    });
    const reader = new StreamMessageReader(child.stdout.pipe(guard));
    // Its timer for half a message would keep Knack from exiting.
    reader.partialMessageTimeout = 0;
    reader.onError((error) => fail(`sent something that is not LSP: ${error.message.slice(0, STDERR_CHARS)}`));
    // A failed write would be an unhandled rejection in vscode-jsonrpc. The exit tells the cause.
    const writer = new StreamMessageWriter(child.stdin as Writable);
    const write = writer.write.bind(writer);
    writer.write = (message) => write(message).catch(() => {});
    this.rpc = createMessageConnection(reader, writer);
    this.rpc.onRequest((method, params) => listeners.onRequest(method, params));
    this.rpc.onNotification((method, params) => listeners.onNotification(method, params));
    this.rpc.listen();
  }

  notify(method: string, params: object): void {
    // It throws once the server's output has closed, which the next request reports.
    const send = async () => this.rpc.sendNotification(method, params);
    send().catch(() => {});
  }

  async request<T>(method: string, params: object, schema: z.ZodMiniType<T>, signal: AbortSignal): Promise<T> {
    const source = new CancellationTokenSource();
    const send = async () => this.rpc.sendRequest(method, params, source.token);
    try {
      const answer = await this.wait(send(), signal);
      return validate(schema, answer, (problems) => `${this.title} gave a malformed answer: ${problems}.`);
    } catch (error) {
      if (signal.aborted) source.cancel();
      if (signal.aborted || error instanceof KnackError) throw error;
      // Anything else comes of closed pipes, so the exit is near.
      if (!(error instanceof ResponseError)) return this.wait(new Promise<T>(() => {}), signal);
      if (!TRY_AGAIN.includes(error.code))
        throw new KnackError('failed', `${this.title} says: ${error.message.slice(0, STDERR_CHARS)}`);
      await sleep(RETRY_MS, undefined, { signal });
      return this.request(method, params, schema, signal);
    }
  }

  /** Rejects as soon as the signal fires or the server ends. */
  wait<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
    return until(signal, until(this.ended, work));
  }

  /** A server has nothing of Knack's to save, so it is not asked to shut down first. */
  async close(): Promise<void> {
    await this.child.stop();
    this.child.closePipes();
    this.rpc.dispose();
  }
}
