// A session's log as it stands, for people and for programs.
import type { SessionEvent, StoredEvent } from '../../store/events.ts';
import type { SessionRow } from '../../store/sessions.ts';
import { diffLines } from '../../workspace/diffs.ts';
import { codeBlock, codeSpan } from '../markdown.ts';

/** The block for an event other than streamed text; empty if the export leaves it out. */
function blockFor(event: SessionEvent): string {
  switch (event.type) {
    case 'user':
    case 'steer': {
      const parts = event.parts.map((part) =>
        part.type === 'text' ? part.text : `(attached: ${part.type === 'file' ? codeSpan(part.name) : 'an image'})`,
      );
      return `## User\n\n${parts.join('\n')}\n\n## Knack`;
    }
    case 'tool_call':
      return `**${event.name}**: ${codeSpan(event.card.title)}`;
    case 'tool_result': {
      const diffs = event.diffs?.map(({ before, after }) =>
        codeBlock(diffLines(before ?? '', after).join('\n'), 'diff'),
      );
      return [...(diffs ?? []), codeBlock(event.output)].join('\n');
    }
    case 'notice':
      return event.text.replace(/^/gm, '> ');
    default:
      return '';
  }
}

export function asMarkdown({ id, title }: SessionRow, events: StoredEvent[]): string {
  const blocks = [`# ${title ?? id}`];
  let text = '';
  for (const { event } of events) {
    if (event.type === 'text') text += event.text;
    if (event.type === 'attempt_dropped' || event.type === 'text_was_thought') text = '';
    const block = blockFor(event);
    if (!block) continue;
    blocks.push(text.trim(), block);
    text = '';
  }
  return [...blocks, text.trim()].filter(Boolean).join('\n\n');
}

export const sessionAsJson = ({ id, cwd, title, updatedAt }: SessionRow) => ({
  id,
  cwd,
  title,
  updatedAt: new Date(updatedAt).toISOString(),
});

export const asJson = (row: SessionRow, events: StoredEvent[]) => ({
  session: sessionAsJson(row),
  events: events.map(({ at, event }) => ({ at: new Date(at).toISOString(), ...event })),
});
