import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { RequestOptions } from '@modelcontextprotocol/sdk/shared/protocol.js';
import { McpError } from '@modelcontextprotocol/sdk/types.js';
import { until } from '../../code/waiting.ts';
import { codeOf, KnackError } from '../../config/errors.ts';
import { disarmed } from '../../policy/untrusted.ts';
import { type Catalogue, EMPTY, readCatalogue } from './catalogue.ts';
import { isTimeout, Link, type Surroundings, statusOf } from './link.ts';
import { beginLogin, type PendingLogin } from './login.ts';
import type { Obstacle, RemoteEndpoint, ServerPlan } from './plan.ts';
import { SavedLogin } from './saved-login.ts';

const MAX_STOPS = 3;
const RELIST_WAIT_MS = 3000;
const RELIST_REST_MS = 200;

/** A `stopped` server was running, keeps its tools, and is started again by the next call. */
export type ServerState = Obstacle['type'] | 'starting' | 'ready' | 'stopped' | 'failed' | 'needs_login';
export type Request<Result> = (client: Client, options: RequestOptions) => Promise<Result>;

/** One MCP server through its starts and stops. Whatever it does, only a call to it fails. */
export class McpServer {
  state: ServerState = 'starting';
  /** Why it is not ready, as the end of a sentence. */
  reason = '';
  catalogue: Catalogue = EMPTY;
  isNoisy = false;
  /** Resolves when the latest start has ended, either way. */
  started: Promise<void> = Promise.resolve();
  /** Resolves when the latest change of its lists has been read, or is overdue. */
  listed: Promise<unknown> = Promise.resolve();
  private link: Link | undefined;
  private rested: Promise<unknown> = Promise.resolve();
  private isStale = false;
  /** How often it has stopped since it last answered. */
  private stops = 0;
  private refusedToken: string | undefined;
  private loggingIn: AbortController | undefined;

  constructor(
    /** Its switches may be replaced while it runs. */
    public plan: ServerPlan,
    private readonly surroundings: Surroundings,
    private readonly onChange: () => void,
  ) {
    void this.restart();
  }

  get name(): string {
    return this.plan.name;
  }

  get log(): string {
    return this.mask(this.link?.log ?? '');
  }

  /** Someone has logged in since it refused, perhaps in another process. */
  get hasNewLogin(): boolean {
    return this.state === 'needs_login' && this.login.tokens()?.access_token !== this.refusedToken;
  }

  mask(text: string): string {
    return this.surroundings.secrets.mask(text);
  }

  restart(): Promise<void> {
    this.stops = 0;
    return this.start();
  }

  /** A request is sent twice only if the server has said that it did not take the first. */
  async request<Result>(send: Request<Result>, signal: AbortSignal, isRepeat = false): Promise<Result> {
    const link = await this.readyLink(signal);
    const seconds = this.plan.switches.timeout_seconds;
    // The SDK never stops listening to a signal, and would cancel finished requests at the turn's end.
    const own = new AbortController();
    const cancel = () => own.abort('The user cancelled.');
    signal.addEventListener('abort', cancel);
    try {
      const options = { signal: own.signal, timeout: seconds * 1000, resetTimeoutOnProgress: true };
      const result = await send(link.client, options);
      this.stops = 0;
      return result;
    } catch (error) {
      signal.throwIfAborted();
      if (isTimeout(error))
        throw this.failure(`gave no answer or progress for ${seconds} s (timeout_seconds), so the call was cancelled`);
      const isCurrent = link === this.link && this.state === 'ready';
      if (isCurrent && link.needsLogin(error)) this.refuse();
      else if (isCurrent && isConnectionFault(error)) this.lose(link, link.explain(error));
      else if (isCurrent) throw this.failure(`failed: ${link.explain(error)}`);
      if (this.state === 'needs_login') throw this.unavailable();
      // The server has forgotten the session.
      if (statusOf(error) === 404 && !isRepeat) return await this.request(send, signal, true);
      throw this.failure(`stopped during the call, which may have partly run: ${this.reason || 'it was restarted'}`);
    } finally {
      signal.removeEventListener('abort', cancel);
    }
  }

  /** `finished` resolves when the server has been started again with the new login. */
  async logIn(): Promise<PendingLogin> {
    const { remote, login } = this;
    if (new Headers(remote.headers).has('authorization'))
      throw this.failure('has an Authorization header, which is sent instead of a login. Remove that first');
    await this.started;
    this.loggingIn?.abort();
    this.loggingIn = new AbortController();
    const { url, finished } = await beginLogin(remote, this.link?.challenge, login, this.loggingIn.signal);
    return { url, finished: finished.then(() => this.restart()) };
  }

  /** Says whether there was a login. */
  logOut(): boolean {
    const { login } = this;
    if (!login.exists) return false;
    login.forget();
    void this.restart();
    return true;
  }

  async close(): Promise<void> {
    const { link } = this;
    this.link = undefined;
    this.loggingIn?.abort();
    this.plan = { ...this.plan, endpoint: { type: 'off', reason: 'it is no longer in use' } };
    await Promise.all([this.start(), link?.close()]);
  }

  /** Networks come back, so Knack does not give up on a remote server that has once worked. */
  private get isRemote(): boolean {
    return 'url' in this.plan.endpoint;
  }

  private get remote(): RemoteEndpoint {
    const { endpoint } = this.plan;
    if ('url' in endpoint) return endpoint;
    throw 'reason' in endpoint ? this.unavailable() : this.failure('is a local program, which takes no login');
  }

  private get login(): SavedLogin {
    return new SavedLogin(this.surroundings.home, this.remote.url, this.surroundings.secrets);
  }

  private start(): Promise<void> {
    const { endpoint } = this.plan;
    if ('reason' in endpoint) {
      this.enter(endpoint.type, endpoint.reason);
      return Promise.resolve();
    }
    const previous = this.link;
    const link: Link = new Link(endpoint, this.surroundings, {
      onNoise: () => {
        this.isNoisy = true;
      },
      onListChanged: () => this.relist(link),
      onLost: (reason) => this.lose(link, reason),
    });
    this.link = link;
    this.isStale = false;
    this.isNoisy = false;
    const onFailure = this.state === 'stopped' && this.isRemote ? 'stopped' : 'failed';
    this.enter('starting');
    this.started = this.connect(link, previous, onFailure);
    return this.started;
  }

  private async connect(link: Link, previous: Link | undefined, onFailure: ServerState): Promise<void> {
    // It may hold a port or a lock that the next one needs.
    await previous?.close();
    const seconds = this.plan.switches.connect_timeout_seconds;
    const deadline = AbortSignal.timeout(seconds * 1000);
    try {
      // The deadline covers all the steps. The SDK's own, for each request, must not come first.
      const reading = link.open(seconds * 2000).then(() => readCatalogue(link.client, seconds * 2000));
      const catalogue = await until(deadline, reading);
      if (link !== this.link) return;
      this.catalogue = catalogue;
      this.enter('ready');
    } catch (error) {
      const reason = deadline.aborted ? `it was not ready in ${seconds} s (connect_timeout_seconds)` : undefined;
      if (link === this.link && link.needsLogin(error)) this.refuse();
      else if (link === this.link) this.enter(onFailure, reason ?? link.explain(error));
      await link.close();
    }
  }

  private async readyLink(signal: AbortSignal): Promise<Link> {
    // The model may have edited the server's script in this very turn.
    if (this.state === 'stopped' && !(await this.surroundings.confirms(this.plan)))
      throw this.failure(
        'has stopped, and is not started again because its settings or its script changed. See /trust',
      );
    if (this.state === 'stopped' || this.hasNewLogin) void this.start();
    await until(signal, this.started);
    if (this.state === 'ready' && this.link) return this.link;
    throw this.unavailable();
  }

  /** One reading at a time, with a rest after each, however often the server announces a change. */
  private relist(link: Link): void {
    if (this.isStale || link !== this.link) return;
    this.isStale = true;
    const reading = Promise.all([this.started, this.rested])
      .then(async () => {
        if (link !== this.link) return;
        this.isStale = false;
        const catalogue = await readCatalogue(link.client, this.plan.switches.connect_timeout_seconds * 1000);
        if (link !== this.link || this.state !== 'ready') return;
        this.catalogue = catalogue;
        this.onChange();
      })
      .catch(() => {}); // The last list stays in use.
    this.listed = Promise.race([reading, sleep(RELIST_WAIT_MS, undefined, { ref: false })]);
    this.rested = reading.then(() => sleep(RELIST_REST_MS, undefined, { ref: false }));
  }

  private lose(link: Link, reason: string): void {
    if (link !== this.link || this.state !== 'ready') return;
    if (this.isRemote || ++this.stops < MAX_STOPS) this.enter('stopped', reason);
    else this.enter('failed', `${reason}, and it has stopped ${MAX_STOPS} times in a row`);
    void link.close();
  }

  private refuse(): void {
    this.refusedToken = this.login.tokens()?.access_token;
    this.enter('needs_login', 'it needs a login');
  }

  private enter(state: ServerState, reason = ''): void {
    this.state = state;
    this.reason = this.mask(reason);
    if (state === 'failed') this.catalogue = EMPTY;
    this.onChange();
  }

  private unavailable(): KnackError {
    return this.failure(`is not available: ${this.reason}. See /mcp`);
  }

  private failure(what: string): KnackError {
    return new KnackError('failed', disarmed(this.mask(`The MCP server ${this.name} ${what}.`)));
  }
}

/** Not an answer, good or bad, but a sign that the connection or its session is gone. */
function isConnectionFault(error: unknown): boolean {
  if (error instanceof McpError) return false;
  const status = statusOf(error);
  return status === 400 || status === 404 || /^E[A-Z_]+$/.test(codeOf(error) ?? '');
}
