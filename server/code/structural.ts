// Search and rewrite by syntax tree, for a pattern that the model gives.
import { KnackError, messageOf } from '../config/errors.ts';
import type { Territory } from '../policy/territory.ts';
import { appliesTo, parseRules } from '../recipes/documents.ts';
import { LANGUAGES, languageNamed, languageOf } from '../recipes/languages.ts';
import { findMatches } from '../recipes/matches.ts';
import { mayMatch, requiredTexts } from '../recipes/required-texts.ts';
import { Tree } from '../recipes/syntax.ts';
import type { Recipe } from '../recipes/types.ts';
import type { Shell } from '../shell/shell.ts';
import { readSource } from '../workspace/sources.ts';
import { filesWith, listFiles } from './project-files.ts';
import type { Located } from './symbols.ts';

export interface Structure {
  pattern?: string;
  /** Further conditions, as an ast-grep rule. */
  rule?: Record<string, unknown>;
  language?: string;
  path: string;
}

/** Alone, Go reads `fmt.Println(a)` as a conversion to a type, so a call is given a function to stand in. */
function patternRule(pattern: string, language: string): Record<string, unknown> {
  if (language !== 'Go' || !pattern.endsWith(')')) return { pattern };
  const context = `func _() { ${pattern} }`;
  const [call] = new Tree(language, context.replaceAll('$', '_')).find({ kind: 'call_expression' });
  const isCall = call?.text.length === pattern.length;
  return { pattern: isCall ? { context, selector: 'call_expression' } : pattern };
}

/** A recipe that is applied once and kept nowhere. Throws what is wrong with the pattern. */
export function recipeFor({ pattern, rule, language: given, path }: Structure, fix = ''): Recipe {
  const language = given ? languageNamed(given)?.name : languageOf(path);
  if (!language) throw new KnackError('invalid', `Give \`language\`: ${LANGUAGES.map(({ name }) => name).join(', ')}.`);
  const all = [...(pattern ? [patternRule(pattern, language)] : []), ...(rule ? [rule] : [])];
  if (all.length === 0) throw new KnackError('invalid', 'Give `pattern`, `rule` or both.');
  try {
    const rules = parseRules([{ id: 'structure', language, rule: { all }, fix }]);
    return { rules, examples: [], counterExamples: [], isOneOff: true };
  } catch (error) {
    const cause = messageOf(error)
      .replace(/^Rule 1: /, '')
      .replace(/^fix uses/, 'the replacement uses');
    throw new KnackError('invalid', `ast-grep cannot use that: ${cause}`);
  }
}

/** At most `limit` matches, from the saved files at or below a real path. */
export async function findStructure(
  recipe: Recipe,
  root: string,
  limit: number,
  { shell, territory, signal }: { shell: Shell; territory: Territory; signal: AbortSignal },
): Promise<Located[]> {
  const texts = requiredTexts(recipe);
  const files = await (texts ? filesWith(shell, texts, root, signal) : listFiles(shell, root, signal));
  const found: Located[] = [];
  for (const path of files.filter((file) => appliesTo(recipe, file) && (file === root || !territory.isSecret(file)))) {
    signal.throwIfAborted();
    const language = languageOf(path);
    const text = readSource(path);
    if (!language || !text || !recipe.rules.some((rule) => mayMatch(rule, text))) continue;
    const tree = await Tree.inBackground(language, text);
    for (const { node } of findMatches(recipe.rules, tree).slice(0, limit - found.length))
      found.push({ path, line: tree.lineAt(node.start), text: node.text.replace(/\s+/g, ' ') });
    if (found.length >= limit) break;
  }
  return found;
}
