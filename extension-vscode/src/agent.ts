import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { InitializeRequest } from '@agentclientprotocol/sdk';
import * as vscode from 'vscode';
import { type CancellationToken, createMessageConnection, type MessageConnection } from 'vscode-jsonrpc/node';
import type { Method, Params, Results } from '../../protocol/editor.ts';
import { LineReader, LineWriter } from '../../protocol/framing.ts';
import { serverCommand } from './server-command.ts';
import { assertTrusted } from './workspace.ts';

const RESTARTS = { limit: 3, withinMs: 5 * 60_000 };
const EXIT_MS = 3000;

const INTRODUCTION: InitializeRequest = {
  protocolVersion: 1,
  clientCapabilities: {
    fs: { readTextFile: true, writeTextFile: true },
    elicitation: { form: {} },
    _meta: { knack: { diagnostics: true } },
  },
};

/** The failure of a request that the server did not live to answer. */
export class ServerGone extends Error {}

interface Running {
  child: ChildProcess;
  connection: MessageConnection;
  initialized: Promise<unknown>;
  gone?: ServerGone;
}

/** The `knack acp` process. It starts when first needed, and again after a crash, a bounded number of times. */
export class Agent implements vscode.Disposable {
  private running: Running | undefined;
  private crashes: number[] = [];
  private lastWords = '';
  private givenUp: ServerGone | undefined;
  private readonly listeners: ((connection: MessageConnection) => void)[] = [];
  private readonly crashed = new vscode.EventEmitter<void>();
  readonly onCrash = this.crashed.event;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  onRequest<P>(method: string, handle: (params: P, token: CancellationToken) => Promise<object>): void {
    this.listeners.push((connection) => connection.onRequest(method, handle));
  }

  onNotification<P>(method: string, handle: (params: P) => void): void {
    this.listeners.push((connection) => connection.onNotification(method, handle));
  }

  /** One of ACP's own requests. */
  async request<Result>(method: string, params: object, token?: CancellationToken): Promise<Result> {
    assertTrusted();
    if (this.givenUp) throw this.givenUp;
    this.running ??= this.start();
    const { running } = this;
    try {
      await running.initialized;
      this.log.debug(method);
      return await running.connection.sendRequest<Result>(method, params, ...(token ? [token] : []));
    } catch (error) {
      throw running.gone ?? error;
    }
  }

  call<Name extends Method>(method: Name, params: Params<Name>, token?: CancellationToken): Promise<Results[Name]> {
    return this.request(method, params, token);
  }

  notify(method: string, params: object): void {
    void this.running?.connection.sendNotification(method, params);
  }

  /** The next request starts a new process, whatever came before. */
  async reset(): Promise<void> {
    const child = this.running?.child;
    this.dispose();
    this.crashes = [];
    this.givenUp = undefined;
    if (!child?.pid) return;
    // A server that hangs would go on holding its session.
    const timer = setTimeout(() => child.kill('SIGKILL'), EXIT_MS);
    await once(child, 'exit').finally(() => clearTimeout(timer));
  }

  /** The server ends its turns and commands when its input ends. */
  dispose(): void {
    const { running } = this;
    this.running = undefined;
    if (!running) return;
    running.gone ??= new ServerGone('The server was stopped.');
    running.connection.dispose();
    running.child.stdin?.end();
  }

  private start(): Running {
    const { command, args, options } = serverCommand(this.extension, 'acp');
    const child = spawn(command, args, { ...options, windowsHide: true });
    this.log.info(`Started ${[command, ...args].join(' ')} as process ${child.pid}`);
    this.lastWords = '';
    createInterface(child.stderr).on('line', (line) => {
      this.log.warn(line);
      if (/error/i.test(line)) this.lastWords = line.slice(0, 300);
    });
    child.stdin.on('error', () => {});
    const writer = new LineWriter((line) => child.stdin.write(line));
    const connection = createMessageConnection(new LineReader(child.stdout, writer), writer);
    for (const listen of this.listeners) listen(connection);
    connection.listen();
    const running = { child, connection, initialized: connection.sendRequest('initialize', INTRODUCTION) };
    child.on('error', (error) => this.lose(running, error.message));
    child.on('exit', (code, signal) => this.lose(running, signal ?? `exit code ${code}`));
    return running;
  }

  private lose(running: Running, how: string): void {
    if (this.running !== running) return;
    this.log.error(`The server stopped: ${how}`);
    this.crashes = [...this.crashes.filter((at) => Date.now() - at < RESTARTS.withinMs), Date.now()];
    if (this.crashes.length > RESTARTS.limit) {
      const cause = [how, this.lastWords].filter(Boolean).join('; ');
      this.givenUp = new ServerGone(`The server keeps stopping (${cause}). See the log, then restart it.`);
    }
    running.gone = this.givenUp ?? new ServerGone(`The server stopped (${how}).`);
    this.dispose();
    this.crashed.fire();
  }
}
