import { AS_MARKDOWN, orMistake } from '../markup.ts';
import { asTarget, MemoryActions, type MemoryReport } from '../memory-actions.ts';
import { firstWord } from '../words.ts';
import type { CommandContext } from './table.ts';

const USAGE = [
  '- `/memory` or `/memory notes`: show the entries, with their ids',
  '- `/memory add TARGET TEXT`, where the target is `user`, `memory` or, by default, `project`',
  '- `/memory edit ID TEXT`',
  '- `/memory forget ID`, `/memory pin ID`, `/memory unpin ID`',
].join('\n');

function run(actions: MemoryActions, argument: string): MemoryReport | Promise<MemoryReport> | undefined {
  const [verb, rest] = firstWord(argument);
  const [word, text] = firstWord(rest);
  const action = verb.toLowerCase();
  const target = asTarget(word);
  if (['', 'show', 'list', 'notes'].includes(action)) return actions.show(target, action === 'notes');
  if (asTarget(action) && !rest) return actions.show(asTarget(action), false);
  if (!rest) return undefined;
  if (action === 'add') return target ? actions.add(target, text) : actions.add('project', rest);
  if (action === 'edit') return actions.edit(word, text);
  if (action === 'forget') return actions.forget(rest);
  return action === 'pin' || action === 'unpin' ? actions.pin(rest, action === 'pin') : undefined;
}

export function memoryCommand(argument: string, { bench, session }: CommandContext): Promise<string> {
  return orMistake(async () => {
    const actions = new MemoryActions(bench.memory, AS_MARKDOWN, '/memory', session.id);
    return (await run(actions, argument))?.text ?? USAGE;
  });
}
