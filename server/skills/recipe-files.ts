// A recipe as a skill folder: a SKILL.md for people, an ast-grep rule, and the examples that check it.
import * as z from 'zod/mini';
import { KnackError, messageOf } from '../config/errors.ts';
import { savedLike } from '../config/saved-text.ts';
import { parseAllDocuments, stringify } from '../config/yaml.ts';
import type { LearnedRecipe, Recipe } from '../recipes/types.ts';
import type { SkillFiles } from '../store/skills.ts';
import { diffLines } from '../workspace/diffs.ts';
import { writeSkillText } from './frontmatter.ts';
import { EXAMPLES_FILE, nameIn, parseYamlFile, RULE_FILE, SKILL_FILE, textIn } from './skill.ts';

const EXAMPLES_SHOWN = 3;

const examplesSchema = z.strictObject({
  examples: z._default(z.array(z.strictObject({ path: z.string(), before: z.string(), after: z.string() })), []),
  counter_examples: z._default(z.array(z.strictObject({ path: z.string(), code: z.string(), offset: z.int() })), []),
});

/** The parsers are large, and most sessions need none. */
export const loadEngine = () => import('../recipes/index.ts');

export const textFile = (text: string) => ({ bytes: Buffer.from(text), executable: text.startsWith('#!') });

export async function readRecipe(files: SkillFiles): Promise<Recipe> {
  const { parseRules } = await loadEngine();
  const { examples, counter_examples } = parseYamlFile(
    examplesSchema,
    textIn(files, EXAMPLES_FILE) ?? '',
    EXAMPLES_FILE,
  );
  try {
    const documents = parseAllDocuments(textIn(files, RULE_FILE) ?? '', { logLevel: 'silent' });
    const [error] = documents.flatMap(({ errors }) => errors);
    if (error) throw error;
    return {
      rules: parseRules(documents.flatMap((document) => document.toJS() ?? [])),
      examples,
      counterExamples: counter_examples,
    };
  } catch (error) {
    throw new KnackError('invalid', `${RULE_FILE}: ${messageOf(error)}`);
  }
}

function fenced(language: string, text: string): string {
  const fence = '`'.repeat(Math.max(3, ...(text.match(/`+/g) ?? []).map((run) => run.length + 1)));
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

function bodyOf(name: string, { description, examples, counterExamples }: LearnedRecipe): string {
  const shown = examples.slice(0, EXAMPLES_SHOWN).map(({ before, after }) => {
    const lines = diffLines(before, after, 0).filter((line) => /^[+-]/.test(line));
    return fenced('diff', lines.join('\n'));
  });
  const spared = counterExamples
    .slice(-EXAMPLES_SHOWN)
    .map(({ code, offset }) =>
      fenced('', code.split('\n')[code.slice(0, offset).split('\n').length - 1]?.trim() ?? ''),
    );
  return [
    description,
    '## Examples',
    ...shown,
    ...(spared.length > 0 ? ['## Left alone', ...spared] : []),
    '## Use',
    `Preview it with \`knack skills apply ${name} --dry-run\`. It goes by syntax, so look out for namesakes. ` +
      `\`${RULE_FILE}\` is an ast-grep rule, and \`${EXAMPLES_FILE}\` holds its checks.`,
  ].join('\n\n');
}

/** `others` are the skill's present files. Its SKILL.md is kept too, unless Knack alone has written it. */
export function recipeFiles(
  name: string,
  recipe: LearnedRecipe,
  others: SkillFiles = new Map(),
  isOwn = true,
): SkillFiles {
  const yaml = (value: unknown) => stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });
  const text = writeSkillText({ name, description: recipe.description }, bodyOf(name, recipe));
  const files = new Map(others);
  const put = (wanted: string, content: string) => {
    const file = nameIn(files, wanted);
    files.set(file, { bytes: savedLike(files.get(file)?.bytes, content), executable: false });
  };
  if (isOwn) put(SKILL_FILE, text);
  put(RULE_FILE, recipe.rules.map(yaml).join('---\n'));
  put(EXAMPLES_FILE, yaml({ examples: recipe.examples, counter_examples: recipe.counterExamples }));
  return files;
}
