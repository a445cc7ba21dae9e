import { statIfExists } from '../workspace/disk.ts';
import { readSource } from '../workspace/sources.ts';

const MAX_AWAITED = 8;
/** An editor reports a save right after it has written the file. */
const SAVE_REPORT_MS = 2000;

export interface TextChange {
  before: string;
  after: string;
}

/** An edit that Knack has handed to the editor. */
export interface OwnEdit extends TextChange {
  /** Once it is saved, it teaches as the user's own edits do. */
  isExample?: boolean;
  /** Hears, once, whether it was saved or taken back. */
  onSettled?(isKept: boolean): void;
}

/** Editors add or drop a final line break. */
const isSame = (a: string, b: string) => a.trimEnd() === b.trimEnd();

/** Follows one buffer from save to save, to tell what the user typed from what Knack or the disk put there. */
export class BufferHistory {
  private text: string;
  private made: OwnEdit[] = [];
  private undone: OwnEdit[] = [];
  private awaited: OwnEdit[] = [];
  private offered: OwnEdit[] = [];
  private disk: { stamp?: number; text?: string } = {};
  /** The buffer has come to equal the disk. Only what follows tells a reload from a save that is reported late. */
  private match: { text: string; stamp: number | undefined; at: number } | undefined;

  constructor(
    private readonly path: string | undefined,
    private base: string,
  ) {
    this.text = base;
  }

  /** The editor is about to make this edit, unless the user declines it. */
  expect(edit: OwnEdit): void {
    this.awaited = [...this.awaited, edit].slice(-MAX_AWAITED);
  }

  /** The edits in the menu that the user is looking at. */
  offer(edits: OwnEdit[]): void {
    this.offered = edits;
  }

  /** The editor says that it has made an edit, though perhaps mixed with typing, so that it was never seen alone. */
  confirm(edit: OwnEdit): void {
    if (this.awaited.includes(edit)) this.take(edit);
  }

  changed(text: string): void {
    if (this.match) this.restart(this.match.text);
    this.text = text;
    const last = this.made.at(-1);
    const own = [...this.awaited, ...this.undone, ...this.offered].findLast(({ after }) => isSame(after, text));
    if (own) this.take(own);
    else if (last && isSame(last.before, text)) this.undone.push(...this.made.splice(-1));
    else if (text !== this.base && text === this.readDisk().text)
      this.match = { text, stamp: this.disk.stamp, at: Date.now() };
  }

  /** What there is to learn from, in order. `isCheckout` says that git wrote the file last. */
  saved(isCheckout: boolean): TextChange[] {
    const { match } = this;
    const disk = match && this.readDisk();
    // The same text was written twice, so the first time it was not by this save.
    const isRewritten = disk?.text === match?.text && disk?.stamp !== match?.stamp;
    if (match && (isCheckout || isRewritten || Date.now() - match.at > SAVE_REPORT_MS)) this.restart(match.text);
    const changes: TextChange[] = [];
    let from = this.base;
    for (const { before, after, isExample } of this.made) {
      changes.push({ before: from, after: before }, ...(isExample ? [{ before, after }] : []));
      from = after;
    }
    changes.push({ before: from, after: this.text });
    for (const edit of this.made.splice(0)) edit.onSettled?.(true);
    this.restart(this.text);
    return changes.filter(({ before, after }) => !isSame(before, after));
  }

  closed(): void {
    this.restart(this.text);
  }

  private take(edit: OwnEdit): void {
    const others = (edits: OwnEdit[]) => edits.filter((each) => each !== edit);
    this.awaited = others(this.awaited);
    this.undone = others(this.undone);
    this.offered = [];
    this.made.push(edit);
  }

  private restart(base: string): void {
    for (const edit of [...this.made, ...this.undone]) edit.onSettled?.(false);
    this.base = base;
    this.made = [];
    this.undone = [];
    this.match = undefined;
  }

  private readDisk(): { stamp?: number; text?: string } {
    const stamp = this.path ? statIfExists(this.path)?.mtimeMs : undefined;
    if (this.path && stamp !== this.disk.stamp) this.disk = { stamp, text: readSource(this.path) };
    return this.disk;
  }
}
