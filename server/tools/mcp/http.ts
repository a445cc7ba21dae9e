import { buffer } from 'node:stream/consumers';
import { ReadableStream } from 'node:stream/web';
import { extractWWWAuthenticateParams } from '@modelcontextprotocol/sdk/client/auth.js';
import type { FetchLike } from '@modelcontextprotocol/sdk/shared/transport.js';
import { createParser } from 'eventsource-parser';
import { jsonExcess, MAX_FRAME_BYTES } from '../../../protocol/json-limits.ts';
import { KnackError } from '../../config/errors.ts';
import { bodyOf, modelFetch } from '../../models/http.ts';
import type { RemoteEndpoint } from './plan.ts';

/** What a server said about logging in when it refused a request. */
export type Challenge = ReturnType<typeof extractWWWAuthenticateParams>;

interface Listeners {
  onChallenge?(challenge: Challenge): void;
  /** An event was past a limit. The SDK would leave the request that waits for it to time out. */
  onExcess?(error: KnackError): void;
}

function checkMessage(text: string): void {
  const excess = jsonExcess(text, 'bulk');
  if (excess) throw new KnackError('failed', `it sent a message that ${excess}`);
}

/** In an event stream the limits hold for each event, which is checked before the SDK sees its end. */
async function* bounded(body: AsyncIterable<Buffer>, isEventStream: boolean): AsyncGenerator<Buffer> {
  let size = 0;
  const events = createParser({
    onEvent({ data }) {
      size = 0;
      checkMessage(data);
    },
  });
  for await (const chunk of body) {
    size += chunk.length;
    if (size > MAX_FRAME_BYTES) throw new KnackError('failed', 'it sent a message of over 32 MiB');
    if (isEventStream) events.feed(chunk.toString('latin1'));
    yield chunk;
  }
}

async function* reportingExcess(body: AsyncIterable<Buffer>, onExcess: Listeners['onExcess']): AsyncGenerator<Buffer> {
  try {
    yield* body;
  } catch (error) {
    if (error instanceof KnackError) onExcess?.(error);
    throw error;
  }
}

/** `fetch` for one server, through the user's proxy. Its headers go to its own origin only, not to its login service. */
export function fetchFor(endpoint: RemoteEndpoint, { onChallenge, onExcess }: Listeners = {}): FetchLike {
  const { origin } = new URL(endpoint.url);
  return async (url, init = {}) => {
    const isOwn = new URL(url).origin === origin;
    const headers = new Headers(isOwn ? endpoint.headers : {});
    for (const [name, value] of new Headers(init.headers)) headers.set(name, value);
    const response = await modelFetch(url, { ...init, headers, body: init.body?.toString() });
    const { status } = response;
    if (isOwn && (status === 401 || status === 403)) onChallenge?.(extractWWWAuthenticateParams(response));

    const head = { status, headers: response.headers };
    const isEventStream = status === 200 && /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
    const body = bounded(bodyOf(response), isEventStream);
    if (isEventStream) return new Response(ReadableStream.from(reportingExcess(body, onExcess)), head);
    const bytes = await buffer(body);
    checkMessage(bytes.toString('latin1'));
    return new Response(bytes.length > 0 ? bytes : null, head);
  };
}
