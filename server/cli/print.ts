import type { AgentEvent } from '../agent/log.ts';
import { FinalAnswer, failedResult, publicEvent } from '../api/events.ts';
import { KnackError } from '../config/errors.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { StopReason } from '../store/events.ts';
import { openSession, type SessionFlags } from './open.ts';
import { readPiped } from './piped.ts';
import { Renderer } from './render.ts';
import { stderr, stdout } from './terminal.ts';

/** No mode lets an MCP tool or a new site through, so each has its own remedy. The refusal names the setting. */
function remedyFor(refusal: string): string {
  if (refusal.includes('its tools.allow'))
    return 'To let an MCP tool run without asking, add it to mcp_servers.SERVER.tools.allow in config.yaml.';
  if (refusal.includes('not in web.allow'))
    return 'To fetch from a site without asking, add it to web.allow in config.yaml.';
  return 'To allow more without asking, use a wider --mode, or permissions.allow in config.yaml. Leaving the sandbox needs an "always" from a chat.';
}

function exitCodeFor(reason: StopReason): number {
  if (reason === 'done') return 0;
  return reason === 'cancelled' ? 130 : 3;
}

/** Runs one turn with nobody to ask. The answer goes to stdout and the progress to stderr. */
export async function printAnswer(
  runtime: Runtime,
  given: string,
  flags: SessionFlags & { json?: boolean },
): Promise<void> {
  const text = given === '-' ? await readPiped() : given;
  if (!text.trim())
    throw new KnackError('invalid', 'The prompt is empty. Use `knack -p "what to do"`, or `-p -` to read stdin.');

  const progress = new Renderer(stderr);
  const remedies = new Set<string>();
  const answer = new FinalAnswer();
  function onEvent(event: AgentEvent): void {
    answer.hear(event);
    if (event.type === 'tool_result' && event.refused && event.output.includes('nobody is there'))
      remedies.add(remedyFor(event.output));
    if (flags.json) {
      const line = publicEvent(event);
      if (line) stdout.json(line);
    } else if (!['text', 'thought', 'command'].includes(event.type)) progress.show(event);
  }

  const session = await openSession(runtime, flags, { onEvent });
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => session.cancel());
  try {
    const reason = await session.prompt([{ type: 'text', text }]);
    if (flags.json) stdout.json(answer.result(session.id, reason));
    else if (answer.text) stdout.line(answer.text.trimEnd());
    for (const remedy of remedies) stderr.line(remedy);
    process.exitCode = exitCodeFor(reason);
  } catch (error) {
    if (flags.json) stdout.json(failedResult(session.id, error));
    throw error;
  } finally {
    await session.close();
  }
}
