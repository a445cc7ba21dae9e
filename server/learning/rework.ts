// What the user did with the files that a turn wrote: the journal against the disk, so it works with any editor.
import type { ChangeStore, FileState } from '../store/changes.ts';
import type { EpisodeKey } from '../store/episodes.ts';
import { readIfExists } from '../workspace/disk.ts';
import { type Hunk, hunksBetween } from '../workspace/hunks.ts';
import { isText } from '../workspace/snapshot.ts';
import { toPlain } from '../workspace/text.ts';

export interface Rework {
  path: string;
  written: string[];
  kept: string[];
}

export type Fate = { kind: 'untouched' | 'dropped' } | { kind: 'reworked'; reworks: Rework[] };

const linesIn = (state: Pick<NonNullable<FileState>, 'bytes'> | null | undefined) =>
  state && isText(state.bytes) ? toPlain(state.bytes.toString()).split('\n') : [];
/** What a formatter would change does not count. */
const essenceOf = (lines: string[]) =>
  lines
    .join('')
    .replace(/[\s,;()]/g, '')
    .replaceAll("'", '"');
const overlaps = (a: Hunk, b: Hunk) => a.start < b.end && b.start < a.end;

/** `settledBy` leaves a file alone that was saved later than that, since the user may still be at it. */
export function fateOf({ session, turn }: EpisodeKey, changes: ChangeStore, settledBy: number): Fate {
  const change = changes.ofSession(session).findLast((each) => each.turn === turn);
  if (!change) return { kind: 'untouched' };
  if (change.undoneAt !== null) return { kind: 'dropped' };

  const entries = changes.entries(change.id).filter(({ command }) => !command);
  const paths = [...new Set(entries.map(({ path }) => path))];
  const files = paths.map((path) => {
    const own = changes.entries(change.id).filter((entry) => entry.path === path);
    const first = own[0]?.id ?? 0;
    const last = own.at(-1)?.id ?? first;
    const written = linesIn(changes.content(last, 'after'));
    // If Knack has touched the file since, what it found there is what the user had kept.
    const next = changes.nextEntry(path, last);
    const onDisk = next ? undefined : readIfExists(path);
    const isBusy = (onDisk?.stats.mtimeMs ?? 0) > settledBy;
    const kept = isBusy ? written : linesIn(next ? changes.content(next, 'before') : onDisk);
    return { path, before: linesIn(changes.content(first, 'before')), written, kept };
  });
  const isRestored = ({ before, kept, written }: (typeof files)[number]) =>
    essenceOf(kept) === essenceOf(before) && essenceOf(written) !== essenceOf(before);
  if (files.length > 0 && files.every(isRestored)) return { kind: 'dropped' };

  const reworks = files.flatMap(({ path, before, written, kept }) => {
    const agents = hunksBetween(written, before);
    if (kept.length === 0) return [];
    return hunksBetween(written, kept)
      .filter((hunk) => agents.some((each) => overlaps(each, hunk) && essenceOf(each.lines) !== essenceOf(hunk.lines)))
      .map(({ start, end, lines }) => ({ path, written: written.slice(start, end), kept: lines }))
      .filter((rework) => essenceOf(rework.written) !== essenceOf(rework.kept));
  });
  return reworks.length > 0 ? { kind: 'reworked', reworks } : { kind: 'untouched' };
}
