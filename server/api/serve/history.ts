// Brings what a front end sends into a session's log.
import { createHash } from 'node:crypto';
import type { SessionLog } from '../../agent/log.ts';
import { disarmed } from '../../policy/untrusted.ts';
import { titleFor } from '../../runtime/turn/title.ts';
import type { Exchange } from './request.ts';

const INSTRUCTIONS = 'The chat front end gives these instructions, in place of any that it gave before:\n';

/** Front ends trim a message, or change its line ends, before they send it back. */
export function fingerprintOf(history: Exchange[]): string {
  const plain = (_key: string, value: unknown) =>
    typeof value === 'string' ? value.replace(/\s+/g, ' ').trim() : value;
  return createHash('sha256').update(JSON.stringify(history, plain)).digest('hex');
}

export function recordHistory(log: SessionLog, history: Exchange[]): void {
  if (history[0]) log.record({ type: 'title', title: titleFor(history[0].asked) });
  for (const { asked, answered } of history) {
    log.record({ type: 'user', parts: asked });
    log.record({ type: 'text', text: answered });
    log.record({ type: 'reply', provider: 'client', model: 'unknown', calls: [] });
    log.record({ type: 'turn_end', reason: 'done' });
  }
}

/** As a note, since the system prompt is frozen and a front end may change its own with every request. */
export function recordInstructions(log: SessionLog, instructions: string): void {
  const notes = log.state.transcript.entries.flatMap((entry) => entry.notes);
  const told = notes.findLast(({ text }) => text.startsWith(INSTRUCTIONS))?.text;
  const text = INSTRUCTIONS + (disarmed(instructions) || 'None.');
  if (told ? told !== text : instructions) log.record({ type: 'note', text });
}
