import { existsSync } from 'node:fs';
import { KnackError } from '../config/errors.ts';
import type { LearnedRecipe, Recipe } from '../recipes/types.ts';
import type { KnownPlace, PlaceStore, RewrittenPlace } from '../store/places.ts';
import { gitMoves } from '../workspace/reflog.ts';
import { readSource } from '../workspace/sources.ts';
import type { Caller } from '../workspace/workspace.ts';
import type { Curator } from './curator.ts';
import type { Library } from './library.ts';
import { loadEngine, readRecipe, recipeFiles } from './recipe-files.ts';
import { type Application, type Applied, describeGroups } from './recipe-report.ts';
import {
  countPlaces,
  type Found,
  findPlaces,
  keyOf,
  knownPlace,
  type SearchParts,
  type Site,
  sitesWith,
} from './recipe-search.ts';
import type { Skill } from './skill.ts';

/** Applies the library's recipes, and narrows them where the user leaves a place out or reverts it. */
export class RecipeBook {
  private readonly parsed = new Map<string, Promise<Recipe>>();

  constructor(
    private readonly library: Library,
    private readonly curator: Curator,
    private readonly places: PlaceStore,
    private readonly parts: SearchParts,
  ) {}

  recipeOf(skill: Skill): Promise<Recipe> {
    const recipe = this.parsed.get(skill.hash) ?? readRecipe(this.library.filesOf(skill));
    this.parsed.set(skill.hash, recipe);
    return recipe;
  }

  async find(skill: Skill, paths: string[], withBuffers: boolean, signal: AbortSignal): Promise<Found> {
    const spared = this.sparedBy(skill);
    return findPlaces(await this.recipeOf(skill), { paths, spared, withBuffers }, this.parts, signal);
  }

  /** The places that the user has rejected. The rule may still match them. */
  sparedBy({ name }: Skill): KnownPlace[] {
    return this.places.spared(this.root, name);
  }

  /** All the files go through one approval, and into one undo step. */
  async apply(name: string, { paths, skip, isPreview, isByUser }: Application, caller: Caller): Promise<Applied> {
    const { applyPlaces } = await loadEngine();
    const lessons = await this.learnFromReverts((place) => place.recipe === name);
    const skill = this.library.get(name);
    const { sites, ...found } = await this.find(skill, paths, true, caller.signal);
    const unknown = skip.find((number) => !found.groups[number - 1]);
    if (unknown !== undefined)
      throw new KnackError('invalid', `There is no group ${unknown}. The preview shows ${found.groups.length}.`);
    const leftOut = new Set(skip.map((number) => found.groups[number - 1]?.label));
    const chosen = sitesWith(sites, ({ group }) => !leftOut.has(group));
    const files = chosen.map(({ path, text, places }) => ({ path, before: text, after: applyPlaces(text, places) }));
    if (!isPreview && files.length > 0) {
      await this.parts.workspace.changeAll(files, caller, describeGroups(found.groups, skip));
      const rewritten = chosen.flatMap((site) => site.places.map((place) => knownPlace(site, place)));
      this.places.addRewritten(this.root, name, caller.journal.id, gitMoves(this.root), rewritten);
      this.curator.noteUse(skill);
    }
    if (!isPreview && isByUser && skip.length > 0)
      lessons.push(
        await this.reject(
          this.library.refresh().get(name),
          sitesWith(sites, ({ group }) => leftOut.has(group)),
          'left out',
        ),
      );
    return { ...found, places: countPlaces(chosen), files, lessons };
  }

  /**
   * Looks for rewritten places that hold their old text again. That says nothing once git has moved files since, as in a
   * checkout or a stash, or if all the places of one application do.
   */
  async learnFromReverts(isOfInterest: (place: RewrittenPlace) => boolean): Promise<string[]> {
    const known = this.places.rewritten(this.root);
    const moves = known.length > 0 ? gitMoves(this.root) : '';
    const all = known.filter((place) => place.moves === moves && existsSync(place.path));
    const lessons: string[] = [];
    for (const batch of new Set(all.filter(isOfInterest).map(({ recipe, change }) => `${change} ${recipe}`))) {
      const rewritten = all.filter(({ recipe, change }) => `${change} ${recipe}` === batch);
      const skill = this.library.refresh().catalogue.get(rewritten[0]?.recipe ?? '');
      const reverted = skill?.kind === 'recipe' ? await this.stillMatching(skill, rewritten).catch(() => []) : [];
      if (skill && reverted.length > 0 && countPlaces(reverted) < rewritten.length)
        lessons.push(await this.reject(skill, reverted, 'reverted'));
    }
    return lessons;
  }

  /**
   * Stores a learned version. A shared skill, or one of the home, gets a private copy that stands in for it.
   * Returns false for a private one that a person has edited.
   */
  async revise(skill: Skill, recipe: LearnedRecipe, reason: string, origin: string): Promise<boolean> {
    const { library, curator } = this;
    const isPrivate = skill.shelf === 'project';
    if (isPrivate && library.isPersons(skill)) return false;
    const outdated = library.hiddenBy(skill).find(({ shelf }) => shelf === 'project');
    if (!isPrivate && outdated && library.isPersons(outdated)) return false;
    const original = library.filesOf(skill);
    const files = recipeFiles(skill.name, recipe, original, isPrivate && !library.standingOf(skill).refines);
    const target = isPrivate
      ? { shelf: skill.shelf, folder: skill.folder, basedOn: skill.hash }
      : { ...curator.placeFor(skill.name), basedOn: outdated?.hash, standing: { refines: skill.hash }, original };
    await curator.propose({ ...target, files, author: 'learner', reason, origin }, undefined);
    return true;
  }

  /** After a rollback, the recipe goes by its rule alone. */
  forgetPlaces(name: string): void {
    this.places.forget(this.root, name);
  }

  /** Spares these places, and their like if syntax can tell. `how` completes "you …". Returns what was learned. */
  async reject(skill: Skill, sites: Site[], how: string): Promise<string> {
    const { narrow } = await loadEngine();
    const display = (path: string) => this.parts.workspace.displayReal(path);
    this.places.spare(
      this.root,
      skill.name,
      sites.flatMap((site) => site.places.map((place) => knownPlace(site, place))),
    );
    this.library.store.count(skill.hash, 'corrected');
    const rejected = sites.flatMap(({ path, text, places }) =>
      places.map(({ start }) => ({ path: display(path), text, start })),
    );
    const narrowed = narrow(
      { ...(await this.recipeOf(skill)), name: skill.name, description: skill.description },
      rejected,
    );
    const where = sites
      .slice(0, 3)
      .map(({ path, places }) => `${display(path)}:${places[0]?.line}`)
      .join(', ');
    const isRevised =
      narrowed &&
      (await this.revise(skill, narrowed, `Narrowed: you ${how} ${where}`, `place ${how}`).catch(() => false));
    return isRevised
      ? `${skill.name} now spares what you ${how} at ${where}, and its like.`
      : `${skill.name} will leave ${where} alone.`;
  }

  private async stillMatching(skill: Skill, rewritten: RewrittenPlace[]): Promise<Site[]> {
    const { rewrite } = await loadEngine();
    const recipe = await this.recipeOf(skill);
    const keys = new Set(rewritten.map(keyOf));
    const sites = [...new Set(rewritten.map(({ path }) => path))].map((path) => {
      const text = readSource(path) ?? '';
      return { path, text, places: rewrite(recipe, path, text).places };
    });
    return sitesWith(sites, (place, site) => keys.has(keyOf(knownPlace(site, place))));
  }

  private get root(): string {
    return this.library.project.repository;
  }
}
