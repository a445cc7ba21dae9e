import { createParser } from 'eventsource-parser';
import { APIError } from 'openai';
import { FRAME_EXCESS, jsonExcess, MAX_FRAME_BYTES } from '../../protocol/json-limits.ts';
import { isRecord, parseJson } from '../config/validate.ts';
import { excessive } from './api-fetch.ts';
import { ModelFailure } from './failures.ts';
import { bodyOf } from './http.ts';
import { brokeOff, type ReplyBuilder } from './reply-builder.ts';

/** Bounds a reply where the server sets no limit: about 250,000 tokens. */
const MAX_REPLY_CHARS = 1_000_000;
/** With all that is not text: the events' own fields, and signed reasoning. */
const MAX_STREAM_BYTES = 256 * 1024 * 1024;

function parseChunk(data: string): unknown {
  const excess = jsonExcess(data);
  if (excess) throw excessive('a chunk', excess);
  return parseJson(data);
}

/**
 * Feeds a response into `reply`. The SDKs' own iterators hide whether the closing event came, which is the
 * only way to tell a server that omits the finish reason from a stream that was cut.
 */
export async function readEvents(response: Response, reply: ReplyBuilder, onProgress: () => void): Promise<void> {
  let done = false;
  let events = 0;
  let received = 0;
  /** Everything since the last event: the whole body, if the server did not stream. */
  let unparsed = '';
  const parser = createParser({
    onEvent({ data }) {
      events++;
      unparsed = '';
      done ||= data.startsWith('[DONE]');
      if (done || !data.trim()) return;
      const chunk = parseChunk(data);
      if (!isRecord(chunk)) throw new ModelFailure('The model server sent a chunk that is not JSON.', { retry: true });
      reply.add(chunk);
      done = reply.isOver;
    },
  });

  const decoder = new TextDecoder();
  const body = bodyOf(response).on('error', () => {});
  try {
    for await (const bytes of body.iterator({ destroyOnReturn: false })) {
      const sizeBefore = reply.size;
      const text = decoder.decode(bytes, { stream: true });
      unparsed += text;
      parser.feed(text);
      if (reply.size > sizeBefore) onProgress();
      received += bytes.length;
      if (received > MAX_STREAM_BYTES) throw excessive('a reply', 'is over the limit of 256 MiB');
      if (unparsed.length > MAX_FRAME_BYTES) throw excessive('a chunk', FRAME_EXCESS);
      if (reply.size > MAX_REPLY_CHARS) reply.ending = 'length';
      if (done || reply.size > MAX_REPLY_CHARS) return;
    }
  } catch (error) {
    // Azure reports a rate limit in the stream, and the wait in the headers.
    throw error instanceof APIError ? new APIError(undefined, error.error, undefined, response.headers) : error;
  } finally {
    // Reading a finished body to its end keeps the connection for the next step. Its fate changes no result.
    if (done) body.resume();
    setTimeout(() => body.destroy(), done ? 1000 : 0).unref();
  }
  const whole = events === 0 ? parseChunk(unparsed) : undefined;
  if (isRecord(whole)) return reply.add(whole);
  parser.feed('\n\n');
  if (events === 0 && /^\s*</.test(unparsed)) {
    throw new ModelFailure("The model server sent a web page. Check the provider's address: it usually ends in /v1.");
  }
  if (!done && !reply.ending) throw brokeOff();
}
