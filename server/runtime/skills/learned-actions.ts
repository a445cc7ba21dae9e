// What `/learned` and `knack learned` do. Each action gives Markdown, and the same as data.
import { counted } from '../../../protocol/plural.ts';
import { KnackError } from '../../config/errors.ts';
import type { Settings } from '../../config/settings.ts';
import { type Change, changeOf } from '../../learning/ledger.ts';
import { OPEN_MS } from '../../learning/observer.ts';
import { REVIEW_PURPOSE } from '../../learning/reviewer.ts';
import type { MemoryWrite } from '../../memory/types.ts';
import { formatCost } from '../../models/prices.ts';
import { changedFiles } from '../../skills/drafts.ts';
import { unpack } from '../../skills/folders.ts';
import type { Lesson } from '../../store/lessons.ts';
import { localTime } from '../../store/usage.ts';
import { unifiedDiff } from '../../workspace/diffs.ts';
import type { Caller } from '../../workspace/workspace.ts';
import { codeBlock, codeSpan, plainProse } from '../markdown.ts';
import type { Runtime } from '../runtime.ts';
import type { Workbench } from '../workbench.ts';
import { budgetStop, costOf } from './reviews.ts';
import type { Outcome } from './skill-actions.ts';

const SHOWN = 30;

export const LEARNED_ACTIONS = ['show', 'approve', 'reject', 'undo'] as const;

function reversed({ action, target, content, old = '' }: MemoryWrite): MemoryWrite {
  const write = { target, author: 'person' as const };
  if (action === 'add') return { ...write, action: 'remove', content: '', old: content };
  return action === 'remove'
    ? { ...write, action: 'add', content: old }
    : { ...write, action: 'replace', content: old, old: content };
}

function titleOf(lesson: Lesson): string {
  const { kind, subject, state } = lesson;
  const change = changeOf(lesson);
  if (kind === 'review') return state === 'refused' && subject ? `A review proposed ${codeSpan(subject)}` : 'A review';
  if (change?.type === 'memory') return `Memory (${change.write.target}, ${change.write.action}) ${codeSpan(subject)}`;
  if (change?.type === 'archive') return `Archiving ${codeSpan(subject)}`;
  return `${kind.replace(/^./, (first) => first.toUpperCase())} ${codeSpan(subject)}${change?.type === 'version' ? `, version ${change.version}` : ''}`;
}

function verdictOf({ state, remark }: Lesson): string {
  if (state === 'staged') return `**waits for you**, because ${plainProse(remark)}`;
  return state === 'nothing' ? 'nothing to keep' : state;
}

export class LearnedActions {
  constructor(
    private readonly runtime: Runtime,
    private readonly bench: Workbench,
    private readonly settings: Settings,
    private readonly caller: Caller,
  ) {
    bench.skills.library.refresh();
  }

  list(): Outcome {
    const { runtime, settings, project } = this;
    const { store } = runtime;
    const lessons = store.lessons.list(project, SHOWN);
    const { daily_reviews, daily_cost } = settings.config.learning;
    const today = store.usage.spentToday(REVIEW_PURPOSE);
    const due = store.episodes.due(project, Date.now() - OPEN_MS).length;
    const off = (['memory', 'recall', 'recipes', 'guides'] as const).filter((part) => !settings.config.learning[part]);
    const footer = [
      `Reviews today: ${today.calls} of ${daily_reviews}, for ${formatCost(today.cost)} of ${formatCost(daily_cost)}.`,
      due > 0 && `${counted(due, 'review')} to come. ${budgetStop(runtime, settings) ?? ''}`.trim(),
      off.length > 0 && `Turned off: ${off.join(', ')}.`,
      lessons.length > 0 && 'Give `show`, `undo`, `approve` or `reject` a number.',
    ];
    const lines = lessons.map((lesson) => `- ${this.describe(lesson)}`).join('\n');
    return {
      text: `${lines || 'Nothing has been learned in this project yet.'}\n\n${footer.filter(Boolean).join(' ')}`,
      data: { lessons: lessons.map((lesson) => this.dataOf(lesson)), today, due },
    };
  }

  show(id: number): Outcome {
    const lesson = this.get(id);
    const diff = this.diffOf(lesson);
    const next =
      lesson.state === 'staged' ? [`\`/learned approve ${id}\` keeps it, and \`/learned reject ${id}\` drops it.`] : [];
    return {
      text: [this.describe(lesson), ...(diff ? [codeBlock(diff, 'diff')] : []), ...next].join('\n\n'),
      data: { ...this.dataOf(lesson), diff },
    };
  }

  async approve(id: number): Promise<Outcome> {
    const { lesson, change } = this.inState(id, 'staged');
    const { curator, library } = this.bench.skills;
    this.bench.learnSecrets();
    if (change.type === 'memory') await this.write(change.write);
    if (change.type === 'archive') curator.setArchived(library.get(lesson.subject), true);
    if (change.type === 'proposal') {
      const files = { files: unpack(change.files), original: change.original && unpack(change.original) };
      // The user's approval is the use that a candidate waits for.
      const standing = change.proposal.standing && { ...change.proposal.standing, expiresAt: undefined };
      await curator.propose({ ...change.proposal, ...files, standing, approvedAs: id }, this.caller);
    }
    return this.settle(lesson, 'kept', 'Approved');
  }

  reject(id: number): Outcome {
    return this.settle(this.inState(id, 'staged').lesson, 'rejected', 'Rejected');
  }

  async undo(id: number): Promise<Outcome> {
    const { lesson, change } = this.inState(id, 'kept');
    const { curator, library } = this.bench.skills;
    if (change.type === 'memory') await this.write(reversed(change.write));
    if (change.type === 'archive') curator.setArchived(library.get(lesson.subject), false);
    if (change.type === 'version') await curator.unlearn(lesson.subject, change.version, this.caller);
    return this.settle(lesson, 'undone', 'Undid');
  }

  private get project(): string {
    return this.bench.workspace.project.key;
  }

  private get(id: number): Lesson {
    const lesson = this.runtime.store.lessons.get(this.project, id);
    if (!lesson) throw new KnackError('not_found', `This project has no lesson ${id}. /learned lists them.`);
    return lesson;
  }

  private inState(id: number, state: Lesson['state']): { lesson: Lesson; change: Change } {
    const lesson = this.get(id);
    const change = changeOf(lesson);
    if (lesson.state !== state || !change)
      throw new KnackError(
        'invalid',
        `Lesson ${id} is "${lesson.state}", and only one that is "${state}" can take that.`,
      );
    return { lesson, change };
  }

  private async write(write: MemoryWrite): Promise<void> {
    const { status, message } = await this.bench.memory.commit(write);
    if (status === 'refused') throw new KnackError('failed', message);
  }

  private settle(lesson: Lesson, state: Lesson['state'], verb: string): Outcome {
    this.runtime.store.lessons.update(lesson.id, state);
    return { text: `${verb}: ${titleOf(lesson)}.`, data: { id: lesson.id, state } };
  }

  private recordOf({ kind, subject, state }: Lesson) {
    const { library } = this.bench.skills;
    const skill = state === 'kept' && kind !== 'memory' ? library.catalogue.get(subject) : undefined;
    return skill && { state: library.statusOf(skill).state, ...library.store.record(skill.folder) };
  }

  private dataOf(lesson: Lesson) {
    const { change: _change, at, ...rest } = lesson;
    return { ...rest, at: new Date(at).toISOString(), record: this.recordOf(lesson) };
  }

  private describe(lesson: Lesson): string {
    const { id, at, why, remark } = lesson;
    const record = this.recordOf(lesson);

    return [
      `#${id} ${titleOf(lesson)}: ${verdictOf(lesson)} (${localTime(new Date(at)).slice(0, 16)}, ${costOf(lesson)})`,
      why && `Why: ${plainProse(why)}`,
      lesson.kind === 'review' && plainProse(remark.split('\n')[0] ?? ''),
      record &&
        `Now ${record.state}. Offered ${record.offered}, used ${record.used}, helped ${record.helped}, harmed ${record.harmed}.`,
    ]
      .filter(Boolean)
      .join('  \n  ');
  }

  private diffOf(lesson: Lesson): string {
    const { library, curator } = this.bench.skills;
    const change = changeOf(lesson);
    if (change?.type === 'proposal')
      return changedFiles(library.store.files(change.proposal.basedOn ?? ''), unpack(change.files))
        .map(unifiedDiff)
        .join('');
    if (change?.type === 'memory')
      return [change.write.old ? `-${change.write.old}` : [], change.write.content ? `+${change.write.content}` : []]
        .flat()
        .join('\n');
    if (change?.type !== 'version') return '';
    const versions = library.store.versions(curator.locate(lesson.subject).folder);
    const filesOf = (version: number) => library.store.files(versions[version - 1]?.hash ?? '');
    return changedFiles(filesOf(change.version - 1), filesOf(change.version))
      .map(unifiedDiff)
      .join('');
  }
}
