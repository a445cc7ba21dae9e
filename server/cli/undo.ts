import { sep } from 'node:path';
import { KnackError } from '../config/errors.ts';
import { Undo } from '../runtime/changes/undo.ts';
import { describeUndo, noteOfUndo } from '../runtime/changes/undo-report.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Lock } from '../store/lock.ts';
import { findProject } from '../workspace/project.ts';
import type { Direction } from '../workspace/restore.ts';
import { Workspace } from '../workspace/workspace.ts';
import { stdout } from './terminal.ts';

export async function undoInProject(
  runtime: Runtime,
  direction: Direction,
  flags: { dryRun?: boolean; skipConflicts?: boolean; force?: boolean; json?: boolean },
): Promise<void> {
  const { changes, sessions } = runtime.store;
  const project = findProject(process.cwd());
  const undo = new Undo(runtime, new Workspace(project, {}, runtime.home), new AbortController().signal);
  const history = changes.ofFolder(project.repository, sep);
  const selection = await undo.select(direction, history);
  const session = selection.changes[0]?.session;
  // A turn that is still running may add to its change.
  const lock: Lock | undefined = session ? runtime.lockSession(session) : undefined;
  try {
    const { dryRun: preview, skipConflicts, force } = flags;
    const report = await undo.run(selection, { preview, skipConflicts, force });
    if (session && report.status === 'done') sessions.append(session, { type: 'note', text: noteOfUndo(report) });
    const text = describeUndo(report, {
      skip: `knack ${direction} --skip-conflicts${force ? ' --force' : ''}`,
      force: direction === 'undo' && !force ? 'knack undo --force' : undefined,
    });
    if (flags.json) stdout.json(report);
    if (report.status === 'stopped') throw new KnackError('failed', text);
    if (!flags.json) stdout.line(text);
  } finally {
    lock?.release();
  }
}
