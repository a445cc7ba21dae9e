// Follows what hooks do to files, for undo and for the model's next edit.
import { diffLines } from '../../workspace/diffs.ts';
import type { Caller } from '../../workspace/workspace.ts';
import type { Workbench } from '../workbench.ts';

const MAX_DIFF_CHARS = 4000;

interface Watched extends Omit<Caller, 'permit'> {
  bench: Workbench;
  command: string;
  /** The real paths of files that the model has just written, and so believes that it knows. */
  written: string[];
}

/** Runs `work`, journals what it changed, and returns a line or a diff for each written file among that. */
export async function watchingChanges(
  { bench, journal, signal, command, written }: Watched,
  work: () => Promise<void>,
): Promise<string[]> {
  const { workspace, territory, commands } = bench;
  const textOf = (real: string) =>
    workspace.snapshot(workspace.targetAt(real), signal).then(
      ({ text }) => text,
      () => null,
    );
  const earlier = new Map<string, string | null>();
  for (const real of written) earlier.set(real, await textOf(real));

  const watch = await commands.watchChanges(command, journal);
  const startedAt = Date.now();
  try {
    await work();
  } finally {
    workspace.buffers.commandRan(startedAt);
    await watch.finish(true);
  }

  const news: string[] = [];
  let room = MAX_DIFF_CHARS;
  for (const [real, before] of earlier) {
    const after = await textOf(real);
    if (before === null || after === null || after === before) continue;
    workspace.seen.carryOver(real, before, after);
    const diff = diffLines(before, after, 1).join('\n');
    const isShown = diff.length <= room && !territory.readConcern(workspace.targetAt(real));
    if (isShown) room -= diff.length;
    const detail = isShown ? `\n${diff}` : ' Read it before you edit it again.';
    news.push(`A hook then changed ${workspace.displayReal(real)}.${detail}`);
  }
  return news;
}
