import type { IncomingMessage } from 'node:http';
import { jsonExcess } from '../../../protocol/json-limits.ts';
import { parseJson } from '../../config/validate.ts';
import { ApiError } from './errors.ts';

const MAX_BODY_MIB = 16;
const MAX_BODY_BYTES = MAX_BODY_MIB * 1024 * 1024;

export async function readJson(request: IncomingMessage): Promise<unknown> {
  const tooLarge = () =>
    new ApiError(413, 'request_too_large', `The request is over ${MAX_BODY_MIB} MiB. Send fewer or smaller images.`);
  if (Number(request.headers['content-length']) > MAX_BODY_BYTES) throw tooLarge();
  const chunks: Buffer[] = [];
  let bytes = 0;
  // The connection has to outlast the refusal, or the client would never read it.
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_BYTES) throw tooLarge();
    chunks.push(chunk);
  }
  const text = new TextDecoder().decode(Buffer.concat(chunks));
  const excess = jsonExcess(text);
  if (excess) throw new ApiError(413, 'request_too_large', `The request ${excess}. Send less at once.`);
  const value = parseJson(text);
  if (value === undefined)
    throw new ApiError(400, 'invalid_json', 'The body of the request is not JSON. Send an object with "messages".');
  return value;
}
