// Runs one hook, and reads its verdict.
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { messageOf } from '../../config/errors.ts';
import type { Hook, HookEvent } from '../../config/hooks-schema.ts';
import { parseJson, validate } from '../../config/validate.ts';
import { type Captured, capture } from '../../shell/child.ts';
import type { SystemShell } from '../../shell/system-shell.ts';
import type { Workbench } from '../workbench.ts';
import { namedScripts } from './scripts.ts';

const MAX_OUTPUT_BYTES = 1024 * 1024;
const BLOCKING_EXIT_CODE = 2;
/**
 * Node gives a child sockets, which cannot be opened as /dev/stdin or /dev/stderr, so `cat` stands between.
 * `kill 0` ends what the hook left in its process group, which would hold its output open and keep Knack from exiting.
 */
const WRAPPER = `trap '' TERM; exec 2> >(cat >&2); cat | (trap - TERM; exec "$@"); code=$?; kill 0; exit $code`;

const verdictSchema = z.strictObject({
  decision: z.optional(z.enum(['allow', 'block'])),
  reason: z.optional(z.string()),
  context: z.optional(z.string()),
  message: z.optional(z.string()),
});

/** `failure` completes the sentence "The hook …", and stands alone. */
export type HookVerdict = z.infer<typeof verdictSchema> & { failure?: string };

interface HookPlace {
  bench: Workbench;
  /** Where the user's own hooks start. */
  home: string;
}

/** The shell's own launch would mix stderr into the verdict. */
function launchOf(shell: SystemShell, command: string): { file: string; args: string[] } {
  const { name, file } = shell;
  if (name !== 'bash' || process.platform === 'win32') return shell.launch(command);
  return { file, args: ['--norc', '-c', WRAPPER, 'bash', file, '--norc', '-c', command, 'hook'] };
}

/** Scripts are checked before each run, since the model may have changed one since the prompt. */
function folderFor({ command, origin }: Hook, event: HookEvent, { bench, home }: HookPlace): string {
  // Started in a stranger's repository, the user's own `npx` or `python -m` would run that repository's code.
  if (!origin) return home;
  // A worktree may lack a script. A guard can judge from the user's checkout, but a formatter would work on it.
  const checkouts = [bench.workspace.project.repository, ...(event === 'before_tool' ? [origin.repository] : [])];
  const checkout = checkouts.find((repository) =>
    isDeepStrictEqual(namedScripts(command, { ...origin, repository }), origin.scripts),
  );
  if (checkout) return join(checkout, origin.folder);
  const remedy = checkouts[0] === origin.repository ? 'See /trust' : 'A worktree has it only once it is committed';
  throw new Error(`a script that it names is not as you trusted it. ${remedy}`);
}

function verdictOf({ code, stdout, stderr, cut }: Captured, hook: Hook, event: HookEvent): HookVerdict {
  if (stdout.length > MAX_OUTPUT_BYTES) return { failure: 'printed more than 1 MB, and was stopped' };
  if (cut) return { failure: `was stopped after ${hook.timeout_seconds} s (timeout_seconds)` };
  const printed = new TextDecoder().decode(stdout).trim();
  const said = [stderr.trim(), printed].filter(Boolean).join('\n');
  if (code === BLOCKING_EXIT_CODE && event === 'before_tool') return { decision: 'block', reason: said };
  if (code !== 0)
    return { failure: `ended with ${code === null ? 'a signal' : `exit code ${code}`}${said && `: ${said}`}` };
  if (!printed) return {};
  // Formatters chatter. Only a guard must be understood.
  if (!printed.startsWith('{') && event !== 'before_tool') return event === 'session_start' ? { context: printed } : {};
  const value = parseJson(printed);
  if (value === undefined) return { failure: `printed something that is not one JSON object: ${printed}` };
  try {
    return validate(verdictSchema, value, (problems) => `gave a malformed verdict: ${problems}`);
  } catch (error) {
    return { failure: messageOf(error) };
  }
}

/** Throws only when it is cancelled. */
export async function runHook(
  hook: Hook,
  input: { event: HookEvent },
  place: HookPlace,
  signal: AbortSignal,
): Promise<HookVerdict> {
  const { bench } = place;
  try {
    const env = { ...(await bench.shell.environment()), KNACK_WORKSPACE: bench.workspace.project.workspace };
    const cwd = folderFor(hook, input.event, place);
    const captured = await capture(
      {
        ...launchOf(bench.shell.system, hook.command),
        cwd,
        env: { ...env, PWD: cwd },
        input: `${JSON.stringify(input)}\n`,
      },
      { ms: hook.timeout_seconds * 1000, bytes: MAX_OUTPUT_BYTES, signal },
    );
    return verdictOf(captured, hook, input.event);
  } catch (error) {
    signal.throwIfAborted();
    return { failure: `did not run: ${messageOf(error)}` };
  }
}
