import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Budget } from '../../agent/budget.ts';
import { codeOf, KnackError, messageOf } from '../../config/errors.ts';
import { readJson } from './body.ts';
import { doChore, isChore } from './chores.ts';
import { Completion, sendError, sendJson, unixTime } from './completion.ts';
import { Conversations, type Site } from './conversations.ts';
import { ApiError, asApiError, quoted } from './errors.ts';
import { type Admission, checkHost, checkKey, checkOrigin } from './guards.ts';
import { checkModel, MODEL_NAME, readChatRequest } from './request.ts';

const LOOPBACK = '127.0.0.1';
/** For a request to arrive whole. Its reply has no limit. */
const REQUEST_TIMEOUT_MS = 60_000;
const MAX_CONNECTIONS = 1000;

const METHODS = new Map([
  ['/v1/chat/completions', 'POST'],
  ['/v1/models', 'GET'],
]);

/** The agent behind OpenAI's Chat Completions API. */
export class ApiServer {
  private readonly http = createServer({ requestTimeout: REQUEST_TIMEOUT_MS }, (request, response) => {
    this.route(request, response).catch((error: unknown) => this.fail(request, response, error));
  });
  private readonly model = { id: MODEL_NAME, object: 'model', created: unixTime(), owned_by: 'knack' };
  private readonly conversations: Conversations;
  private readonly running = new Set<Promise<void>>();

  constructor(
    private readonly site: Site,
    private readonly admission: Admission,
    private readonly concurrency: number,
  ) {
    this.conversations = new Conversations(site);
    this.http.maxConnections = MAX_CONNECTIONS;
    this.http.on('drop', () => site.warn('A connection was dropped: 1,000 are open. Close those that are idle.'));
  }

  /** Returns the base URL. */
  async listen(port: number): Promise<string> {
    try {
      await once(this.http.listen(port, LOOPBACK), 'listening');
    } catch (error) {
      const cause = codeOf(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error);
      throw new KnackError('failed', `Cannot listen on port ${port}: ${cause}. Choose another with --port.`);
    }
    return `http://${LOOPBACK}:${(this.http.address() as AddressInfo).port}/v1`;
  }

  /** Cutting the connections stops the turns. */
  async close(): Promise<void> {
    this.http.close().closeAllConnections();
    await Promise.allSettled(this.running);
    await this.conversations.close();
  }

  private async route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, url = '', headers } = request;
    checkHost(request, this.admission);
    checkOrigin(request, this.admission);
    if (headers.origin) response.setHeader('access-control-allow-origin', headers.origin).setHeader('vary', 'origin');
    // A browser asks this before it sends a key.
    if (method === 'OPTIONS' && headers.origin) {
      response.setHeader('access-control-allow-methods', 'GET, POST');
      response.setHeader('access-control-allow-headers', headers['access-control-request-headers'] ?? 'authorization');
      return void response.writeHead(204).end();
    }
    checkKey(request, this.admission);

    const path = `/${url.replace(/\?.*/s, '').split('/').filter(Boolean).join('/')}`;
    const [, modelName] = path.match(/^\/v1\/models\/(.+)$/) ?? [];
    const wanted = METHODS.get(modelName ? '/v1/models' : path);
    if (!wanted) {
      const remedy = 'There are /v1/chat/completions and /v1/models; the base URL ends in /v1.';
      throw new ApiError(404, 'unknown_url', `There is nothing at ${quoted(path)}. ${remedy}`);
    }
    if (method !== wanted) {
      response.setHeader('allow', wanted);
      throw new ApiError(405, 'method_not_allowed', `${quoted(path)} does not take ${method}. Use ${wanted}.`);
    }
    if (wanted === 'POST') return this.admit(() => this.complete(request, response));
    if (modelName) checkModel(modelName);
    sendJson(response, 200, modelName ? this.model : { object: 'list', data: [this.model] });
  }

  private admit(work: () => Promise<void>): Promise<void> {
    if (this.running.size >= this.concurrency) {
      const remedy = 'Try again when one ends, or start `knack serve` with a higher --concurrency.';
      throw new ApiError(429, 'rate_limit_exceeded', `The limit of requests at once is ${this.concurrency}. ${remedy}`);
    }
    const done = work().finally(() => this.running.delete(done));
    this.running.add(done);
    return done;
  }

  private async complete(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const left = new AbortController();
    response.once('close', () => left.abort());
    const request = readChatRequest(await readJson(incoming));
    await this.checkCaps();
    const completion = new Completion(response, request);
    if (isChore(request)) return doChore(this.site, request, completion, left.signal);
    if (request.prompt.length === 0)
      throw new ApiError(400, 'invalid_request', 'messages: no user message is left to answer. Add one.', 'messages');
    return this.conversations.answer(request, completion, left.signal);
  }

  /** As a reply, the refusal would pass for an answer, and every try would leave a session behind. */
  private async checkCaps(): Promise<void> {
    const { runtime, project } = this.site;
    const { config } = await runtime.settingsFor(project);
    const limit = new Budget(config.limits, runtime.store.usage).reached();
    if (limit) throw new ApiError(402, 'insufficient_quota', `${limit.text} Raise the cap in config.yaml.`);
  }

  private fail(request: IncomingMessage, response: ServerResponse, error: unknown): void {
    if (response.destroyed || request.socket.destroyed) return;
    const failure = asApiError(error);
    // Front ends often hide the message of an error.
    this.site.warn(`${failure.status} ${failure.message}`);
    sendError(response, failure);
    // Drops what is left of a refused body, so that a client that is still sending gets to read the answer.
    request.resume();
  }
}
