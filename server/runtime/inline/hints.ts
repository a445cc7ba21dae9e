import { KnackError } from '../../config/errors.ts';
import { languageOf } from '../../recipes/languages.ts';
import type { Place, Recipe } from '../../recipes/types.ts';
import { isUsable } from '../../skills/library.ts';
import { loadEngine } from '../../skills/recipe-files.ts';
import { keyOf, knownPlace } from '../../skills/recipe-search.ts';
import type { Skill } from '../../skills/skill.ts';
import { isGenerated, MAX_SOURCE_BYTES } from '../../workspace/sources.ts';
import type { Span } from '../refactor/task.ts';
import type { Workbench } from '../workbench.ts';
import type { EditorFile, FileEdit, Hint, HintOffer } from './editor.ts';
import type { InlineFiles, OpenFile } from './files.ts';

interface LiveRecipe {
  skill: Skill;
  recipe: Recipe;
  spared: string[];
}

type Matches = { skill: Skill; places: Place[] }[];

const hintOf = ({ name, description }: Skill, { start, end }: Place): Hint => ({
  skill: name,
  description,
  start,
  end,
});

/** Finds the places in open files that a folder's recipes would rewrite, and acts on the user's choice. */
export class InlineHints {
  private live: LiveRecipe[] = [];
  private stamp = '[]';
  private engine: Awaited<ReturnType<typeof loadEngine>> | undefined;
  private matches = new WeakMap<EditorFile, Matches>();
  private readonly shown = new Set<string>();

  constructor(
    private readonly bench: Workbench,
    private readonly files: InlineFiles,
  ) {}

  /** Reads the library afresh, and says whether the hints may have changed. */
  async refresh(isEnabled: boolean): Promise<boolean> {
    const { library, prover, recipes } = this.bench.skills;
    const live: LiveRecipe[] = [];
    for (const skill of isEnabled ? library.refresh().catalogue.values() : []) {
      if (skill.kind !== 'recipe') continue;
      // With no caller, only its examples are checked, and no command runs.
      if (library.statusOf(skill).state === 'unchecked') await prover.prove(skill, undefined).catch(() => {});
      if (!isUsable(library.statusOf(skill))) continue;
      live.push({ skill, recipe: await recipes.recipeOf(skill), spared: recipes.sparedBy(skill).map(keyOf) });
    }
    const stamp = JSON.stringify(live.map(({ skill, spared }) => [skill.hash, spared]));
    if (stamp === this.stamp) return false;
    this.engine = await loadEngine();
    this.live = live;
    this.stamp = stamp;
    this.matches = new WeakMap();
    return true;
  }

  hintsIn(open: OpenFile): Hint[] {
    return this.matchesIn(open).flatMap(({ skill, places }) => {
      if (!this.shown.has(skill.hash)) this.bench.skills.library.store.count(skill.hash, 'offered');
      this.shown.add(skill.hash);
      return places.map((place) => hintOf(skill, place));
    });
  }

  /** For each recipe, its place at the span, or else on the same line. */
  offersAt(open: OpenFile, span: Span, lines: Span): HintOffer[] {
    const { file, history } = open;
    const touches = (area: Span) => (place: Place) => place.start <= area.end && area.start <= place.end;
    const offers = this.matchesIn(open).flatMap(({ skill, places }) => {
      const place = places.find(touches(span)) ?? places.find(touches(lines));
      return place ? { skill, place, places } : [];
    });
    history.offer(offers.flatMap(({ place, places }) => [this.changeOf(file, [place]), this.changeOf(file, places)]));
    return offers.map(({ skill, place, places }) => ({
      hint: hintOf(skill, place),
      here: { file, splices: [place] },
      inFile: { file, splices: places },
    }));
  }

  /** In the whole folder. An open file counts with its unsaved text, whatever the disk holds. */
  async editsEverywhere(name: string, signal: AbortSignal): Promise<FileEdit[]> {
    const { workspace, skills } = this.bench;
    const { skill } = this.liveRecipe(name);
    const { sites } = await skills.recipes.find(skill, [], false, signal);
    const closed = sites.flatMap(({ path, text, places }) => {
      const file = this.files.current(workspace.targetAt(path));
      return file?.version === null && file.text === text ? { file, splices: places } : [];
    });
    const open = this.files.all.flatMap((each) => {
      const places = this.matchesIn(each).find((match) => match.skill.name === name)?.places;
      return places ? { file: each.file, splices: places } : [];
    });
    const edits = [...open, ...closed];
    for (const { file, splices } of edits) this.files.historyOf(file).expect(this.changeOf(file, splices));
    return edits;
  }

  noteUse(name: string): void {
    this.bench.skills.curator.noteUse(this.bench.skills.library.refresh().get(name));
  }

  /** Returns what the recipe has learned. */
  dismiss(open: OpenFile, name: string, start: number): Promise<string> {
    const { skill } = this.liveRecipe(name);
    const places = this.matchesIn(open).flatMap((match) => (match.skill === skill ? match.places : []));
    const place = places.find((each) => each.start === start);
    if (!place || !open.target) throw new KnackError('not_found', 'That hint is gone. Ask for the actions again.');
    this.bench.learnSecrets();
    const site = { path: open.target.real, text: open.file.text, places: [place] };
    return this.bench.skills.recipes.reject(skill, [site], 'left out');
  }

  private liveRecipe(name: string): LiveRecipe {
    const found = this.live.find(({ skill }) => skill.name === name);
    if (!found)
      throw new KnackError('not_found', `The recipe ${name.slice(0, 80)} is not in use. See \`knack skills\`.`);
    return found;
  }

  private changeOf({ text }: EditorFile, places: Place[]) {
    return { before: text, after: this.engine?.applyPlaces(text, places) ?? text };
  }

  private matchesIn(open: OpenFile): Matches {
    const matches = this.matches.get(open.file) ?? this.search(open);
    this.matches.set(open.file, matches);
    return matches;
  }

  private search({ file: { text }, target }: OpenFile): Matches {
    const { engine, bench } = this;
    if (!engine || !target || !languageOf(target.real) || text.length > MAX_SOURCE_BYTES) return [];
    const path = target.real;
    if (bench.territory.writeConcern(target) || isGenerated(path, bench.territory.workspace, text)) return [];
    return this.live.flatMap(({ skill, recipe, spared }) => {
      const { places } = engine.rewrite(recipe, path, text);
      const wanted = places.filter((place) => !spared.includes(keyOf(knownPlace({ path, text }, place))));
      return wanted.length > 0 ? { skill, places: wanted } : [];
    });
  }
}
