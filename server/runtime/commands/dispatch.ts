import { newCallId } from '../../models/tool-calls.ts';
import type { Part, StopReason } from '../../store/events.ts';
import { codeBlock } from '../markdown.ts';
import type { Refactoring } from '../refactor/task.ts';
import type { SessionSkills } from '../skills/session-skills.ts';
import { resolveAttachments } from '../turn/attachments.ts';
import type { ModelConnection } from '../turn/model-connection.ts';
import { titleFor } from '../turn/title.ts';
import type { TurnRunner } from '../turn/turn-runner.ts';
import type { TurnTools } from '../turn/turn-tools.ts';
import { type CommandContext, commandsWith, readSlash } from './table.ts';

interface DispatcherParts extends Omit<CommandContext, 'signal'> {
  connection: ModelConnection;
  skills: SessionSkills;
  turnTools: TurnTools;
  turns: TurnRunner;
}

/** Decides who answers a prompt: a skill, a built-in command, an MCP server's prompt, or the model alone. */
export class Dispatcher {
  constructor(private readonly parts: DispatcherParts) {}

  async answer(given: Part[], controller: AbortController): Promise<StopReason> {
    const { session, skills, mcp, turns } = this.parts;
    if (session.host.isLiteral) return turns.ask(given, controller);
    const { signal } = controller;
    const { name = '', argument = '' } = readSlash(given) ?? {};
    const builtIn = commandsWith(session.runtime.extension).find((each) => each.name === name);
    const namesake = skills.commandFor(name);
    const skill = builtIn && namesake && !skills.isListed(namesake) ? undefined : namesake;

    if (skill?.kind === 'guide') return turns.ask(given, controller, await skills.invoke(skill, argument, signal));
    if (skill) return this.tell(given, await this.applyRecipe(name, argument, controller), signal);
    if (!builtIn) {
      const expanded = await mcp.expand(name, argument, signal);
      return turns.ask(expanded ? [...expanded, ...given.slice(1)] : given, controller);
    }
    const outcome = await builtIn.run(argument, { ...this.parts, signal });
    if (typeof outcome === 'string') return this.tell(given, outcome, signal);
    if ('prompt' in outcome) return turns.ask([{ type: 'text', text: outcome.prompt }, ...given.slice(1)], controller);
    return this.refactor(outcome.refactoring, given, controller);
  }

  private tell(given: Part[], output: string, signal: AbortSignal): StopReason {
    this.parts.session.log.append({ type: 'command', input: readSlash(given)?.input ?? '', output });
    return signal.aborted ? 'cancelled' : 'done';
  }

  private async refactor(action: Refactoring, given: Part[], controller: AbortController): Promise<StopReason> {
    const { session, bench, connection, turnTools, turns } = this.parts;
    const { signal } = controller;
    const { RefactorCommand } = await import('../refactor/command.ts');
    const command = new RefactorCommand(action, given, { session, bench, connection });
    if (command.usage) return this.tell(given, command.usage, signal);
    const message = command.masked(await resolveAttachments(given, bench.workspace, bench.territory, signal));
    return turns.inTurn(message, signal, (turn) => {
      const occasion = { controller, label: titleFor(message), turn, isUsersCall: true };
      return command.run((tool) => turnTools.open(occasion, [tool]).runner, signal);
    });
  }

  /** As a tool call with no model, so that it has a card, a diff and an approval. */
  private async applyRecipe(name: string, argument: string, controller: AbortController): Promise<string> {
    const { log } = this.parts.session;
    const call = { id: newCallId(), name: 'skill', arguments: recipeArguments(name, argument) };
    const { runner } = this.parts.turnTools.open({
      controller,
      label: `/${name}`,
      turn: log.lastId,
      isUsersCall: true,
    });
    const [finished] = await runner.run([call]);
    const { output = 'Cancelled.', diffs } = finished?.result ?? {};
    if (diffs) log.append({ type: 'note', text: `The user applied the skill ${name}. ${output}` });
    return codeBlock(output) + (diffs ? '\n`/undo` takes this back.' : '');
  }
}

/** The skill tool's arguments for `/recipe [paths] [preview] [skip 1,2]`. */
function recipeArguments(name: string, argument: string): Record<string, unknown> {
  const skipping = /(?:^|\s)(?:--)?skip\s+(\d+(?:[\s,]+\d+)*)(?=\s|$)/;
  const skip = argument
    .match(skipping)?.[1]
    ?.split(/[\s,]+/)
    .map(Number);
  const words = (argument.replace(skipping, '').match(/"[^"]*"|\S+/g) ?? []).map((word) => word.replace(/^"|"$/g, ''));
  const isPreview = (word: string) => ['preview', '--dry-run'].includes(word);
  return {
    action: 'apply',
    name,
    args: words.filter((word) => !isPreview(word)),
    preview: words.some(isPreview),
    skip,
  };
}
