import type { Config } from '../config/schema.ts';
import type { Secrets } from '../policy/masking.ts';
import type { Territory } from '../policy/territory.ts';
import type { Library } from '../skills/library.ts';
import type { EpisodeKey, EpisodeRow, Signal } from '../store/episodes.ts';
import type { Store } from '../store/store.ts';
import { gitMoves, headAt } from '../workspace/reflog.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { type Episode, episodeIn, skillsUsedIn } from './episode.ts';
import { type Fate, fateOf, type Rework } from './rework.ts';
import { outcomeAfter, procedureOf, signalsOf } from './signals.ts';

/** For this long an episode waits for the user's edits, and for its review. */
export const OPEN_MS = 3 * 86_400_000;
const SESSIONS_FOR_PROCEDURE = 3;
const REWORK = { hunks: 8, lines: 30 };
/** What only a guide could come of. */
const FOR_GUIDES: Signal['kind'][] = ['recovery', 'procedure', 'request', 'setback'];

export interface ObserverParts {
  store: Store;
  workspace: Workspace;
  territory: Territory;
  secrets: Secrets;
  library: Library;
  settings(): Config['learning'];
}

/** An episode, and the turn before it in its session. */
export function readEpisode(
  { episodes }: Store,
  key: EpisodeKey,
): { episode: Episode; previous?: Episode; at: number } {
  const before = episodes.turnBefore(key);
  const events = episodes.eventsOf(key.session, key.turn);
  return {
    episode: episodeIn(events),
    previous: before ? episodeIn(episodes.eventsOf(key.session, before)) : undefined,
    at: events[0]?.at ?? 0,
  };
}

/** Turns finished turns into episodes, with their signals and what they say of the skills that were used. No model. */
export class Observer {
  constructor(private readonly parts: ObserverParts) {}

  record(key: EpisodeKey): void {
    const { store, workspace } = this.parts;
    const { key: project, repository } = workspace.project;
    const { episode, previous, at } = readEpisode(store, key);
    const followedGuide = this.recordUses(key, episode, at);
    // A procedure that a guide dictated would only teach that guide again.
    const procedure = followedGuide ? null : procedureOf(episode);
    const signals = [...signalsOf(episode, previous), ...this.recurrence(procedure, key.session)].filter((signal) =>
      this.isWanted(signal),
    );
    const hasWritten = episode.steps.some(({ kind }) => kind === 'edit');
    if (signals.length === 0 && episode.called.length === 0 && episode.steps.every(({ kind }) => kind === 'look'))
      return;
    const row = { ...key, at, signals, head: headAt(repository, at), moves: gitMoves(repository) };
    store.episodes.add(project, row, procedure, hasWritten);
  }

  /** Looks at what has become of recent turns' edits. Files saved after `settledBy` are left for the next look. */
  followUp(settledBy: number): void {
    const { store, workspace } = this.parts;
    const { key: project, repository } = workspace.project;
    const waiting = store.episodes.awaitingUser(project, Date.now() - OPEN_MS);
    const moves = waiting.length > 0 ? gitMoves(repository) : '';
    for (const row of waiting) {
      const verdicts = store.episodes.verdictsOn(row);
      // After a checkout or a stash, the files no longer say what the user thought.
      const fate: Fate | undefined = row.moves === moves ? fateOf(row, store.changes, settledBy) : undefined;
      const isRejected = verdicts.length > 0 && !verdicts.includes(true);
      if (fate?.kind === 'dropped' || isRejected) store.episodes.reviseOutcome(row, 'harmed');
      else if (verdicts.includes(true)) store.episodes.reviseOutcome(row, 'helped');
      if (fate?.kind === 'reworked') this.signalRework(row, fate.reworks);
      if (fate?.kind !== 'untouched') store.episodes.stopAwaiting(row);
    }
  }

  isWanted({ kind }: Signal): boolean {
    const { guides, memory } = this.parts.settings();
    return kind === 'rule' ? memory : guides || (memory && !FOR_GUIDES.includes(kind));
  }

  /** Says whether a guide was among them. */
  private recordUses(key: EpisodeKey, episode: Episode, startedAt: number): boolean {
    const { store, library } = this.parts;
    const names = skillsUsedIn(episode);
    const used = [...library.catalogue.values()].filter(
      ({ name, hash }) => names.includes(name) || episode.called.includes(hash),
    );
    for (const skill of used) {
      // One that was changed in this turn was used in two versions, and the result belongs to neither.
      const isPatched = library.store.versions(skill.folder).some(({ number, at }) => number > 1 && at > startedAt);
      if (!isPatched) store.episodes.link(key, skill.hash, 'used', outcomeAfter(skill, episode));
    }
    return used.some(({ kind }) => kind === 'guide');
  }

  /** Once for each procedure. */
  private recurrence(procedure: string | null, session: string): Signal[] {
    const { store, workspace } = this.parts;
    const earlier = procedure ? store.episodes.sessionsWith(workspace.project.key, procedure) : [];
    if (earlier.includes(session) || earlier.length !== SESSIONS_FOR_PROCEDURE - 1) return [];
    return [
      { kind: 'procedure', fact: `These commands were run in ${SESSIONS_FOR_PROCEDURE} sessions: ${procedure}.` },
    ];
  }

  private signalRework(row: EpisodeRow, all: Rework[]): void {
    const { store, workspace, territory, secrets } = this.parts;
    const reworks = all.filter(({ path }) => !territory.readConcern({ path, real: path })).slice(0, REWORK.hunks);
    const marked = (mark: string, lines: string[]) => lines.slice(0, REWORK.lines).map((line) => mark + line);
    const detail = reworks.flatMap(({ path, written, kept }) => [
      workspace.displayReal(path),
      ...marked('-', written),
      ...marked('+', kept),
    ]);
    const names = [...new Set(reworks.map(({ path }) => workspace.displayReal(path)))].join(', ');
    const signal: Signal = {
      kind: 'rework',
      fact: `The user reworked what the agent wrote in ${names}.`,
      detail: secrets.mask(detail.join('\n')),
    };
    if (reworks.length > 0 && this.isWanted(signal)) store.episodes.addSignal(row, signal);
  }
}
