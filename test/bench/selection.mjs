// Measures skill selection on the tasks, skills and labels of https://github.com/UCSB-NLP-Chang/Skill-Usage.
// docs/skills.md describes the method. The prompts in selection-unrelated.txt are model-written.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { git } from './recipes-commits.mjs';
import { importSources } from './sources.mjs';

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  // Tune with `--half tuning` alone, so that the other half stays unseen.
  options: { half: { type: 'string' }, verbose: { type: 'boolean' } },
});
const [repository] = positionals;
if (!repository) {
  console.error('Usage: npm run bench:selection -- [--half tuning|held-out] [--verbose] <clone of Skill-Usage>');
  process.exit(2);
}

const { parseSkill, tidyName, strongMatches } = importSources('server/skills', ['skill.ts', 'ranking.ts']);
const read = (path) => git(repository, 'show', `HEAD:${path}`);

const paths = git(repository, 'ls-tree', '-r', '--name-only', 'HEAD', 'tasks').match(
  /^tasks\/[^/]+\/environment\/skills\/[^/]+\/SKILL\.md$/gm,
);
/** As in a real library, the first skill of a name wins. */
const byName = new Map();
for (const path of paths) {
  const folder = path.split('/').at(-2);
  const skill = parseSkill(
    new Map([['SKILL.md', { bytes: Buffer.from(read(path)) }]]),
    { shelf: 'home', folder },
    folder,
  );
  if (!byName.has(skill.name)) byName.set(skill.name, skill);
}
const library = [...byName.values()];

/** The labels number the skills that share a name, as in `pdf-2`. */
function labelled(label) {
  const skill = byName.get(tidyName(label)) ?? byName.get(tidyName(label).replace(/-\d+$/, ''));
  if (!skill) throw new Error(`No skill is called ${label}.`);
  return skill;
}

const queries = JSON.parse(read('data/task_queries.json'));
const allTasks = Object.entries(JSON.parse(read('data/task_skill_mapping.json'))).map(([id, labels]) => ({
  id,
  text: read(`tasks/${id}/instruction.md`),
  queries: queries[id],
  right: labels.map(labelled),
}));
const allUnrelated = readFileSync(join(import.meta.dirname, 'selection-unrelated.txt'), 'utf8')
  .trim()
  .split('\n');

const offers = (skills, request) => strongMatches(skills, request).slice(0, 3);
const without = (skills) => library.filter((skill) => !skills.includes(skill));
/** Up to `count` skills from all over the list, and other ones for each `turn`. */
const some = (skills, count, turn) =>
  Array.from({ length: count }, (_, index) => skills[(turn * 7 + index * 37) % skills.length]);

/** `cases` holds a library, a request and the right skills. With no right skill, the right answer is no offer. */
function share(cases) {
  const missed = cases.filter(([skills, request, right]) => {
    const offered = offers(skills, request);
    const isRight = right.length > 0 ? offered.some((skill) => right.includes(skill)) : offered.length === 0;
    const names = (list) => list.map(({ name }) => name).join(' ');
    if (!isRight && options.verbose)
      console.log(`${JSON.stringify(request.slice(0, 70))} wants [${names(right)}], gets [${names(offered)}]`);
    return !isRight;
  });
  return ratio(cases.length - missed.length, cases.length);
}

const ratio = (part, whole) => `${part}/${whole} ${((100 * part) / whole).toFixed(1)}%`;

function figuresFor(tasks, unrelated) {
  const made = tasks.flatMap(({ text, right }) => offers(library, text).map((skill) => right.includes(skill)));
  const sizes = [1, 2, 3, 4, 5];
  const around = (task, size) => [task.right[0], ...some(without(task.right), size - 1, allTasks.indexOf(task))];
  const beside = (prompt, size) => some(library, size, allUnrelated.indexOf(prompt) * 5 + size);
  return {
    'right skill, full text': share(tasks.map(({ text, right }) => [library, text, right])),
    'right skill, short queries together': share(tasks.map((task) => [library, task.queries.join(', '), task.right])),
    'right skill, each short query': share(
      tasks.flatMap((task) => task.queries.map((query) => [library, query, task.right])),
    ),
    'no offer, unrelated prompt': share(unrelated.map((prompt) => [library, prompt, []])),
    'offers that are right, full text': ratio(made.filter(Boolean).length, made.length),
    "no offer, task's skills removed": share(tasks.map(({ text, right }) => [without(right), text, []])),
    '1 to 5 skills: right skill, full text': share(
      tasks.flatMap((task) => sizes.map((size) => [around(task, size), task.text, task.right])),
    ),
    '1 to 5 skills: no offer, unrelated prompt': share(
      unrelated.flatMap((prompt) => sizes.map((size) => [beside(prompt, size), prompt, []])),
    ),
  };
}

const halves = { tuning: (_, index) => index % 2 === 0, 'held-out': (_, index) => index % 2 === 1, all: () => true };
const table = {};
for (const half of options.half ? [options.half] : Object.keys(halves)) {
  const figures = figuresFor(allTasks.filter(halves[half]), allUnrelated.filter(halves[half]));
  for (const [measure, figure] of Object.entries(figures)) table[measure] = { ...table[measure], [half]: figure };
}
console.log(`${allTasks.length} tasks, ${paths.length} skills under ${library.length} names`);
console.table(table);

const large = Array.from({ length: 1000 }, (_, index) => ({ ...library[index % library.length] }));
const [first, ...later] = allTasks.map(({ text }) => {
  const start = process.cpuUsage();
  offers(large, text);
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
});
const slow = later.sort((a, b) => a - b)[Math.floor(later.length * 0.95)];
console.log(
  `CPU time with 1,000 skills: ${first.toFixed(0)} ms for the first request, then ${slow.toFixed(1)} ms at the 95th percentile`,
);
