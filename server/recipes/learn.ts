import { type Change, type ChangedFile, compare } from './changes.ts';
import { checkRecipe } from './check.ts';
import { chooseRules } from './clusters.ts';
import { describe, uniqueName } from './describe.ts';
import { snippetsAround } from './examples.ts';
import { fallbackRules, withMacroRule } from './fallback.ts';
import { isComment } from './kinds.ts';
import { familyOf } from './languages.ts';
import { distinct, groupBy, without } from './lists.ts';
import { bindPartners } from './partners.ts';
import { applyPlaces, rewrite } from './rewrite.ts';
import type { Scoped } from './scope.ts';
import { type Site, sitesOf } from './sites.ts';
import { Tree } from './syntax.ts';
import { valuesOf } from './tokens.ts';
import type { Example, FileChange, LearnedRecipe, RuleDocument } from './types.ts';

export const MAX_EXAMPLES = 6;
const MAX_CHANGES_PER_FILE = 1500;
/** A huge diff yields the recipes that are found in this time, the most repeated first. */
const READING_MS = 4000;
const LEARNING_MS = 8000;

export function learnRecipes(changes: FileChange[]): LearnedRecipe[] {
  // Processor time, so that a busy machine learns the same.
  const started = process.cpuUsage();
  const within = (limit: number) => process.cpuUsage(started).user / 1000 < limit;
  const files = changes.flatMap((change, id) => (within(READING_MS) && compare(change, id)) || []);
  const sites = files.flatMap((file) => (file.changes.length <= MAX_CHANGES_PER_FILE ? sitesOf(file) : []));
  const recipes: LearnedRecipe[] = [];
  const explained = new Set<Change>();
  const keep = (parts: Scoped[]) => {
    const taken = recipes.map(({ name }) => name);
    const recipe = isRepeated(parts) ? assemble(bindPartners(parts).map(withMacroRule), taken) : undefined;
    if (!recipe) return;
    recipes.push(recipe);
    for (const change of parts.flatMap(changesOf)) explained.add(change);
  };
  related(chooseRules(sites, () => within(LEARNING_MS))).forEach(keep);
  if (within(LEARNING_MS)) for (const part of fallbackRules(files, explained)) keep([part]);
  return recipes;
}

const changesOf = ({ sites }: Scoped): Change[] => sites.flatMap(({ changes }) => changes);

/** Rules belong to one recipe if they trade the same tokens, or always go together on a line. */
function related(parts: Scoped[]): Scoped[][] {
  const trade = ({ sites: [site] }: Scoped) =>
    JSON.stringify([familyOf(site?.node.tree.language ?? ''), site?.lost, site?.gained]);
  const edits = new Map(parts.map((part) => [part, distinct(changesOf(part).map(({ edit }) => edit))]));
  const accompanies = (a: Scoped, b: Scoped) => edits.get(a)?.every((edit) => edits.get(b)?.includes(edit));
  const isSameTrade = (a: Scoped, b: Scoped) =>
    trade(a) === trade(b) && (a.sites[0] as Site).gained.length + (a.sites[0] as Site).lost.length > 0;
  let groups: Scoped[][] = [];
  for (const part of parts) {
    const near = groups.filter((group) =>
      group.some((other) => isSameTrade(part, other) || accompanies(part, other) || accompanies(other, part)),
    );
    groups = [...groups.filter((group) => !near.includes(group)), [...near.flat(), part]];
  }
  return groups.sort((a, b) => parts.indexOf(a[0] as Scoped) - parts.indexOf(b[0] as Scoped));
}

/** A likeness between parts of otherwise different edits is chance. So two edits must be explained in full. */
function isRepeated(parts: Scoped[]): boolean {
  const explained = new Set(parts.flatMap(changesOf));
  const isWhole = (change: Change, file: ChangedFile) =>
    file.changes.every((other) => other.edit !== change.edit || explained.has(other));
  const whole = parts
    .flatMap(({ sites }) => sites)
    .filter(({ changes, file }) => changes.every((change) => isWhole(change, file)));
  // If code is dropped only along with other changes, and some of those stay unexplained, this is half of an edit.
  const isAccompanied = ({ changes, file }: Site) =>
    file.changes.some((other) => other.edit === changes[0]?.edit && !changes.includes(other));
  const isHalf = ({ sites }: Scoped) =>
    sites.every((site) => site.gained.length === 0 && isAccompanied(site)) &&
    sites.filter((site) => whole.includes(site)).length < 0.7 * sites.length;
  if (parts.length > 1 && parts.some(isHalf)) return false;
  // An edit and the comment that follows suit are one edit.
  return groupBy(whole, ({ node }) => isComment(node)).some(
    (sites) => distinct(sites.map(({ changes }) => changes[0]?.edit)).length > 1,
  );
}

function exampleOf(site: Site, rules: RuleDocument[]): Example | undefined {
  const { node, followers, file } = site;
  const path = `example.${file.path.split('.').at(-1)}`;
  let fallback: Example | undefined;
  for (const { code, offset } of snippetsAround(node, followers.at(-1))) {
    const { places } = rewrite({ rules }, path, code);
    const after = applyPlaces(code, places);
    const isShown = places.some(({ start, end }) => start <= offset && offset < end);
    if (!isShown || without(site.gained, valuesOf(after)).length > 0) continue;
    if (new Tree(node.tree.language, code).errors().length === 0) return { path, before: code, after };
    fallback ??= { path, before: code, after };
  }
  return fallback;
}

function assemble(parts: Scoped[], takenNames: string[]): LearnedRecipe | undefined {
  const { name: wanted, description } = describe(parts);
  const name = uniqueName(wanted || 'recipe', takenNames);
  const documents = groupBy(
    parts.flatMap((part) => part.documents),
    (document) => JSON.stringify(document),
  );
  const rules = documents.map(([document], index) => ({
    ...(document as RuleDocument),
    id: index === 0 ? name : `${name}-${index + 1}`,
  }));
  // Each rule gets its turn, and each form of a site comes before its repeats.
  const turns = parts.flatMap(({ sites }) =>
    groupBy(sites, ({ node }) => `${node.kind} ${node.parent?.kind} ${node.named.length}`).flatMap((alike) =>
      alike.map((site, turn) => ({ site, turn })),
    ),
  );
  const examples: Example[] = [];
  for (const { site } of turns.sort((a, b) => a.turn - b.turn).slice(0, 2 * MAX_EXAMPLES)) {
    const example = examples.length < MAX_EXAMPLES ? exampleOf(site, rules) : undefined;
    if (example && !examples.some(({ before }) => before === example.before)) examples.push(example);
  }
  const recipe = { name, description, rules, examples, counterExamples: [] };
  return examples.length > 0 && checkRecipe(recipe).length === 0 ? recipe : undefined;
}
