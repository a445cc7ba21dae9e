import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Tool } from '../../agent/tool.ts';
import { until } from '../../code/waiting.ts';
import type { Part, ToolSpec } from '../../store/events.ts';
import type { PromptCommand } from '../../tools/mcp/prompts.ts';
import type { McpServers } from '../../tools/mcp/servers.ts';
import type { OpenSession } from '../open-session.ts';
import type { Workbench } from '../workbench.ts';
import type { McpNews } from './news.ts';

const START_WAIT_MS = 3000;

/** The MCP servers of one session. Where there are none, no code for them is loaded. */
export class SessionMcp {
  servers: McpServers | undefined;
  /** Why `.mcp.json` was not loaded. */
  problem: string | undefined;
  /** Hears the servers' prompts whenever they may have changed. */
  onCommands: (commands: PromptCommand[]) => void = () => {};
  private news: McpNews | undefined;
  private readonly awaited = new WeakSet<object>();
  private isClosed = false;

  constructor(
    private readonly session: OpenSession,
    private readonly bench: Workbench,
    /** A subagent uses its parent's servers, and neither starts nor stops any. */
    private readonly parent?: SessionMcp,
  ) {
    this.servers = parent?.servers;
    this.news = parent?.news?.for(session.log);
  }

  /** Starts and stops servers to match the settings and the trust as they are now. */
  async follow(): Promise<void> {
    const { session, bench } = this;
    if (!this.servers && !this.isWanted) return;
    const [{ planServers, surroundingsOf }, { McpServers }, { McpNews }] = await Promise.all([
      import('./plans.ts'),
      import('../../tools/mcp/servers.ts'),
      import('./news.ts'),
    ]);
    if (this.isClosed) return;
    this.servers ??= new McpServers(surroundingsOf(session, bench), () => {
      if (!this.isClosed) this.onCommands(this.servers?.commands() ?? []);
    });
    this.news ??= new McpNews(session.log, this.servers);
    const { plans, problem } = planServers(session, session.host.mcpServers?.());
    this.problem = problem;
    this.servers.follow(plans);
  }

  /** Before a prompt. Each start of a server is waited for once, and briefly. */
  async prepare(signal: AbortSignal): Promise<void> {
    if (this.parent) return;
    const began = Date.now();
    await this.follow();
    const fresh = this.servers?.all.filter(({ started }) => !this.awaited.has(started)) ?? [];
    if (fresh.length === 0) return;
    for (const { started } of fresh) this.awaited.add(started);
    const ready = Promise.all(fresh.map((server) => server.started.then(() => server.listed)));
    const late = sleep(Math.max(0, began + START_WAIT_MS - Date.now()), undefined, { ref: false });
    await until(signal, Promise.race([ready, late])).catch(() => {});
  }

  /** The message that a server's prompt stands for, if the slash command is one. */
  async expand(name: string, argument: string, signal: AbortSignal): Promise<Part[] | undefined> {
    if (!name.includes('.')) return undefined;
    await this.prepare(signal);
    const command = signal.aborted ? undefined : this.servers?.command(name);
    return command?.expand(argument, this.bench.territory.output, signal).catch((error) => {
      if (!signal.aborted) throw error;
      return undefined;
    });
  }

  /** Before each step. */
  brief(): void {
    if (!this.parent) this.news?.warnUser(this.problem);
    this.news?.tellModel();
  }

  offered(): ToolSpec[] {
    return this.servers?.direct() ?? [];
  }

  /** All of them, also those that are offered directly. */
  async tools(): Promise<Tool[]> {
    await this.servers?.listed();
    return this.servers?.tools() ?? [];
  }

  async close(): Promise<void> {
    this.isClosed = true;
    if (!this.parent) await this.servers?.close();
  }

  private get isWanted(): boolean {
    const { host, settings, project } = this.session;
    if (!host.mcpServers) return false;
    return (
      host.mcpServers().length > 0 ||
      Object.keys(settings.config.mcp_servers).length > 0 ||
      [project.workspace, project.repository].some((folder) => existsSync(join(folder, '.mcp.json')))
    );
  }
}
