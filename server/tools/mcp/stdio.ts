import { statSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { type JSONRPCMessage, JSONRPCMessageSchema } from '@modelcontextprotocol/sdk/types.js';
import { jsonExcess, MAX_FRAME_BYTES } from '../../../protocol/json-limits.ts';
import { KnackError, messageOf } from '../../config/errors.ts';
import type { Environment } from '../../config/home.ts';
import { parseJson } from '../../config/validate.ts';
import { Child } from '../../shell/child.ts';
import type { LocalEndpoint } from './plan.ts';

const LOG_CHARS = 2000;
const EXIT_GRACE_MS = 500;
/** A server that floods its output gets about a tenth of Knack's time. */
const REST_PER_WORK = 9;

/** What programs need to run at all. Anything more has to be in the server's `env`. */
const BASICS =
  /^(PATH|HOME|USER|LOGNAME|SHELL|TERM|LANG|TMPDIR|APPDATA|LOCALAPPDATA|HOMEDRIVE|HOMEPATH|USERNAME|USERPROFILE|PROGRAMFILES|PROCESSOR_ARCHITECTURE|SYSTEMDRIVE|SYSTEMROOT|COMSPEC|PATHEXT|TEMP|TMP)$/i;

function readPaced(stream: Readable, take: (text: string) => void): void {
  stream.setEncoding('utf8').on('data', (text: string) => {
    const began = performance.now();
    take(text);
    stream.pause();
    setTimeout(() => stream.resume(), (performance.now() - began) * REST_PER_WORK);
  });
}

/** A server as a child process. The SDK's own transport would leave the server's children running. */
export class StdioTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  /** Why it ended by itself. */
  ending: string | undefined;
  private child: Child | undefined;
  private closed: Promise<void> | undefined;
  private unfinished = '';
  private tail = '';

  constructor(
    private readonly endpoint: LocalEndpoint,
    private readonly inherited: Environment,
    private readonly onNoise: () => void,
  ) {}

  /** The end of what it has printed beside the protocol. */
  get log(): string {
    return stripVTControlCharacters(this.tail).trim();
  }

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.endpoint;
    if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
      throw new KnackError('invalid', `its cwd, ${cwd}, is not a folder`);
    const basics = Object.fromEntries(Object.entries(this.inherited).filter(([name]) => BASICS.test(name)));
    this.child = new Child({ file: command, args, cwd, env: { ...basics, ...env }, keepsInput: true });
    readPaced(this.child.stdout, (text) => this.take(text));
    readPaced(this.child.stderr, (text) => this.keep(text));
    this.child.exited.then(
      ({ code, signal }) => this.end(signal ? `it was ended by ${signal}` : `it exited with code ${code}`),
      (error) =>
        this.end(
          messageOf(error).endsWith('ENOENT')
            ? `the program ${command} was not found. Install it, or give its whole path`
            : messageOf(error),
        ),
    );
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.child?.stdin?.write(`${JSON.stringify(message)}\n`);
  }

  close(): Promise<void> {
    this.closed ??= this.stop();
    return this.closed;
  }

  private async stop(): Promise<void> {
    const { child } = this;
    child?.stdin?.end();
    await Promise.race([child?.exited.catch(() => {}), sleep(EXIT_GRACE_MS, undefined, { ref: false })]);
    await child?.stop();
    child?.closePipes();
    this.onclose?.();
  }

  private end(reason: string): void {
    if (!this.closed) this.ending = reason;
    void this.close();
  }

  private take(text: string): void {
    if (this.ending) return;
    const lines = text.split('\n');
    lines[0] = this.unfinished + lines[0];
    this.unfinished = lines.pop() ?? '';
    if (this.unfinished.length > MAX_FRAME_BYTES) this.end('it sent a message of over 32 MiB');
    const noise: string[] = [];
    for (const line of lines.map((each) => each.trim()).filter(Boolean)) {
      const excess = line.startsWith('{') && jsonExcess(line, 'bulk');
      if (excess) {
        this.end(`it sent a message that ${excess}`);
        return;
      }
      const message = line.startsWith('{') && JSONRPCMessageSchema.safeParse(parseJson(line)).data;
      if (message) this.onmessage?.(message);
      else noise.push(line);
    }
    if (noise.length === 0) return;
    this.keep(`${noise.join('\n')}\n`);
    this.onNoise();
  }

  private keep(text: string): void {
    this.tail = (this.tail + text).slice(-LOG_CHARS);
  }
}
