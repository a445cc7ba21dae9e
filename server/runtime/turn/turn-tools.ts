import type { Budget } from '../../agent/budget.ts';
import type { Tool, ToolServices } from '../../agent/tool.ts';
import { ToolRunner } from '../../agent/tool-runner.ts';
import { TurnApprovals } from '../../policy/gate.ts';
import type { Journal } from '../../workspace/journal.ts';
import type { TurnHooks } from '../hooks/turn-hooks.ts';
import { isUnattended, type OpenSession } from '../open-session.ts';
import type { SessionTools } from '../session-tools.ts';
import type { Loan } from '../subagents/loan.ts';
import type { EngineFor } from '../subagents/subagent.ts';
import type { Workbench } from '../workbench.ts';

interface TurnToolParts {
  session: OpenSession;
  bench: Workbench;
  tools: SessionTools;
  engineFor: EngineFor;
  /** Set in a subagent. */
  loan: Loan | undefined;
}

export interface ToolOccasion extends Pick<ToolServices, 'isUsersCall' | 'problems'> {
  controller: AbortController;
  /** What undo calls the change. */
  label: string;
  turn: number;
  /** Set where a model makes the calls. */
  budget?: Budget;
}

/** Wires the tools for one turn. What they change is undone together. */
export class TurnTools {
  private readonly startedHooks = new Set<string>();

  constructor(private readonly parts: TurnToolParts) {}

  open(
    { controller, label, turn, budget, ...extras }: ToolOccasion,
    offered = this.parts.tools.core(),
  ): { runner: ToolRunner; hooks: Promise<TurnHooks> | undefined } {
    const { session, bench, tools, loan } = this.parts;
    const { workspace, territory, shell, commands, secrets, skills, memory, recall } = bench;
    const approvals = loan?.approvals ?? new TurnApprovals(() => controller.abort());
    const journal = loan && 'journal' in loan.place ? loan.place.journal : bench.openJournal(label, turn);
    const hooks = this.hooksFor(journal, controller.signal);
    const services: ToolServices = {
      workspace,
      territory,
      shell,
      commands,
      secrets,
      skills,
      memory,
      recall,
      journal,
      hooks,
      ...extras,
      observer: bench.agentEdits,
      log: session.log,
      config: session.settings.config,
      isUnattended: isUnattended(session),
      rareTools: async () => [
        ...(budget && !isUnattended(session) ? await this.leadersTools(budget, approvals) : []),
        ...(await tools.rare()),
      ],
    };
    const gate = bench.openGate(controller.signal, session.host.approve, approvals);
    return { runner: new ToolRunner(offered, services, gate, controller.signal), hooks };
  }

  /** Where there are no hooks, no code for them is loaded. */
  private hooksFor(journal: Journal, signal: AbortSignal): Promise<TurnHooks> | undefined {
    const { session, bench } = this.parts;
    if (Object.values(session.settings.config.hooks).every((hooks) => hooks.length === 0)) return undefined;
    const parts = { session, bench, journal, signal, started: this.startedHooks };
    return import('../hooks/turn-hooks.ts').then(({ TurnHooks }) => new TurnHooks(parts));
  }

  /** Those that an unattended session lacks. */
  private async leadersTools(budget: Budget, approvals: TurnApprovals): Promise<Tool[]> {
    const { session, bench, tools, engineFor } = this.parts;
    const [{ askUserTool }, { delegateTool }] = await Promise.all([
      import('../../tools/ask-user.ts'),
      import('../../tools/delegate.ts'),
    ]);
    const delegate = delegateTool(async (tasks, context) => {
      const { Delegation } = await import('../subagents/delegation.ts');
      return new Delegation({ session, bench, mcp: tools.mcp, budget, approvals, engineFor }, context).run(tasks);
    });
    return [askUserTool(session.host.ask), delegate, ...((await session.runtime.extension?.tools(session)) ?? [])];
  }
}
