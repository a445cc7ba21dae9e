// Replays commits that repeat one edit: shows the learner the first few, and compares the rest with the author's.
// docs/recipe-engine.md describes the method.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { diffArrays } from 'diff';
import { git, repetitiveCommits, SELECTIONS, tokensOf } from './recipes-commits.mjs';
import { importSources } from './sources.mjs';

const { values: options, positionals: repositories } = parseArgs({
  allowPositionals: true,
  options: {
    shown: { type: 'string', default: '3' },
    // Shows edits from all over the commit, as from someone who does not work from top to bottom.
    scattered: { type: 'boolean' },
    // Leaves out the precision over the whole repository, which takes most of the time.
    quick: { type: 'boolean' },
    // Which lines can be the repeated edit: one of SELECTIONS.
    select: { type: 'string', default: 'words' },
    verbose: { type: 'boolean' },
    // A folder that keeps the selection of commits between runs.
    cache: { type: 'string' },
  },
});
if (repositories.length === 0 || !Object.hasOwn(SELECTIONS, options.select)) {
  console.error(
    'Usage: npm run bench:recipes -- [--shown 3] [--scattered] [--select words|strings|wide] [--quick] [--verbose] [--cache <folder>] <git repo>...',
  );
  process.exit(2);
}

const { applyPlaces, languageOf, learnRecipes, rewrite } = importSources('server/recipes', [
  'index.ts',
  'languages.ts',
]);

async function commitsOf(repository) {
  const file =
    options.cache && join(options.cache, `${git(repository, 'rev-parse', 'HEAD').trim()}-${options.select}.json`);
  if (file && existsSync(file)) return JSON.parse(readFileSync(file, 'utf8'));
  const commits = await repetitiveCommits(
    repository,
    (edit) => languageOf(edit.path) && SELECTIONS[options.select](edit),
  );
  if (file) {
    mkdirSync(options.cache, { recursive: true });
    writeFileSync(file, JSON.stringify(commits));
  }
  return commits;
}

/** The source files of the commit's parent that `isWanted` accepts. */
function filesBefore(repository, id, isWanted) {
  const entries = git(repository, 'ls-tree', '-rz', `${id}^`)
    .split('\0')
    .map((entry) => entry.match(/^100\d+ blob (\w+)\t(.*)$/s));
  const wanted = entries.filter((entry) => entry && languageOf(entry[2]) && isWanted(entry[2]));
  const input = wanted.map(([, blob]) => `${blob}\n`).join('');
  const output = execFileSync('git', ['-C', repository, 'cat-file', '--batch'], { input, maxBuffer: 2 ** 30 });
  let at = 0;
  return new Map(
    wanted.map(([, , path]) => {
      const start = output.indexOf('\n', at) + 1;
      at = start + Number(output.toString('utf8', at, start).split(' ')[2]) + 1;
      return [path, output.toString('utf8', start, at - 1).replaceAll('\r\n', '\n')];
    }),
  );
}

/** The baseline replaces what lies between the common start and the common end of the first edit. */
function findAndReplace({ before, after }) {
  const [old, fresh] = [before, after].map((line) => line.trim().match(/\w+|\W/g) ?? []);
  let head = 0;
  let tail = 0;
  const shorter = Math.min(old.length, fresh.length);
  while (head < shorter && old[head] === fresh[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  // A pure insertion needs something to find.
  while (
    !old
      .slice(head, old.length - tail)
      .join('')
      .trim() &&
    head + tail > 0
  )
    head > 0 ? head-- : tail--;
  const [find, replacement] = [old, fresh].map((pieces) => pieces.slice(head, pieces.length - tail).join(''));
  const pattern = new RegExp(
    find
      .replace(/[^\w\s]/g, '\\$&')
      .replace(/^\w/, '\\b$&')
      .replace(/\w$/, '$&\\b'),
    'g',
  );
  return (_path, text) => text.replace(pattern, () => replacement);
}

/** The lines that differ, each with its new text if it has one. */
function changedLines(before, after) {
  if (before === after) return [];
  const old = before.split('\n');
  const fresh = after.split('\n');
  if (old.length === fresh.length) return fresh.flatMap((text, line) => (text === old[line] ? [] : [{ line, text }]));
  const parts = diffArrays(old, fresh);
  let line = 0;
  return parts.flatMap(({ added, removed, value }, index) => {
    const first = line;
    if (added)
      return value.slice(parts[index - 1]?.removed ? parts[index - 1].count : 0).map((text) => ({ line: -1, text }));
    line += value.length;
    const replacements = parts[index + 1]?.added ? parts[index + 1].value : [];
    return removed ? value.map((_, step) => ({ line: first + step, text: replacements[step] })) : [];
  });
}

const isSameLine = (a, b) => a !== undefined && tokensOf(a).join(' ') === tokensOf(b).join(' ');

function score(apply, files, { hunks }, shown, expected) {
  const isAt = (path, line) => (edit) => edit.path === path && edit.line === line;
  const predicted = [...files].flatMap(([path, text]) =>
    changedLines(text, apply(path, text))
      .filter(({ line }) => !shown.some(isAt(path, line)))
      .map(({ line, text }) => {
        const hunk = hunks.find(
          (each) => each.path === path && each.line <= line && line < each.line + each.removed.length,
        );
        const authors =
          hunk?.added.length === hunk?.removed.length ? hunk && [hunk.added[line - hunk.line]] : hunk.added;
        const isRight = authors?.some((author) => isSameLine(text, author)) ?? false;
        return { path, line, text, isRight, isInCommit: hunks.some((each) => each.path === path) };
      }),
  );
  const share = (lines) =>
    lines.length > 0 ? lines.filter(({ isRight }) => isRight).length / lines.length : undefined;
  const right = new Set(predicted.filter(({ isRight }) => isRight).map(({ path, line }) => `${path}:${line}`));
  const missed = expected.filter(({ path, line }) => !right.has(`${path}:${line}`));
  return {
    precision: share(predicted.filter(({ isInCommit }) => isInCommit)),
    recall: 1 - missed.length / expected.length,
    everywhere: options.quick ? undefined : share(predicted),
    missed,
    wrong: predicted.filter(({ isRight }) => !isRight),
  };
}

function replay(repository, commit) {
  const distinct = commit.edits.filter(
    (edit, index, all) => all.findIndex(({ before }) => before.trim() === edit.before.trim()) === index,
  );
  const count = Number(options.shown);
  if (distinct.length < count) return [];
  const stride = options.scattered ? distinct.length / count : 1;
  const shown = Array.from(
    { length: count },
    (_, n) => distinct[Math.floor((n + (options.scattered ? 0.5 : 0)) * stride)],
  );
  const expected = commit.edits.filter((edit) => !shown.includes(edit));
  const files = filesBefore(
    repository,
    commit.id,
    (path) => !options.quick || commit.hunks.some((hunk) => hunk.path === path),
  );
  const changes = [...new Set(shown.map(({ path }) => path))].map((path) => {
    const lines = files.get(path).split('\n');
    for (const edit of shown) if (edit.path === path) lines[edit.line] = edit.after;
    return { path, before: files.get(path), after: lines.join('\n') };
  });
  const started = performance.now();
  const recipes = learnRecipes(changes);
  const msPerEdit = (performance.now() - started) / count;
  for (const { path, after } of changes) files.set(path, after);
  const applyRecipes = (path, original) =>
    recipes.reduce((text, recipe) => applyPlaces(text, rewrite(recipe, path, text).places), original);
  const knack = score(applyRecipes, files, commit, shown, expected);
  const baseline = score(findAndReplace(shown[0]), files, commit, shown, expected);
  if (options.verbose && (knack.recall < 0.9 || knack.precision < 0.9)) {
    console.log(
      `\n${commit.id.slice(0, 8)} precision ${format(knack.precision)}, recall ${format(knack.recall)} of ${expected.length}`,
    );
    for (const { before, after } of shown) console.log(`  shown  ${before.trim()}  =>  ${after.trim()}`);
    for (const { description } of recipes) console.log(`  ${description}`);
    for (const { before } of recipes.length > 0 ? [knack.missed[0], knack.missed.at(-1)].filter(Boolean) : [])
      console.log(`  missed ${before.trim()}`);
    for (const { text } of [knack.wrong[0], knack.wrong.at(-1)].filter(Boolean))
      console.log(`  wrong  ${text?.trim()}`);
  }
  return [{ knack, baseline, msPerEdit }];
}

const format = (value) => value?.toFixed(3) ?? '-';

function summarise(results) {
  const mean = (pick) => {
    const values = results.map(pick).filter((value) => value !== undefined);
    return values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : undefined;
  };
  return {
    commits: results.length,
    silent: results.filter(({ knack }) => knack.precision === undefined).length,
    precision: format(mean(({ knack }) => knack.precision)),
    recall: format(mean(({ knack }) => knack.recall)),
    'whole repo': format(mean(({ knack }) => knack.everywhere)),
    'replace: precision': format(mean(({ baseline }) => baseline.precision)),
    'replace: recall': format(mean(({ baseline }) => baseline.recall)),
    'replace: whole repo': format(mean(({ baseline }) => baseline.everywhere)),
    'ms/edit': Math.round(mean(({ msPerEdit }) => msPerEdit)),
    'max ms/edit': Math.round(Math.max(...results.map(({ msPerEdit }) => msPerEdit))),
  };
}

const table = {};
const all = [];
for (const repository of repositories) {
  const results = (await commitsOf(repository)).flatMap((commit) => replay(repository, commit));
  table[basename(resolve(repository).replace(/[\\/](repo|\.git)$/, ''))] = summarise(results);
  all.push(...results);
}
console.table({ ...table, overall: summarise(all) });
