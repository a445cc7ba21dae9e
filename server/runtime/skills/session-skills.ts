import { setImmediate } from 'node:timers/promises';
import { SKILL_CALLED } from '../../learning/episode.ts';
import type { Catalogue } from '../../skills/library.ts';
import { assertUsable, oneLine, presentSkill } from '../../skills/presentation.ts';
import { prepareRanking } from '../../skills/ranking.ts';
import { flagOf } from '../../skills/requirements.ts';
import type { Skill } from '../../skills/skill.ts';
import type { SessionEvent } from '../../store/events.ts';
import type { OpenSession } from '../open-session.ts';
import type { Workbench } from '../workbench.ts';
import { fittingSkills } from './fitting-skills.ts';
import { ShelfWatch } from './shelf-watch.ts';

const DESCRIPTION_CHARS = 200;
/** With more, a look at the files of each would hold up a prompt. */
const FEW_SKILLS = 50;
const AFTER_TURN_MS = 1000;

type Listed = Record<'name' | 'description' | 'hint', string>;

/** Brings skills into a session: as slash commands that follow the disk, and as offers to the model. */
export class SessionSkills {
  private shelves: ShelfWatch | undefined;
  private listed: Catalogue | undefined;
  private dueRefresh: NodeJS.Timeout | undefined;
  private announced = '[]';
  private own: Listed[] = [];
  private others: Listed[] = [];

  constructor(
    private readonly session: OpenSession,
    private readonly bench: Workbench,
  ) {}

  /** Reads the library afresh, and tells the front door if its commands have changed. */
  refresh(): void {
    this.list(this.bench.skills.library.refresh().catalogue);
  }

  /** Before a prompt. In a large library, one that cannot call a skill takes the watcher's word for edits by hand. */
  catchUp(mayCallSkill: boolean): void {
    clearTimeout(this.dueRefresh);
    const { library } = this.bench.skills;
    const isTrusted = !mayCallSkill && this.isLarge && this.shelves?.isQuiet;
    const { catalogue } = isTrusted ? library.catchUp(() => false) : library.refresh();
    if (catalogue !== this.listed) this.list(catalogue);
  }

  /** After a prompt, for what a watcher misses: edits through a link, or from another machine. */
  refreshSoon(): void {
    if (!this.isLarge) return;
    this.dueRefresh = setTimeout(() => this.refreshInBackground(), AFTER_TURN_MS).unref();
  }

  /** Lists more commands after the skills, such as the prompts of MCP servers. */
  listAlso(commands: Listed[]): void {
    this.others = commands.map(({ name, description, hint }) => ({ name, description, hint }));
    this.announce();
  }

  watch(): void {
    if (!this.shelves) void this.prepareOffers();
    this.shelves ??= new ShelfWatch(this.bench.skills.library, () => this.refreshInBackground());
  }

  async close(): Promise<void> {
    clearTimeout(this.dueRefresh);
    await this.shelves?.close();
  }

  commandFor(name: string): Skill | undefined {
    const skill = this.bench.skills.library.catalogue.get(name.toLowerCase());
    return skill && this.isCommand(skill) ? skill : undefined;
  }

  /** The note that gives the model a guide which the user has called. Throws if it cannot be used. */
  async invoke(skill: Skill, argument: string, signal: AbortSignal): Promise<SessionEvent> {
    const { library, prover, curator } = this.bench.skills;
    const status = await prover.settle(skill, this.bench.callerFor(`/${skill.name}`, signal), false);
    if (status.state !== 'unchecked') assertUsable(skill, status);
    curator.noteUse(skill);
    const text = presentSkill(library, skill).replaceAll('$ARGUMENTS', () => argument);
    return { type: 'note', text: `${SKILL_CALLED}. Follow it.\n${text}`, skills: [skill.hash] };
  }

  /** Names the few skills that fit the request, unless the model has been told of them. */
  async offer(request: string, signal: AbortSignal): Promise<void> {
    const { library } = this.bench.skills;
    const { log } = this.session;
    const fitting = await fittingSkills([request], this.bench, log, signal);
    const fresh = fitting.filter(({ hash }) => !log.state.skills.has(hash));
    if (fresh.length === 0) return;
    for (const { hash } of fresh) library.store.count(hash, 'offered');
    const text = `These skills may fit. View one with the skill tool before you do its job.\n${fresh.map(oneLine).join('\n')}`;
    log.append({ type: 'note', text, skills: fresh.map(({ hash }) => hash) });
  }

  /** Whether the editor offers it as a command. */
  isListed(skill: Skill): boolean {
    const { state } = this.bench.skills.library.statusOf(skill);
    return this.isCommand(skill) && !['archived', 'unavailable', 'waiting'].includes(state);
  }

  private get isLarge(): boolean {
    return this.bench.skills.library.catalogue.size > FEW_SKILLS;
  }

  private refreshInBackground(): void {
    try {
      this.refresh();
    } catch {
      // A fault of the database comes again, visibly, at the next prompt.
    }
  }

  private list(catalogue: Catalogue): void {
    this.listed = catalogue;
    this.own = [...catalogue.values()]
      .filter((skill) => this.isListed(skill))
      .map(({ name, description, kind }) => ({
        name,
        description: description.slice(0, DESCRIPTION_CHARS),
        hint: kind === 'recipe' ? 'paths, preview, or skip GROUP' : 'what to do',
      }));
    this.announce();
  }

  /** While the user types. It gives way after each skill. */
  private async prepareOffers(): Promise<void> {
    for (const skill of this.bench.skills.library.catalogue.values()) {
      prepareRanking(skill);
      await setImmediate();
    }
  }

  private announce(): void {
    const commands = [...this.own, ...this.others];
    if (JSON.stringify(commands) !== this.announced) this.session.log.announce({ type: 'skill_commands', commands });
    this.announced = JSON.stringify(commands);
  }

  private isCommand(skill: Skill): boolean {
    return !this.bench.skills.reservedNames.has(skill.name) && flagOf(skill, 'user-invocable', true);
  }
}
