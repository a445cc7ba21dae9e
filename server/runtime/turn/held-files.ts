import type { Message } from '../../models/types.ts';
import { toPlain } from '../../workspace/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { pathOf } from './attachments.ts';

/** Each text in the conversation that may be the whole of a file, with that file's path. */
function fileTexts(messages: readonly Message[]): [path: unknown, text: unknown][] {
  const calls = messages.flatMap((message) => (message.role === 'assistant' ? message.calls : []));
  const paths = new Map(calls.map((call) => [call.id, call.arguments.path]));
  return messages.flatMap((message): [unknown, unknown][] => {
    if (message.role === 'assistant') return message.calls.map(({ arguments: { path, content } }) => [path, content]);
    if (message.role === 'user') return message.parts.map((part) => [pathOf(part), part.type === 'file' && part.text]);
    return [[paths.get(message.callId), message.text.split('\n\n<note>\n')[0]]];
  });
}

/**
 * After a compaction, only a file whose whole text the model still has counts as seen. Forgetting them all would not
 * do: in a small window, reading one again may itself bring the next compaction.
 */
export function forgetLostFiles(workspace: Workspace, messages: readonly Message[]): void {
  const held = fileTexts(messages).flatMap(([path, shown]) => {
    if (typeof path !== 'string' || typeof shown !== 'string') return [];
    try {
      const { real } = workspace.target(path);
      // A read shows a file without its last line break.
      const texts = [toPlain(shown), `${toPlain(shown)}\n`];
      return texts.filter((text) => workspace.seen.status(real, text) === 'whole').map((text) => ({ real, text }));
    } catch {
      return []; // A path that leads nowhere was never seen.
    }
  });
  workspace.seen.clear();
  for (const { real, text } of held) workspace.seen.record(real, text, 1, Infinity);
}
