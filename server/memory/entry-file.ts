// Hermes's format: plain entries, joined by a line that holds only a section sign.
import { renameSync, rmSync } from 'node:fs';
import { KnackError, messageOf } from '../config/errors.ts';
import { exactTextOf, readSaved, savedLike } from '../config/saved-text.ts';
import { realPath } from '../policy/paths.ts';
import { assertWritable, statIfExists, writeWhole } from '../workspace/disk.ts';
import { toPlain } from '../workspace/text.ts';

const MAX_MIB = 8;
const MAX_ENTRIES = 20_000;

export const SEPARATOR = '\n§\n';
const SEPARATOR_AS_TYPED = /(?:^|\n)[ \t]*§[ \t]*(?:\n|$)/;
const PRIVATE = 0o600;

/** In code points, separators included, as Hermes counts. */
export const sizeOf = (texts: string[]) => [...texts.join(SEPARATOR)].length;

/** A text as one entry: a separator inside it would split it in two. */
export const asEntry = (text: string) =>
  toPlain(text)
    .replace(/^[^\S\n]*§[^\S\n]*$/gm, '')
    .trim()
    .replace(/\p{Cs}/gu, '\uFFFD');

/** Someone saved the file after it was read. */
export class ChangedMeanwhile extends KnackError {
  constructor(path: string) {
    super('busy', `${path} keeps changing, so it was left as it is. Try again in a moment.`);
  }
}

/** A file of entries as it was at one moment. */
export class EntryFile {
  /** Each entry, and how it stands in the file with the blank space around it. */
  private readonly spellings = new Map<string, string>();
  private readonly bytes: Buffer | undefined;
  private readonly plain: string;
  private readonly ending: string;

  constructor(readonly path: string) {
    try {
      this.bytes = readSaved(path, MAX_MIB);
      this.plain = exactTextOf(this.bytes);
    } catch (error) {
      throw new KnackError('invalid', `Cannot read ${path}: ${messageOf(error)}.`);
    }
    const body = this.plain.trimEnd();
    this.ending = body && this.plain.slice(body.length);
    const spellings = body.split(SEPARATOR_AS_TYPED, MAX_ENTRIES + 1);
    if (spellings.length > MAX_ENTRIES)
      throw new KnackError('invalid', `Cannot read ${path}: it has over 20,000 entries. Shorten it.`);
    for (const spelling of spellings) {
      if (asEntry(spelling)) this.spellings.set(asEntry(spelling), spelling);
    }
  }

  get texts(): string[] {
    return [...this.spellings.keys()];
  }

  /** Writes in the file's own form, wholly or not at all. The caller holds the lock, which editors know nothing of. */
  save(texts: string[]): void {
    const real = realPath(this.path);
    const draft = `${real}.saving`;
    const body = texts.map((text) => this.spellings.get(text) ?? text).join(SEPARATOR);
    if (texts.length > MAX_ENTRIES)
      throw new KnackError('invalid', `${this.path} would have over 20,000 entries. Remove some first.`);
    assertWritable(real);
    try {
      writeWhole(draft, savedLike(this.bytes, body && body + this.ending), statIfExists(real)?.mode ?? PRIVATE);
      // After the slow part, so that a save by hand can hardly fall between this look and the rename.
      if (exactTextOf(readSaved(real, MAX_MIB)) !== this.plain) throw new ChangedMeanwhile(this.path);
      renameSync(draft, real);
    } finally {
      rmSync(draft, { force: true });
    }
  }
}
