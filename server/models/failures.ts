import { APIError } from 'openai';
import { type ErrorKind, KnackError, messageOf } from '../config/errors.ts';
import { valueAt } from '../config/validate.ts';
import { type Overflow, overflowIn } from './overflow.ts';
import { addressOf, type Endpoint } from './providers.ts';
import { proxyFor } from './proxy.ts';

export class ModelFailure extends KnackError {
  constructor(
    message: string,
    readonly detail: {
      retry?: boolean;
      retryAfterMs?: number;
      status?: number;
      reason?: string;
      overflow?: Overflow;
    } = {},
    kind: ErrorKind = 'failed',
  ) {
    super(kind, message);
  }
}

const SPENT_QUOTA =
  /insufficient[_ ](quota|credits|balance|funds)|exceeded your current quota|billing[_ ]hard[_ ]limit|credit balance|specified API usage limits/i;

function retryAfterMs(headers: Headers | undefined): number | undefined {
  const value = headers?.get('retry-after');
  if (!value) return undefined;
  const ms = /^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(ms, 0);
}

/** Gemini words a rate limit as a spent quota, and names a wait even where the quota is the day's, or nil. */
function waitInWords({ message, error }: APIError): number | undefined {
  const seconds = message.match(/retry in (\d+(?:\.\d+)?)s/i)?.[1];
  return seconds && !/PerDay|limit: 0\b/.test(JSON.stringify(error)) ? Number(seconds) * 1000 : undefined;
}

/** OpenRouter's own message says only that the provider refused. */
function wordsOf({ message, error }: APIError): string {
  const raw = valueAt(error, 'metadata', 'raw');
  return typeof raw === 'string' ? `${message}: ${raw}` : message;
}

function rootCause(error: unknown): unknown {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  return error instanceof Error && error.cause ? rootCause(error.cause) : error;
}

/** A failure may be the proxy's, so messages name it, without its password. */
function describePath(endpoint: Endpoint): string {
  const proxy = proxyFor(new URL(endpoint.baseUrl), process.env)?.replace(/^.*(@|:\/\/)/s, '');
  return addressOf(endpoint) + (proxy ? ` (through the proxy ${proxy})` : '');
}

/** Turns whatever a call threw into words for the user, and says whether another try can help. */
export function explainFailure(error: unknown, endpoint: Endpoint): ModelFailure {
  if (error instanceof ModelFailure) return error;
  // An SDK wraps what its `fetch` throws.
  if (error instanceof Error && error.cause instanceof ModelFailure) return error.cause;
  const address = describePath(endpoint);
  // Some providers quote the key that they refuse.
  const quote = (text: string) =>
    (endpoint.apiKey ? text.replaceAll(endpoint.apiKey, '[key]') : text)
      .replace(/\s+/g, ' ')
      .slice(0, 500)
      .replace(/\.$/, '');

  if (!(error instanceof APIError) || (error.status === undefined && error.error === undefined)) {
    const cause = quote(messageOf(rootCause(error)));
    return new ModelFailure(
      `The connection to ${address} failed: ${cause}. Check that the server is running and reachable; \`knack doctor\` tests it.`,
      { retry: !/certificate/i.test(cause) },
    );
  }

  // An error inside a stream has no HTTP status, but gateways give one as its code.
  const status = error.status ?? (Number(error.code) || undefined);
  const words = wordsOf(error);
  const said = `${address} answered: ${quote(words)}.`;
  const reason = `${words} ${error.code ?? ''} ${error.param ?? ''} ${error.type ?? ''}`;
  const wait = waitInWords(error);
  if (status === 402 || (wait === undefined && SPENT_QUOTA.test(`${error.message} ${error.code} ${error.type}`))) {
    return new ModelFailure(`${said} The account is out of credit: top it up, or choose another model.`, { status });
  }
  // Gemini answers a bad key with 400.
  if (status === 401 || /API key not valid|pass a valid API key/i.test(reason))
    return new ModelFailure(`${said} Check ${endpoint.keyEnv}, or run \`knack setup\`.`, { status }, 'setup');
  if (status === 403)
    return new ModelFailure(`${said} Check what ${endpoint.keyEnv} may use, or choose another model.`, { status });
  // Gateways put the provider's own words, and llama.cpp its window, in other fields of the body.
  const overflow = status === 429 ? undefined : overflowIn(`${reason} ${JSON.stringify(error.error)}`);
  if (overflow || status === 413) {
    const remedy = 'Start a new session, go back with /rewind, or use a model with a larger context window.';
    return new ModelFailure(`${said} ${remedy}`, { status, overflow: overflow ?? {} });
  }
  if (status && status >= 300 && status < 400) {
    const target = quote(error.headers?.get('location') ?? 'another address');
    return new ModelFailure(
      `${address} redirects to ${target}. Knack follows no redirect: correct the provider's address.`,
    );
  }
  if (status === 404) {
    const hint =
      new URL(endpoint.baseUrl).pathname === '/' && endpoint.api !== 'messages'
        ? ' Such an address usually ends in /v1.'
        : '';
    const remedy = `Check the address and the model's name; \`knack model\` lists them.${hint}`;
    return new ModelFailure(`${said} ${remedy}`, { status, reason });
  }
  const retry =
    status === undefined
      ? /overloaded|rate.?limit|\b(api|server|timeout)_error/i.test(reason)
      : [408, 409, 429].includes(status) || status >= 500;
  return new ModelFailure(said, { retry, retryAfterMs: retryAfterMs(error.headers) ?? wait, status, reason });
}
