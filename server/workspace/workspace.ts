import { mkdirSync, rmSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { KnackError, messageOf } from '../config/errors.ts';
import { expandTilde, type Home } from '../config/home.ts';
import { type Access, Refusal } from '../policy/gate.ts';
import type { Reach } from '../policy/judge-command.ts';
import { newMarker } from '../policy/masking.ts';
import { displayPath, isInside, realPath } from '../policy/paths.ts';
import type { Target } from '../policy/territory.ts';
import type { FileState } from '../store/changes.ts';
import type { FileDiff } from '../store/events.ts';
import { Buffers, type EditorFiles } from './buffers.ts';
import { fileDiff, shownDiffs } from './diffs.ts';
import { assertWritable, missingFolder, newFileMode, readIfExists, writeWhole } from './disk.ts';
import type { Journal } from './journal.ts';
import { newPlaceholder } from './placeholders.ts';
import type { Project } from './project.ts';
import { SeenFiles } from './seen.ts';
import { isSameContent, isSameState, isSaved, isText, type Snapshot, stateOf, stateWith } from './snapshot.ts';
import { hasOddEndings, inFormOf, isEvenedOut, toPlain } from './text.ts';
import { withWriteLock } from './write-lock.ts';

const EDITOR_TIMEOUT_MS = 10_000;
const DIVERGED = 'a command changed it on disk while it has unsaved text. Ask the user to save or reload it';

/** Who is asking: the means to get permission, to be undone, and to be stopped. */
export interface Caller {
  permit(access: Access): Promise<Reach | undefined>;
  journal: Journal;
  signal: AbortSignal;
}

export interface Written {
  before: string | null;
  /** What Knack wrote. */
  intended: string;
  /** What the file holds now, which differs if the editor formats on save. */
  saved: string;
  diff: FileDiff;
}

/** The one door for reading and writing the user's files. */
export class Workspace {
  readonly seen = new SeenFiles();
  readonly buffers: Buffers;

  constructor(
    readonly project: Project,
    private readonly editor: EditorFiles,
    private readonly home: Home,
  ) {
    this.buffers = new Buffers(editor);
  }

  absolute(path: string): string {
    return resolve(this.project.cwd, expandTilde(path));
  }

  target(given: string): Target {
    if (given.includes('\0')) throw new KnackError('invalid', 'A path cannot hold a NUL character.');
    const path = this.absolute(given);
    return { path, real: realPath(path) };
  }

  /** The target for a real path, spelled as the editor spells the workspace. */
  targetAt(real: string): Target {
    const { cwd, workspace } = this.project;
    return this.target(isInside(workspace, real) ? join(cwd, relative(workspace, real)) : real);
  }

  display(path: string): string {
    return displayPath(this.project.cwd, this.absolute(path));
  }

  displayReal(real: string): string {
    return displayPath(this.project.workspace, real);
  }

  /** Asks nobody: the caller must have permission before it shows the text to the model. */
  async snapshot(target: Target, signal: AbortSignal): Promise<Snapshot> {
    const { bytes, stats } = readIfExists(target.real) ?? {};
    const disk = bytes?.toString() ?? '';
    const mode = stats ? stats.mode & 0o777 : newFileMode();
    const fromDisk = { bytes, mode, text: bytes ? toPlain(disk) : null, raw: disk, viaEditor: false };
    const isOwn = isInside(this.project.workspace, target.real);
    // Most editors serve only their own project, and all serve only text.
    if (!(isOwn || this.editor.servesAnyPath) || (bytes && !isText(bytes))) return fromDisk;

    const buffer = await this.buffers.read(target, disk, stats?.mtimeMs ?? 0, signal).catch(messageOf);
    signal.throwIfAborted();
    if (typeof buffer === 'string')
      return { ...fromDisk, viaEditor: true, obstacle: bytes && `the editor did not give its text (${buffer})` };
    if (!buffer) return { ...fromDisk, viaEditor: isOwn && (!bytes || !this.editor.read) };
    // Zed answers a missing file with empty text.
    if (buffer.lags || (!bytes && !buffer.text)) return { ...fromDisk, viaEditor: true };
    // Saving through an editor that evens out odd line endings would change lines that the edit did not touch.
    if (hasOddEndings(disk) && buffer.text !== disk && isEvenedOut(buffer.text, disk)) return fromDisk;
    const obstacle = bytes && buffer.hasDiverged ? DIVERGED : undefined;
    return { bytes, mode, text: toPlain(buffer.text), raw: buffer.text, viaEditor: true, obstacle };
  }

  /** Changes a file to what `rewrite` makes of its plain text, if that is permitted and the file stays as it was. */
  async change(target: Target, caller: Caller, rewrite: (text: string | null) => string): Promise<Written> {
    const { snapshot, intended } = await this.plan(target, caller, rewrite);
    await caller.permit({ kind: 'write', targets: [target], diffs: [fileDiff(target.path, snapshot.text, intended)] });
    return this.commit(target, snapshot.text, intended, caller);
  }

  /** Changes several files, given by real path, with one approval. If one has changed meanwhile, none is written. */
  async changeAll(files: FileDiff[], caller: Caller, detail: string): Promise<void> {
    const changes = files.map((file) => ({ ...file, target: this.targetAt(file.path) }));
    for (const { target } of changes) assertWritable(target.real);
    const diffs = shownDiffs(changes.map(({ target, before, after }) => ({ path: target.path, before, after })));
    const more = diffs.length < files.length ? `\nThe first ${diffs.length} of ${files.length} files are shown.` : '';
    await caller.permit({ kind: 'write', targets: changes.map(({ target }) => target), diffs, detail: detail + more });
    for (const { target, before } of changes) await this.unchanged(target, before, caller.signal);
    // Half a rewrite would leave the code broken, so a cancel no longer counts.
    const steady = { ...caller, signal: new AbortController().signal };
    for (const [done, { target, before, after }] of changes.entries()) {
      await this.commit(target, before, after, steady).catch((error: unknown) => {
        if (done === 0) throw error;
        const progress = `Stopped after ${done} of ${changes.length} files, which undo takes back`;
        throw new KnackError('failed', `${progress}. ${messageOf(error)}`);
      });
    }
  }

  private async unchanged(target: Target, text: string | null, signal: AbortSignal): Promise<Snapshot> {
    const current = await this.snapshot(target, signal);
    const name = this.display(target.path);
    if (current.obstacle) throw new KnackError('failed', `${name} was not written: ${current.obstacle}.`);
    if (current.text !== text || realPath(target.path) !== target.real)
      throw new KnackError('failed', `${name} changed meanwhile, so nothing was written. Read it again.`);
    return current;
  }

  private commit(target: Target, before: string | null, intended: string, caller: Caller): Promise<Written> {
    return withWriteLock(this.home, target.real, async () => {
      const current = await this.unchanged(target, before, caller.signal);
      const confirm = caller.journal.intend({
        path: target.real,
        before: stateOf(current),
        after: stateWith(current, intended),
        madeFolder: missingFolder(target.real),
      });
      const after = await this.write(target, current, intended);
      confirm(stateOf(after));
      const saved = after.text ?? '';
      return { before, intended, saved, diff: fileDiff(target.path, before, saved) };
    });
  }

  /** Puts a file into an exact state, for undo, if it is still as `expected`. */
  async restore(real: string, expected: FileState, wanted: FileState): Promise<void> {
    const target = this.targetAt(real);
    await withWriteLock(this.home, real, async () => {
      const current = await this.snapshot(target, AbortSignal.timeout(EDITOR_TIMEOUT_MS));
      if (!isSameContent(stateOf(current), expected) || target.real !== real)
        throw new KnackError('failed', `${this.display(target.path)} changed meanwhile. Try again.`);
      if (!wanted) return rmSync(real, { force: true });
      // A write through the editor would replace any unsaved text that it did not give.
      const isBufferUnknown = current.obstacle !== undefined && isSaved(current);
      const isEditable =
        current.viaEditor &&
        !isBufferUnknown &&
        this.editor.write &&
        current.text !== null &&
        isText(wanted.bytes) &&
        !(isSaved(current) && hasOddEndings(wanted.bytes.toString()));
      const after = isEditable ? await this.write(target, current, toPlain(wanted.bytes.toString())) : undefined;
      // An editor may tidy what it saves, and knows nothing of modes.
      if (!after || (isSaved(after) && !isSameState(stateOf(after), wanted)))
        writeWhole(real, wanted.bytes, wanted.mode);
    });
  }

  private async plan(target: Target, caller: Caller, rewrite: (text: string | null) => string) {
    try {
      const snapshot = await this.snapshot(target, caller.signal);
      if (snapshot.bytes && !isText(snapshot.bytes)) {
        const name = this.display(target.path);
        throw new KnackError(
          'invalid',
          `${name} is not UTF-8 text, and an edit would damage it. Ask the user to convert it.`,
        );
      }
      if (snapshot.obstacle)
        throw new KnackError('failed', `${this.display(target.path)} was not written: ${snapshot.obstacle}.`);
      const intended = rewrite(snapshot.text);
      const placeholder = newPlaceholder(snapshot.text ?? '', intended, /\.(md|mdx|markdown)$/i.test(target.path));
      if (placeholder) {
        throw new KnackError(
          'invalid',
          `Nothing was written: "${placeholder}" stands in for omitted code. Give the real code.`,
        );
      }
      const marker = newMarker(snapshot.text ?? '', intended);
      if (marker) {
        throw new KnackError(
          'invalid',
          `Nothing was written: ${marker} stands in for a secret that you cannot see. Edit around it.`,
        );
      }
      assertWritable(target.real);
      return { snapshot, intended };
    } catch (error) {
      // The reason may quote the file.
      if (!(error instanceof Refusal)) await caller.permit({ kind: 'read', target });
      throw error;
    }
  }

  /** Writes once, through the editor or to disk, and returns the file as it then is. */
  private async write(target: Target, current: Snapshot, plain: string): Promise<Snapshot> {
    const raw = inFormOf(current.raw, plain);
    const expected = { ...current, raw, text: toPlain(raw) };
    if (!current.viaEditor || !this.editor.write) {
      const bytes = Buffer.from(raw);
      writeWhole(target.real, bytes);
      return { ...expected, bytes };
    }
    mkdirSync(dirname(target.real), { recursive: true });
    await this.editor.write(target.path, raw).catch((error: unknown) => {
      throw new KnackError('failed', `The editor did not write ${this.display(target.path)}: ${messageOf(error)}`);
    });
    // The write has happened, so a cancel must not hide its result.
    const after = await this.snapshot(target, AbortSignal.timeout(EDITOR_TIMEOUT_MS)).catch(() => undefined);
    return after && after.text !== null ? after : expected;
  }
}
