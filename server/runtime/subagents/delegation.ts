// One call of `delegate`: starts the subagents, waits for all of them, and brings their work home.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { counted } from '../../../protocol/plural.ts';
import type { Budget } from '../../agent/budget.ts';
import type { ToolContext } from '../../agent/tool.ts';
import { KnackError, messageOf } from '../../config/errors.ts';
import { formatCost } from '../../models/prices.ts';
import type { TurnApprovals } from '../../policy/gate.ts';
import { judgeWorktree } from '../../policy/judge-files.ts';
import type { FileDiff, ToolResult } from '../../store/events.ts';
import type { Assignment } from '../../tools/delegate.ts';
import { shownDiffs } from '../../workspace/diffs.ts';
import { Git } from '../../workspace/git.ts';
import { findProject } from '../../workspace/project.ts';
import { takeOver } from '../../workspace/take-over.ts';
import { Worktree } from '../../workspace/worktree.ts';
import type { SessionMcp } from '../mcp/session-mcp.ts';
import type { OpenSession } from '../open-session.ts';
import { asTitle } from '../turn/title.ts';
import type { Workbench } from '../workbench.ts';
import { type EngineFor, type Report, Subagent } from './subagent.ts';

export interface DelegationParts {
  session: OpenSession;
  bench: Workbench;
  mcp: SessionMcp;
  budget: Budget;
  approvals: TurnApprovals;
  engineFor: EngineFor;
}

interface Outcome extends Report {
  name: string;
  heading: string;
  worktree: Worktree | undefined;
}

const ENDINGS: Partial<Record<Report['reason'], string>> = { done: 'finished', cancelled: 'was cancelled' };

export class Delegation {
  constructor(
    private readonly parts: DelegationParts,
    private readonly context: ToolContext,
  ) {}

  async run(tasks: Assignment[]): Promise<ToolResult> {
    const { budget } = this.parts;
    const shares = budget.divide(tasks.length);
    const worktrees = await this.prepare(tasks);
    const spentBefore = budget.cost;
    const outcomes = await Promise.all(
      tasks.map((task, index) => this.runOne(task, `Subagent ${index + 1}`, shares(), worktrees[index])),
    );
    this.addToSessionCost(budget.cost - spentBefore);

    const sections: string[] = [];
    const diffs: FileDiff[] = [];
    for (const outcome of outcomes) {
      const files = await this.bringHome(outcome);
      sections.push([outcome.heading, outcome.trouble, files.text, outcome.summary].filter(Boolean).join('\n'));
      diffs.push(...files.diffs);
      // A terminal shows no result, and after a cancel no model is left to say where the work is.
      if (outcome.worktree && files.text) this.context.show(`${outcome.name}: ${files.text}\n`);
    }
    const ok = outcomes.some(({ reason }) => reason === 'done');
    return { ok, output: sections.join('\n\n'), diffs: diffs.length > 0 ? shownDiffs(diffs) : undefined };
  }

  private async prepare(tasks: Assignment[]): Promise<(Worktree | undefined)[]> {
    const { permit, shell, territory } = this.context;
    const { project } = this.parts.session;
    const subject = tasks.map(({ task }) => asTitle(task)).join('; ');
    if (!tasks.some(({ worktree }) => worktree)) {
      await permit({ kind: 'service', subject, judge: () => ({ decision: 'allow' }) });
      return [];
    }
    const git = Git.find(await shell.environment(), project.repository);
    if (!git || !existsSync(join(project.repository, '.git')))
      throw new KnackError('invalid', 'A worktree needs git and a repository. Delegate without one.');
    await permit({ kind: 'service', subject, judge: judgeWorktree });

    const worktrees: (Worktree | undefined)[] = [];
    try {
      for (const { worktree } of tasks) {
        // The session's own folder: the parent may read there, and it goes when the session is deleted.
        const root = join(territory.output, `worktree-${randomBytes(4).toString('hex')}`);
        worktrees.push(worktree ? await Worktree.add(git, project, root) : undefined);
      }
      return worktrees;
    } catch (error) {
      for (const worktree of worktrees) await worktree?.remove();
      throw error;
    }
  }

  private async runOne(given: Assignment, name: string, budget: Budget, worktree?: Worktree): Promise<Outcome> {
    const { session, bench, mcp, approvals, engineFor } = this.parts;
    const { journal, signal, show } = this.context;
    const progress = (text: string) => show(`${text}\n`);
    const checkout = worktree && findProject(worktree.workspace);
    const isReadOnly = given.read_only ?? false;
    const subagent = new Subagent(session, { name, task: given.task, isReadOnly, checkout, budget, progress });
    progress(`${name} started${worktree ? ' in a worktree' : ''}: ${asTitle(given.task)}`);
    const place = worktree ? { origin: bench } : { journal };
    const report = await subagent.run(engineFor, { approvals, mcp, secrets: bench.secrets, place }, signal);
    const cost = budget.cost > 0 ? `, ${formatCost(budget.cost)}` : '';
    const figures = `${counted(budget.steps, 'step')}${cost}, session ${subagent.id.slice(0, 8)}`;
    const heading = `${name} ${ENDINGS[report.reason] ?? 'did not finish'} (${figures}).`;
    progress(heading);
    return { ...report, name, heading, worktree };
  }

  private async bringHome({ worktree, reason, diffs }: Outcome): Promise<{ text: string; diffs: FileDiff[] }> {
    const { workspace } = this.context;
    const listed = (label: string, names: string[]) => (names.length > 0 ? `${label}: ${names.join(', ')}.` : '');
    if (!worktree)
      return { text: listed('Edited', [...new Set(diffs.map(({ path }) => workspace.display(path)))]), diffs };
    try {
      const changes = await worktree.changes(diffs.map(({ path }) => path));
      if (changes.length > 0 && reason !== 'done') throw new KnackError('failed', 'the work is unfinished');
      const taken = await takeOver(changes, workspace, this.context);
      // A folder that Windows still holds open is only clutter, and goes with the session.
      await worktree.remove().catch(() => {});
      return { text: listed('Merged into the workspace', taken.names), diffs: taken.diffs };
    } catch (error) {
      const why = this.context.signal.aborted ? 'cancelled' : messageOf(error).replace(/\.$/, '');
      return { text: `Not merged (${why}). The changes are kept in the worktree ${worktree.root}`, diffs: [] };
    }
  }

  private addToSessionCost(cost: number): void {
    const { log } = this.parts.session;
    const { usage } = log.state;
    if (usage && cost > 0)
      log.append({ type: 'usage', used: usage.used, size: usage.size, cost: (usage.cost ?? 0) + cost });
  }
}
