import type { Instructions } from '../../agent/instructions.ts';
import type { Part } from '../../store/events.ts';
import type { SessionMcp } from '../mcp/session-mcp.ts';
import type { OpenSession } from '../open-session.ts';
import type { Refactoring } from '../refactor/task.ts';
import type { Briefing } from '../turn/briefing.ts';
import type { Stepper } from '../turn/stepper.ts';
import type { Workbench } from '../workbench.ts';

export interface CommandContext {
  session: OpenSession;
  briefing: Briefing;
  instructions: Instructions;
  bench: Workbench;
  stepper: Stepper;
  mcp: SessionMcp;
  signal: AbortSignal;
}

export interface SlashCommand {
  name: string;
  description: string;
  hint?: string;
  /** A skill of this name takes the command: people have skills called `fix` or `test`. */
  givesWay?: boolean;
  /** Markdown for the user, a prompt for the model, or what to do with the attached selection. */
  run(argument: string, context: CommandContext): Promise<string | { prompt: string } | { refactoring: Refactoring }>;
}

const reports = () => import('./reports.ts');
const undoing = () => import('./undo.ts');
const skills = () => import('./skills.ts');
const choices = () => import('./choices.ts');

function onSelection(name: string, refactoring: Refactoring, description: string, hint?: string): SlashCommand {
  return { name, description, hint, givesWay: true, run: async () => ({ refactoring }) };
}

/** The one table of slash commands. Editors list it at start-up, so the code behind each loads late. */
const SLASH_COMMANDS: SlashCommand[] = [
  {
    name: 'context',
    description: 'Show what the model is given, from where, and its token cost',
    run: async (_argument, context) =>
      (await reports()).contextReport(context.session, context.briefing, context.instructions),
  },
  {
    name: 'continue',
    description: 'Go on after a limit or an interruption',
    run: async (argument) => ({ prompt: `Continue where you stopped. ${argument}`.trim() }),
  },
  {
    name: 'compact',
    description: 'Shorten the conversation that the model reads. The full history stays',
    hint: 'what the summary should keep',
    run: (argument, { stepper, signal }) => stepper.compact(argument, signal),
  },
  {
    name: 'undo',
    description: "Take back the file changes of Knack's last turn",
    run: async (argument, context) => (await undoing()).undoOrRedo('undo', argument, context),
  },
  {
    name: 'redo',
    description: 'Take back the last undo or rewind',
    run: async (argument, context) => (await undoing()).undoOrRedo('redo', argument, context),
  },
  {
    name: 'rewind',
    description: 'Go back to before one of your messages, after a preview',
    hint: 'NUMBER, then files, conversation or both',
    run: async (argument, context) => (await undoing()).rewind(argument, context),
  },
  onSelection('fix', 'fix', 'Fix the attached selection', 'what is wrong'),
  onSelection('simplify', 'simplify', 'Simplify the attached selection'),
  onSelection('extract', 'extract', 'Extract the attached selection into a function'),
  onSelection('document', 'document', 'Document the attached selection'),
  onSelection('test', 'test', 'Add tests for the attached selection'),
  onSelection('refactor', 'instruct', 'Change the attached selection as you say', 'an instruction'),
  {
    name: 'skills',
    description: 'List the skills, or look after one',
    hint: 'show, history, rollback, check, share or archive NAME',
    run: async (argument, context) => (await skills()).skillsCommand(argument, context),
  },
  {
    name: 'learn',
    description: 'Learn recipes from edits that you have made twice',
    hint: 'a commit; by default the uncommitted changes',
    run: async (argument, context) => (await skills()).learnCommand(argument, context),
  },
  {
    name: 'learned',
    description: 'Show what was learned, why, what it cost and whether it has helped',
    hint: 'show, approve, reject or undo NUMBER',
    run: async (argument, context) => (await skills()).learnedCommand(argument, context),
  },
  {
    name: 'memory',
    description: 'Show what Knack remembers and where it came from, or change it',
    hint: 'add, edit, forget, pin or unpin',
    run: async (argument, context) => (await import('./memory.ts')).memoryCommand(argument, context),
  },
  {
    name: 'trust',
    description: 'Show what this workspace would run or widen, and trust it or stop',
    hint: 'grant or revoke',
    async run(argument, { session, bench, mcp }) {
      const answer = await (await import('../trust-review.ts')).trustCommand(session, bench.skills.library, argument);
      await mcp.follow();
      return answer;
    },
  },
  {
    name: 'mcp',
    description: 'Show the MCP servers and their tools, restart one, or log in',
    hint: 'show, restart, login or logout NAME',
    run: async (argument, context) => (await import('./mcp.ts')).mcpCommand(argument, context),
  },
  {
    name: 'audit',
    description: 'Show the latest approvals, refusals and unattended actions in this project',
    run: async (_argument, { session }) => (await reports()).auditReport(session),
  },
  {
    name: 'mode',
    description: 'Show or set what Knack may do without asking',
    hint: 'plan, ask, edit or auto',
    run: async (argument, { session }) => (await choices()).chooseMode(session, argument),
  },
  {
    name: 'model',
    description: "List the provider's models, or use one in this session",
    hint: 'MODEL, or PROVIDER:MODEL',
    run: async (argument, { session }) => (await import('./model.ts')).chooseModel(session, argument),
  },
  {
    name: 'effort',
    description: 'Show or set how hard the model thinks',
    hint: 'default, none, low, medium, high, xhigh or max',
    givesWay: true,
    run: async (argument, { session }) => (await choices()).chooseEffort(session, argument),
  },
  {
    name: 'permissions',
    description: 'List what is always allowed in this project, or revoke it',
    hint: 'revoke NUMBER, or revoke all',
    run: async (argument, { session }) => (await choices()).reviewGrants(session, argument),
  },
  {
    name: 'usage',
    description: 'Show what this session, today and this month have cost',
    run: async (_argument, { session }) => (await reports()).usageReport(session),
  },
  {
    name: 'help',
    description: 'List the commands',
    run: async (_argument, { session }) =>
      commandsWith(session.runtime.extension)
        .map(({ name, description }) => `- \`/${name}\`: ${description}`)
        .join('\n'),
  },
];

export const commandsWith = (extension: { commands: SlashCommand[] } | undefined): SlashCommand[] => [
  ...SLASH_COMMANDS,
  ...(extension?.commands ?? []),
];

/** No skill may take these. The terminal has the last two. */
export const RESERVED_NAMES = new Set([
  ...SLASH_COMMANDS.flatMap(({ name, givesWay }) => (givesWay ? [] : name)),
  'exit',
  'quit',
]);

/** Text that only looks like a command, such as a path, is a prompt like any other. */
export function readSlash([first]: Part[]): { name: string; argument: string; input: string } | undefined {
  const input = first?.type === 'text' ? first.text.trim() : '';
  const [, name, argument = ''] = input.match(/^\/([\p{L}\p{N}._-]+)(?:\s+(.*))?$/su) ?? [];
  return name ? { name: name.toLowerCase(), argument, input } : undefined;
}
