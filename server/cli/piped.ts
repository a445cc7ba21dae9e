// Standard input as a pipe, which may be far longer than was meant, or endless.
import { text } from 'node:stream/consumers';
import { FRAME_EXCESS, MAX_FRAME_BYTES } from '../../protocol/json-limits.ts';
import { KnackError } from '../config/errors.ts';

async function* withinLimit(): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > MAX_FRAME_BYTES)
      throw new KnackError('invalid', `Standard input ${FRAME_EXCESS}. Put the text in a file and name that.`);
    yield chunk;
  }
}

export const readPiped = () => text(withinLimit());
