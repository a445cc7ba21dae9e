// What both framings of JSON-RPC do with too much input.
import { setImmediate as nextTurn } from 'node:timers/promises';

/** How much of each end of a refused message is kept. */
export const EDGE_BYTES = 4096;
const BURST = 100;
const ID = String.raw`"id"\s*:\s*(0|-?[1-9]\d*|"[\w.:-]*")`;

/** All that is known of a message that was not parsed. */
export interface Outline {
  id: string | number | null;
  isAnswer: boolean;
}

/** Goes by the two ends of the message, since its keys come in any order. */
export function outlineOf(head: string, tail = ''): Outline {
  const outermost = `${head.match(/^\s*\{[^{[]*/)?.[0] ?? ''} ${tail.match(/[\]}][^\]}]*\}\s*$/)?.[0] ?? ''}`;
  return {
    id: JSON.parse(outermost.match(ID)?.[1] ?? 'null'),
    isAnswer: /"(result|error)"\s*:/.test(outermost),
  };
}

/**
 * vscode-jsonrpc handles one message in each turn of the event loop, and queues the rest without bound. After a burst,
 * this resolves once it has caught up. A reader that waits for that leaves a flood in the pipe.
 */
export function catchingUp(messages: number): Promise<void> | undefined {
  const wait = async () => {
    for (let left = messages; left > 0; left--) await nextTurn();
  };
  return messages > BURST ? wait() : undefined;
}
