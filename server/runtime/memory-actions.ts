// What a person does with the memory, from `/memory` and `knack memory` alike.
import { KnackError } from '../config/errors.ts';
import { type Drawer, textsOf } from '../memory/drawer.ts';
import type { Entry } from '../memory/entry.ts';
import { sizeOf } from '../memory/entry-file.ts';
import type { Memory } from '../memory/memory.ts';
import { TITLES } from '../memory/messages.ts';
import { withoutSecrets } from '../memory/screening.ts';
import { MEMORY_TARGETS, type MemoryOutcome, type MemoryTarget, type MemoryWrite } from '../memory/types.ts';
import { localDay } from '../store/usage.ts';
import type { Markup } from './markup.ts';

export interface MemoryReport {
  text: string;
  data: unknown;
}

const AUTHORS: Record<Entry['author'], string> = {
  hand: 'by hand',
  person: 'by you',
  agent: 'by the agent',
  review: 'by a review',
  compaction: 'by a compaction',
};

export const asTarget = (word: string | undefined) => MEMORY_TARGETS.find((target) => target === word?.toLowerCase());

function describeOrigin({ author, at, session, reason, pinned }: Entry): string {
  const facts = [author !== 'hand' && localDay(new Date(at)), session && `session ${session.slice(0, 8)}`, reason];
  return [pinned && 'pinned', AUTHORS[author], ...facts].filter(Boolean).join(', ');
}

function dataOf({ id, text, path, pinned, uses, author, at, session, reason }: Entry) {
  const origin = { author, at: author === 'hand' ? null : new Date(at).toISOString(), session, reason };
  return { id, text, path, pinned, uses, origin };
}

export class MemoryActions {
  constructor(
    private readonly memory: Memory,
    private readonly markup: Markup,
    /** `/memory` or `knack memory`. */
    private readonly command: string,
    private readonly session?: string,
  ) {}

  show(target: MemoryTarget | undefined, listsNotes: boolean): MemoryReport {
    const { secrets, learnSecrets, settings } = this.memory.parts;
    learnSecrets();
    const problems: string[] = [];
    const report = (problem: string) => problems.push(problem);
    const masked = (entry: Entry) => ({ ...entry, text: withoutSecrets(entry.text, secrets) });
    const contents = this.memory.drawers
      .filter((drawer) => !target || drawer.target === target)
      .map((drawer) => {
        const entries = drawer.read(report);
        const notes = drawer.notes(report).map(masked);
        return { drawer, used: sizeOf(textsOf(entries)), entries: entries.map(masked), notes };
      });
    const sections = contents.map(({ drawer, used, entries, notes }) =>
      [
        this.heading(drawer, used),
        ...this.list(listsNotes ? notes : entries, listsNotes ? 'No notes.' : 'Empty.'),
        ...(listsNotes || notes.length === 0
          ? []
          : [`- ${notes.length} more in the notes: ${this.markup.code(`${this.command} notes`)}`]),
      ].join('\n'),
    );
    const enabled = settings().memory;
    const off = enabled ? [] : ['learning.memory is off in config.yaml, so the model neither gets nor writes these.'];
    const memories = contents.map(({ drawer: { target, path, limit }, used, entries, notes }) => ({
      target,
      path,
      limit,
      used,
      entries: entries.map(dataOf),
      notes: notes.map(dataOf),
    }));
    const text = [...sections, ...[...problems, ...off].map(this.markup.prose)].join('\n\n');
    return { text, data: { enabled, memories, problems } };
  }

  add(target: MemoryTarget, content: string): Promise<MemoryReport> {
    return this.write({ action: 'add', target, content });
  }

  edit(old: string, content: string): Promise<MemoryReport> {
    return this.write({ action: 'replace', target: 'project', old, content });
  }

  async forget(selector: string): Promise<MemoryReport> {
    const id = await this.memory.forget(selector);
    return this.tell({ status: 'saved', id, message: `Forgot ${id}. New sessions no longer get it.` });
  }

  async pin(selector: string, pinned: boolean): Promise<MemoryReport> {
    return this.tell(await this.memory.pin(selector, pinned));
  }

  private async write(write: Omit<MemoryWrite, 'author'>): Promise<MemoryReport> {
    return this.tell(await this.memory.commit({ ...write, author: 'person', session: this.session }));
  }

  private tell({ status, id, message }: MemoryOutcome): MemoryReport {
    if (status === 'refused') throw new KnackError('invalid', message);
    return { text: this.markup.prose(message), data: { status, id, message } };
  }

  private heading({ target, path, limit }: Drawer, used: number): string {
    const room = used > limit ? `${used - limit} over` : `${limit - used} left`;
    return `${this.markup.heading(TITLES[target])}: ${used} of ${limit} characters, ${room}, in ${this.markup.code(path)}`;
  }

  private list(entries: Entry[], ifNone: string): string[] {
    const { code, prose } = this.markup;
    const line = (entry: Entry) => prose(`${entry.text} (${describeOrigin(entry)})`).replaceAll('\n', '\n  ');
    return entries.length > 0 ? entries.map((entry) => `- ${code(entry.id)} ${line(entry)}`) : [`- ${ifNone}`];
  }
}
