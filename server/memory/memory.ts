import { KnackError, messageOf } from '../config/errors.ts';
import { doubtOf, type Evidence } from '../policy/provenance.ts';
import { termsOf } from '../policy/wording.ts';
import { Drawer, textsOf } from './drawer.ts';
import { bearsOn, type Entry, isPersons, pickEntry, twinOf } from './entry.ts';
import { asEntry, SEPARATOR, sizeOf } from './entry-file.ts';
import { withMemoryLock } from './locking.ts';
import { describeSpill, known, refused, saved, staged } from './messages.ts';
import type { ProjectRecall } from './recall/recall.ts';
import type { RecallParts } from './recall/types.ts';
import { objectionTo, withoutSecrets } from './screening.ts';
import { type Snapshot, safeEntries, takeSnapshot } from './snapshot.ts';
import type { MemoryLedger, MemoryOutcome, MemoryTarget, MemoryWrite } from './types.ts';

export interface MemoryParts extends RecallParts {
  /** Before a scan for secrets. */
  learnSecrets(): void;
  recall: ProjectRecall;
  ledger: MemoryLedger;
  warn(text: string): void;
}

/** A write, and the entries that it is about. */
interface Plan {
  /** With the target and the whole text of the entry that it means, so that it can be approved or undone later. */
  write: MemoryWrite;
  old?: Entry;
  /** An entry that says the same already. */
  twin?: Entry;
}

/** Looking for the project's secrets walks its folders, which a first prompt should not wait for without cause. */
const MAY_HOLD_SECRET = /(?=\S*\d)\S{8}|[=:] ?\S{8}|\S{16}/;

/** The three memories, as one project sees them. The files are the truth, so each call reads them afresh. */
export class Memory {
  private readonly byTarget: Record<MemoryTarget, Drawer>;
  private readonly counted = new Set<string>();

  constructor(readonly parts: MemoryParts) {
    const { home, ownFolder, project, store } = parts;
    this.byTarget = {
      user: new Drawer('user', home.memories, 'user', store.memory),
      memory: new Drawer('memory', home.memories, 'memory', store.memory),
      project: new Drawer('project', ownFolder, project.key, store.memory),
    };
  }

  get drawers(): Drawer[] {
    return Object.values(this.byTarget);
  }

  /** Scans a write that no person made, and saves, stages or refuses it. */
  async offer(given: MemoryWrite, evidence: Evidence): Promise<MemoryOutcome> {
    const { ledger, settings } = this.parts;
    if (!settings().memory) return refused('memory is turned off by learning.memory in config.yaml.');
    return this.attempt(given, (plan) => {
      const { write, old } = plan;
      const doubt = this.doubt(plan, evidence);
      const why = this.needForApproval(plan) ?? (write.action === 'remove' ? undefined : doubt);
      if (why) return staged(write, why, ledger.stageMemory(write, why));
      // Foreign text may ask for a removal too. Then the entry only leaves the prompt.
      const outcome = this.apply(plan, Boolean(old && (isPersons(old) || doubt)));
      ledger.admitMemory(write);
      return outcome;
    });
  }

  /** Makes a write that a person has made or approved. It names an old entry by its id or its whole text. */
  async commit(given: MemoryWrite): Promise<MemoryOutcome> {
    const meant = asEntry(given.old || given.content);
    return this.attempt(given, (plan) => {
      const { write, old } = plan;
      // An approval or an undo may come long after, and must not hit an entry that merely holds the same words.
      if (old && old.id !== meant.toLowerCase() && (old.text !== meant || old.target !== given.target))
        return refused('no entry has that id or that whole text. `/memory` lists them as they are now.');
      return this.apply(plan, write.author !== 'person' && old?.isNote === false && isPersons(old));
    });
  }

  /** The entries in the prompt's three memories. */
  entries(): string[] {
    const drawers = this.parts.settings().memory ? this.drawers : [];
    const all = textsOf(drawers.flatMap((drawer) => safeEntries(drawer, []))).join(SEPARATOR);
    return all ? this.masked(all).split(SEPARATOR) : [];
  }

  /** Erases an entry from the memory, the notes, the ledger and the index. Returns its id. */
  async forget(selector: string): Promise<string> {
    const { home, ledger, recall } = this.parts;
    const { id, text } = await withMemoryLock(home, () => {
      const entry = this.find(selector);
      this.byTarget[entry.target].change({ take: entry });
      return entry;
    });
    ledger.forgetMemory(text);
    await recall.refreshNotes();
    return id;
  }

  /** Pinning a note brings it back into the memory. */
  async pin(selector: string, pinned: boolean): Promise<MemoryOutcome> {
    const outcome = await withMemoryLock(this.parts.home, (): MemoryOutcome => {
      const put = { ...this.find(selector), pinned };
      const drawer = this.byTarget[put.target];
      if (pinned) this.assertRoomForPin(put);
      const spilled = pinned && put.isNote ? drawer.change({ put }) : [];
      drawer.record(put);
      const message = `${pinned ? 'Pinned' : 'Unpinned'} ${put.id}.${describeSpill({ spilled })}`;
      return { status: 'saved', id: put.id, message };
    });
    this.reindex();
    return outcome;
  }

  snapshot(): Snapshot {
    return takeSnapshot(this.parts.settings().memory ? this.drawers : [], (text) => this.masked(text));
  }

  /** An entry counts as useful once in each session in which the user asks about its subject. */
  noteRequest(request: string): void {
    if (!this.parts.settings().memory) return;
    const entries = this.drawers.flatMap((drawer) => drawer.read()).filter(({ id }) => !this.counted.has(id));
    const terms = termsOf(entries.length > 0 ? request : '');
    for (const entry of entries.filter((each) => bearsOn(each, terms))) {
      this.counted.add(entry.id);
      this.byTarget[entry.target].countUse(entry);
    }
  }

  /** Settles what is unfit or known already, and hands the rest to `decide`, under the lock. */
  private async attempt(given: MemoryWrite, decide: (plan: Plan) => MemoryOutcome): Promise<MemoryOutcome> {
    const { home, secrets, learnSecrets, recall } = this.parts;
    try {
      learnSecrets();
      const content = asEntry(given.content);
      const objection = given.action === 'remove' ? undefined : objectionTo(content, secrets);
      if (objection) return refused(objection);
      const write = { ...given, content, reason: given.reason && withoutSecrets(given.reason, secrets) };
      const outcome = await withMemoryLock(home, () => {
        const plan = this.plan(write);
        if (write.action !== 'add' || !plan.twin || plan.twin.isNote) return decide(plan);
        this.byTarget[plan.twin.target].countUse(plan.twin);
        return known(plan.twin);
      });
      if (outcome.status === 'saved' && write.action === 'remove') await recall.refreshNotes();
      else if (outcome.status === 'saved') this.reindex();
      return outcome;
    } catch (error) {
      const remedy = error instanceof KnackError ? '' : `. Check that ${home.root} can be written.`;
      return refused(messageOf(error) + remedy);
    }
  }

  private plan(write: MemoryWrite): Plan {
    const { action, content } = write;
    if (action === 'add') {
      const drawer = this.byTarget[write.target];
      // What holds everywhere need not be said again for one project.
      const covering = new Set([drawer, this.byTarget.user, this.byTarget.memory]);
      return { write, twin: twinOf(content, [...[...covering].flatMap((each) => each.read()), ...drawer.notes()]) };
    }
    const old = this.find(write.old || (action === 'remove' ? content : ''), write.target);
    const resolved = { ...write, target: old.target, old: old.text };
    if (action === 'remove') return { write: { ...resolved, content: old.text }, old };
    const drawer = this.byTarget[old.target];
    const others = [...drawer.read(), ...drawer.notes()].filter(({ id }) => id !== old.id);
    return { write: resolved, old, twin: twinOf(content, others) };
  }

  private find(selector: string, likely?: MemoryTarget): Entry {
    const entries = this.drawers.flatMap((drawer) => drawer.read());
    const notes = this.drawers.flatMap((drawer) => drawer.notes());
    const inLikely = (group: Entry[]) => group.filter(({ target }) => target === likely);
    return pickEntry(asEntry(selector), [inLikely(entries), inLikely(notes), entries, notes]);
  }

  private doubt({ write, old }: Plan, evidence: Evidence): string | undefined {
    // The words that a rewording keeps were let in before.
    const own = old && write.action === 'replace' ? [...evidence.own, old.text] : evidence.own;
    return doubtOf(write.content, { ...evidence, own }, write.target === 'project' ? 'project' : 'global');
  }

  private needForApproval({ old }: Plan): string | undefined {
    if (old?.pinned) return 'that entry is pinned';
    if (old?.isNote && isPersons(old)) return 'a person wrote that note';
    return this.parts.settings().write_approval ? 'learning.write_approval is on' : undefined;
  }

  /** The entry that says what the write wants said. */
  private entryFor({ write, old, twin }: Plan): Entry {
    const { target, content, author, session = null, reason = null } = write;
    const { pinned = false, uses = 0 } = old ?? {};
    const at = Date.now();
    if (twin) return { ...twin, pinned: twin.pinned || pinned, uses: twin.uses + 1, usedAt: at };
    if (old?.text === content) return old;
    return this.byTarget[target].draft(content, { author, at, session, reason, pinned, uses, usedAt: at });
  }

  private apply(plan: Plan, keepsOld: boolean): MemoryOutcome {
    const { write, old: take } = plan;
    const drawer = this.byTarget[write.target];
    const put = write.action === 'remove' ? undefined : this.entryFor(plan);
    if (put?.pinned) this.assertRoomForPin(put, take);
    const change = { put, take, keepsNote: keepsOld && take !== put };
    return saved({ ...change, spilled: drawer.change(change) });
  }

  private assertRoomForPin(entry: Entry, replaced?: Entry): void {
    const drawer = this.byTarget[entry.target];
    const others = drawer.read().filter(({ id, pinned }) => pinned && id !== entry.id && id !== replaced?.id);
    if (sizeOf(textsOf([...others, entry])) <= drawer.limit) return;
    throw new KnackError(
      'invalid',
      `The pinned entries would be over the limit of ${drawer.limit} characters. Unpin or shorten one.`,
    );
  }

  private masked(text: string): string {
    if (MAY_HOLD_SECRET.test(text)) this.parts.learnSecrets();
    return withoutSecrets(text, this.parts.secrets);
  }

  /** No write waits for the index. */
  private reindex(): void {
    const { recall, warn } = this.parts;
    recall.refreshNotes().catch((error) => warn(`The memory is saved, but not yet indexed: ${messageOf(error)}`));
  }
}
