// Runs the reviews that are due in a project, within the day's budget.
import { Budget } from '../../agent/budget.ts';
import type { Settings } from '../../config/settings.ts';
import { Gardener } from '../../learning/gardener.ts';
import { OPEN_MS } from '../../learning/observer.ts';
import { REVIEW_PURPOSE, Reviewer } from '../../learning/reviewer.ts';
import { ContextWindow } from '../../models/context-window.ts';
import { Model } from '../../models/model.ts';
import { cheapModelName, routeNamed } from '../../models/model-names.ts';
import { formatCost } from '../../models/prices.ts';
import type { Route } from '../../models/providers.ts';
import type { Lesson } from '../../store/lessons.ts';
import { tryLock } from '../../store/lock.ts';
import { hashOf } from '../../workspace/text.ts';
import type { Runtime } from '../runtime.ts';
import type { Workbench } from '../workbench.ts';

const MAX_OUTPUT_TOKENS = 4000;
const LONGEST_MS = 10 * 60_000;

export interface ReviewRun {
  runtime: Runtime;
  bench: Workbench;
  settings: Settings;
  /** The model that does the work itself. Throws if there is none. */
  route(): Route;
  signal: AbortSignal;
  tell(text: string): void;
}

export function costOf({ tokens, cost }: Pick<Lesson, 'tokens' | 'cost'>): string {
  if (tokens === null) return 'no model call';
  return cost === null ? `${tokens} tokens` : `${formatCost(cost)}, ${tokens} tokens`;
}

/** Why no further review may start today, if none may. */
export function budgetStop({ store }: Runtime, { config }: Settings): string | undefined {
  const { daily_reviews, daily_cost } = config.learning;
  const { calls, cost } = store.usage.spentToday(REVIEW_PURPOSE);
  if (calls >= daily_reviews) return `Reviews have reached ${daily_reviews} a day (learning.daily_reviews).`;
  if (cost >= daily_cost) return `Reviews have reached ${formatCost(daily_cost)} a day (learning.daily_cost).`;
  return new Budget(config.limits, store.usage).reached()?.text;
}

function reportOf(lesson: Lesson): string {
  const { id, kind, state, subject, remark } = lesson;
  const what = kind === 'memory' ? JSON.stringify(subject) : `the guide ${subject}`;
  const cost = `(${costOf(lesson)})`;
  if (state === 'kept') return `Learned ${what} ${cost}. /learned undo ${id} takes it back.`;
  if (state === 'staged')
    return `Knack would like to keep ${what} ${cost}, which needs your approval: /learned show ${id}`;
  if (state === 'failed') return `The review of this work failed ${cost}. ${remark.split('\n')[0]}`;
  return `Reviewed this work, and kept nothing ${cost}.`;
}

async function openModel({ runtime, settings, route }: ReviewRun): Promise<{ model: Model; window: number }> {
  const cheap = cheapModelName(settings);
  const chosen = cheap ? routeNamed(settings, cheap) : route();
  const context = new ContextWindow(await Model.open(chosen, runtime.store), runtime.store.facts);
  const { size: window } = await context.read(0, undefined);
  const max_output_tokens = Math.floor(
    Math.min(chosen.settings.max_output_tokens ?? Infinity, MAX_OUTPUT_TOKENS, window / 3),
  );
  return {
    window,
    model: await Model.open({ ...chosen, settings: { ...chosen.settings, max_output_tokens } }, runtime.store),
  };
}

/** In another window. A turn that a crash left open holds no lock. */
function isInTurn(runtime: Runtime, session: string): boolean {
  if (!runtime.store.episodes.hasOpenTurn(session)) return false;
  const lock = runtime.tryLockSession(session);
  lock?.release();
  return !lock;
}

/** One process at a time does this for a project. Returns false if another is at it. */
export async function runDueReviews(run: ReviewRun, limit: number, maxAttempts?: number): Promise<boolean> {
  const { runtime, bench, settings, tell } = run;
  const { store, home } = runtime;
  const { workspace, skills: kit, memory, ledger, secrets, observer } = bench;
  const project = workspace.project.key;
  const lock = tryLock(home, `review-${hashOf(project).slice(0, 16)}`);
  if (!lock) return false;
  try {
    const caller = bench.callerFor('Review', AbortSignal.any([run.signal, AbortSignal.timeout(LONGEST_MS)]));
    const parts = {
      store,
      workspace,
      kit,
      memory,
      ledger,
      secrets,
      tell,
      episodes: store.episodes,
      settings: () => settings.config.learning,
    };
    const gardener = new Gardener(parts, caller);
    await gardener.tend();
    const due = store.episodes
      .due(project, Date.now() - OPEN_MS, maxAttempts)
      .filter(({ session }) => !isInTurn(runtime, session))
      .filter(({ signals }) => signals.some((signal) => observer.isWanted(signal)));
    for (const row of due.slice(0, limit)) {
      if (budgetStop(runtime, settings)) break;
      bench.learnSecrets();
      const { model, window } = await openModel(run);
      caller.signal.throwIfAborted();
      const lesson = await new Reviewer(parts, row, caller).review(model, window);
      if (lesson) tell(reportOf(lesson));
      if (lesson?.state === 'failed') break;
      if (lesson?.state === 'kept') await gardener.tend();
    }
    return true;
  } finally {
    lock.release();
  }
}
