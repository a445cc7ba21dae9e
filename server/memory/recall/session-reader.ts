// Turns one session's events into passages, from wherever the last reader stopped.
import { posix } from 'node:path';
import type { SessionEvent, StoredEvent } from '../../store/events.ts';
import { erasePassages } from './erase.ts';
import type { EventLog } from './event-log.ts';
import type { IndexFile } from './index-file.ts';
import { firstIdOf, passageId, piecesOf } from './passage.ts';
import type { Place } from './places.ts';
import { projectTermOf, termsOf } from './terms.ts';
import { changedLines, isOwnTool, messageSections, resultSections, type Section } from './wording.ts';

export interface IndexedSession {
  id: number;
  key: string;
  project: string;
  cwd: string;
  bookmark: string | null;
}

type Moment = Pick<StoredEvent, 'id' | 'at'>;

export interface Bookmark {
  /** The last event that was read. */
  last: Moment;
  turn: number;
  /** The last event that brought the model news from outside. What follows only leads up to its next call. */
  news: number;
  /** The first fragment of a reply that has not ended. */
  draft?: Moment;
  /** The rewinds that can still be cancelled. */
  rewinds: number[];
  /** A command has run in this turn, and may have changed files. */
  hasRun?: boolean;
}

const MAX_COMMAND_CHARS = 100;

export const bookmarkOf = ({ bookmark }: Pick<IndexedSession, 'bookmark'>): Bookmark =>
  bookmark ? JSON.parse(bookmark) : { last: { id: 0, at: 0 }, turn: 0, news: 0, rewinds: [] };

export class SessionReader {
  readonly bookmark: Bookmark;
  added = 0;
  private readonly projectTerm: string;

  constructor(
    private readonly index: IndexFile,
    private readonly log: EventLog,
    private readonly session: IndexedSession,
    private readonly place: Place,
  ) {
    this.bookmark = bookmarkOf(session);
    this.projectTerm = projectTermOf(session.project);
  }

  /** Events that are not named here, such as notes, summaries and the system prompt, are Knack's own output. */
  read(stored: StoredEvent): void {
    const { bookmark } = this;
    const { id, at, event } = stored;
    switch (event.type) {
      case 'user':
        this.endTurn();
        Object.assign(bookmark, { turn: id, news: id, rewinds: [], hasRun: false });
        this.write(stored, messageSections(event.parts));
        break;
      case 'steer':
        this.write(stored, messageSections(event.parts));
        break;
      case 'text':
        bookmark.draft ??= { id, at };
        break;
      case 'attempt_dropped':
      case 'text_was_thought':
        if (bookmark.draft) this.write(bookmark.draft, []);
        bookmark.draft = undefined;
        break;
      case 'reply':
      case 'turn_end':
        this.writeDraft();
        bookmark.draft = undefined;
        break;
      case 'tool_result':
        this.readResult(stored, event);
        break;
      case 'verdict': {
        const what = event.kept ? 'the user kept the change' : 'the user rejected the change';
        const lines = changedLines(event, this.place);
        this.write(stored, [['action', `${this.place.pathOf(event.path)}: ${what}\n${lines}`]]);
        this.touch(passageId(id, 0, 'action'), event.path, what);
        break;
      }
      case 'rewind': {
        this.endTurn();
        const sql = 'UPDATE passages SET rewound = ? WHERE session = ? AND id >= ? AND rewound IS NULL';
        this.index.run(sql, id, this.session.id, firstIdOf(event.to));
        bookmark.rewinds.push(id);
        break;
      }
      case 'rewind_cancelled': {
        const sql = 'UPDATE passages SET rewound = NULL WHERE session = ? AND rewound = ?';
        this.index.run(sql, this.session.id, bookmark.rewinds.pop() ?? 0);
        break;
      }
    }
    bookmark.last = { id, at };
  }

  /** At the end of the log. A turn that was killed never ends, so what it has got to is written, to be replaced. */
  settle(): void {
    this.writeDraft();
    if (!this.bookmark.hasRun) return;
    const { turn } = this.bookmark;
    for (const { path, command, isDeleted } of this.log.changedByCommands(this.session.key, turn)) {
      const shown = this.place.mask(command).replace(/\s+/g, ' ').slice(0, MAX_COMMAND_CHARS);
      this.touch(passageId(turn, 0, 'user'), path, `${isDeleted ? 'deleted' : 'changed'} by \`${shown}\``);
    }
  }

  private endTurn(): void {
    this.settle();
    this.bookmark.draft = undefined;
  }

  private readResult(moment: Moment, result: Extract<SessionEvent, { type: 'tool_result' }>): void {
    const call = this.log.callBefore(this.session.key, moment.id, result.id);
    if (!call) return;
    if (!isOwnTool(call.name)) this.bookmark.news = moment.id;
    if (call.card.kind === 'execute') this.bookmark.hasRun = true;
    this.write(moment, resultSections(call, result, this.place));
    for (const { path, before } of result.diffs ?? [])
      this.touch(passageId(moment.id, 0, 'action'), path, before === null ? 'created' : 'edited');
  }

  private writeDraft(): void {
    const { draft, last } = this.bookmark;
    if (draft) this.write(draft, [['agent', this.log.textBetween(this.session.key, draft.id, last.id)]]);
  }

  /** Replaces what is stored under the event's id: an earlier draft, or the remains of a deleted event. */
  private write({ id: event, at }: Moment, sections: Section[]): void {
    const { index, session, bookmark } = this;
    const stale = 'SELECT id, terms FROM passages WHERE id >= ? AND id < ?';
    erasePassages(index, index.all(stale, firstIdOf(event), firstIdOf(event + 1)));
    const pieces = sections.flatMap(([kind, text]) =>
      piecesOf(text && this.place.mask(text)).map((piece) => ({ kind, text: piece })),
    );
    for (const [number, { kind, text }] of pieces.entries()) {
      const id = BigInt(passageId(event, number, kind));
      const terms = [...termsOf(text), this.projectTerm].join(' ');
      index.run('INSERT INTO passages VALUES (?, ?, ?, ?, NULL, ?, ?)', id, session.id, bookmark.turn, at, terms, text);
      index.run('INSERT INTO words (rowid, terms) VALUES (?, ?)', id, terms);
    }
    this.added += pieces.length;
  }

  private touch(passage: number, file: string, what: string): void {
    const { id, project } = this.session;
    const path = this.place.pathOf(file);
    const sql = 'INSERT OR IGNORE INTO touches VALUES (?, ?, ?, ?, ?, ?, ?)';
    this.index.run(sql, id, this.bookmark.turn, passage, path, what, project, posix.basename(path));
  }
}
