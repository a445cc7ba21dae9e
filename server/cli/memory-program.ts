import { Argument, type Command } from 'commander';
import { MEMORY_TARGETS, type MemoryTarget } from '../memory/types.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { MemoryAction } from './memory.ts';
import { subcommandsOf } from './subcommands.ts';

export function addMemoryCommands(program: Command, runtime: Runtime, jsonHelp: string): void {
  const memory = program
    .command('memory')
    .description('show what Knack remembers and where it came from, or change it');
  const add = subcommandsOf(memory, jsonHelp);
  const act = async (flags: { json?: boolean }, action: MemoryAction) =>
    (await import('./memory.ts')).actOnMemory(runtime, flags, action);
  const which = (name: string) =>
    new Argument(name, 'about you, for all projects, or for this one').choices(MEMORY_TARGETS);

  add('show', 'the entries, with their ids and origins, and the room left', true)
    .alias('list')
    .addArgument(which('[target]'))
    .action((target: MemoryTarget | undefined, flags) => act(flags, (actions) => actions.show(target, false)));
  add('notes', 'the entries that have moved out of a full memory')
    .addArgument(which('[target]'))
    .action((target: MemoryTarget | undefined, flags) => act(flags, (actions) => actions.show(target, true)));
  add('add', 'remember something')
    .addArgument(which('<target>'))
    .argument('<text...>')
    .action((target: MemoryTarget, words: string[], flags) =>
      act(flags, (actions) => actions.add(target, words.join(' '))),
    );
  add('edit <id> <text...>', "replace an entry's text").action((id: string, words: string[], flags) =>
    act(flags, (actions) => actions.edit(id, words.join(' '))),
  );
  add('forget <entry...>', 'erase one entry, by its id or some of its words').action((words: string[], flags) =>
    act(flags, (actions) => actions.forget(words.join(' '))),
  );
  add('pin <id>', 'keep an entry in the memory when that is full, or bring a note back').action((id: string, flags) =>
    act(flags, (actions) => actions.pin(id, true)),
  );
  add('unpin <id>', 'let an entry move to the notes again').action((id: string, flags) =>
    act(flags, (actions) => actions.pin(id, false)),
  );
}
