import type { MemoryLedger, MemoryWrite } from '../memory/types.ts';
import { Held, type Proposal, type SkillLedger } from '../skills/curator.ts';
import { type PackedFiles, pack } from '../skills/folders.ts';
import type { Skill } from '../skills/skill.ts';
import type { Lesson, NewLesson } from '../store/lessons.ts';
import type { Store } from '../store/store.ts';

/** The write that a lesson made, or would make. */
export type Change =
  | { type: 'memory'; write: MemoryWrite }
  | { type: 'version'; version: number }
  | {
      type: 'proposal';
      hash: string;
      proposal: Omit<Proposal, 'files' | 'original'>;
      files: PackedFiles;
      original?: PackedFiles;
    }
  | { type: 'archive' };

export interface LedgerParts {
  store: Store;
  project: string;
  session: string | null;
  stagesAll(): boolean;
  onLearned(lesson: { name: string; version: number; text: string }): void;
}

export const changeOf = ({ change }: Lesson): Change | undefined => (change ? JSON.parse(change) : undefined);

const ALL_STAGED = 'learning.write_approval is on';

/** Puts each write that no person made on record, and holds those that need approval. */
export class Ledger implements MemoryLedger, SkillLedger {
  /** The number of the latest lesson that this process has recorded. */
  latest: number | undefined;

  constructor(private readonly parts: LedgerParts) {}

  add(lesson: Omit<NewLesson, 'session' | 'change'>, change?: Change): number {
    const { store, project, session } = this.parts;
    this.latest = store.lessons.add(project, { ...lesson, session, change: change && JSON.stringify(change) });
    return this.latest;
  }

  stageMemory(write: MemoryWrite, why: string): number {
    const lesson = memoryLesson(write);
    const waiting = this.about(lesson.subject).find(({ kind, state }) => kind === 'memory' && state === 'staged');
    return waiting?.id ?? this.add({ ...lesson, state: 'staged', remark: why }, { type: 'memory', write });
  }

  admitMemory(write: MemoryWrite): void {
    this.add({ ...memoryLesson(write), state: 'kept' }, { type: 'memory', write });
  }

  forgetMemory(content: string): void {
    this.parts.store.lessons.blankMemory(content);
  }

  holdSkill({ name, kind, hash }: Skill, { files, original, ...proposal }: Proposal): void {
    const twin = this.about(name).findLast((lesson) => {
      const change = changeOf(lesson);
      return change?.type === 'proposal' && change.hash === hash;
    });
    if (twin?.state === 'rejected') throw new Held(`The user has rejected this version of ${name}.`);
    const remark = proposal.doubt ?? (this.parts.stagesAll() ? ALL_STAGED : undefined);
    if (!remark) return;
    const change: Change = {
      type: 'proposal',
      hash,
      proposal,
      files: pack(files),
      original: original && pack(original),
    };
    const id = twin?.id ?? this.add({ kind, state: 'staged', subject: name, why: proposal.reason, remark }, change);
    throw new Held(`${name} waits for the user's approval, because ${remark}: /learned show ${id}`);
  }

  admitSkill({ name, kind, folder }: Skill, { reason, approvedAs }: Proposal): () => void {
    const { store, onLearned } = this.parts;
    const version = store.skills.versions(folder).length;
    const change: Change = { type: 'version', version };
    if (approvedAs) store.lessons.update(approvedAs, 'kept', JSON.stringify(change));
    else this.add({ kind, state: 'kept', subject: name, why: reason }, change);
    return () => onLearned({ name, version, text: version === 1 ? `Learned ${name}` : `Updated ${name}. ${reason}` });
  }

  /** Records an archiving, and says whether to carry it out now. One that the user has turned down is not asked again. */
  mayArchive({ name, kind }: Skill, why: string): boolean {
    if (this.about(name).some((lesson) => changeOf(lesson)?.type === 'archive')) return false;
    const isHeld = this.parts.stagesAll();
    this.add(
      { kind, subject: name, why, state: isHeld ? 'staged' : 'kept', remark: isHeld ? ALL_STAGED : '' },
      { type: 'archive' },
    );
    return !isHeld;
  }

  markUndone(name: string, version: number): void {
    for (const lesson of this.about(name)) {
      const change = changeOf(lesson);
      if (change?.type === 'version' && change.version === version)
        this.parts.store.lessons.update(lesson.id, 'undone');
    }
  }

  about(subject: string): Lesson[] {
    return this.parts.store.lessons.about(this.parts.project, subject);
  }
}

function memoryLesson({ action, content, old = '', author, reason }: MemoryWrite) {
  const by = author === 'compaction' ? 'Kept when the conversation was compacted' : 'The model chose to';
  return { kind: 'memory' as const, subject: action === 'remove' ? old || content : content, why: reason ?? by };
}
