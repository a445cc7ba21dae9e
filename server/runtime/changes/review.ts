import type { ChangedFile, FileChange, Params } from '../../../protocol/editor.ts';
import { KnackError } from '../../config/errors.ts';
import type { Change, Entry, FileState } from '../../store/changes.ts';
import type { Pending } from '../../store/reviews.ts';
import type { Store } from '../../store/store.ts';
import { assertWritable } from '../../workspace/disk.ts';
import { Git } from '../../workspace/git.ts';
import { type Committed, committedBetween } from '../../workspace/git-changes.ts';
import type { Journal } from '../../workspace/journal.ts';
import {
  followExactly,
  followTo,
  hunksOf,
  type PendingHunk,
  settle,
  withoutCommitted,
} from '../../workspace/pending.ts';
import { commitsSince, reflogPath, switchSince } from '../../workspace/reflog.ts';
import { isText, type Snapshot, stateOf, stateWith } from '../../workspace/snapshot.ts';
import { hashOf, toPlain } from '../../workspace/text.ts';
import type { OpenSession } from '../open-session.ts';
import type { Workbench } from '../workbench.ts';
import { REJECTION } from './undo-report.ts';

const STORED_CHARS = 4000;
const TOLD = { hunks: 5, chars: 400 };

interface OpenFile {
  real: string;
  snapshot: Snapshot;
  pending: Pending;
  hunks: PendingHunk[];
  /** The file as it last existed, for bringing back a deleted one in its own form. */
  lastState: FileState;
}

type Verdict = Omit<Params<'_knack/verdict'>, 'sessionId'>;

const textOf = (state: FileState) => state && toPlain(state.bytes.toString());
const stampOf = ({ pending }: OpenFile) => hashOf(JSON.stringify(pending)).slice(0, 16);

function statusOf({ base, text }: Pending): ChangedFile['status'] {
  if (base === null) return 'added';
  return text === null ? 'deleted' : 'changed';
}

/** Puts the hunks that an undo has brought back up for review again. `entries` are those that it took back. */
export function reopenRejected({ changes, reviews }: Store, undone: Change[], entries: Entry[]): void {
  const takenBack = new Set(entries.map(({ id }) => id));
  for (const { id: change, session, label } of undone) {
    if (!session || label !== REJECTION) continue;
    for (const { id, path } of changes.entries(change).filter((entry) => takenBack.has(entry.id))) {
      const rejected = textOf(changes.content(id, 'after'));
      const { pending = { base: rejected, text: rejected } } = reviews.mark(session, path);
      const { base } = followTo(pending, rejected);
      reviews.setPending(session, path, { base, text: textOf(changes.content(id, 'before')) });
    }
  }
}

/** What a session has changed and the user has not yet kept or rejected. Files that are not text are left to undo. */
export class Review {
  private readonly store: Store;
  /** By the time of a turn's end, which most files share. Each answer takes a reading of the whole reflog. */
  private readonly switches = new Map<number, boolean>();

  constructor(
    private readonly session: OpenSession,
    private readonly bench: Workbench,
    private readonly signal: AbortSignal,
  ) {
    this.store = session.runtime.store;
  }

  get reflog(): string {
    return reflogPath(this.bench.workspace.project.repository);
  }

  async files(): Promise<ChangedFile[]> {
    return (await this.openFiles()).map((file) => this.summary(file));
  }

  async file(path: string): Promise<FileChange | null> {
    const [file] = await this.openFiles(path);
    if (!file) return null;
    const hunks = file.hunks.map(({ before, after, ...starts }) => ({
      ...starts,
      added: after.length,
      removed: before.length,
    }));
    return { ...this.summary(file), base: file.pending.base ?? '', hunks, stamp: stampOf(file) };
  }

  /** Rejections are one change of their own, so undo brings them back. */
  async decide({ path, hunk, keep }: Verdict): Promise<void> {
    const files = await this.openFiles(path);
    if (hunk && !(path && files[0]?.hunks[hunk.index] && stampOf(files[0]) === hunk.stamp))
      throw new KnackError('failed', 'The file has changed since that hunk was shown. Look at it again.');
    if (!keep) for (const { real } of files) assertWritable(real);
    this.bench.learnSecrets();
    const journal = this.bench.openJournal(REJECTION, this.session.log.lastId);
    const rejected: string[] = [];
    for (const file of files) {
      const hunks = hunk ? file.hunks.slice(hunk.index, hunk.index + 1) : file.hunks;
      const settled = settle(file.pending, hunks, keep);
      if (!keep) await this.write(file, settled.text, journal);
      this.store.reviews.setMark(this.session.id, file.real, settled);
      const told = this.record(file, hunks, keep);
      if (keep) continue;
      rejected.push(...told);
      await this.bench.agentEdits.rejected(file.real, settled.text, file.pending.text);
    }
    if (rejected.length > 0) await this.passOn(rejected);
  }

  private async openFiles(path?: string): Promise<OpenFile[]> {
    const wanted = path && this.bench.workspace.target(path).real;
    const files: OpenFile[] = [];
    for (const real of this.store.reviews.openPaths(this.session.id)) {
      const file = !wanted || real === wanted ? await this.open(real) : undefined;
      if (file && file.hunks.length > 0) files.push(file);
      // Once the user has put a file back, whatever they do to it next is their own.
      else if (file && this.isAtRest(real)) this.store.reviews.setMark(this.session.id, real, file.pending);
    }
    return this.uncommitted(files);
  }

  /** A commit of the user's is a verdict. */
  private async uncommitted(files: OpenFile[]): Promise<OpenFile[]> {
    const { reviews } = this.store;
    const { id } = this.session;
    const lastEntries = new Map(files.map(({ real }) => [real, reviews.lastEntry(id, real)]));
    const committed = await this.committedSince(lastEntries).catch(() => undefined);
    return files.flatMap((file) => {
      const commit = committed?.get(file.real);
      if (!commit) return file;
      const textOf = (bytes: Buffer | null) => bytes && toPlain(bytes.toString());
      const pending = withoutCommitted(file.pending, textOf(commit.before), textOf(commit.after));
      const isCurrent = this.isAtRest(file.real) && reviews.lastEntry(id, file.real) === lastEntries.get(file.real);
      if (isCurrent && pending.base !== file.pending.base) reviews.setMark(id, file.real, pending);
      const hunks = hunksOf(pending);
      return hunks.length > 0 ? { ...file, pending, hunks } : [];
    });
  }

  /** What the user has committed of each file since the turn of its entry. Runs git only if there are commits. */
  private async committedSince(entries: Map<string, number | undefined>): Promise<Committed> {
    const { repository } = this.bench.workspace.project;
    const committed: Committed = new Map();
    const byTime = new Map<number, Set<string>>();
    for (const [real, entry] of entries) {
      const time = entry && this.store.changes.endedAt(entry);
      if (time) byTime.set(time, (byTime.get(time) ?? new Set<string>()).add(real));
    }
    const isUsers = (second: number) => !this.store.episodes.wasInTurn(this.session.id, second, second + 1000);
    for (const [time, paths] of byTime) {
      const commits = commitsSince(repository, time, isUsers);
      const git = commits && Git.find(await this.bench.shell.environment(), repository);
      if (!git) continue;
      for (const [path, sides] of await committedBetween(git, repository, commits, paths)) committed.set(path, sides);
    }
    return committed;
  }

  private isAtRest(real: string): boolean {
    return !this.session.log.state.turnIsOpen && !this.store.reviews.isBeingRestored(this.session.id, real);
  }

  private async open(real: string): Promise<OpenFile | undefined> {
    const { reviews, changes } = this.store;
    const { workspace } = this.bench;
    const target = workspace.targetAt(real);
    const snapshot = await workspace.snapshot(target, this.signal).catch(() => undefined);
    if (!snapshot || target.real !== real) return undefined;
    let { entry, pending } = reviews.mark(this.session.id, real);
    let lastState: FileState = null;
    for (const id of reviews.entriesAfter(this.session.id, real, entry)) {
      const before = changes.content(id, 'before');
      const after = changes.content(id, 'after');
      if ([before, after].some((state) => state && !isText(state.bytes))) return undefined;
      pending = { base: pending ? followTo(pending, textOf(before)).base : textOf(before), text: textOf(after) };
      lastState = after ?? before;
    }
    if (!pending || (snapshot.bytes && !isText(snapshot.bytes))) return undefined;
    const mayBeAnothers = pending.text !== snapshot.text && this.hasSwitchedSince(real);
    pending = (mayBeAnothers ? followExactly : followTo)(pending, snapshot.text);
    return { real, snapshot, pending, hunks: hunksOf(pending), lastState };
  }

  /** Whether another branch is checked out than at the file's last change. */
  private hasSwitchedSince(real: string): boolean {
    const entry = this.store.reviews.lastEntry(this.session.id, real);
    const time = entry && this.store.changes.endedAt(entry);
    if (!time) return false;
    const hasSwitched = this.switches.get(time) ?? Boolean(switchSince(this.bench.workspace.project.repository, time));
    this.switches.set(time, hasSwitched);
    return hasSwitched;
  }

  private summary({ real, pending, hunks }: OpenFile): ChangedFile {
    const { workspace } = this.bench;
    return {
      path: workspace.targetAt(real).path,
      name: workspace.displayReal(real),
      status: statusOf(pending),
      added: hunks.reduce((sum, { after }) => sum + after.length, 0),
      removed: hunks.reduce((sum, { before }) => sum + before.length, 0),
    };
  }

  private async write({ real, snapshot, lastState }: OpenFile, text: string | null, journal: Journal): Promise<void> {
    const before = stateOf(snapshot);
    const after = text === null ? null : stateWith({ ...snapshot, ...(before ? {} : lastState) }, text);
    const confirm = journal.intend({ path: real, before, after });
    await this.bench.workspace.restore(real, before, after);
    confirm(after);
  }

  /** Stores a verdict for each hunk, and returns how the model would be told of each. */
  private record({ real }: OpenFile, hunks: PendingHunk[], kept: boolean): string[] {
    const { workspace, secrets, territory } = this.bench;
    const path = workspace.displayReal(real);
    const isSecret = territory.isSecret(real);
    const shown = (lines: string[]) => (isSecret ? '' : secrets.mask(lines.join('\n')).slice(0, STORED_CHARS));
    return hunks.map(({ line, before, after }) => {
      const verdict = { path, kept, before: shown(before), after: shown(after) };
      this.session.log.append({ type: 'verdict', ...verdict });
      return `${path}:${line + 1}\n${verdict.after.slice(0, TOLD.chars)}`.trimEnd();
    });
  }

  private async passOn(rejected: string[]): Promise<void> {
    const more = rejected.length > TOLD.hunks ? [`and ${rejected.length - TOLD.hunks} more`] : [];
    const opening = 'The user rejected these changes of yours, and they are gone. Do not make them again unasked.';
    this.session.log.append({ type: 'note', text: [opening, ...rejected.slice(0, TOLD.hunks), ...more].join('\n') });
    await this.bench.skills.recipes.learnFromReverts(() => true);
  }
}
