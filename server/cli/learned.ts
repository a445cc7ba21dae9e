import { KnackError } from '../config/errors.ts';
import { resolveRoute } from '../models/providers.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { Evaluation } from '../runtime/skills/evaluation.ts';
import { LearnedActions } from '../runtime/skills/learned-actions.ts';
import { runDueReviews } from '../runtime/skills/reviews.ts';
import type { Outcome } from '../runtime/skills/skill-actions.ts';
import { atWorkbench } from './bench.ts';
import { type JsonFlag, printReport } from './report.ts';
import { stderr } from './terminal.ts';

const progress = (text: string) => stderr.line(text, 'dim');

function untilInterrupted(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'])
    process.once(name, () => controller.abort(new KnackError('failed', 'Cancelled.')));
  return controller.signal;
}

export function act(
  runtime: Runtime,
  flags: JsonFlag,
  action: (actions: LearnedActions) => Outcome | Promise<Outcome>,
): Promise<void> {
  return atWorkbench(runtime, 'knack learned', async (bench, caller) => {
    const settings = await runtime.settingsFor(bench.workspace.project);
    printReport(await action(new LearnedActions(runtime, bench, settings, caller)), flags);
  });
}

export async function review(runtime: Runtime, flags: JsonFlag): Promise<void> {
  await atWorkbench(runtime, 'knack learned', async (bench) => {
    const settings = await runtime.settingsFor(bench.workspace.project);
    bench.observer.followUp(Date.now());
    const run = {
      runtime,
      bench,
      settings,
      signal: untilInterrupted(),
      tell: progress,
      route: () => resolveRoute(settings),
    };
    if (!(await runDueReviews(run, Infinity)))
      throw new KnackError('busy', 'Another window is reviewing this project. Try again later.');
  });
  await act(runtime, flags, (actions) => actions.list());
}

export function evaluate(runtime: Runtime, name: string, flags: JsonFlag & { episodes: number }): Promise<void> {
  return atWorkbench(runtime, 'knack skills eval', async (bench) => {
    const settings = await runtime.settingsFor(bench.workspace.project);
    const evaluation = new Evaluation({ runtime, bench, settings, signal: untilInterrupted(), progress }, name);
    printReport(await evaluation.run(flags.episodes), flags);
  });
}
