import { type Agent, type ClientRequest, request as httpRequest, type IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { BUILTIN_URL, builtinEndpoint } from './builtin/provider.ts';
import { PlainHeaders } from './plain-headers.ts';
import { proxyFor } from './proxy.ts';

/** Switches off an SDK's own time limit. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** An SDK adds the headers that a variable lists, which may hold a key. This takes them off for another provider. */
export function withoutHeadersIn(variable: string): Record<string, null> {
  const names = process.env[variable]?.match(/^[^:\n]+(?=:)/gm) ?? [];
  return Object.fromEntries(names.map((name) => [name.trim(), null]));
}

const BODILESS = new Set([204, 205, 304]);
const ignore = () => {};
const proxyAgents = new Map<string, Agent>();

async function proxyAgentFor(url: URL, proxy: string): Promise<Agent | undefined> {
  const { HttpProxyAgent, HttpsProxyAgent } = await import('./proxy-agents.ts');
  const ProxyAgent = url.protocol === 'https:' ? HttpsProxyAgent : HttpProxyAgent;
  const key = `${url.protocol} ${proxy}`;
  if (!proxyAgents.has(key)) proxyAgents.set(key, new ProxyAgent(proxy, { keepAlive: true }));
  return proxyAgents.get(key);
}

/** Apart from `send`, so that its listeners, which outlive the request, hold on to no body. */
function answerTo(outgoing: ClientRequest, signal: AbortSignal | null | undefined): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    let isAnswered = false;
    // Node's own `signal` has no effect until the request has a socket, which a stuck proxy never gives it.
    const abort = () => {
      reject(signal?.reason);
      outgoing.destroy();
    };
    signal?.addEventListener('abort', abort, { once: true });
    outgoing
      .on('response', (incoming) => {
        isAnswered = true;
        resolve(incoming);
      })
      // Errors after the headers reach the reader through the body.
      .on('error', reject)
      // A cancel in the moment that a reply ends fails the socket after Node has taken its own listener off.
      .on('socket', (socket) => socket.off('error', ignore).on('error', ignore))
      .on('close', () => {
        signal?.removeEventListener('abort', abort);
        // Node ends a request without a word where the server switches protocols.
        if (!isAnswered) reject(new Error('the connection closed without an answer'));
      });
  });
}

async function send(url: URL, init: RequestInit, headers: Iterable<[string, string]>): Promise<IncomingMessage> {
  const { method, body, signal } = init;
  const request = url.protocol === 'https:' ? (await import('node:https')).request : httpRequest;
  const proxy = proxyFor(url, process.env);
  const agent = proxy ? await proxyAgentFor(url, proxy) : undefined;
  signal?.throwIfAborted();
  return answerTo(request(url, { method, headers: Object.fromEntries(headers), agent }).end(body), signal);
}

/**
 * `fetch` for model traffic. Unlike Node's own, it honours the proxy variables, waits as long as a slow local
 * model needs, and follows no redirect, so that a key goes to one host only.
 */
export async function modelFetch(input: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const url = new URL(typeof input === 'string' || input instanceof URL ? input : input.url);
  if (url.href.startsWith(BUILTIN_URL) && builtinEndpoint.fetch) return builtinEndpoint.fetch(url, init);
  const HeaderList = init.headers instanceof PlainHeaders ? PlainHeaders : Headers;
  const incoming = await send(
    url,
    init,
    init.headers instanceof PlainHeaders ? init.headers : new Headers(init.headers),
  );
  const { statusCode: status = 500 } = incoming;
  const headers = Object.entries(incoming.headers).map(([name, value]): [string, string] => [name, String(value)]);
  if (status === 200 && incoming.headers['content-type']?.startsWith('text/event-stream'))
    return new EventStream(incoming, new HeaderList(headers)) as unknown as Response;
  return new Response(BODILESS.has(status) ? null : Readable.toWeb(incoming), { status, headers });
}

/**
 * The head of a `Response`, whose body stays Node's own stream and is read through `bodyOf`. A real one would load
 * undici, and its web stream would take a fifth of each step.
 */
class EventStream {
  readonly ok = true;
  readonly status = 200;

  constructor(
    readonly incoming: IncomingMessage,
    readonly headers: PlainHeaders | Headers,
  ) {}
}

export function bodyOf(response: Response): Readable {
  if (response instanceof EventStream) return response.incoming;
  return response.body ? Readable.fromWeb(response.body) : Readable.from([]);
}
