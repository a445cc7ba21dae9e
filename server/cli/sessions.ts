import { counted } from '../../protocol/plural.ts';
import { KnackError } from '../config/errors.ts';
import { sessionAsJson } from '../runtime/export/log.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { SessionRow } from '../store/sessions.ts';
import { localDay } from '../store/usage.ts';
import { stderr, stdout } from './terminal.ts';

const DAY_MS = 86_400_000;

interface Flags {
  json?: boolean;
  limit: number;
}

function show(rows: SessionRow[], json: boolean | undefined): void {
  if (json) stdout.json({ sessions: rows.map(sessionAsJson) });
  else if (rows.length === 0) stdout.line('No sessions.');
  else {
    const cells = rows.map(({ id, updatedAt, title, cwd }) => [
      id.slice(0, 8),
      localDay(new Date(updatedAt)),
      title ?? '',
      cwd,
    ]);
    stdout.table([['id', 'updated', 'title', 'folder'], ...cells]);
  }
}

export function listSessions({ store }: Runtime, { json, limit }: Flags): void {
  show(store.sessions.list({ limit }), json);
}

export async function searchSessions(runtime: Runtime, text: string, { json, limit }: Flags): Promise<void> {
  show(await runtime.searchSessions(text, limit), json);
}

export async function deleteSession(runtime: Runtime, id: string, { json }: Flags): Promise<void> {
  const row = runtime.store.sessions.find(id);
  await runtime.deleteSession(row.id);
  if (json) stdout.json({ deleted: [row.id] });
  else stdout.line(`Deleted ${row.id}.`);
}

export async function pruneSessions(
  runtime: Runtime,
  { olderThan, dryRun, json }: Flags & { olderThan: number; dryRun?: boolean },
): Promise<void> {
  const old = runtime.store.sessions.idleSince(Date.now() - olderThan * DAY_MS);
  if (dryRun) {
    show(old, json);
    return;
  }
  const deleted: string[] = [];
  for (const { id } of old) {
    try {
      await runtime.deleteSession(id);
      deleted.push(id);
    } catch (error) {
      if (!(error instanceof KnackError)) throw error;
      const isKept = runtime.store.sessions.lookUp(id) !== undefined;
      if (!isKept) deleted.push(id);
      stderr.line(`${isKept ? 'Kept ' : ''}${id}: ${error.message}`);
    }
  }
  if (json) stdout.json({ deleted });
  else stdout.line(`Deleted ${counted(deleted.length, 'session')} idle for over ${olderThan} days.`);
}
