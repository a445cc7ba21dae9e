// What the model reads of a search.
import { basename, resolve } from 'node:path';
import { findInjection } from '../../policy/injection.ts';
import { displayPath, isInside } from '../../policy/paths.ts';
import type { SessionRow } from '../../store/sessions.ts';
import { localDay } from '../../store/usage.ts';
import type { FileTurn } from './file-history.ts';
import type { NoteOwner } from './note-files.ts';
import type { Note } from './note-index.ts';
import { eventOf, type Kind, kindOf, type Passage } from './passage.ts';
import type { PassageView } from './passage-view.ts';
import type { Mask } from './places.ts';
import type { Hit } from './ranking.ts';
import { termsOf } from './terms.ts';

const EXCERPT_CHARS = 320;
const BRIEF_CHARS = 160;
const TITLE_CHARS = 60;
const WIDE_CHARS = 4000;
const STEP_CHARS = 40;
const TOUCHES_PER_TURN = 5;
const SPEAKERS: Record<Kind, string> = { user: 'user', agent: 'assistant', action: 'action', output: 'output' };

const passageTag = (id: number) => `[p${id.toString(36)}]`;
const noteTag = (id: number) => `[n${id.toString(36)}]`;
const dayOf = (at: number) => localDay(new Date(at));

/** Reads an id as a model gives it back. */
export function parseTag(tag: string): { isNote: boolean; id: number } | undefined {
  const [, letter, digits] = tag.toLowerCase().match(/^\W*([pn])([\da-z]{1,10})\W*$/) ?? [];
  return digits ? { isNote: letter === 'n', id: Number.parseInt(digits, 36) } : undefined;
}

/** One line of at most `size` characters, from where the most terms are. */
function excerpt(text: string, size: number, terms: string[] = []): string {
  const line = text.replace(/\s+/g, ' ').trim();
  if (line.length <= size) return line;
  const steps = line.match(new RegExp(`.{1,${STEP_CHARS}}[!-~]{0,${STEP_CHARS}} ?`, 'gu')) ?? [];
  const found = steps.map((step) => (terms.length > 0 ? termsOf(step).filter((term) => terms.includes(term)) : []));
  const span = Math.floor(size / STEP_CHARS / 1.5);
  const counts = found.map((own, first) =>
    own.length > 0 ? new Set(found.slice(first, first + span).flat()).size : 0,
  );
  const start = steps.slice(0, Math.max(0, counts.indexOf(Math.max(...counts)) - 1)).join('').length;
  const shown = line.slice(start, start + size).replace(/[\ud800-\udbff]$/, '');
  return `${start > 0 ? '…' : ''}${shown}${start + size < line.length ? '…' : ''}`;
}

export class Presenter {
  constructor(
    private readonly view: PassageView,
    private readonly owner: NoteOwner,
    private readonly mask: Mask,
  ) {}

  hit(hit: Hit, terms: string[]): string {
    if ('note' in hit) {
      const { id, path, at, text } = hit.note;
      return `${noteTag(id)} ${dayOf(at)}, note in ${this.notePath(path)}\n${excerpt(this.mask(text), EXCERPT_CHARS, terms)}`;
    }
    const { passage } = hit;
    const text = excerpt(this.safeText(passage), EXCERPT_CHARS, terms);
    return `${passageTag(passage.id)} ${this.origin(passage)}\n${SPEAKERS[kindOf(passage.id)]}: ${text}`;
  }

  session({ id, updatedAt }: SessionRow, answer: Passage | undefined): string {
    const heading = `${dayOf(updatedAt)} "${this.title(id)}"`;
    return answer ? `${passageTag(answer.id)} ${heading}\n${excerpt(this.safeText(answer), BRIEF_CHARS)}` : heading;
  }

  fileTurn({ request, touches, isUndone }: FileTurn): string {
    const { repository, workspace } = this.owner.project;
    const lines = touches.map(({ path, what, told }) => {
      const name = displayPath(workspace, resolve(repository, path));
      if (kindOf(told.id) !== 'action') return `- ${name}: ${this.mask(what)}`;
      const change = excerpt(this.safeText(told).replace(/^.*/, ''), BRIEF_CHARS);
      return `- ${passageTag(told.id)} ${name}: ${what}${change && `: ${change}`}`;
    });
    const first = request ?? touches[0]?.told;
    return [
      first && `${passageTag(first.id)} ${this.origin(first)}${isUndone ? ' (undone since)' : ''}`,
      request && `user: ${excerpt(this.safeText(request), BRIEF_CHARS)}`,
      lines.length > TOUCHES_PER_TURN && `- ${lines.length - TOUCHES_PER_TURN} earlier changes`,
      ...lines.slice(-TOUCHES_PER_TURN),
    ]
      .filter(Boolean)
      .join('\n');
  }

  /** The passage in full, with as many of its neighbours as fit. The ids at the ends lead further. */
  widened(centre: Passage, run: Passage[]): string {
    const shown = nearest(run, run.indexOf(centre));
    const lines = shown.map((passage, place) => {
      const previous = shown[place - 1];
      const continues =
        previous && eventOf(previous.id) === eventOf(passage.id) && kindOf(previous.id) === kindOf(passage.id);
      const speaker = continues ? '' : `${SPEAKERS[kindOf(passage.id)]}: `;
      return `${passageTag(passage.id)} ${speaker}${this.safeText(passage).trim()}`;
    });
    return [this.origin(centre), ...lines].join('\n');
  }

  widenedNote(centre: Note, run: Note[]): string {
    const shown = nearest(
      run,
      run.findIndex(({ id }) => id === centre.id),
    );
    return [this.notePath(centre.path), ...shown.map(({ id, text }) => `${noteTag(id)} ${this.mask(text)}`)].join('\n');
  }

  notePath(path: string): string {
    const { home, project, ownFolder } = this.owner;
    if (isInside(ownFolder, path)) return `the project's ${displayPath(ownFolder, path)}`;
    return displayPath(isInside(home.memories, path) ? home.root : project.workspace, path);
  }

  private origin(passage: Passage): string {
    const { session, at } = passage;
    const row = this.view.sessionRow(session);
    if (row?.id === this.view.viewer.session) return `${dayOf(at)}, this session`;
    const elsewhere = this.view.isOwnProject(passage) ? '' : ` in another project, ${basename(row?.cwd ?? '')}`;
    return `${dayOf(at)}, "${this.title(row?.id ?? '')}"${elsewhere}`;
  }

  /** The stored title is unmasked, and only the index knows what another project's secrets were. */
  private title(key: string): string {
    const opening = this.view.openingOf(key);
    return opening && kindOf(opening.id) === 'user' ? excerpt(this.safeText(opening), TITLE_CHARS) : '';
  }

  /** Masks again, for secrets learned since the indexing. An order that a file or page planted is not passed on. */
  private safeText({ id, text }: Passage): string {
    const finding = kindOf(id) === 'user' ? undefined : findInjection(text);
    return finding ? `(withheld: it holds ${finding.sign})` : this.mask(text);
  }
}

/** Grows a run from its centre, first forwards, for as long as it fits. */
function nearest<Item extends { text: string }>(run: Item[], centre: number): Item[] {
  let start = centre;
  let end = centre + 1;
  const fits = (from: number, to: number) =>
    run.slice(from, to).reduce((sum, { text }) => sum + text.length, 0) <= WIDE_CHARS;
  for (let step = 0; step < run.length; step++) {
    // The next one on each side is always shown, or its id could not be followed.
    if (end < run.length && (step === 0 || fits(start, end + 1))) end++;
    if (start > 0 && (step === 0 || fits(start - 1, end))) start--;
  }
  return run.slice(start, end);
}
