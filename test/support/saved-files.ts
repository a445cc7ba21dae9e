// One of each file that a person writes for Knack, and a day's use that reads them all and rewrites five.
import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { call, together } from './model.ts';
import { put } from './rig.ts';
import { anyForm, CLEAN, inspect, savePath, saveText } from './saved-forms.ts';
import { createScheduleRig } from './schedules.ts';

const HOME = 'user/.knack';
const MORNING = new Date('2027-01-04T08:00Z');
const RECIPE = 'project/.agents/skills/no-var';

export const FILES = {
  [`${HOME}/config.yaml`]: '# Café notes\nmodel: test-model\n\nlimits:\n  steps: 40 # enough\nmode: edit\n',
  [`${HOME}/.env`]: '# Keys\nTEAM=blue\n\n  # OPENAI_API_KEY=old-key-9876543210\nOPENAI_API_KEY=saved-key-0123456789\n',
  [`${HOME}/SOUL.md`]: '# Soul\n\nBe brief, même en français 🙂.\n',
  [`${HOME}/memories/USER.md`]: 'Is called Zoë\n§\nLikes tabs\n',
  [`${HOME}/memories/MEMORY.md`]: 'Has a Mac\n§\nBuilds with make\n',
  [`${HOME}/memories/notes/old.md`]: 'The quokka server is in Malmö\n§\nBackups run at night\n',
  [`${HOME}/skills/deploy/SKILL.md`]:
    '---\nname: deploy\ndescription: Deploy the café to staging\n---\n\n# Deploy\n\nRun make ship.\n',
  [`${HOME}/skills/deploy/knack.yaml`]: 'run: make ship\nrequires:\n  files: [a.js]\n',
  [`${HOME}/schedules.yaml`]:
    '# Mine\npulse:\n  cron: "0 9 * * *"\n  folder: FOLDER\n  heartbeat: true\n\n' +
    'todos:\n  cron: "0 12 * * *"\n  folder: FOLDER\n  prompt: |\n    List the TODOs of Zoë.\n',
  'project/.knack/config.yaml': 'permissions:\n  deny:\n    - git log\n',
  'project/.mcp.json': '{\n  "mcpServers": {\n    "café": { "command": "tool", "args": ["--x"] }\n  }\n}\n',
  'project/AGENTS.md': '# Rules\n\nPrices are in €.\n\n@docs/style.md\n',
  'project/docs/style.md': 'Write short names.\n',
  'project/CLAUDE.md': '# More\n\nTest first.\n',
  'project/.cursorrules': 'Prefer const.\n',
  'project/.cursor/rules/always.mdc': '---\nalwaysApply: true\n---\nNo default exports.\n',
  'project/.cursor/rules/js.mdc': '---\nglobs: *.js, *.mjs\nalwaysApply: false\n---\nEnd with semicolons.\n',
  'project/.cursor/rules/go.mdc': '---\nglobs:\n  - "*.go"\n---\nRun gofmt.\n',
  'project/HEARTBEAT.md': '# Checks\n\n- Is the café open?\n',
  [`${RECIPE}/SKILL.md`]: '---\nname: no-var\ndescription: Rename oldName to newName\n---\n\nA rewrite.\n',
  [`${RECIPE}/recipe/rule.yml`]: 'id: no-var\nlanguage: JavaScript\nrule:\n  pattern: oldName($A)\nfix: newName($A)\n',
  [`${RECIPE}/recipe/examples.yml`]: 'examples:\n  - path: x.js\n    before: oldName(1)\n    after: newName(1)\n',
  'prompts.jsonl': '{"id": "é", "prompt": "Say café"}\n\n{"prompt": ""}\n',
};

/** The sandbox guards the first by its exact name, and the others are named by the person who uses them. */
const EXACT_NAMES = ['project/.mcp.json', 'project/docs/style.md', 'prompts.jsonl'];
const REWRITTEN = ['config.yaml', '.env', 'memories/USER.md', 'skills/deploy/SKILL.md', 'schedules.yaml'];

/** Saves each file in the form that `formOf` gives it, and returns all that Knack then made of them. */
export async function liveADay(formOf) {
  const env = { OPENAI_API_KEY: undefined, KNACK_MODEL: undefined };
  const rig = await createScheduleRig({ at: MORNING, env, files: { 'a.js': 'oldName(2);\n' } });
  const saved = {};
  for (const [name, text] of Object.entries(FILES)) {
    const form = formOf(name);
    const path = join(rig.root, savePath(name, EXACT_NAMES.includes(name) ? CLEAN : form));
    saved[name] = { path, bytes: saveText(text.replaceAll('FOLDER', rig.cwd), form) };
    // A schedule that was saved earlier would have runs to catch up on.
    utimesSync(put(path, saved[name].bytes), MORNING, MORNING);
  }
  rig.commit();

  /** Without what may differ: the rig's addresses, the letter case of file names, and blanks at the ends of lines. */
  const evened = (text) =>
    text
      .replaceAll(rig.root, '')
      .replaceAll(rig.model.url, '')
      .replace(/[\w-]*\.(mdc?|ya?ml|cursorrules)\b/gi, (name) => name.toLowerCase())
      .replace(/[ \t]+$/gm, '')
      .replace(/\n{3,}/g, '\n\n');
  const told = () =>
    evened(
      rig.model.requests
        .at(-1)
        .messages.map(({ content }) => content ?? '')
        .join('\n'),
    );
  async function run(args, options) {
    const { stdout, stderr, code } = await rig.knack(args, options);
    expect(code, `knack ${args.join(' ')}: ${stdout}${stderr}`).toBe(0);
    return evened(stdout);
  }

  const editor = await rig.open();
  const trust = evened((await editor.prompt('/trust')).text);
  rig.model.script(
    together(call('read', { path: 'a.js' }), call('shell', { command: 'git log' })),
    call('skill', { action: 'view', name: 'deploy' }),
    call('memory', { action: 'add', target: 'user', content: 'Likes green' }),
    call('skill', {
      action: 'patch',
      name: 'deploy',
      old_string: 'Run make ship.',
      new_string: 'Run make ship twice.',
    }),
  );
  const turn = await editor.prompt('I like green. Change the deploy skill to say: run make ship twice.');
  const { model, headers } = rig.model.requests[0];
  const chat = { model, key: headers.authorization, shown: evened(turn.text), told: told() };
  rig.model.script(call('recall', { query: 'quokka' }));
  await editor.prompt('Look it up');
  const recalled = rig.model
    .results()
    .at(-1)
    .match(/The quokka.*?Malmö/)?.[0];
  await editor.kill();

  const recipe = await run(['skills', 'apply', 'no-var', '--dry-run']);
  const ranAtNine = await rig.tickAt('2027-01-04T09:00:10Z');
  const heartbeat = told().match(/# Checks.*open\?/s)?.[0];
  const { stdout } = await rig.knack(['batch', saved['prompts.jsonl'].path, '--json']);
  const { runs, problems } = JSON.parse(stdout);
  const batch = { ids: runs.map(({ id }) => id), asked: told().includes('Say café'), problems: problems.length };

  await run(['cron', 'pause', 'todos']);
  const setup = ['setup', '--provider', 'openai', '--model', 'other-model', '--key-stdin'];
  await run(setup, { input: 'fresh-key-0123456789\n' });
  const rewritten = REWRITTEN.map((name) => {
    const { path, bytes } = saved[`${HOME}/${name}`];
    const [before, { lines, encoding, endings }] = [inspect(bytes), inspect(readFileSync(path))];
    expect({ name, encoding }).toEqual({ name, encoding: before.encoding });
    expect(before.endings, `the line endings of ${name}`).toEqual(expect.arrayContaining(endings));
    return [name, evened(lines.join('\n'))];
  });
  return { trust, chat, recalled, recipe, ranAtNine, heartbeat, batch, rewritten: Object.fromEntries(rewritten) };
}

/** A form for each file, drawn from a seed. */
export function mixOf(seed) {
  const names = Object.keys(FILES);
  const forms = fc.sample(fc.noBias(anyForm), { seed, numRuns: names.length });
  return (name) => forms[names.indexOf(name)];
}
