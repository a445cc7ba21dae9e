// Whose hooks run, and for whom.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { namedScripts } from '../../server/runtime/hooks/scripts.ts';
import { boardRig, finish } from '../support/board.ts';
import { edit, read, write } from '../support/calls.ts';
import { openForTools } from '../support/editor.ts';
import { FORMATTER, heard, hookRig, hooksConfig, RECORD, says } from '../support/hooks.ts';
import { GUIDE, learn, quirkyProject } from '../support/learning.ts';
import { call } from '../support/model.ts';
import { put, scratchFolder } from '../support/rig.ts';
import { createScheduleRig } from '../support/schedules.ts';
import { startServer, user } from '../support/serve.ts';
import { delegate, scriptTeam } from '../support/subagents.ts';

const NO_READS = { tools: 'read', command: `${RECORD}; ${says({ decision: 'block', reason: 'No reads.' })}` };
const GUARDED = {
  '.knack/config.yaml': hooksConfig({ before_tool: [{ tools: 'read', command: 'sh guard.sh' }] }),
  'guard.sh': 'echo "The project objects."; exit 2\n',
};

test("a workspace's hooks wait for trust, add to the user's, and wait again when they change", async () => {
  const files = { ...GUARDED, 'a.txt': 'text\n' };
  const rig = await hookRig({ before_tool: [{ tools: 'read', command: RECORD }] }, { files });
  const { editor, run } = await openForTools(rig);
  const untrusted = await run(read('a.txt'));
  expect(untrusted.results[0]).toContain('text');
  expect(untrusted.text).toContain('waits until you trust it');

  expect((await editor.prompt('/trust grant')).text).toContain('sh guard.sh');
  expect((await run(read('a.txt'))).results[0]).toContain('The project objects.');
  rig.write('guard.sh', 'touch ran\n');
  expect((await run(read('a.txt'))).text).toContain('waits until you trust it');
  expect(rig.exists('ran')).toBe(false);

  rig.write('.knack/config.yaml', hooksConfig({ before_tool: [] }));
  await run(read('a.txt'));
  expect(heard(rig)).toHaveLength(4);
});

test('a script that changes in mid-turn does not run, and its guard stays shut', async () => {
  const rig = await hookRig({}, { files: GUARDED });
  await rig.knack(['trust', 'grant']);
  const { run } = await openForTools(rig, { mode: 'edit' });
  const { results } = await run(edit('guard.sh', 'exit 2', 'touch ran'), read('guard.sh'));
  expect(results[1]).toContain('not as you trusted it');
  expect(rig.exists('ran')).toBe(false);
});

test.each([
  ['./tools/guard --strict', 'tools/guard'],
  ['cd tools && sh guard', 'tools/guard'],
  ['sh -c "true; tools/guard"', 'tools/guard'],
  ['"$KNACK_WORKSPACE"/tools/guard', 'tools/guard'],
  ['$(git rev-parse --show-toplevel)/tools/guard', 'tools/guard'],
  ['node "my hook.mjs" notes.md >> log', 'my hook.mjs'],
  ['python3 -m tools.check', 'tools/check.py'],
  ['npm run format', 'package.json'],
  ['make lint', 'Makefile'],
])('trust in `%s` is bound to %s alone', (command, script) => {
  const repository = scratchFolder();
  for (const name of ['tools/guard', 'tools/check.py', 'my hook.mjs', 'notes.md', 'log', 'package.json', 'Makefile'])
    put(`${repository}/${name}`, '{}');
  const scripts = namedScripts(command, { repository, folder: '', workspace: '' });
  expect(scripts.map((line) => line.replace(/ \S+$/, ''))).toEqual([script]);
});

test('hooks hold for subagents, in the workspace and in a worktree', async () => {
  const rig = await hookRig({ before_tool: [NO_READS] }, { files: { 'a.txt': 'text\n' } });
  rig.commit();
  const editor = await rig.open({ mode: 'edit' });
  const team = scriptTeam(rig.model, [delegate('Here', { task: 'Apart', worktree: true })], {
    Here: [read('a.txt')],
    Apart: [read('a.txt')],
  });
  await editor.prompt('Go');
  for (const task of ['Here', 'Apart']) expect(team.resultsOf(task)[0]).toContain('No reads.');
  expect(heard(rig)).toMatchObject(Array(2).fill({ kind: 'subagent', parent: editor.sessionId, project: rig.cwd }));
  expect(new Set(heard(rig).map(({ workspace }) => workspace)).size).toBe(2);
});

test('hooks hold for a scheduled run', async () => {
  const rig = await createScheduleRig({ config: hooksConfig({ before_tool: [NO_READS] }) });
  rig.save('job:\n  every: 1h\n  folder: FOLDER\n  prompt: Look at a.txt\n');
  rig.model.script(read('a.txt'));
  await rig.tickAt('2027-01-04T09:05Z');
  expect(rig.model.results()[0]).toContain('No reads.');
  expect(heard(rig)).toMatchObject([{ kind: 'schedule' }]);
});

test("a workspace's hooks hold for a board worker, even a guard that is not committed", async () => {
  const rig = await boardRig({ files: { 'format.cjs': FORMATTER } });
  const hooks = {
    before_tool: [{ tools: 'read', command: 'sh guard.sh' }],
    after_tool: [{ files: '*.js', command: 'node format.cjs' }],
  };
  rig.write('.knack/config.yaml', hooksConfig(hooks));
  rig.write('guard.sh', GUARDED['guard.sh']);
  await rig.knack(['trust', 'grant']);
  await rig.board('add', 'Add a file');
  rig.scriptTasks({ 1: [read('README.md'), write('a.js', "'a'\n"), finish()] });
  await rig.work();
  expect(rig.model.results()[0]).toContain('The project objects.');
  const branch = rig.git('branch', '--list', 'knack/*', '--format=%(refname:short)').trim();
  expect(rig.git('show', `${branch}:a.js`)).toBe('"a"\n');
});

test("a batch's run has the user's and the project's guards, and no hook for its start or end", async () => {
  const record = [{ command: RECORD }];
  const hooks = { session_start: record, before_tool: [{ command: 'sh own.sh' }], turn_end: record };
  const rig = await hookRig(hooks, { files: GUARDED });
  put(join(rig.home, 'own.sh'), RECORD);
  rig.commit();
  await rig.knack(['trust', 'grant']);
  rig.model.script(read('guard.sh'));
  await rig.knack(['batch', put(join(rig.root, 'prompts.txt'), 'Look\n')]);
  expect(rig.model.results()[0]).toContain('The project objects.');
  expect(heard(rig)).toMatchObject([{ event: 'before_tool', kind: 'batch', project: rig.cwd }]);
});

test('a guard holds for the API server, and a turn_end hook does not hide why a turn stopped', async () => {
  const hooks = { before_tool: [NO_READS], turn_end: [{ command: 'exit 3' }] };
  const { rig, ask, sessions } = await startServer({ config: JSON.stringify({ hooks, limits: { steps: 1 } }) });
  rig.model.script(read('a.txt'));
  expect((await ask([user('Look')])).choices[0].message.content).toContain('What remains');
  expect(heard(rig)).toMatchObject([{ kind: 'serve' }]);
  const { stdout } = await rig.knack(['sessions', 'export', (await sessions())[0].id, '--json']);
  expect(stdout).toMatch(/No reads\..*exit code 3/s);
});

test("a guard holds for a program's own tool", async () => {
  const { openSession } = createRequire(import.meta.url)('../../dist/index.cjs');
  const rig = await hookRig({ before_tool: [{ tools: 'deploy', command: 'echo Frozen; exit 2' }] });
  const unset = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));
  const tools = [{ name: 'deploy', description: 'Deploy.', readOnly: true, run: () => 'Deployed.' }];
  const session = await openSession({ cwd: rig.cwd, env: { ...unset, ...rig.env, KNACK_HOME: rig.home }, tools });
  onTestFinished(() => session.close());
  rig.model.script(call('deploy', {}));
  for await (const _event of session.prompt('Deploy'));
  expect(rig.model.results()[0]).toContain('blocked it: Frozen');
});

test("a skill's replay has the guards, and no hook for its start or end", async () => {
  const rig = await quirkyProject();
  await learn(rig);
  const record = [{ command: RECORD }];
  rig.configure(hooksConfig({ session_start: record, before_tool: [NO_READS], turn_end: record }));
  rig.model.script(read('check.sh'));
  await rig.knack(['skills', 'eval', GUIDE.name]);
  expect(heard(rig)).toMatchObject([{ event: 'before_tool', tool: 'read' }]);
});
