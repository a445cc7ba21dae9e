// Changes a recipe as its user rejects places and makes further edits.
import { checkRecipe, forbiddenMatch, matchedNodes } from './check.ts';
import { type Clue, contrasts, separate, sharedClues } from './context.ts';
import { appliesTo, rulesFor } from './documents.ts';
import { snippetsAround } from './examples.ts';
import { explains } from './explains.ts';
import { allOf, holds, ruleOf } from './facts.ts';
import { isMember } from './kinds.ts';
import { languageOf } from './languages.ts';
import { learnRecipes, MAX_EXAMPLES } from './learn.ts';
import { groupBy } from './lists.ts';
import { Rewriter } from './rewrite.ts';
import { type Node, Tree } from './syntax.ts';
import type { CounterExample, FileChange, LearnedRecipe, Recipe, RuleDocument } from './types.ts';

type Named = Recipe & Partial<LearnedRecipe>;

/** Adds to each rule what tells its examples from the counter-examples that it matches. */
function spare(recipe: Recipe): RuleDocument[] {
  return recipe.rules.map((document) => {
    const alone = { rules: [document] };
    const unwanted = recipe.counterExamples.flatMap((counterExample) => forbiddenMatch(alone, counterExample) ?? []);
    if (unwanted.length === 0) return document;
    const wanted = recipe.examples.flatMap(({ path, before }) => matchedNodes(alone, path, before));
    if (wanted.length === 0) return document;
    // What the examples share also spares the like of a rejected place. What only that place has is the next best.
    const shared = sharedClues(wanted).filter(({ sort }) => sort !== 'choice');
    const opposite = [unwanted, ...unwanted.map((node) => [node])].flatMap((nodes) => contrasts(wanted, nodes));
    const clues = [...shared, ...opposite.map((clue) => ({ ...clue, cost: clue.cost + 0.5 }))];
    // Namesakes are told apart by their owner, as in the groups that the user is shown.
    const isOwner = ({ texts, path, node }: Clue) =>
      texts && path.length === 2 && isMember(node.parent ?? node) && node.parent?.named[0] === node;
    const costOf = (clue: Clue) => (isOwner(clue) ? clue.cost - 2 : clue.cost);
    clues.sort((a, b) => costOf(a) - costOf(b));
    const chosen: Clue[] = [];
    for (const node of unwanted)
      if (chosen.every((clue) => holds(clue, node))) chosen.push(...separate(clues, [node], 1).chosen);
    return { ...document, rule: allOf([document.rule, ...chosen.map(ruleOf)]) };
  });
}

function checked(recipe: Named): LearnedRecipe | undefined {
  const rules = spare(recipe);
  const name = recipe.name ?? rules[0]?.id ?? 'recipe';
  const result = { ...recipe, rules, name, description: recipe.description ?? `Applies the rule ${name}.` };
  return checkRecipe(result).length === 0 ? result : undefined;
}

function counterExampleOf(recipe: Recipe, path: string, node: Node): CounterExample | undefined {
  const snippets = [...snippetsAround(node)].map((snippet) => ({
    path: `example.${path.split('.').at(-1)}`,
    ...snippet,
  }));
  const matching = snippets.filter((snippet) => forbiddenMatch(recipe, snippet));
  return matching.find(({ code }) => new Tree(node.tree.language, code).errors().length === 0) ?? matching[0];
}

/** Undefined if syntax cannot tell a rejected place from an example. */
export function narrow(
  recipe: Named,
  rejected: { path: string; text: string; start: number }[],
): LearnedRecipe | undefined {
  const counterExamples = [...recipe.counterExamples];
  for (const places of groupBy(rejected, ({ path, text }) => `${path}\0${text}`)) {
    const [{ path, text }] = places as [(typeof places)[number]];
    const language = languageOf(path);
    if (!language) continue;
    for (const { start, match } of new Rewriter(rulesFor(recipe, path), new Tree(language, text)).plan()) {
      if (!places.some((place) => place.start === start)) continue;
      const found = counterExampleOf(recipe, path, match.node);
      if (!found) return undefined;
      if (!counterExamples.some(({ code, offset }) => code === found.code && offset === found.offset))
        counterExamples.push(found);
    }
  }
  return checked({ ...recipe, counterExamples });
}

/** Undefined unless the changes hold a further example of the recipe's edit, which it misses. */
export function widen(recipe: Named, changes: FileChange[]): LearnedRecipe | undefined {
  const relevant = changes.filter(({ path }) => appliesTo(recipe, path));
  if (relevant.length === 0) return undefined;
  const known = explains(recipe, relevant);
  // Twice, because one example may stand for several edits that read the same.
  const shown = recipe.examples.length === 1 ? [...recipe.examples, ...recipe.examples] : recipe.examples;
  for (const learned of learnRecipes([...shown, ...relevant])) {
    const added = learned.examples.filter((example) => checkRecipe({ ...recipe, examples: [example] }).length > 0);
    const kept = recipe.examples.slice(0, Math.max(MAX_EXAMPLES, recipe.examples.length));
    const examples = [...kept, ...added.slice(0, Math.max(1, MAX_EXAMPLES - kept.length))];
    const name = recipe.name ?? learned.name;
    const rules = learned.rules.map((rule) => ({ ...rule, id: rule.id.replace(learned.name, name) }));
    const wider = checked({ ...learned, name, rules, examples, counterExamples: recipe.counterExamples });
    if (wider && explains(wider, relevant) > known) return wider;
  }
  return undefined;
}
