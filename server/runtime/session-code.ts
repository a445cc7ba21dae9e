import { EditorCheck } from '../agent/editor-check.ts';
import { OwnCheck } from '../agent/own-check.ts';
import type { ProblemSource } from '../agent/problems.ts';
import type { Tool } from '../agent/tool.ts';
import type { LanguageServers } from '../code/servers.ts';
import type { OpenSession } from './open-session.ts';
import type { Workbench } from './workbench.ts';

/** What one session knows of its code beyond the text. */
export class SessionCode {
  private servers: Promise<LanguageServers> | undefined;
  private readonly told = new Set<string>();

  constructor(
    private readonly session: OpenSession,
    private readonly bench: Workbench,
  ) {}

  /** For one turn. */
  get problems(): ProblemSource | undefined {
    const { host, settings } = this.session;
    const { code } = settings.config;
    if (host.problems) return new EditorCheck(host.problems);
    return code.diagnostics ? new OwnCheck(this.bench, code, () => this.loadServers()) : undefined;
  }

  async tools(): Promise<Tool[]> {
    const { codeTools } = await import('../tools/code.ts');
    return codeTools(await this.loadServers());
  }

  async close(): Promise<void> {
    await (await this.servers)?.close();
  }

  private loadServers(): Promise<LanguageServers> {
    const { session, bench } = this;
    const { workspace, territory, shell, commands } = bench;
    this.servers ??= import('../code/servers.ts').then(
      ({ LanguageServers }) =>
        new LanguageServers({
          workspace,
          territory,
          shell,
          trust: session.runtime.trustIn(session.project),
          origin: session.parent?.project.repository,
          config: () => session.settings.config,
          confine: (cwd, env, readable) => commands.confineReader(cwd, env, readable),
          tellOnce: (topic, severity, text) => {
            if (!this.told.has(topic)) session.log.notice(severity, bench.secrets.mask(text));
            this.told.add(topic);
          },
        }),
    );
    return this.servers;
  }
}
