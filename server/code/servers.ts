import { join, sep } from 'node:path';
import { KnackError } from '../config/errors.ts';
import type { Environment } from '../config/home.ts';
import type { Config } from '../config/schema.ts';
import { realPath } from '../policy/paths.ts';
import type { Territory } from '../policy/territory.ts';
import type { Trust } from '../policy/trust.ts';
import type { Confinement } from '../shell/sandbox.ts';
import type { Shell } from '../shell/shell.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { languageIn } from './catalogue.ts';
import { stampOf } from './disk-changes.ts';
import { demandOf, type Installation, Installations } from './installations.ts';
import { LanguageServer } from './language-server.ts';

const IDLE_MS = 10 * 60_000;
const MAX_FAILURES = 3;

export interface CodeParts {
  workspace: Workspace;
  territory: Territory;
  shell: Shell;
  trust: Trust;
  /** For a subagent, its parent's repository, from which a worktree borrows the installed dependencies. */
  origin: string | undefined;
  config(): Config;
  /** Undefined where there is no sandbox. `readable` must be visible in it. */
  confine(cwd: string, env: Environment, readable: string[]): Promise<Confinement | undefined>;
  /** Tells the user, unless that has been done for this topic. */
  tellOnce(topic: string, severity: 'info' | 'warning', text: string): void;
}

interface Running {
  server: LanguageServer;
  /** Of what the server reads only when it starts. */
  stamp: string;
  idle: NodeJS.Timeout;
}

/** The folder that holds a program and the packages that it loads. */
function treeOf(path: string): string {
  const store = `${sep}node_modules${sep}`;
  return path.includes(store) ? join(path.slice(0, path.indexOf(store)), 'node_modules') : path;
}

/** The language servers of one session. Each starts when it is first needed, and ends when it has long been idle. */
export class LanguageServers {
  private readonly running = new Map<string, Running>();
  private readonly failures = new Map<string, number>();
  private starts: Promise<unknown> = Promise.resolve();
  private isClosed = false;

  constructor(readonly parts: CodeParts) {}

  async installations(): Promise<Installations> {
    const { workspace, shell, config } = this.parts;
    return new Installations(workspace.project, config(), await shell.environment());
  }

  /** The server for a real path. Throws the cause and the remedy if there is none. */
  async for(file: string): Promise<LanguageServer> {
    const installations = await this.installations();
    const installation = installations.for(file);
    if (installation) return this.start(installation);
    const name = this.parts.workspace.displayReal(file);
    const remedy = installations.kindFor(file)?.remedy;
    const cause = remedy
      ? `No language server is installed for ${name}. The user can install ${remedy}.`
      : `No language server is set up for ${name}. The user can see to that under \`code\` in config.yaml.`;
    throw new KnackError('failed', `${cause} Use search or structural_search instead.`);
  }

  /** One at a time, so that calls which run together share a process. */
  start(installation: Installation): Promise<LanguageServer> {
    const server = this.starts.then(() => this.reuseOrLaunch(installation));
    this.starts = server.catch(() => {});
    return server;
  }

  /** Whether a file may be shown to the server, and so be quoted by it. */
  isFor({ installation }: LanguageServer, real: string): boolean {
    return Boolean(languageIn(installation.kind, real)) && !this.parts.territory.readConcern({ path: real, real });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.starts;
    await Promise.all([...this.running.keys()].map((key) => this.stop(key)));
  }

  private async reuseOrLaunch(installation: Installation): Promise<LanguageServer> {
    const { key, title, libraries = [], settings, initializationOptions } = installation;
    await this.assertTrusted(installation);
    const { sandbox } = this.parts.config().code;
    const stamp = JSON.stringify([libraries.map(stampOf), settings, initializationOptions, sandbox]);
    const known = this.running.get(key);
    const attempt = key + stamp;
    if (known?.stamp === stamp && !known.server.isBroken) {
      known.idle.refresh();
      return known.server;
    }
    if (known?.stamp === stamp) this.failures.set(attempt, (this.failures.get(attempt) ?? 0) + 1);
    await this.stop(key);
    if ((this.failures.get(attempt) ?? 0) >= MAX_FAILURES)
      throw new KnackError('failed', `${title} has failed ${MAX_FAILURES} times, so this session does without it.`);
    if (this.isClosed) throw new KnackError('failed', 'The session has been closed.');

    const server = await this.launch(installation, sandbox);
    this.running.set(key, { server, stamp, idle: setTimeout(() => void this.stop(key), IDLE_MS).unref() });
    return server;
  }

  private async assertTrusted(installation: Installation): Promise<void> {
    const { trust, workspace, origin, tellOnce } = this.parts;
    const { key, title } = installation;
    if (trust.covers(demandOf(installation, workspace.project, origin))) return;
    await this.stop(key);
    tellOnce(
      `trust ${title}`,
      'info',
      `${title} could check edits and follow symbols here. It can run this project's code, so it waits until you trust it.\n` +
        'Send /trust or run `knack trust` to see all that waits, and /trust grant to allow it. ' +
        'To hear no more of it, set code.language_servers to false.',
    );
    throw new KnackError(
      'setup',
      `${title} waits until the user trusts this workspace with /trust grant. Use search or structural_search instead.`,
    );
  }

  private async launch(installation: Installation, isConfined: boolean): Promise<LanguageServer> {
    const { shell, origin, confine } = this.parts;
    const { root, file, args, parts } = installation;
    const env = { ...(await shell.environment()), ...installation.env };
    const readable = parts
      .flatMap((path) => [path, realPath(path)])
      .map(treeOf)
      .concat(origin ?? []);
    const confinement = isConfined ? await confine(root, env, readable) : undefined;
    const [program = file, ...words] = [...(confinement?.prefix ?? []), file, ...args];
    const launch = { file: program, args: words, cwd: root, env: { ...env, ...confinement?.env } };
    return new LanguageServer(installation, launch, shell);
  }

  private async stop(key: string): Promise<void> {
    const running = this.running.get(key);
    this.running.delete(key);
    clearTimeout(running?.idle);
    await running?.server.close();
  }
}
