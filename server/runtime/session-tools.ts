import { CALL_TOOL } from '../agent/indirect-call.ts';
import type { Tool } from '../agent/tool.ts';
import type { ToolSpec } from '../store/events.ts';
import { coreTools } from '../tools/index.ts';
import { SessionMcp } from './mcp/session-mcp.ts';
import { isUnattended, type OpenSession } from './open-session.ts';
import { SessionCode } from './session-code.ts';
import type { Workbench } from './workbench.ts';

/** The tools of one session. The rare ones cost the request nothing, and their code loads when one is wanted. */
export class SessionTools {
  readonly mcp: SessionMcp;
  readonly code: SessionCode;

  constructor(
    private readonly session: OpenSession,
    bench: Workbench,
    parentsMcp?: SessionMcp,
  ) {
    this.mcp = new SessionMcp(session, bench, parentsMcp);
    this.code = new SessionCode(session, bench);
  }

  core(): Tool[] {
    const tools = [...coreTools(this.session.settings.config), ...(this.session.host.tools ?? [])];
    if (!isUnattended(this.session)) return tools;
    return [...tools.filter(({ spec }) => spec.name !== 'memory'), ...(this.session.commission?.tools ?? [])];
  }

  /** What the request lists. It is frozen at the first prompt. */
  offered(): ToolSpec[] {
    return [...this.core().map(({ spec }) => spec), CALL_TOOL, ...this.mcp.offered()];
  }

  async rare(): Promise<Tool[]> {
    const { webTools } = await import('../tools/web/index.ts');
    const { host, log, settings } = this.session;
    // A resumed session's list may have been frozen before the program had these.
    const unlisted = (host.tools ?? []).filter(
      ({ spec }) => !log.state.prompt?.tools.some(({ name }) => name === spec.name),
    );
    const own = [...webTools(settings), ...(await this.code.tools()), ...(await this.mcp.tools())];
    const isReplaced = ({ spec }: Tool) => host.tools?.some((given) => given.spec.name === spec.name);
    return [...unlisted, ...own.filter((tool) => !isReplaced(tool))];
  }

  async close(): Promise<void> {
    await Promise.all([this.mcp.close(), this.code.close()]);
  }
}
