import { existsSync } from 'node:fs';
import { KnackError } from '../config/errors.ts';
import type { FileChange, LearnedRecipe, Recipe } from '../recipes/types.ts';
import type { SkillKit } from '../skills/kit.ts';
import { loadEngine, recipeFiles } from '../skills/recipe-files.ts';
import { isShared, type Skill } from '../skills/skill.ts';

const CANDIDATE_MS = 14 * 86_400_000;
/** Trying to widen costs a parse of the changes for each recipe. */
const MAX_WIDENED = 30;

export interface Lesson {
  skill: Skill;
  status: 'new' | 'widened' | 'known';
}

export interface LearningSource {
  origin: string;
  /** Nobody asked: what is learned is a candidate, which expires unless it is used. */
  isQuiet: boolean;
}

const reversed = (examples: FileChange[]) =>
  examples.map(({ path, before, after }) => ({ path, before: after, after: before }));

/** Turns changes into recipes, or into wider versions of those that the library has. */
export class RecipeLearner {
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly kit: SkillKit,
    private readonly isEnabled: () => boolean,
  ) {}

  /** `problems` are the recipes that could not be kept, and why. */
  learn(changes: FileChange[], source: LearningSource): Promise<{ lessons: Lesson[]; problems: string[] }> {
    const result = this.queue.then(() => this.learnNow(changes, source));
    this.queue = result.catch(() => {});
    return result;
  }

  private async learnNow(changes: FileChange[], source: LearningSource) {
    if (!this.isEnabled())
      return { lessons: [], problems: ['Learning recipes is turned off by learning.recipes in config.yaml.'] };
    const { learnRecipes, widen } = await loadEngine();
    const lessons = new Map<string, Lesson['status']>();
    const problems: string[] = [];
    const note = (error: unknown) =>
      error instanceof KnackError ? problems.push(error.message) : Promise.reject(error);

    for (const { skill, recipe } of (await this.known(changes)).slice(0, MAX_WIDENED)) {
      const wider = this.kit.library.standingOf(skill).isArchived
        ? undefined
        : widen({ ...recipe, name: skill.name, description: skill.description }, changes);
      const revising = wider && this.kit.recipes.revise(skill, wider, 'Widened by a further example', source.origin);
      await revising?.then((isRevised) => isRevised && lessons.set(skill.name, 'widened')).catch(note);
    }
    for (const learned of learnRecipes(changes)) {
      const keep = () => this.keep(learned, changes, source);
      await keep()
        // An open editor may have learned the same from the saves just then. The second look finds its recipe.
        .catch((error) => (error instanceof KnackError && !source.isQuiet ? keep() : Promise.reject(error)))
        .then((lesson) => lesson && !lessons.has(lesson.skill.name) && lessons.set(lesson.skill.name, lesson.status))
        .catch(note);
    }
    const { library } = this.kit;
    return { lessons: [...lessons].map(([name, status]) => ({ skill: library.get(name), status })), problems };
  }

  private async keep(
    learned: LearnedRecipe,
    changes: FileChange[],
    { origin, isQuiet }: LearningSource,
  ): Promise<Lesson | undefined> {
    const { explains } = await loadEngine();
    const { library, curator } = this.kit;
    const known = await this.known(changes);
    const covering = (examples: FileChange[]) =>
      known.find(({ skill, recipe }) => {
        // A stranger's recipe may do more than this edit, and must not pass for it.
        const doesNoMore =
          !isShared(skill) || recipe.rules.every((rule) => explains({ ...recipe, rules: [rule] }, examples) > 0);
        return doesNoMore && examples.every((example) => explains(recipe, [example]) > 0);
      })?.skill;
    const twin = covering(learned.examples);
    if (twin && library.standingOf(twin).isArchived)
      throw new KnackError(
        'invalid',
        `${twin.name} makes this edit, and is archived. \`knack skills archive --restore\` brings it back.`,
      );
    if (twin && !isQuiet && library.standingOf(twin).expiresAt) library.store.setStanding(twin.folder, {});
    if (twin) return { skill: twin, status: 'known' };
    // Taking a recipe's work back is a rejection, not a new recipe.
    if (isQuiet && covering(reversed(learned.examples))) return undefined;
    // A recipe that the user has archived, edited or rolled back must not return, wider, under another name.
    const isSettled = (skill: Skill) =>
      library.standingOf(skill).isArchived || (skill.shelf === 'project' && library.isPersons(skill));
    if (isQuiet && known.some(({ skill, recipe }) => isSettled(skill) && explains(recipe, learned.examples) > 0))
      return undefined;

    const name = this.freeName(learned.name);
    const skill = await curator.propose(
      {
        ...curator.placeFor(name),
        files: recipeFiles(name, learned),
        basedOn: undefined,
        author: 'learner',
        reason: `Learned from ${learned.examples.length} like edits`,
        origin,
        standing: isQuiet ? { expiresAt: Date.now() + CANDIDATE_MS } : {},
      },
      undefined,
    );
    return { skill, status: 'new' };
  }

  /** The recipes that could apply to these files. A broken or failing one is passed over. */
  private async known(changes: FileChange[]): Promise<{ skill: Skill; recipe: Recipe }[]> {
    const { appliesTo } = await loadEngine();
    const { library, prover, recipes } = this.kit;
    const found = [];
    for (const skill of library.catchUp(({ kind }) => kind === 'recipe').catalogue.values()) {
      const recipe = skill.kind === 'recipe' ? await recipes.recipeOf(skill).catch(() => undefined) : undefined;
      if (!recipe || !changes.some(({ path }) => appliesTo(recipe, path))) continue;
      if (library.statusOf(skill).state === 'unchecked') await prover.prove(skill, undefined).catch(() => {});
      if (library.statusOf(skill).state !== 'failing') found.push({ skill, recipe });
    }
    return found;
  }

  /** Looks at the library as `known` saw it, so that two processes pick one name and the second is refused. */
  private freeName(wanted: string): string {
    const { library, curator, reservedNames } = this.kit;
    const isBroken = (name: string) => library.problems.length > 0 && existsSync(curator.placeFor(name).folder);
    for (let number = 1; ; number++) {
      const name = number === 1 ? wanted : `${wanted}-${number}`;
      if (!library.catalogue.has(name) && !reservedNames.has(name) && !isBroken(name)) return name;
    }
  }
}
