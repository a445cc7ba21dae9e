import { FRAME_EXCESS, jsonExcess, MAX_FRAME_BYTES } from '../../protocol/json-limits.ts';
import { ModelFailure } from './failures.ts';
import { bodyOf, modelFetch } from './http.ts';

export const excessive = (what: string, excess: string) =>
  new ModelFailure(`The model server sent ${what} that ${excess}. Check its address, or choose another model.`);

/** `fetch` for a provider's API. The SDKs read errors and lists whole, so those are held to the limits first. */
export async function apiFetch(input: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const response = await modelFetch(input, init);
  const isReply = response.ok && init.method === 'POST';
  if (isReply || !response.body) return response;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of bodyOf(response)) {
    size += chunk.length;
    if (size > MAX_FRAME_BYTES) throw excessive('an answer', FRAME_EXCESS);
    chunks.push(chunk);
  }
  const text = Buffer.concat(chunks).toString();
  const excess = jsonExcess(text, 'bulk');
  if (excess) throw excessive('an answer', excess);
  return new Response(text, { status: response.status, headers: response.headers });
}
