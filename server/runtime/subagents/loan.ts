import type { Budget } from '../../agent/budget.ts';
import type { TurnApprovals } from '../../policy/gate.ts';
import type { Secrets } from '../../policy/masking.ts';
import type { Journal } from '../../workspace/journal.ts';
import type { SessionMcp } from '../mcp/session-mcp.ts';
import type { Workbench } from '../workbench.ts';

/** What a turn lends to a subagent. */
export interface Loan {
  budget: Budget;
  approvals: TurnApprovals;
  mcp: SessionMcp;
  secrets: Secrets;
  /** In the parent's workspace, its changes are undone with the parent's. In a worktree, it is guarded like it. */
  place: { journal: Journal } | { origin: Workbench };
}
