// Holds LSP's frames to the limits. vscode-jsonrpc would gather and parse whatever length a header announces.
import { Transform, type TransformCallback } from 'node:stream';
import { FRAME_EXCESS, jsonExcess, MAX_FRAME_BYTES } from './json-limits.ts';
import { catchingUp, EDGE_BYTES, type Outline, outlineOf } from './overload.ts';

const HEADER_END = '\r\n\r\n';
const MAX_HEADER_BYTES = 8192;
const NOTHING: Buffer = Buffer.alloc(0);

export interface Refused extends Outline {
  excess: string;
  /** The first document that it names. */
  uri?: string;
}

/** Passes on whole frames. One that is past a limit is dropped, and `onRefused` may give a message to take its place. */
export class LspFrameGuard extends Transform {
  private header = NOTHING;
  /** Of the body that is being read. */
  private length: number | undefined;
  private received = 0;
  private pieces: Buffer[] = [];
  private frames = 0;

  constructor(private readonly onRefused: (refused: Refused) => object | undefined) {
    super();
  }

  override _transform(chunk: Buffer, _encoding: string, done: TransformCallback): void {
    this.frames = 0;
    for (let rest = chunk; rest.length > 0; )
      rest = this.length === undefined ? this.readHeader(rest) : this.readBody(rest, this.length);
    const backlog = catchingUp(this.frames);
    if (backlog) void backlog.then(() => done());
    else done();
  }

  /** This and `readBody` return the bytes that they did not use. */
  private readHeader(bytes: Buffer): Buffer {
    const all = this.header.length > 0 ? Buffer.concat([this.header, bytes]) : bytes;
    const end = all.indexOf(HEADER_END);
    this.header = end < 0 && all.length <= MAX_HEADER_BYTES ? all : NOTHING;
    if (end < 0) {
      if (this.header === NOTHING)
        this.refuse({ id: null, isAnswer: false, excess: 'has a header over the limit of 8 KiB' });
      return NOTHING;
    }
    const header = all.subarray(0, end + HEADER_END.length);
    const length = header.toString('latin1').match(/^content-length:\s*(\d+)/im)?.[1];
    // The library says what is wrong with it.
    if (length === undefined) this.push(header);
    else this.length = Number(length);
    return all.subarray(header.length);
  }

  private readBody(bytes: Buffer, length: number): Buffer {
    const piece = bytes.subarray(0, length - this.received);
    this.received += piece.length;
    this.pieces.push(piece);
    if (length > MAX_FRAME_BYTES && this.received > 2 * EDGE_BYTES) {
      const kept = Buffer.concat(this.pieces);
      this.pieces = [kept.subarray(0, EDGE_BYTES), kept.subarray(-EDGE_BYTES)];
    }
    if (this.received === length) this.endFrame(length);
    return bytes.subarray(piece.length);
  }

  private endFrame(length: number): void {
    const body = Buffer.concat(this.pieces);
    [this.pieces, this.length, this.received] = [[], undefined, 0];
    this.frames++;
    const excess = length > MAX_FRAME_BYTES ? FRAME_EXCESS : jsonExcess(body.toString('latin1'), 'bulk');
    if (excess) {
      const [head, tail] = [body.subarray(0, EDGE_BYTES).toString(), body.subarray(-EDGE_BYTES).toString()];
      const uri = (head + tail).match(/"uri"\s*:\s*"([^"]*)"/)?.[1]?.replaceAll('\\/', '/');
      this.refuse({ ...outlineOf(head, tail), excess, uri });
    } else this.pass(body);
  }

  private refuse(refused: Refused): void {
    const substitute = this.onRefused(refused);
    if (substitute) this.pass(Buffer.from(JSON.stringify({ jsonrpc: '2.0', ...substitute })));
  }

  private pass(body: Buffer): void {
    this.push(`Content-Length: ${body.length}${HEADER_END}`);
    this.push(body);
  }
}
