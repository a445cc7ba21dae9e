import { KnackError } from '../config/errors.ts';
import { type BatchReport, workBatch } from '../jobs/batch/batch.ts';
import type { BatchOptions } from '../jobs/batch/plan.ts';
import { readPrompts } from '../jobs/batch/prompts.ts';
import { describeSpent } from '../jobs/spent.ts';
import { formatCost } from '../models/prices.ts';
import { withWorkbench } from '../runtime/desk.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { BatchProgress } from './batch-progress.ts';
import { stopSignal } from './stop-signal.ts';
import { stderr, stdout } from './terminal.ts';

const KEYS_NAMED = 10;

function showSummary({ summary, runs, spent, commit, folder }: BatchReport): void {
  stdout.table([
    ['Model', 'Learning', 'Finished', 'Passed', 'Steps a run', 'Tokens', 'Cost'],
    ...summary.map(({ model, learning, runs, finished, passed, failed, passRate, steps, tokens, cost }) => [
      model,
      learning,
      `${finished} of ${runs}`,
      passRate === null ? '-' : `${passed} of ${passed + failed} (${Math.round(passRate * 100)}%)`,
      finished > 0 ? (steps / finished).toFixed(1) : '-',
      String(tokens),
      formatCost(cost),
    ]),
  ]);
  stdout.line();
  const idle = new Set(runs.flatMap((run) => (run.state === 'passed' && run.files.length === 0 ? run.id : [])));
  if (idle.size > 0)
    stdout.line(`Passed with no file changed, so the check may prove nothing: ${[...idle].join(', ')}.`);
  stdout.line(
    `Spent in all: ${describeSpent(spent)}. Runs started from ${commit.slice(0, 10)}, without uncommitted changes.`,
  );
  stdout.line(`Results and patches: ${folder}`);
}

export async function runBatch(
  runtime: Runtime,
  file: string,
  options: BatchOptions & { check?: string; json?: boolean },
): Promise<void> {
  const { prompts, problems, ignored } = readPrompts(file, options.check);
  for (const { line, message } of problems) stderr.line(`${file}:${line}: ${message}`, 'red');
  if (prompts.length === 0) throw new KnackError('invalid', `${file} holds no prompt. Write one to a line.`);
  const watcher = new BatchProgress(options.learning === 'both' || (options.model?.length ?? 0) > 1);
  if (ignored.length > 0)
    watcher.warn(`Only prompt, check and id are read. Ignored: ${ignored.slice(0, KEYS_NAMED).join(', ')}.`);

  const signal = stopSignal();
  const report = await withWorkbench(runtime, process.cwd(), watcher, (origin) =>
    workBatch(runtime, origin, { file, prompts, options, watcher, signal }),
  ).finally(() => watcher.close());

  if (options.json) stdout.json({ ...report, problems });
  else showSummary(report);
  const { left, stopped } = report;
  if (problems.length > 0)
    stderr.line(`Left out as malformed: line ${problems.map(({ line }) => line).join(', ')}.`, 'red');
  if (left > 0) stderr.line(`${stopped ?? ''} Unfinished runs: ${left}. Run the batch again to resume.`.trim(), 'red');
  if (left > 0 || problems.length > 0) process.exitCode = 1;
}
