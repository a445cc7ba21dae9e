import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { KnackError } from '../config/errors.ts';
import type { Environment } from '../config/home.ts';
import { displayPath } from '../policy/paths.ts';
import type { Demand, Trust } from '../policy/trust.ts';
import type { Authorship, SkillFiles, SkillStore, Standing } from '../store/skills.ts';
import type { Project } from '../workspace/project.ts';
import { hashOf } from '../workspace/text.ts';
import { gateOf, lackOf, stampOfNeeds } from './requirements.ts';
import { type Problem, type ShelfPlace, Shelves } from './shelves.ts';
import { dependenciesOf, isShared, type Shelf, type Skill } from './skill.ts';

export interface Status {
  /** The first three can be used. */
  state: 'active' | 'trial' | 'candidate' | 'unchecked' | 'failing' | 'stale' | 'unavailable' | 'waiting' | 'archived';
  reason?: string;
}

/** The origin of a version that takes back a learned one. */
export const UNLEARNED = 'undo';

export const isUsable = ({ state }: Status) => ['active', 'trial', 'candidate'].includes(state);
export const hasChecks = ({ kind, manifest }: Skill) => kind === 'recipe' || Boolean(manifest.checks?.length);

/** Skills by name: the library as it is, or as it would be after a change. */
export type Catalogue = ReadonlyMap<string, Skill>;

/** The skill and all that it depends on, itself last. Throws if one is missing or they form a cycle. */
export function closureOf(skill: Skill, catalogue: Catalogue, trail: string[] = [], found = new Set<Skill>()): Skill[] {
  const path = [...trail, skill.name];
  if (trail.includes(skill.name))
    throw new KnackError('invalid', `its skills depend on each other in a cycle: ${path.join(' → ')}`);
  for (const name of found.has(skill) ? [] : dependenciesOf(skill)) {
    const needed = catalogue.get(name);
    if (!needed) throw new KnackError('invalid', `the skill ${name} is missing`);
    closureOf(needed, catalogue, path, found);
  }
  return [...found.add(skill)];
}

/** The skills of one project: which wins each name, and whether each can be used. */
export class Library {
  catalogue: Catalogue = new Map();
  problems: Problem[] = [];
  private readonly shelves: Shelves;
  private all: Skill[] = [];
  private byName = new Map<string, Skill[]>();
  private stamp: string | undefined;
  private standings = new Map<string, Standing>();

  constructor(
    readonly project: Project,
    readonly store: SkillStore,
    readonly trust: Trust,
    readonly env: Environment,
    own: Record<'project' | 'home', string>,
    private readonly writer: { recover(): void },
  ) {
    const folders = [...new Set([project.workspace, project.repository])];
    const places: ShelfPlace[] = [
      ...folders.map((folder) => ({ shelf: 'workspace' as const, root: join(folder, '.agents', 'skills') })),
      ...folders.map((folder) => ({ shelf: 'claude' as const, root: join(folder, '.claude', 'skills') })),
      { shelf: 'project', root: own.project },
      { shelf: 'home', root: own.home },
    ];
    this.shelves = new Shelves(places, project.repository, store);
  }

  get places(): ShelfPlace[] {
    return this.shelves.places;
  }

  rootOf(shelf: Shelf): string {
    return this.places.find((place) => place.shelf === shelf)?.root ?? '';
  }

  refresh(): this {
    this.writer.recover();
    this.stamp = this.stampNow();
    const { skills, problems } = this.shelves.read();
    this.standings = this.store.standings();
    this.all = skills.filter((skill) => !this.dropIfExpired(skill));
    this.problems = problems;
    const names = new Set(this.all.map(({ name }) => name).sort());
    this.byName = new Map([...names].map((name): [string, Skill[]] => [name, []]));
    for (const skill of this.all) this.byName.get(skill.name)?.push(skill);
    this.catalogue = new Map(
      [...this.byName].flatMap(([name, rivals]) => this.winnerOf(rivals).map((skill) => [name, skill])),
    );
    return this;
  }

  /**
   * For a step, which must not cost a look at every skill. It refreshes only if a shelf, the store or trust has moved, or
   * the files of a skill that is `needed` have. Other edits by hand wait for the next refresh.
   */
  catchUp(isNeeded: (skill: Skill) => boolean): this {
    const isCurrent = (skill: Skill) =>
      Date.now() < (this.standingOf(skill).expiresAt ?? Infinity) && this.shelves.isCurrent(skill);
    const isDecided = ([name, rivals]: [string, Skill[]]) =>
      rivals.length === 1 || this.winnerOf(rivals)[0] === this.catalogue.get(name);
    const isUnmoved = this.stamp !== undefined && this.stamp === this.stampNow();
    const isFresh = isUnmoved && this.all.filter(isNeeded).every(isCurrent) && [...this.byName].every(isDecided);
    return isFresh ? this : this.refresh();
  }

  get(name: string): Skill {
    const skill = this.catalogue.get(name.toLowerCase());
    if (!skill)
      throw new KnackError(
        'not_found',
        `There is no skill "${name.slice(0, 80)}". Search or list the skills for its name.`,
      );
    return skill;
  }

  /** The other skills of this name, which it hides. */
  hiddenBy(skill: Skill): Skill[] {
    return (this.byName.get(skill.name) ?? []).filter((other) => other.folder !== skill.folder);
  }

  filesOf({ hash }: Skill): SkillFiles {
    return this.store.files(hash);
  }

  standingOf({ folder }: Skill): Standing {
    return this.standings.get(folder) ?? {};
  }

  /** Taking back a learned patch does not make a guide the user's. A recipe would only learn the same again. */
  isPersons({ shelf, folder, kind }: Skill): boolean {
    const isOwn = ({ author, origin }: Authorship) =>
      author === 'person' && (origin !== UNLEARNED || kind === 'recipe');
    return shelf !== 'project' || this.store.versions(folder).some(isOwn);
  }

  /** What a workspace's skill would run or take over, if anything. */
  demandOf(skill: Skill): Demand | undefined {
    if (!isShared(skill)) return undefined;
    const { run, checks = [] } = skill.manifest;
    const hidesOwn = this.hiddenBy(skill).some((other) => !isShared(other) && !this.standingOf(other).refines);
    const effects = [
      ...(skill.outsideLink ? [`reads ${skill.outsideLink}`] : []),
      ...(hidesOwn ? [`takes the place of your own skill ${skill.name}`] : []),
      ...[run ?? [], checks].flat().map((command) => `runs ${command}`),
    ];
    const source = displayPath(this.project.repository, skill.folder);
    return effects.length > 0 ? { source, effects, contents: this.sharedHashes(skill) } : undefined;
  }

  /** Its commands may run the scripts of the shared skills that it needs. */
  private sharedHashes(skill: Skill, found = new Set<Skill>()): string[] {
    found.add(skill);
    const names = dependenciesOf(skill);
    for (const other of names.length > 0 ? this.all : [])
      if (isShared(other) && names.includes(other.name) && !found.has(other)) this.sharedHashes(other, found);
    return [...found].map(({ hash }) => hash);
  }

  get demands(): Demand[] {
    return this.all.flatMap((skill) => this.demandOf(skill) ?? []);
  }

  isTrusted(skill: Skill): boolean {
    const demand = this.demandOf(skill);
    return !demand || this.trust.covers(demand);
  }

  /** A proof holds for these versions of the skill and its dependencies, and for what they need of the project. */
  proofKey(closure: Skill[]): string {
    const stamps = closure.map((skill) => stampOfNeeds(skill, this.project.workspace));
    return hashOf(JSON.stringify([this.project.key, closure.map(({ hash }) => hash), stamps]));
  }

  statusOf(skill: Skill, catalogue = this.catalogue): Status {
    const { isArchived, expiresAt, proven } = this.standingOf(skill);
    if (isArchived) return { state: 'archived' };
    if (skill.outsideLink && !this.isTrusted(skill))
      return { state: 'waiting', reason: 'it is a link out of the repository; see /trust' };
    const gate = gateOf(skill, this.env);
    if (gate) return { state: 'unavailable', reason: gate };
    const trouble = this.troubleOf(skill, catalogue);
    if (trouble) return trouble;
    if (expiresAt) return { state: 'candidate' };
    return { state: proven === skill.hash || this.isPersons(skill) ? 'active' : 'trial' };
  }

  private stampNow(): string | undefined {
    const { stamp } = this.shelves;
    return stamp && `${stamp} ${this.store.stampOfStandings}`;
  }

  private troubleOf(skill: Skill, catalogue: Catalogue): Status | undefined {
    try {
      const closure = closureOf(skill, catalogue);
      const lack = closure.map((each) => lackOf(each, this.project.workspace, this.env)).find(Boolean);
      if (lack) return { state: 'stale', reason: lack };
      // The checks of a workspace that is not trusted never run. Its prose loads all the same.
      const checked = closure.filter((each) => hasChecks(each) && (each.kind === 'recipe' || this.isTrusted(each)));
      const proofs = checked.map((each) => this.store.proof(this.proofKey(closureOf(each, catalogue))));
      const failed = proofs.find((proof) => proof && !proof.ok);
      if (failed) return { state: 'failing', reason: failed.output };
      return proofs.includes(undefined)
        ? { state: 'unchecked', reason: 'its checks have not run on this version' }
        : undefined;
    } catch (error) {
      if (error instanceof KnackError) return { state: 'stale', reason: error.message };
      throw error;
    }
  }

  /** A private refinement stands in for its original only while that stays as it was. */
  private winnerOf(rivals: Skill[]): Skill[] {
    const originals = rivals.filter((skill) => !this.standingOf(skill).refines);
    const live = originals.filter((skill) => !this.standingOf(skill).isArchived);
    const first = live.find((skill) => live.length === 1 || this.isTrusted(skill)) ?? live[0] ?? originals[0];
    const refined = rivals.find(
      (skill) => first && this.standingOf(skill).refines === first.hash && !this.standingOf(skill).isArchived,
    );
    return [refined ?? first ?? rivals[0] ?? []].flat();
  }

  private dropIfExpired(skill: Skill): boolean {
    const { expiresAt = Infinity } = this.standingOf(skill);
    if (Date.now() < expiresAt || this.isPersons(skill)) return false;
    this.store.exclusively(() => {
      rmSync(skill.folder, { recursive: true, force: true });
      this.store.forget(skill.folder);
    });
    return true;
  }
}
