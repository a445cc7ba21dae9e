import { setTimeout as sleep } from 'node:timers/promises';
import { UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport, SseError } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport, StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { ErrorCode, McpError } from '@modelcontextprotocol/sdk/types.js';
import { codeOf, messageOf } from '../../config/errors.ts';
import type { Environment, Home } from '../../config/home.ts';
import { VERSION } from '../../config/version.ts';
import type { Secrets } from '../../policy/masking.ts';
import { type Challenge, fetchFor } from './http.ts';
import type { LocalEndpoint, RemoteEndpoint, ServerPlan } from './plan.ts';
import { SavedLogin } from './saved-login.ts';
import { StdioTransport } from './stdio.ts';

const GOODBYE_MS = 500;
/** How a server of the older kind answers a POST to its event stream. */
const NOT_STREAMABLE = [400, 404, 405];

export interface Surroundings {
  home: Home;
  secrets: Secrets;
  /** The variables that the session's commands get. */
  environment(): Promise<Environment>;
  /** Whether the settings and the trust, read afresh, still give this plan. */
  confirms(plan: ServerPlan): Promise<boolean>;
}

export interface LinkListener {
  onNoise(): void;
  onListChanged(): void;
  /** It ended without being closed. */
  onLost(reason: string): void;
}

export const statusOf = (error: unknown) =>
  error instanceof StreamableHTTPError || error instanceof SseError ? error.code : undefined;
export const isTimeout = (error: unknown) => error instanceof McpError && error.code === ErrorCode.RequestTimeout;

/** One connection to a server, over any transport. It is not used again once it has ended. */
export class Link {
  client = this.newClient();
  challenge: Challenge | undefined;
  private transport: Transport | undefined;
  private isOpen = false;
  private isProbing = false;
  /** The limit that the server passed, if that ended the connection. */
  private excess: string | undefined;
  private closed: Promise<void> | undefined;

  constructor(
    private readonly endpoint: LocalEndpoint | RemoteEndpoint,
    private readonly surroundings: Surroundings,
    private readonly listener: LinkListener,
  ) {}

  get log(): string {
    return this.transport instanceof StdioTransport ? this.transport.log : '';
  }

  async open(timeout: number): Promise<void> {
    const { endpoint, surroundings, listener } = this;
    if (endpoint.type === 'stdio')
      return this.connect(new StdioTransport(endpoint, await surroundings.environment(), listener.onNoise), timeout);

    const url = new URL(endpoint.url);
    const login = new SavedLogin(surroundings.home, endpoint.url, surroundings.secrets);
    const options = {
      // Without a login, the SDK would contact the login service unasked.
      authProvider: this.takesLogin && login.exists ? login : undefined,
      fetch: fetchFor(endpoint, {
        onChallenge: (challenge) => {
          this.challenge = challenge;
        },
        onExcess: ({ message }) => {
          this.excess = message;
          void this.transport?.close();
        },
      }),
    };
    if (endpoint.type === 'sse') return this.connect(new SSEClientTransport(url, options), timeout);
    await this.connect(new StreamableHTTPClientTransport(url, options), timeout).catch((error) => {
      if (endpoint.type === 'http' || !NOT_STREAMABLE.includes(statusOf(error) ?? 0)) throw error;
      this.client = this.newClient();
      return this.connect(new SSEClientTransport(url, options), timeout).catch((second) =>
        Promise.reject(this.needsLogin(second) ? second : error),
      );
    });
  }

  needsLogin(error: unknown): boolean {
    return this.takesLogin && (error instanceof UnauthorizedError || statusOf(error) === 401);
  }

  /** The cause of a failure, as the end of a sentence. */
  explain(error: unknown): string {
    if (this.transport instanceof StdioTransport && this.transport.ending) return this.transport.ending;
    if (this.excess) return this.excess;
    const status = statusOf(error) ?? 0;
    if (status === 401 || status === 403) return `it refused with HTTP ${status}. Check its key or login`;
    if (status === 404) return 'it answered HTTP 404. Check its url';
    const words = (messageOf(error) || codeOf(error) || 'unknown').replace(/\s+/g, ' ').slice(0, 300);
    return status >= 300 ? `it answered HTTP ${status} (${words})` : words.replace(/\.$/, '');
  }

  close(): Promise<void> {
    this.isOpen = false;
    this.closed ??= this.sayGoodbye().then(() => this.transport?.close());
    return this.closed;
  }

  /** A key in the headers is the user's choice against OAuth. */
  private get takesLogin(): boolean {
    const { endpoint } = this;
    return endpoint.type !== 'stdio' && !new Headers(endpoint.headers).has('authorization');
  }

  private async sayGoodbye(): Promise<void> {
    if (!(this.transport instanceof StreamableHTTPClientTransport)) return;
    const ended = this.transport.terminateSession().catch(() => {});
    await Promise.race([ended, sleep(GOODBYE_MS, undefined, { ref: false })]);
  }

  /** It offers no roots: servers such as server-filesystem would put them in the place of the user's own list. */
  private newClient(): Client {
    const client = new Client({ name: 'knack', title: 'Knack', version: VERSION });
    client.fallbackNotificationHandler = async ({ method }) => {
      if (/^notifications\/(tools|prompts)\/list_changed$/.test(method)) this.listener.onListChanged();
    };
    client.onclose = () => this.lose(new Error('the connection was closed'));
    client.onerror = (error) => this.probe(error);
    return client;
  }

  private async connect(transport: Transport, timeout: number): Promise<void> {
    if (this.closed) throw new Error('it was stopped');
    this.transport = transport;
    await this.client.connect(transport, { timeout });
    this.isOpen = !this.closed;
  }

  /** The SDK leaves a request waiting when its stream breaks. A ping tells a dead server from a dropped stream. */
  private probe(error: Error): void {
    if (error instanceof SseError) this.lose(new Error('its event stream ended'));
    if (!this.isOpen || this.isProbing || !error.message.startsWith('SSE stream disconnected')) return;
    this.isProbing = true;
    void this.client
      .ping()
      .catch((failure) => failure instanceof McpError || this.lose(failure))
      .finally(() => {
        this.isProbing = false;
      });
  }

  private lose(error: unknown): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.listener.onLost(this.explain(error));
  }
}
