import { type Command, InvalidArgumentError } from 'commander';
import type { Runtime } from '../runtime/runtime.ts';
import { subcommandsOf } from './subcommands.ts';

function numbers(value: string, earlier: number[] = []): number[] {
  if (!/^\d{1,6}(,\d{1,6})*$/.test(value)) throw new InvalidArgumentError('Give numbers, such as 2 or 2,3.');
  return [...earlier, ...value.split(',').map(Number)];
}

export function addSkillCommands(program: Command, runtime: Runtime, jsonHelp: string): void {
  const load = () => import('./skills.ts');
  program
    .command('learn')
    .description('learn recipes from edits that you have made twice, with no model')
    .option('--commit <rev>', 'from a commit, not from uncommitted changes')
    .option('--json', jsonHelp)
    .action(async (flags) => (await load()).learn(runtime, flags));

  const skills = program.command('skills').description('list, apply, check, install and share skills');
  const add = subcommandsOf(skills, jsonHelp);
  add('list', 'every skill, and those that did not load', true).action(async (flags) =>
    (await load()).act(runtime, flags, (actions) => actions.list()),
  );
  add('show <name>', 'a skill with its state and record').action(async (name: string, flags) =>
    (await load()).act(runtime, flags, (actions) => actions.show(name)),
  );
  add('apply <name> [paths...]', 'run a recipe, by default on the whole workspace')
    .option('--dry-run', 'print a unified diff and change nothing')
    .option('--skip <groups>', 'leave out these groups of look-alike places', numbers)
    .action(async (name: string, paths: string[], flags) => (await load()).applyRecipe(runtime, name, paths, flags));
  add('history <name>', 'its versions, with authors, reasons and diffs').action(async (name: string, flags) =>
    (await load()).act(runtime, flags, (actions) => actions.history(name)),
  );
  add('rollback <name>', 'go back to an earlier version')
    .argument('[version]', 'by default the one before', (value) => numbers(value)[0])
    .action(async (name: string, version: number | undefined, flags) =>
      (await load()).act(runtime, flags, (actions) => actions.rollback(name, version)),
    );
  add('check [name]', 'run the checks of one skill, or of all').action(async (name: string | undefined, flags) =>
    (await load()).act(runtime, flags, (actions) => actions.check(name)),
  );
  add('eval <name>', 'replay its episodes with it and without it, which calls the model')
    .option('--episodes <count>', 'how many of the latest to replay', (value) => numbers(value)[0], 3)
    .action(async (name: string, flags) => (await import('./learned.ts')).evaluate(runtime, name, flags));
  add('install <source>', 'install skills from a folder, or a git URL with an optional #ref')
    .option('--skill <names...>', 'only these, and what they need')
    .option('--project', 'for this project only')
    .option('--yes', 'do not ask')
    .action(async (source: string, flags) => (await import('./install.ts')).install(runtime, source, flags));
  add('share <name>', 'move a skill into .agents/skills, for your team').action(async (name: string, flags) =>
    (await load()).act(runtime, flags, (actions) => actions.share(name)),
  );
  add('archive <name>', 'stop using a skill, and keep its files')
    .option('--restore', 'use it again')
    .action(async (name: string, flags) =>
      (await load()).act(runtime, flags, (actions) => actions.archive(name, !flags.restore)),
    );
}

export function addLearnedCommands(program: Command, runtime: Runtime, jsonHelp: string): void {
  const load = () => import('./learned.ts');
  const learned = program.command('learned').description('see what was learned and what it cost; approve or undo it');
  const add = subcommandsOf(learned, jsonHelp);
  add('list', 'the latest lessons, and all that wait', true).action(async (flags) =>
    (await load()).act(runtime, flags, (actions) => actions.list()),
  );
  add('review', 'run the reviews that are due, such as those of `knack -p`').action(async (flags) =>
    (await load()).review(runtime, flags),
  );
  const byNumber = {
    show: 'a lesson with its diff',
    approve: 'keep a lesson that waits',
    reject: 'drop a lesson that waits',
    undo: 'take a lesson back',
  };
  for (const action of ['show', 'approve', 'reject', 'undo'] as const)
    add(action, byNumber[action])
      .argument('<number>', 'as in the list', (value) => numbers(value)[0])
      .action(async (id: number, flags) => (await load()).act(runtime, flags, (actions) => actions[action](id)));
}
