// Hermes's conversations as Knack's events, which recall indexes like any others.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parseJson } from '../config/validate.ts';
import { withoutSecrets } from '../memory/screening.ts';
import { pathKey } from '../policy/paths.ts';
import { isSecretPath } from '../policy/secret-files.ts';
import { titleFor } from '../runtime/turn/title.ts';
import type { SessionEvent, StoredEvent, ToolCard } from '../store/events.ts';
import { findProject } from '../workspace/project.ts';
import { hashOf } from '../workspace/text.ts';
import { readDatabase } from './database-copy.ts';
import type { Plan } from './plan.ts';
import { dig, type Fields, fieldsOf, listOf, textOf } from './source.ts';

const SUMMARY = /^\[CONTEXT (COMPACTION|SUMMARY)/;
const MULTIPART = '\0json:';
/** Their results repeat memories, skills and other sessions. */
const ECHOES = /^(memory|session_search|skill|todo)/;

const jsonIn = (value: unknown) => parseJson(String(value));
const textIn = (parts: unknown) =>
  listOf(parts)
    .flatMap((part) => textOf(dig(part, 'text') ?? part) ?? [])
    .join('\n');

function contentOf({ content, codex_message_items: items }: Fields): string {
  const text = String(content ?? '');
  if (text.startsWith(MULTIPART)) return textIn(parseJson(text.slice(MULTIPART.length)));
  return text || textIn(listOf(jsonIn(items)).flatMap((item) => dig(item, 'content')));
}

/** A call and its result. They stay out of the replies, so a resumed session names no tool that Knack lacks. */
function toolEvents(call: unknown, id: string, output: string, mask: (text: string) => string): SessionEvent[] {
  const name = textOf(dig(call, 'function', 'name'));
  if (!name || ECHOES.test(name)) return [];
  const input = fieldsOf(jsonIn(dig(call, 'function', 'arguments')));
  const command = textOf(input.command);
  const path = textOf(input.path);
  const result = fieldsOf(parseJson(output));
  const card: ToolCard = {
    title: mask(command ?? `${name} ${path ?? ''}`.trim()),
    kind: command ? 'execute' : 'other',
    locations: path ? [{ path }] : [],
  };
  const exitCode = typeof result.exit_code === 'number' ? result.exit_code : undefined;
  const shown = path && isSecretPath(path) ? '' : mask(textOf(result.output) ?? textOf(result.content) ?? output);
  return [
    { type: 'tool_call', id, name, input: {}, card },
    { type: 'tool_result', id, ok: !exitCode && !result.error, exitCode, output: shown },
  ];
}

function eventsOf(session: Fields, rows: Fields[], mask: (text: string) => string): Omit<StoredEvent, 'id'>[] {
  const events: Omit<StoredEvent, 'id'>[] = [];
  const calls = new Map<unknown, unknown>();
  const seen = new Set<string>();
  let at = 0;
  const push = (...more: SessionEvent[]) => events.push(...more.map((event) => ({ at, event })));
  for (const [index, row] of rows.entries()) {
    const text = contentOf(row);
    // A compaction stores the messages that it keeps a second time.
    const signature = JSON.stringify([row.role, row.timestamp, row.tool_call_id, row.tool_calls, text]);
    const isUndone = row.active === 0 && !row.compacted;
    if (isUndone || seen.has(signature) || SUMMARY.test(text)) continue;
    seen.add(signature);
    at = Math.round(Number(row.timestamp) * 1000);
    if (!Number.isFinite(at)) throw new Error(`message ${row.id} has no valid time`);
    for (const call of listOf(jsonIn(row.tool_calls))) calls.set(dig(call, 'id'), call);
    if (row.role === 'user' && text) {
      if (events.length > 0) push({ type: 'turn_end', reason: 'done' });
      push({ type: 'user', parts: [{ type: 'text', text: mask(text) }] });
    } else if (events.length > 0 && row.role === 'assistant' && text) {
      const model = textOf(session.model) ?? 'unknown';
      push({ type: 'text', text: mask(text) }, { type: 'reply', provider: 'hermes', model, calls: [] });
    } else if (events.length > 0 && row.role === 'tool')
      push(...toolEvents(calls.get(row.tool_call_id), String(index).padStart(9, 'h'), text, mask));
  }
  if (events.length > 0) push({ type: 'turn_end', reason: 'done' });
  return events;
}

function projectOf(cwd: string): string {
  try {
    return findProject(cwd).key;
  } catch {
    return pathKey(cwd); // The folder is gone.
  }
}

function planSession(plan: Plan, session: Fields, rows: Fields[]): void {
  const name = String(session.id);
  if (session.source === 'subagent') return void plan.leave('session', name, "a subagent's result is in its parent");
  if (plan.wasBrought('session', name)) return void plan.taken('session', name, true);
  const mask = (text: string) => withoutSecrets(text, plan.secrets);
  const events = eventsOf(session, rows, mask);
  const first = events[0]?.event;
  if (first?.type !== 'user') return void plan.leave('session', name, 'it has no message of yours');
  const own = textOf(session.title);
  const title = titleFor(own ? [{ type: 'text', text: mask(own) }] : first.parts);
  const cwd = textOf(session.cwd) ?? homedir();
  const id = hashOf(`hermes ${name}`).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
  plan.add('session', name, () =>
    plan.runtime.store.sessions.adopt({ id, project: projectOf(cwd), cwd, title }, events),
  );
}

export function planSessions(plan: Plan): void {
  const path = join(plan.source, 'state.db');
  plan.attempt('session', path, () =>
    readDatabase(path, (database) => {
      // Columns come and go between versions, so none is named.
      const messages = database.prepare<[unknown], Fields>('SELECT * FROM messages WHERE session_id = ? ORDER BY id');
      for (const session of database.prepare<[], Fields>('SELECT * FROM sessions ORDER BY started_at').all())
        plan.attempt('session', String(session.id), () => planSession(plan, session, messages.all(session.id)));
    }),
  );
}
