// JSON-RPC as ACP frames it, one message a line, for vscode-jsonrpc.
import type { Readable } from 'node:stream';
import {
  AbstractMessageReader,
  AbstractMessageWriter,
  type DataCallback,
  Disposable,
  ErrorCodes,
  Message,
  type MessageReader,
  type MessageWriter,
} from 'vscode-jsonrpc/node';
import { FRAME_EXCESS, jsonExcess, MAX_FRAME_BYTES } from './json-limits.ts';
import { catchingUp, EDGE_BYTES, type Outline, outlineOf } from './overload.ts';

const NEWLINE = 0x0a;
const LSP_CANCEL = '$/cancelRequest';
const ACP_CANCEL = '$/cancel_request';

const decoder = new TextDecoder();

type Id = string | number | null;
type Frame = Record<string, unknown>;

const isFrame = (value: unknown): value is Frame =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const isId = (value: unknown): value is Id => value === null || typeof value === 'string' || typeof value === 'number';

/**
 * vscode-jsonrpc drops a request whose id is null, and confuses 1 with "1". So it is given each id as JSON text,
 * and the writer turns that back.
 */
const innerId = (id: Id) => JSON.stringify(id);

/** `isAwaited` marks a request: the work stands still until the other side has seen it. */
export type LineSink = (line: string, isAwaited: boolean) => void;

export class LineWriter extends AbstractMessageWriter implements MessageWriter {
  /** Hears each reply once it is written. */
  onReplied: (() => void) | undefined;

  constructor(private readonly writeLine: LineSink) {
    super();
  }

  async write(message: Message): Promise<void> {
    if (Message.isResponse(message)) {
      this.send({ ...message, id: JSON.parse(String(message.id)) });
      this.onReplied?.();
    } else if (Message.isNotification(message) && message.method === LSP_CANCEL && isFrame(message.params)) {
      this.send({ method: ACP_CANCEL, params: { requestId: message.params.id } });
    } else this.send({ ...message });
  }

  refuse(id: Id, code: number, message: string): void {
    this.send({ id, error: { code, message } });
  }

  end(): void {}

  private send(frame: Frame): void {
    this.writeLine(`${JSON.stringify({ jsonrpc: '2.0', ...frame })}\n`, 'id' in frame && 'method' in frame);
  }
}

/** Answers malformed frames itself, since vscode-jsonrpc would leave them without a reply. */
export class LineReader extends AbstractMessageReader implements MessageReader {
  /** Hears each request before it is queued. */
  onRequest: (() => void) | undefined;
  private pieces: Buffer[] = [];
  private size = 0;

  constructor(
    private readonly input: Readable,
    private readonly writer: LineWriter,
  ) {
    super();
  }

  listen(deliver: DataCallback): Disposable {
    const onData = (chunk: Buffer) => {
      let [start, lines] = [0, 0];
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        this.collect(chunk.subarray(start, end), deliver);
        this.endLine(deliver);
        start = end + 1;
        lines++;
      }
      this.collect(chunk.subarray(start), deliver);
      const backlog = catchingUp(lines);
      if (backlog) this.input.pause();
      void backlog?.then(() => this.input.resume());
    };
    this.input.on('data', onData).on('end', () => this.endLine(deliver));
    return Disposable.create(() => this.input.off('data', onData));
  }

  /** An oversized frame is refused as soon as it passes the limit, and the rest of it is not kept. */
  private collect(piece: Buffer, deliver: DataCallback): void {
    if (this.size > MAX_FRAME_BYTES) return;
    this.size += piece.length;
    this.pieces.push(piece);
    if (this.size <= MAX_FRAME_BYTES) return;
    const head = Buffer.concat(this.pieces, EDGE_BYTES).toString();
    this.pieces = [];
    this.refuse(outlineOf(head), FRAME_EXCESS, deliver);
  }

  /** A refused answer fails the request that waits for it. */
  private refuse({ id, isAnswer }: Outline, excess: string, deliver: DataCallback): void {
    const error = { code: ErrorCodes.InvalidRequest, message: `The message ${excess}. Send less at once.` };
    const failed = { jsonrpc: '2.0', id, error };
    if (isAnswer) deliver(failed);
    else this.writer.refuse(id, error.code, error.message);
  }

  private endLine(deliver: DataCallback): void {
    const line = decoder.decode(Buffer.concat(this.pieces));
    [this.pieces, this.size] = [[], 0];
    if (!line.trim()) return;
    const excess = jsonExcess(line);
    if (excess) {
      this.refuse(outlineOf(line.slice(0, EDGE_BYTES), line.slice(-EDGE_BYTES)), excess, deliver);
      return;
    }
    let value: unknown;
    try {
      value = JSON.parse(line);
    } catch {
      this.writer.refuse(null, ErrorCodes.ParseError, 'The line is not valid JSON. Send one JSON-RPC message a line.');
      return;
    }
    const message = this.admit(value);
    if (message) deliver({ ...message, jsonrpc: '2.0' });
  }

  private admit(value: unknown): Frame | undefined {
    const frame = isFrame(value) ? value : {};
    const { id, method, params } = frame;
    if (method === undefined && isId(id) && ('result' in frame || 'error' in frame)) return frame;
    if (frame.jsonrpc !== '2.0' || typeof method !== 'string' || !(id === undefined || isId(id))) {
      const message =
        'Not a JSON-RPC 2.0 request. Send one object with jsonrpc, method and id; batches are not supported.';
      this.writer.refuse(isId(id) ? id : null, ErrorCodes.InvalidRequest, message);
      return undefined;
    }
    if (id !== undefined) {
      this.onRequest?.();
      return { id: innerId(id), method, params };
    }
    if (method === ACP_CANCEL && isFrame(params) && isId(params.requestId)) {
      return { method: LSP_CANCEL, params: { id: innerId(params.requestId) } };
    }
    // The library's own `$/` notifications trust their parameters.
    return method.startsWith('$/') ? undefined : { method, params };
  }
}
