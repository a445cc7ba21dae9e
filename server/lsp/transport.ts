import type { Readable, Writable } from 'node:stream';
import {
  DidCloseTextDocumentNotification,
  ErrorCodes,
  MessageType,
  ShowMessageNotification,
  StreamMessageReader,
  StreamMessageWriter,
} from 'vscode-languageserver/node';
import { LspFrameGuard, type Refused } from '../../protocol/lsp-frames.ts';
import { inert } from '../../protocol/notification-text.ts';

/** The two ends of the connection to the editor. A message past a limit is refused, and the next one is read. */
export function transportOver(input: Readable, output: Writable): [StreamMessageReader, StreamMessageWriter] {
  const writer = new StreamMessageWriter(output);
  const send = (message: object) => void writer.write({ jsonrpc: '2.0', ...message }).catch(() => {});

  function refuse({ id, isAnswer, excess, uri }: Refused): object | undefined {
    const error = { code: ErrorCodes.InvalidRequest, message: `The message ${excess}. Send less at once.` };
    if (isAnswer) return { id, error };
    if (id !== null) {
      send({ id, error });
      return undefined;
    }
    const outcome = uri ? `Knack ignores ${uri} until it is smaller, and opened again.` : 'It was ignored.';
    const message = inert(`A message from the editor ${excess}. ${outcome}`);
    send({ method: ShowMessageNotification.method, params: { type: MessageType.Warning, message } });
    // After a missed change, edits to that document would land in the wrong places.
    return uri ? { method: DidCloseTextDocumentNotification.method, params: { textDocument: { uri } } } : undefined;
  }

  return [new StreamMessageReader(input.pipe(new LspFrameGuard(refuse))), writer];
}
