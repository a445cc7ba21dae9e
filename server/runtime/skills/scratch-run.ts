// One replay of an episode: a scratch checkout as it was before the turn, and a home that forgets it afterwards.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { KnackError } from '../../config/errors.ts';
import type { Home } from '../../config/home.ts';
import type { Settings } from '../../config/settings.ts';
import { isInside, realPath } from '../../policy/paths.ts';
import type { EpisodeRow } from '../../store/episodes.ts';
import type { Store } from '../../store/store.ts';
import { type CallLabel, type Spending, UsageStore } from '../../store/usage.ts';
import { lendDependencies } from '../../workspace/dependencies.ts';
import { writeWhole } from '../../workspace/disk.ts';
import { Git } from '../../workspace/git.ts';
import { Runtime } from '../runtime.ts';
import type { Workbench } from '../workbench.ts';

const COMMITS_COPIED = 50;

export const NO_LEARNING = { memory: false, recall: false, recipes: false, guides: false, watch_saves: false };

/** Puts a replay's calls on the real project's bill, where the spending caps count them. */
class EvalUsage extends UsageStore {
  tokens = 0;
  cost: number | null = null;

  constructor(
    store: Store,
    private readonly project: string,
  ) {
    super(store.database);
  }

  override open(label: CallLabel, spending: Spending): number {
    const { provider, model } = label;
    return super.open({ provider, model, project: this.project, purpose: 'eval' }, spending);
  }

  override settle(id: number, spending: Spending): void {
    super.settle(id, spending);
    this.tokens += spending.input + spending.output;
    if (spending.cost !== null) this.cost = (this.cost ?? 0) + spending.cost;
  }
}

/** The user's settings and keys, with skills and a database of its own, and no learning. */
class ScratchRuntime extends Runtime {
  override readonly home: Home;
  readonly usage: EvalUsage;

  constructor(
    real: Runtime,
    private readonly fixed: Settings,
    project: string,
    folder: string,
  ) {
    super(real.env);
    const own = (name: string) => join(folder, name);
    // The root stays, so that the sandbox goes on hiding the real home.
    this.home = {
      ...real.home,
      database: own('state.db'),
      locks: own('locks'),
      output: own('output'),
      caches: own('caches'),
      skills: own('skills'),
      projects: own('projects'),
    };
    this.usage = new EvalUsage(real.store, project);
  }

  override get store(): Store {
    return { ...super.store, usage: this.usage };
  }

  override async settingsFor(): Promise<Settings> {
    const { config, env } = this.fixed;
    const learning = { ...config.learning, ...NO_LEARNING };
    // Guards and formatters hold in a replay, but a memory service must neither help it nor hear of it.
    const hooks = { ...config.hooks, session_start: [], turn_end: [] };
    return { env, config: { ...config, mode: 'auto', learning, hooks } };
  }
}

/**
 * A repository of its own, with the last commits up to `revision`. `git worktree` would write to the user's `.git`,
 * and with borrowed objects each git command of the model would need approval.
 */
export async function copyRepository(git: Git, repository: string, revision: string, root: string): Promise<void> {
  const answer = await git.run(repository, ['rev-parse', '--show-object-format', revision]);
  const [format, commit = ''] = String(answer).split('\n');
  await git.run(dirname(root), ['init', '--quiet', `--object-format=${format}`, root]);
  const local = git.with([], { GIT_ALLOW_PROTOCOL: 'file' });
  const options = ['-c', 'protocol.version=2', 'fetch', '--quiet', '--no-tags', '--no-auto-gc'];
  const fetch = (depth: number) => local.run(root, [...options, `--depth=${depth}`, repository, commit]);
  // A partial clone lacks the files of earlier commits.
  await fetch(COMMITS_COPIED).catch(() => fetch(1));
  await git.run(root, ['checkout', '--quiet', '--detach', commit]);
}

async function checkOut(bench: Workbench, { changes }: Store, row: EpisodeRow, root: string): Promise<void> {
  const { repository } = bench.workspace.project;
  const git = Git.find(await bench.shell.environment(), repository);
  if (!git || !existsSync(join(repository, '.git')))
    throw new KnackError('invalid', 'A replay needs a git repository. Run it in one.');
  await copyRepository(git.with([]).patient, repository, row.head ?? 'HEAD', root);

  // What was not committed then is known only where the session touched it.
  const states = new Map<string, ReturnType<typeof changes.content>>();
  for (const change of changes.ofSession(row.session).toReversed()) {
    const turn = change.turn ?? Infinity;
    if (turn > row.turn || (turn < row.turn && change.undoneAt !== null)) continue;
    const entries = changes.entries(change.id);
    for (const { id, path } of turn < row.turn ? entries : entries.toReversed())
      states.set(path, changes.content(id, turn < row.turn ? 'after' : 'before'));
  }
  for (const [path, state] of states) {
    const copy = join(root, relative(repository, path));
    if (!isInside(repository, path) || !isInside(root, realPath(copy))) continue;
    if (state) writeWhole(copy, state.bytes, state.mode);
    else rmSync(copy, { force: true });
  }
  lendDependencies(bench.workspace.project, root);
}

export interface Scratch {
  runtime: ScratchRuntime;
  /** The copies of the repository and of the workspace. */
  root: string;
  cwd: string;
}

export async function inScratch<T>(
  real: Runtime,
  bench: Workbench,
  settings: Settings,
  row: EpisodeRow,
  work: (scratch: Scratch) => Promise<T>,
): Promise<T> {
  const { key, repository } = bench.workspace.project;
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'knack-eval-')));
  const root = join(folder, 'project');
  const runtime = new ScratchRuntime(real, settings, key, join(folder, 'home'));
  try {
    await checkOut(bench, real.store, row, root);
    const asked = realPath(real.store.sessions.get(row.session).cwd);
    const cwd = isInside(repository, asked) ? join(root, relative(repository, asked)) : root;
    mkdirSync(cwd, { recursive: true });
    return await work({ runtime, root, cwd });
  } finally {
    runtime.store.database.close();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
