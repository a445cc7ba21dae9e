// `knack sessions export`: which sessions, and in which form.
import { KnackError, messageOf } from '../config/errors.ts';
import { BatchFolder } from '../jobs/batch/folder.ts';
import { asJson, asMarkdown } from '../runtime/export/log.ts';
import { maskedSession, secretsAround } from '../runtime/export/masking.ts';
import { asOpenAi } from '../runtime/export/openai.ts';
import { asShareGpt } from '../runtime/export/sharegpt.ts';
import { type CheckOutcome, type EditOutcome, type Format, modelOf, type Trajectory } from '../runtime/export/terms.ts';
import { readTrajectory } from '../runtime/export/trajectory.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { findProject } from '../workspace/project.ts';
import { stderr, stdout } from './terminal.ts';

const DAY_MS = 86_400_000;

export interface ExportFlags {
  json?: boolean;
  format?: Format;
  all?: boolean;
  here?: boolean;
  batch?: string;
  days?: number;
  model?: string;
  completed?: boolean;
  checks?: CheckOutcome;
  edits?: EditOutcome;
}

interface Source {
  name: string;
  read(): Trajectory;
}

function fits(trajectory: Trajectory, { days, model, completed, checks, edits }: ExportFlags): boolean {
  const { row, outcome } = trajectory;
  return (
    (days === undefined || row.updatedAt >= Date.now() - days * DAY_MS) &&
    (!model || modelOf(trajectory).toLowerCase() === model.toLowerCase()) &&
    (!completed || outcome.completed) &&
    (!checks || outcome.checks === checks) &&
    (!edits || outcome.edits === edits)
  );
}

async function sourcesOf(runtime: Runtime, ids: string[], { all, here, batch }: ExportFlags): Promise<Source[]> {
  if ([ids.length, all, here, batch].filter(Boolean).length !== 1)
    throw new KnackError('invalid', 'Say what to export, in one way: ids, --here, --all or --batch FILE.');
  if (batch) return new BatchFolder(runtime.home, findProject(process.cwd()), batch).trajectories();
  const { store } = runtime;
  const project = here ? findProject(process.cwd()).key : undefined;
  const rows = ids.length
    ? ids.map((id) => store.sessions.find(id))
    : store.sessions.list({ project, limit: -1 }).reverse();
  const secrets = await secretsAround(runtime, rows);
  return rows.map((row) => ({ name: `Session ${row.id}`, read: () => readTrajectory(store, row, secrets) }));
}

function recordOf(trajectory: Trajectory, format: Format | undefined): unknown {
  if (format === 'openai') return asOpenAi(trajectory);
  if (format === 'sharegpt') return asShareGpt(trajectory);
  return { ...asJson(trajectory.row, trajectory.events), outcome: trajectory.outcome };
}

function pageOf({ row, events, outcome: { completed, checks, edits } }: Trajectory): string {
  const outcome = `Session ${row.id}. Completed: ${completed ? 'yes' : 'no'}. Checks: ${checks}. Edits: ${edits}.`;
  return `${asMarkdown(row, events)}\n\n---\n\n${outcome}\n`;
}

/** One id and no other option prints the log alone, with no outcome. */
async function printLog(runtime: Runtime, id: string, json: boolean | undefined): Promise<void> {
  const { sessions } = runtime.store;
  const found = sessions.find(id);
  const { row, events } = maskedSession(found, sessions.events(found.id), await secretsAround(runtime, [found]));
  if (json) stdout.json(asJson(row, events));
  else stdout.line(asMarkdown(row, events));
}

export async function exportSessions(runtime: Runtime, ids: string[], flags: ExportFlags): Promise<void> {
  const { json, ...options } = flags;
  if (ids[0] !== undefined && ids.length === 1 && Object.keys(options).length === 0)
    return printLog(runtime, ids[0], json);

  const { format = 'markdown' } = flags;
  const sources = await sourcesOf(runtime, ids, flags);
  const records: unknown[] = [];
  let count = 0;
  for (const { name, read } of sources) {
    try {
      const trajectory = read();
      if (!fits(trajectory, flags) || !trajectory.events.some(({ event }) => event.type === 'user')) continue;
      if (json) records.push(recordOf(trajectory, format));
      else if (format === 'markdown') stdout.line(pageOf(trajectory));
      else stdout.json(recordOf(trajectory, format));
      count++;
    } catch (error) {
      stderr.line(`${name} cannot be read, and is left out: ${messageOf(error)}`, 'red');
      process.exitCode = 1;
    }
  }
  if (json) stdout.json({ sessions: records });
  else stderr.line(`Exported ${count} of ${sources.length}.`, 'dim');
}
