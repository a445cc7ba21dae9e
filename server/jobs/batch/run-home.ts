// Each run has a home of its own, so that it can teach neither the user's nor the next run.
import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { homeFiles } from '../../agent/instruction-files.ts';
import type { Home } from '../../config/home.ts';
import type { Settings } from '../../config/settings.ts';
import type { Trust } from '../../policy/trust.ts';
import { Runtime } from '../../runtime/runtime.ts';
import { NO_LEARNING } from '../../runtime/skills/scratch-run.ts';
import { AuditStore } from '../../store/audit.ts';
import type { Store } from '../../store/store.ts';
import type { UsageStore } from '../../store/usage.ts';
import type { Project } from '../../workspace/project.ts';

/** Files a run's unattended actions under the real project. */
class ProjectAudit extends AuditStore {
  constructor(
    store: Store,
    private readonly project: string,
  ) {
    super(store.database);
  }

  override add(entry: Parameters<AuditStore['add']>[0]): void {
    super.add({ ...entry, project: this.project });
  }
}

export interface RunTerms {
  real: Runtime;
  /** The user's checkout. */
  project: Project;
  settings: Settings;
  usage: UsageStore;
  isLearningOn: boolean;
}

/** Shares with the user's home only keys, trust, what is known of providers, the bill and the audit. */
export class RunRuntime extends Runtime {
  override readonly home: Home;
  private shared: Store | undefined;

  constructor(
    private readonly terms: RunTerms,
    root: string,
  ) {
    super(terms.real.env);
    const { home } = terms.real;
    const own = (path: string) => join(root, relative(home.root, path));
    const moved = ['database', 'locks', 'output', 'caches', 'skills', 'memories', 'projects'] as const;
    this.home = { ...home, root, ...Object.fromEntries(moved.map((name) => [name, own(home[name])])) };
    mkdirSync(root, { recursive: true });
    for (const path of homeFiles(home.root)) if (existsSync(path)) cpSync(path, own(path), { dereference: true });
  }

  override get store(): Store {
    const { real, project, usage } = this.terms;
    this.shared ??= {
      ...super.store,
      usage,
      facts: real.store.facts,
      audit: new ProjectAudit(real.store, project.key),
    };
    return this.shared;
  }

  override trustIn(): Trust {
    return this.terms.real.trustIn(this.terms.project);
  }

  override async settingsFor(): Promise<Settings> {
    const { settings, isLearningOn } = this.terms;
    const learning = { ...settings.config.learning, ...(isLearningOn ? { watch_saves: false } : NO_LEARNING) };
    // The batch's purse holds the caps, so that a run which they cut off is not taken for a failed one.
    const limits = { ...settings.config.limits, daily_cost: undefined, monthly_cost: undefined };
    // A fallback's work would count for the model that is being measured.
    return { env: settings.env, config: { ...settings.config, fallback: [], learning, limits } };
  }
}
