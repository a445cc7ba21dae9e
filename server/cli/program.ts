import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { KnackError, messageOf } from '../config/errors.ts';
import { MODES } from '../config/schema.ts';
import { VERSION } from '../config/version.ts';
import { JOBS } from '../jobs/extension.ts';
import { PROVIDERS } from '../models/providers.ts';
import { Runtime } from '../runtime/runtime.ts';
import { damageNotices } from '../store/set-aside.ts';
import { USAGE_GROUPS } from '../store/usage.ts';
import { addBoardCommands } from './board-program.ts';
import { addMemoryCommands } from './memory-program.ts';
import { addMigrateCommand } from './migrate-program.ts';
import { addScheduleCommands } from './schedule-program.ts';
import { addServeCommand } from './serve-program.ts';
import { addLearnedCommands, addSkillCommands } from './skill-program.ts';
import { subcommandsOf } from './subcommands.ts';
import { stderr } from './terminal.ts';
import { addBatchCommand, addExportCommand } from './trajectory-program.ts';

const JSON_HELP = 'print one JSON value';

function wholeNumber(value: string): number {
  if (!/^\d{1,5}$/.test(value)) throw new InvalidArgumentError('Give a whole number below 100000.');
  return Number(value);
}

function addSessionCommands(program: Command, runtime: Runtime): void {
  const load = () => import('./sessions.ts');
  const sessions = program.command('sessions').description('list, search, export and prune sessions');
  const add = subcommandsOf(sessions, JSON_HELP);
  const limit = () => new Option('--limit <count>', 'how many to show').argParser(wholeNumber).default(30);
  add('list', 'the newest sessions', true)
    .addOption(limit())
    .action(async (flags) => (await load()).listSessions(runtime, flags));
  add('search <text...>', 'sessions in which you or the model wrote this')
    .addOption(limit())
    .action(async (words: string[], flags) => (await load()).searchSessions(runtime, words.join(' '), flags));
  addExportCommand(sessions, runtime, JSON_HELP);
  add('delete <id>', 'delete a session').action(async (id: string, flags) =>
    (await load()).deleteSession(runtime, id, flags),
  );
  add('prune', 'delete sessions that have been idle for long')
    .requiredOption('--older-than <days>', 'days since the last turn', wholeNumber)
    .option('--dry-run', 'only list them')
    .action(async (flags) => (await load()).pruneSessions(runtime, flags));
}

function addSafetyCommands(program: Command, runtime: Runtime): void {
  const descriptions = { undo: "take back Knack's last change in this project", redo: 'take back the last undo' };
  for (const direction of ['undo', 'redo'] as const) {
    const command = program
      .command(direction)
      .description(descriptions[direction])
      .option('--dry-run', 'only show what would happen')
      .option('--skip-conflicts', 'leave the files that are in the way, and do the rest')
      .option('--json', JSON_HELP)
      .action(async (flags) => (await import('./undo.ts')).undoInProject(runtime, direction, flags));
    if (direction === 'undo') command.option('--force', 'also take back the later edits that are in the way');
  }
  program
    .command('trust')
    .description('show what this workspace would run or widen, and grant or revoke trust')
    .addArgument(new Argument('[action]').choices(['grant', 'revoke']))
    .option('--json', JSON_HELP)
    .action(async (action: string | undefined, flags) =>
      (await import('./trust.ts')).reviewTrust(runtime, action, flags),
    );
  program
    .command('audit')
    .description('show the approvals, refusals and unattended actions in this project')
    .option('--all', 'in every project')
    .option('--limit <count>', 'how many to show', wholeNumber, 50)
    .option('--json', JSON_HELP)
    .action(async (flags) => (await import('./audit.ts')).showAudit(runtime, flags));
}

function addMcpCommands(program: Command, runtime: Runtime): void {
  const load = () => import('./mcp.ts');
  const mcp = program.command('mcp').description("check this folder's MCP servers, and log in to them");
  const add = subcommandsOf(mcp, JSON_HELP);
  add('list', 'start each server and show its state', true).action(async (flags) =>
    (await load()).listServers(runtime, flags),
  );
  add('show <name>', "a server's tools and prompts, and what it last printed").action(async (name: string, flags) =>
    (await load()).showServer(runtime, name, flags),
  );
  add('login <name>', 'log in with OAuth, in your browser').action(async (name: string, flags) =>
    (await load()).logIn(runtime, name, flags),
  );
  add('logout <name>', 'delete the stored login').action(async (name: string, flags) =>
    (await load()).logOut(runtime, name, flags),
  );
}

function buildProgram(runtime: Runtime): Command {
  const program = new Command('knack')
    .description('A coding agent for your editor and terminal. With no command, it chats in this folder.')
    .version(VERSION)
    .enablePositionalOptions()
    .showHelpAfterError('See `knack --help`.')
    .option('-p, --print <text>', 'run one turn and print its answer; "-" reads the prompt from stdin')
    .addOption(new Option('--mode <mode>', 'what Knack may do without asking').choices(MODES))
    .option('--model <name>', 'another model for this session, as MODEL or PROVIDER:MODEL')
    .option('-r, --resume [id]', 'go on with a session; by default the newest in this folder')
    .option('--json', 'with -p: print events as JSON lines')
    .option('--profile <name>', 'use a separate home, with any command')
    // The ACP registry lets the sign-in's arguments replace `acp`.
    .addOption(new Option('--setup').hideHelp())
    .argument('[command]')
    .usage('[options] [command]')
    .hook('preSubcommand', (root, command) => {
      const [flag] = Object.keys(root.opts());
      if (flag)
        throw new KnackError(
          'invalid',
          `--${flag} has no effect before "${command.name()}". See \`knack ${command.name()} --help\`.`,
        );
    })
    .action(async (unknown: string | undefined, flags) => {
      if (unknown)
        throw new KnackError(
          'invalid',
          `Unknown command "${unknown}". See \`knack --help\`; a prompt goes in quotes after -p.`,
        );
      if (flags.setup) return (await import('./setup.ts')).setUp(runtime, {});
      if (flags.print !== undefined) await (await import('./print.ts')).printAnswer(runtime, flags.print, flags);
      else if (flags.json)
        throw new KnackError('invalid', '--json needs -p, or goes after a command, as in `knack usage --json`.');
      else await (await import('./chat.ts')).chat(runtime, flags);
    });

  program
    .command('acp')
    .description('serve the Agent Client Protocol on stdio, for an editor')
    .option('--setup', 'run setup instead, as editors do to sign in')
    .action(async ({ setup }) => {
      if (setup) return (await import('./setup.ts')).setUp(runtime, {});
      await (await import('../acp/stdio.ts')).serveAcp();
    });
  program
    .command('lsp')
    .description('serve the Language Server Protocol on stdio: refactorings and recipe hints in any editor')
    .option('--stdio', 'has no effect; some editors add it')
    .option('--clientProcessId <pid>', 'end when this process does')
    .action(async () => (await import('../lsp/stdio.ts')).serveLsp());
  program
    .command('setup')
    .description('choose a model, test it, and print the settings for editors')
    .option('--provider <name>', `one of ${Object.keys(PROVIDERS).join(', ')}`)
    .option('--model <name>', "the model's name")
    .option('--base-url <url>', "the server's address, ending in /v1")
    .option('--key-stdin', 'read the API key from stdin')
    .action(async (flags) => (await import('./setup.ts')).setUp(runtime, flags));
  program
    .command('model [name]')
    .description('show or set the default model')
    .option('--list', "list the provider's models")
    .option('--force', 'accept a name that the provider does not list')
    .option('--json', JSON_HELP)
    .action(async (name: string | undefined, flags) => (await import('./model.ts')).pickModel(runtime, name, flags));
  program
    .command('doctor')
    .description('check each layer, up to one small model call')
    .option('--json', JSON_HELP)
    .action(async (flags) => (await import('./doctor.ts')).doctor(runtime, flags));
  program
    .command('profiles')
    .description('list the profiles; `knack --profile NAME setup` makes one')
    .option('--json', JSON_HELP)
    .action(async (flags) => (await import('./profiles.ts')).listProfiles(runtime.home, flags));
  addSkillCommands(program, runtime, JSON_HELP);
  addLearnedCommands(program, runtime, JSON_HELP);
  addMemoryCommands(program, runtime, JSON_HELP);
  addScheduleCommands(program, runtime, JSON_HELP);
  addBoardCommands(program, runtime, JSON_HELP);
  addServeCommand(program, runtime);
  addBatchCommand(program, runtime, JSON_HELP);
  addMigrateCommand(program, runtime, JSON_HELP);
  addMcpCommands(program, runtime);
  addSafetyCommands(program, runtime);
  addSessionCommands(program, runtime);
  program
    .command('usage')
    .description('show what was spent')
    .addOption(new Option('--by <group>', 'show one table only').choices(USAGE_GROUPS))
    .option('--days <count>', 'how far back', wholeNumber, 30)
    .option('--json', JSON_HELP)
    .action(async (flags) => (await import('./usage.ts')).showUsage(runtime, flags));
  return program;
}

export async function runCli(): Promise<void> {
  // The reader went away, as in `knack sessions | head`.
  process.stdout.on('error', () => process.exit());
  try {
    const runtime = new Runtime(process.env, JOBS);
    // A chat hears of it from its session.
    const tellOfDamage = () => {
      for (const notice of damageNotices(runtime.home)) stderr.line(`knack: ${notice}`, 'red');
    };
    await buildProgram(runtime).hook('preSubcommand', tellOfDamage).parseAsync();
  } catch (error) {
    stderr.line(`knack: ${messageOf(error)}`, 'red');
    process.exitCode = 1;
  }
}
