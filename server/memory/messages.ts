// How a change of the memory is told: `message` to whoever asked for it, and `notice` to the user who did not.
import type { Change } from './drawer.ts';
import { type Entry, excerptOf } from './entry.ts';
import type { MemoryOutcome, MemoryTarget, MemoryWrite } from './types.ts';

export const TITLES: Record<MemoryTarget, string> = {
  user: 'About you (USER.md)',
  memory: 'For all projects (MEMORY.md)',
  project: 'For this project',
};

const WHERE: Record<MemoryTarget, string> = {
  user: 'in the user profile',
  memory: 'for all projects',
  project: 'for this project',
};

export interface Done extends Change {
  spilled: Entry[];
}

export function describeSpill({ put, spilled }: Done): string {
  if (put && spilled.includes(put)) return ' It does not fit in the memory, so it is a note, which recall finds.';
  if (spilled.length === 0) return '';
  const entries = spilled.length === 1 ? '1 entry' : `${spilled.length} entries`;
  return ` To make room, ${entries} moved to the notes, where recall finds them.`;
}

function verbFor({ put, take }: Done): string {
  if (!put) return 'Removed what was remembered';
  return take ? 'Updated' : 'Remembered';
}

function wayBack({ put, take, keepsNote }: Done): string {
  if (!take) return `/memory forget ${put?.id} takes it back.`;
  return keepsNote ? `/memory pin ${take.id} brings the old entry back.` : '/learned can undo this.';
}

export function saved(done: Done): MemoryOutcome {
  const { put, take, keepsNote } = done;
  const entry = put ?? take;
  const what = `${verbFor(done)} ${WHERE[entry?.target ?? 'memory']}`;
  const kept = keepsNote ? ` The old entry is now a note, until /memory forget ${take?.id} erases it.` : '';
  return {
    status: 'saved',
    id: entry?.id,
    message: `${what} (${entry?.id}).${kept}${describeSpill(done)}`,
    notice: `${what}: ${excerptOf(entry?.text ?? '')}.${describeSpill(done)} ${wayBack(done)}`,
  };
}

export const known = ({ id, target }: Entry): MemoryOutcome => ({
  status: 'known',
  id,
  message: `Already remembered ${WHERE[target]} (${id}).`,
});

export function staged({ action, content }: MemoryWrite, why: string, number: number): MemoryOutcome {
  const waits = `waits for /learned approve ${number}, because ${why}.`;
  return {
    status: 'staged',
    message: `Not saved yet: it ${waits} Tell the user, and do not try again.`,
    notice: `${action === 'remove' ? 'Forgetting' : 'Remembering'} ${excerptOf(content)} ${waits}`,
  };
}

export const refused = (why: string): MemoryOutcome => ({ status: 'refused', message: `Not saved: ${why}` });
