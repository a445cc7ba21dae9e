import { basename, join } from 'node:path';
import { messageOf } from '../config/errors.ts';
import { namesIn } from '../config/listing.ts';
import { pathIn } from '../config/saved-text.ts';
import type { MemoryRecord, MemoryStore } from '../store/memory.ts';
import { localDay } from '../store/usage.ts';
import { hashOf } from '../workspace/text.ts';
import { byUsefulness, type Entry } from './entry.ts';
import { EntryFile, sizeOf } from './entry-file.ts';
import type { MemoryTarget } from './types.ts';

export const LIMITS: Record<MemoryTarget, number> = { user: 1375, memory: 2200, project: 2200 };
const ID_CHARS = 6;

export const textsOf = (entries: Entry[]) => entries.map(({ text }) => text);

/** The most useful entries that fit in `room`, in their own order. Pinned ones stay whatever their size. */
export function fitting(entries: Entry[], room: number, favourite?: Entry): Entry[] {
  const kept = entries.filter(({ pinned }) => pinned);
  for (const entry of [...(favourite ? [favourite] : []), ...byUsefulness(entries)]) {
    if (!kept.includes(entry) && sizeOf(textsOf([...kept, entry])) <= room) kept.push(entry);
  }
  return entries.filter((entry) => kept.includes(entry));
}

export interface Change {
  put?: Entry;
  /** Leaves the memory. `put` takes its place. */
  take?: Entry;
  /** What was taken goes to the notes. */
  keepsNote?: boolean;
}

/** One memory: its bounded file, the notes that it overflows into, and the records of their entries. */
export class Drawer {
  readonly limit: number;

  constructor(
    readonly target: MemoryTarget,
    private readonly folder: string,
    /** Under which name the store keeps its records. */
    private readonly scope: string,
    private readonly records: MemoryStore,
  ) {
    this.limit = LIMITS[target];
  }

  get path(): string {
    return pathIn(this.folder, this.target === 'user' ? 'USER.md' : 'MEMORY.md');
  }

  /** A file that cannot be read counts as empty, and is reported. */
  read(report: (problem: string) => void = () => {}): Entry[] {
    try {
      return this.entriesOf(new EntryFile(this.path), false);
    } catch (error) {
      report(messageOf(error));
      return [];
    }
  }

  notes(report: (problem: string) => void = () => {}): Entry[] {
    return this.noteFiles(report).flatMap((file) => this.entriesOf(file, true));
  }

  /** An entry that is in no file yet. */
  draft(text: string, record: MemoryRecord): Entry {
    return { ...record, id: this.idOf(text), target: this.target, text, path: this.path, isNote: false };
  }

  /** Returns the entries that went to the notes for lack of room. The caller holds the lock. */
  change({ put, take, keepsNote }: Change): Entry[] {
    const file = new EntryFile(this.path);
    const before = this.entriesOf(file, false);
    const isPlace = ({ text }: Entry) => text === (take ?? put)?.text;
    const wanted = before
      .filter((entry) => isPlace(entry) || entry.text !== put?.text)
      .flatMap((entry) => (isPlace(entry) ? (put ?? []) : entry));
    if (put && !before.some(isPlace)) wanted.push(put);
    const kept = put ? fitting(wanted, this.limit, put) : wanted;
    const spilled = wanted.filter((entry) => !kept.includes(entry));

    // Each text is written to its new place before it leaves the old one, so a crash can only double it.
    this.addNotes(textsOf([...spilled, ...(take && keepsNote ? [take] : [])]));
    if (textsOf(kept).join('\0') !== file.texts.join('\0')) file.save(textsOf(kept));
    for (const entry of wanted) {
      // What was written by hand starts to age when it is first seen.
      if (entry === put || !this.records.get(this.scope, hashOf(entry.text))) this.record(entry);
    }
    const gone = take && !keepsNote && take.text !== put?.text ? take : undefined;
    this.dropNotes(textsOf([...(gone ? [gone] : []), ...kept.filter((entry) => entry === put)]));
    if (gone) this.records.delete(this.scope, hashOf(gone.text));
    else if (take && keepsNote) this.record({ ...take, pinned: false });
    return spilled;
  }

  record({ text, author, at, session, reason, pinned, uses, usedAt }: Entry): void {
    this.records.set(this.scope, hashOf(text), { author, at, session, reason, pinned, uses, usedAt });
  }

  countUse({ text }: Entry): void {
    this.records.countUse(this.scope, hashOf(text));
  }

  private idOf(text: string): string {
    return hashOf(`${this.target}\n${text}`).slice(0, ID_CHARS);
  }

  private entriesOf({ path, texts }: EntryFile, isNote: boolean): Entry[] {
    const at = Date.now();
    const byHand = { author: 'hand', at, session: null, reason: null, pinned: false, uses: 0, usedAt: at } as const;
    return texts.map((text) => {
      const record = this.records.get(this.scope, hashOf(text)) ?? byHand;
      return { ...record, id: this.idOf(text), target: this.target, text, path, isNote };
    });
  }

  /** The two global memories share a folder of notes, where those about the user are known by their names. */
  private noteFiles(report: (problem: string) => void): EntryFile[] {
    const folder = join(this.folder, 'notes');
    const isMine = (path: string) =>
      this.target === 'project' || /^user\b/i.test(basename(path)) === (this.target === 'user');
    const paths = namesIn(folder).map((name) => join(folder, name));
    return paths.flatMap((path) => {
      try {
        return /\.md$/i.test(path) && isMine(path) ? new EntryFile(path) : [];
      } catch (error) {
        report(messageOf(error));
        return [];
      }
    });
  }

  /** A file per month keeps each one small. */
  private addNotes(texts: string[]): void {
    if (texts.length === 0) return;
    const known = new Set(textsOf(this.notes()));
    const fresh = texts.filter((text) => !known.has(text));
    const file = new EntryFile(join(this.folder, 'notes', `${this.target}-${localDay(new Date()).slice(0, 7)}.md`));
    if (fresh.length > 0) file.save([...file.texts, ...fresh]);
  }

  private dropNotes(texts: string[]): void {
    for (const file of texts.length > 0 ? this.noteFiles(() => {}) : []) {
      const rest = file.texts.filter((text) => !texts.includes(text));
      if (rest.length < file.texts.length) file.save(rest);
    }
  }
}
