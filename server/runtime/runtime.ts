import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { KnackError } from '../config/errors.ts';
import { type Environment, findHome, type Home } from '../config/home.ts';
import { pathIn } from '../config/saved-text.ts';
import { loadSettings, type Settings } from '../config/settings.ts';
import { builtinEndpoint } from '../models/builtin/provider.ts';
import { addressOf, type Endpoint } from '../models/providers.ts';
import { realPath } from '../policy/paths.ts';
import { Trust } from '../policy/trust.ts';
import { type Lock, lockPath, tryLock } from '../store/lock.ts';
import type { SessionRow } from '../store/sessions.ts';
import { openStore, type Store } from '../store/store.ts';
import type { Project } from '../workspace/project.ts';
import type { BuiltinServer } from './builtin/server.ts';
import type { Extension } from './extension.ts';
import type { WorkspaceSettings } from './workspace-settings.ts';

/** One home, as one process uses it. Nothing is opened until it is needed. */
export class Runtime {
  readonly home: Home;
  private opened: Store | undefined;
  private builtin: BuiltinServer | undefined;

  constructor(
    readonly env: Environment,
    readonly extension?: Extension,
  ) {
    this.home = findHome(env);
    // A replay makes a second runtime, which must share the model that the first has loaded.
    builtinEndpoint.fetch ??= async (url, init) => {
      const { BuiltinServer } = await import('./builtin/server.ts');
      this.builtin ??= new BuiltinServer(this.home, env);
      return this.builtin.fetch(url, init);
    };
  }

  get store(): Store {
    this.opened ??= openStore(this.home);
    return this.opened;
  }

  /** For a process that goes on without Knack. Its sessions have to be closed first. */
  close(): void {
    this.opened?.database.close();
  }

  settings(): Promise<Settings> {
    return loadSettings(this.home, this.env);
  }

  /** The user's settings, with those of the workspace that apply. */
  async settingsFor(project: Project): Promise<Settings & WorkspaceSettings> {
    const settings = await this.settings();
    const [file, above] = [...new Set([project.workspace, project.repository])]
      .map((folder) => pathIn(join(folder, '.knack'), 'config.yaml'))
      .filter((path) => existsSync(path) && path !== pathIn(realPath(this.home.root), 'config.yaml'));
    if (!file) return settings;
    const { applyWorkspaceConfig } = await import('./workspace-settings.ts');
    return {
      ...settings,
      ...(await applyWorkspaceConfig(file, above, settings.config, project, this.trustIn(project))),
    };
  }

  trustIn({ key }: Project): Trust {
    return new Trust(this.store.facts, key);
  }

  /** Asks the endpoint, and remembers the answer for the editor's picker. */
  async listModels(endpoint: Endpoint): Promise<string[]> {
    const { listModels } = await import('../models/discover.ts');
    const models = await listModels(endpoint);
    this.store.facts.set('models', addressOf(endpoint), models);
    return models;
  }

  outputFolder(session: string): string {
    return join(this.home.output, session);
  }

  tryLockSession(id: string): Lock | undefined {
    return tryLock(this.home, `session-${id}`);
  }

  lockSession(id: string): Lock {
    this.store.sessions.get(id);
    const lock = this.tryLockSession(id);
    if (!lock)
      throw new KnackError('busy', 'This session is busy in another window. Wait for that turn, or stop it there.');
    return lock;
  }

  async deleteSession(id: string): Promise<void> {
    const lock = this.lockSession(id);
    const outputs = [id, ...this.store.sessions.subagentsOf(id)].map((each) => this.outputFolder(each));
    try {
      this.store.sessions.delete(id);
    } finally {
      lock.release();
    }
    for (const path of [...outputs, lockPath(this.home, `session-${id}`)])
      rmSync(path, { recursive: true, force: true });
    const { eraseSession } = await import('../memory/recall/session-erasure.ts');
    await eraseSession(this, id);
  }

  /** Sessions in which the user or the model wrote this text, newest first. */
  async searchSessions(text: string, limit: number, cwd?: string): Promise<SessionRow[]> {
    // History stays searchable while config.yaml has a mistake in it.
    const settings = await this.settings().catch(() => undefined);
    if (!settings?.config.learning.recall) return this.store.sessions.scan(text, limit, cwd);
    const { searchSessions } = await import('../memory/recall/session-search.ts');
    return searchSessions(this, { text, limit, cwd });
  }
}
