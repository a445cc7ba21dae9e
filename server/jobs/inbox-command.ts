import type { CommandContext } from '../runtime/commands/table.ts';
import { inChat } from '../runtime/markup.ts';
import { InboxActions } from './inbox-actions.ts';
import { CHAT } from './inbox-voice.ts';

const USAGE = 'Send `/inbox` to read what is new, or `/inbox list`, `/inbox show NUMBER` or `/inbox clear`.';

export async function inboxCommand(argument: string, { session }: CommandContext): Promise<string> {
  const actions = new InboxActions(session.runtime.store.inbox, CHAT);
  const words = argument.toLowerCase();
  if (words === '' || words === 'show') return inChat(() => actions.read());
  if (words === 'list' || words === 'clear') return inChat(() => actions[words]());
  const number = words.match(/^(?:show\s+)?(#?\d+)$/)?.[1];
  return number ? inChat(() => actions.show(number)) : USAGE;
}
