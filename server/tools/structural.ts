import * as z from 'zod/mini';
import { assertNoMarker } from '../agent/masked-input.ts';
import { defineTool, described } from '../agent/tool.ts';
import { findStructure, recipeFor } from '../code/structural.ts';
import { KnackError } from '../config/errors.ts';
import { applyPlaces } from '../recipes/rewrite.ts';
import { describeApplied, describeGroups } from '../skills/recipe-report.ts';
import { countPlaces, findPlaces } from '../skills/recipe-search.ts';
import { unifiedDiff } from '../workspace/diffs.ts';
import { statIfExists } from '../workspace/disk.ts';
import { toPlain } from '../workspace/text.ts';
import { listLocated, MAX_LISTED } from './located.ts';
import { nameFiles, writeAll } from './write-all.ts';

const MAX_CODE_CHARS = 4000;
const PREVIEW_CHARS = 8000;
const PREVIEW_FILES = 30;
const NO_MATCHES =
  'No matches. A pattern must be one whole expression, statement or declaration, with quotes as in the code.';

const code = () => z.string().check(z.trim(), z.maxLength(MAX_CODE_CHARS));

const structure = z.object({
  pattern: z.optional(described(code(), 'Code in which $A stands for one node and $$$A for many, as in log($A, $$$B)')),
  rule: z.optional(
    described(z.looseObject({}), 'An ast-grep rule that must hold too, with kind, regex, inside, has or not'),
  ),
  language: z.optional(described(z.string(), 'JavaScript, TypeScript, TSX, Python, Go, Rust or Java')),
  path: z._default(z.string().check(z.minLength(1)), '.'),
});

const brief = (text = 'a rule') => text.replace(/\s+/g, ' ').slice(0, 80);

export const structuralSearch = defineTool({
  name: 'structural_search',
  description: 'Search code by its syntax tree (AST) with an ast-grep pattern, whatever the layout.',
  input: structure,
  parallel: true,
  card: ({ pattern }) => ({ title: `Search the syntax for ${brief(pattern)}`, kind: 'search', locations: [] }),
  async run(input, context) {
    const recipe = recipeFor(input);
    const target = context.workspace.target(input.path);
    await context.permit({ kind: 'read', target });
    const stats = statIfExists(target.real);
    if (!stats?.isFile() && !stats?.isDirectory())
      throw new KnackError('not_found', `${input.path} is no file or folder.`);
    const found = await findStructure(recipe, target.real, MAX_LISTED + 1, context);
    const more = found.length > MAX_LISTED ? ['[There are more. Narrow the pattern or the path.]'] : [];
    return { ok: true, output: [...listLocated(found, context), ...more].join('\n') || NO_MATCHES };
  },
});

export const structuralRewrite = defineTool({
  name: 'structural_rewrite',
  description: 'Replace every match of an ast-grep pattern in many files at once: a codemod on the syntax tree (AST).',
  input: z.extend(structure, {
    replacement: described(code(), "Code that may use the pattern's $A and $$$A. Empty to delete"),
    preview: z.optional(described(z.boolean(), 'Give the diff and write nothing')),
  }),
  card: ({ pattern, replacement, preview }) => ({
    title: `${preview ? 'Preview rewriting' : 'Rewrite'} ${brief(pattern)} to ${brief(replacement) || 'nothing'}`,
    kind: preview ? 'search' : 'edit',
    locations: [],
  }),
  async run({ replacement, preview: isPreview = false, ...input }, context) {
    const { workspace, secrets, signal } = context;
    assertNoMarker(replacement);
    const recipe = recipeFor(input, toPlain(replacement));
    const paths = [input.path];
    const { sites, ...found } = await findPlaces(recipe, { paths, spared: [], withBuffers: true }, context, signal);
    if (sites.length + found.skipped.length === 0) return { ok: true, output: NO_MATCHES };

    const files = sites.map(({ path, text, places }) => ({ path, before: text, after: applyPlaces(text, places) }));
    const applied = { ...found, places: countPlaces(sites), files, lessons: [] };
    const summary = describeApplied(applied, { paths, isPreview, skip: [], isByUser: false });
    if (files.length === 0) return { ok: false, output: summary };
    if (!isPreview) {
      const diffs = await writeAll(files, describeGroups(found.groups), context);
      const changed = files.map(({ path }) => path);
      return { ok: true, output: `${summary}\nChanged: ${nameFiles(changed, context)}.`, diffs };
    }
    const patches = files
      .slice(0, PREVIEW_FILES)
      .map((file) => unifiedDiff({ ...file, path: workspace.displayReal(file.path) }));
    const diff = secrets.mask(patches.join(''));
    const isCut = diff.length > PREVIEW_CHARS || files.length > PREVIEW_FILES;
    const shown = diff.slice(0, diff.lastIndexOf('\n', PREVIEW_CHARS) + 1);
    return { ok: true, output: `${summary}\n${shown}${isCut ? '[The rest of the diff is left out.]' : ''}` };
  },
});
