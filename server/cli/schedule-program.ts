import { type Command, InvalidArgumentError } from 'commander';
import type { Runtime } from '../runtime/runtime.ts';
import { subcommandsOf } from './subcommands.ts';

function amount(value: string): number {
  if (!/^\d{1,12}(\.\d+)?$/.test(value)) throw new InvalidArgumentError('Give a number, such as 20 or 0.5.');
  return Number(value);
}

function withTerms(command: Command): Command {
  return command
    .option('--every <time>', 'at an interval, such as 30m, 2h or 1d')
    .option('--cron <pattern>', 'by five cron fields, such as "0 9 * * 1-5"')
    .option('--timezone <name>', "such as Europe/Berlin; by default this machine's")
    .option('--folder <path>', 'where it works; by default here')
    .option('--mode <mode>', 'plan (the default) only reads; edit and auto work on a new branch')
    .option('--model <name>', 'as MODEL or PROVIDER:MODEL')
    .option('--max-cost <dollars>', 'for each run', amount)
    .option('--max-tokens <count>', 'for each run', amount)
    .option('--max-steps <count>', 'for each run', amount)
    .option('--max-minutes <count>', 'for each run', amount)
    .option('--paused', 'add it paused');
}

function addCronCommands(program: Command, runtime: Runtime, jsonHelp: string): void {
  const load = () => import('./schedules.ts');
  const cron = program.command('cron').description('run prompts on a schedule');
  const add = subcommandsOf(cron, jsonHelp);

  add('list', 'the schedules, their next runs, and any mistakes', true).action(async (flags) =>
    (await load()).actOnSchedules(runtime, flags, (actions) => actions.list()),
  );
  withTerms(
    add('add <name> <prompt...>', 'add a schedule')
      .option('--in <time>', 'once, after a delay such as 30m')
      .option('--at <time>', 'once, at 09:00 or "2027-03-28 09:00"'),
  ).action(async (name: string, words: string[], flags) =>
    (await load()).addSchedule(runtime, name, words.join(' '), flags),
  );
  withTerms(add('heartbeat', "check what this folder's HEARTBEAT.md lists, by default every 30 minutes")).action(
    async (flags) => (await load()).addHeartbeat(runtime, flags),
  );
  add('run <name>', 'run it now, and print the result').action(async (name: string, flags) =>
    (await load()).runSchedule(runtime, name, flags),
  );
  const descriptions = {
    show: 'its entry, next times and last runs',
    pause: 'start no more runs',
    resume: 'go on, after a pause or repeated failure',
    remove: 'take it out of the file',
  };
  for (const verb of ['show', 'pause', 'resume', 'remove'] as const) {
    add(`${verb} <name>`, descriptions[verb]).action(async (name: string, flags) =>
      (await load()).actOnSchedules(runtime, flags, (actions) => actions[verb](name)),
    );
  }
}

function addInboxCommands(program: Command, runtime: Runtime, jsonHelp: string): void {
  const load = () => import('./inbox.ts');
  const inbox = program.command('inbox').description('read the results of unattended work');
  const add = subcommandsOf(inbox, jsonHelp);

  add('show [number]', 'print what is unread, or one item', true).action(async (number: string | undefined, flags) =>
    (await load()).actOnInbox(runtime, flags, (actions) => (number ? actions.show(number) : actions.read())),
  );
  add('list', 'the newest items, by title').action(async (flags) =>
    (await load()).actOnInbox(runtime, flags, (actions) => actions.list()),
  );
  add('clear', 'remove every item').action(async (flags) =>
    (await load()).actOnInbox(runtime, flags, (actions) => actions.clear()),
  );
}

export function addScheduleCommands(program: Command, runtime: Runtime, jsonHelp: string): void {
  addCronCommands(program, runtime, jsonHelp);
  addInboxCommands(program, runtime, jsonHelp);
  program
    .command('daemon')
    .description('run the schedules while no editor is open')
    .option('--once', 'run what is due, then exit')
    .action(async (flags) => (await import('./schedules.ts')).runDaemon(runtime, flags));
}
