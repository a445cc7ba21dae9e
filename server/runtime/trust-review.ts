// Showing, granting and revoking trust, for `/trust` and `knack trust`.

import { serverDemands } from '../code/installations.ts';
import { isSecretPath } from '../policy/secret-files.ts';
import { Survey } from '../policy/survey.ts';
import { type Demand, fingerprint, type Trust } from '../policy/trust.ts';
import { childEnvironment } from '../shell/environment.ts';
import type { Library } from '../skills/library.ts';
import { Git } from '../workspace/git.ts';
import { inspectGit } from '../workspace/git-risks.ts';
import type { Project } from '../workspace/project.ts';
import { codeSpan, plainProse } from './markdown.ts';
import { readMcpFile } from './mcp/file.ts';
import type { OpenSession } from './open-session.ts';
import type { Runtime } from './runtime.ts';

/** All that a workspace would run or widen, as it is at one moment. */
export class TrustReview {
  private readonly trust: Trust;

  private constructor(
    private readonly runtime: Runtime,
    private readonly project: Project,
    readonly demands: Demand[],
    readonly problem: string | undefined,
  ) {
    this.trust = runtime.trustIn(project);
  }

  static async open(runtime: Runtime, project: Project, library: Library): Promise<TrustReview> {
    const { demands = [], problem: configProblem, config } = await runtime.settingsFor(project);
    const git = Git.find(childEnvironment(runtime.env, { pass: [], withhold: [] }), project.repository);
    const { repositories } = new Survey(project.repository, isSecretPath).take();
    const { risks } = await inspectGit(git, project, [project.workspace, ...repositories]);
    const { listings, problem } = readMcpFile(project);
    const servers = listings.flatMap((listing) => listing.demand ?? []);
    return new TrustReview(
      runtime,
      project,
      [demands, servers, risks, library.refresh().demands, await serverDemands(project, config, runtime.env)].flat(),
      [configProblem, problem].filter(Boolean).join(' ') || undefined,
    );
  }

  get items(): { source: string; effects: string[]; trusted: boolean }[] {
    return this.demands.map((demand) => ({
      source: demand.source,
      effects: demand.effects,
      trusted: this.trust.covers(demand),
    }));
  }

  get isWaiting(): boolean {
    return this.items.some(({ trusted }) => !trusted);
  }

  grant(): void {
    if (!this.isWaiting) return;
    this.trust.grant(this.demands);
    this.audit('approved', this.demands.map(({ source, effects }) => `${source} ${effects.join(', ')}`).join('; '));
  }

  revoke(): void {
    this.trust.revoke();
    this.audit('rejected', 'revoked');
  }

  /** Markdown. `command` is how the user calls this. */
  describe(command: string): string {
    const problem = this.problem ? [plainProse(this.problem), ''] : [];
    if (this.demands.length === 0)
      return [...problem, 'Nothing in this workspace would run or widen rights, so it needs no trust.'].join('\n');
    const lines = this.items.flatMap(({ source, effects, trusted }) =>
      effects.map((effect) => `- ${trusted ? 'Trusted' : 'Waiting'}: ${codeSpan(source)} ${codeSpan(effect)}`),
    );
    const next = this.isWaiting
      ? `\`${command} grant\` trusts exactly this. Whatever changes then waits again.`
      : `\`${command} revoke\` takes the trust back.`;
    return [...problem, ...lines, '', next].join('\n');
  }

  private audit(outcome: 'approved' | 'rejected', detail: string): void {
    const { key, workspace } = this.project;
    this.runtime.store.audit.add({ project: key, session: null, action: 'trust', subject: workspace, outcome, detail });
  }
}

const lastShown = new WeakMap<OpenSession, string>();

export async function trustCommand(session: OpenSession, library: Library, argument: string): Promise<string> {
  const action = argument.toLowerCase();
  if (!['', 'grant', 'revoke'].includes(action)) return 'Send `/trust` to look, `/trust grant` or `/trust revoke`.';
  const review = await TrustReview.open(session.runtime, session.project, library);
  const content = review.demands.map(fingerprint).join();
  const hasChanged = (lastShown.get(session) ?? content) !== content;
  lastShown.set(session, content);
  if (action === 'grant' && hasChanged)
    return `Nothing was granted: this has changed since you looked.\n\n${review.describe('/trust')}`;
  if (action === 'grant') review.grant();
  if (action === 'revoke') review.revoke();
  return review.describe('/trust') + (action ? await followMode(session, action === 'revoke') : '');
}

/** A mode that came with the trust ends with it. One that trust allows is only offered. Returns Markdown to append. */
async function followMode({ runtime, project, settings, log, mode }: OpenSession, isRevoked: boolean): Promise<string> {
  const wasDefault = runtime.store.facts.get('mode', project.key) === undefined && mode === settings.config.mode;
  const { config } = await runtime.settingsFor(project);
  if (!wasDefault || config.mode === mode) return '';
  if (!isRevoked) return `\n\nThis session stays in ${mode} mode until you send \`/mode ${config.mode}\`.`;
  log.append({ type: 'mode', mode: config.mode });
  return `\n\nThis session is now in ${config.mode} mode.`;
}
