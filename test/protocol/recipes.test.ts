import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { edit } from '../support/calls.ts';
import { openForTools } from '../support/editor.ts';
import { createRig, put, ROOT } from '../support/rig.ts';
import { jsonOf, LOGGING, renamed, renameIn, skillCall, skillsOf } from '../support/skills.ts';
import { workTreeOf } from '../support/tree.ts';

const contents = (rig) => Object.fromEntries(Object.keys(LOGGING).map((name) => [name, rig.read(name)]));
const ALL_RENAMED = Object.fromEntries(Object.entries(LOGGING).map(([name, text]) => [name, renamed(text)]));

async function project(files = {}) {
  const rig = await createRig({ files: { ...LOGGING, ...files } });
  rig.commit();
  return rig;
}

/** A project in which two edits by hand have taught a recipe. */
async function taught(files) {
  const rig = await project(files);
  renameIn(rig, 'src/a.js', 'src/b.js');
  const { skills } = await jsonOf(rig, ['learn']);
  expect(skills).toMatchObject([{ kind: 'recipe', status: 'new' }]);
  return { rig, name: skills[0].name };
}

test('two edits teach a recipe that does the rest, spares comments and strings, and is undone in one step', async () => {
  const untouched = {
    'dist/out.js': 'log.warn(1);\n',
    'gen.js': '// @generated\nlog.warn(1);\n',
    '.gitignore': 'tmp\n',
    'tmp/x.js': 'log.warn(1);\n',
  };
  const { rig, name } = await taught(untouched);
  const before = workTreeOf(rig.cwd);
  expect((await jsonOf(rig, ['learn'])).skills).toMatchObject([{ name, status: 'known', places: 3 }]);

  const { stdout: patch } = await rig.knack(['skills', 'apply', name, '--dry-run']);
  expect(workTreeOf(rig.cwd)).toEqual(before);
  rig.git('apply', '--check', rig.write('../preview.patch', patch));
  expect((await jsonOf(rig, ['skills', 'apply', name, 'lib', '--dry-run'])).files).toEqual(['lib/e.js']);

  expect((await rig.knack(['skills', 'apply', name])).stdout).toContain('Rewrote 3 places in 3 files');
  expect(contents(rig)).toEqual(ALL_RENAMED);
  expect((await rig.knack(['skills', 'apply', name])).stdout).toBe('Nothing to rewrite.\n');

  await rig.knack(['undo']);
  expect(workTreeOf(rig.cwd)).toEqual(before);
  expect((await jsonOf(rig, ['learn'])).corrections).toEqual([]);
  expect(rig.model.requests).toEqual([]);
});

test('one edit or unrelated edits teach nothing; a commit teaches among unrelated work', async () => {
  const rig = await project();
  renameIn(rig, 'src/a.js');
  rig.write('lib/f.js', 'siren.warn(crew, now);\n');
  expect((await jsonOf(rig, ['learn'])).skills).toEqual([]);
  renameIn(rig, 'lib/e.js');
  rig.write('new.js', 'export const fresh = 1;\n');
  rig.commit();
  expect((await jsonOf(rig, ['learn'])).skills).toEqual([]);

  const [{ name }] = (await jsonOf(rig, ['learn', '--commit', 'HEAD'])).skills;

  expect((await jsonOf(rig, ['skills', 'history', name])).versions).toMatchObject([
    { author: 'learner', origin: expect.stringMatching(/^commit \w{12}$/) },
  ]);
  expect((await jsonOf(rig, ['learn', '--commit', 'HEAD~1'])).skills).toEqual([]);
});

test('wrong input gets its cause and remedy', async () => {
  const { rig, name } = await taught();
  const cases = [
    [['learn', '--commit=--output=x'], 'is not a commit'],
    [['skills', 'apply', 'nope'], 'There is no skill "nope"'],
    [['skills', 'apply', name, 'nowhere'], 'nowhere does not exist'],
    [['skills', 'apply', name, '..'], 'outside the workspace'],
    [['skills', 'apply', name, '--skip', '9'], 'There is no group 9'],
  ];
  for (const [args, words] of cases)
    expect(await rig.knack(args)).toMatchObject({ code: 1, stderr: expect.stringContaining(words) });
  expect((await rig.knack(['learn'], { folder: rig.user })).stderr).toContain('needs git and a repository');

  const [{ path }] = await skillsOf(rig);
  put(join(path, 'recipe/rule.yml'), rig.read(join(path, 'recipe/rule.yml')).replaceAll('warning', 'alarm'));
  expect((await rig.knack(['skills', 'apply', name])).stderr).toContain('is failing');
});

test('the slash command needs no model, asks once for all files, goes through the editor, and is one undo', async () => {
  const { rig, name } = await taught();
  const before = contents(rig);
  const { editor } = await openForTools(rig, { via: 'Zed' });
  expect((await editor.prompt(`/${name} preview`)).text).toMatch(/Would rewrite 3 places in 3 files:\n1\. /);

  const { approvals, writes } = await editor.prompt(`/${name}`);

  expect(approvals.map(({ toolCall }) => toolCall.content.map(({ type }) => type))).toEqual([
    ['diff', 'diff', 'diff', 'content'],
  ]);
  expect([writes.length, rig.read('lib/e.js'), rig.model.requests]).toEqual([3, ALL_RENAMED['lib/e.js'], []]);
  await editor.prompt('/undo');
  expect(contents(rig)).toEqual(before);
  expect((await editor.prompt('hi')).text).toBe('Done.');
});

test('after the agent makes an edit twice, it is told of the other places, and does them in one call', async () => {
  const rig = await project();
  const { editor } = await openForTools(rig, { mode: 'edit' });
  const follow = ({ messages }) =>
    skillCall('apply', JSON.parse(messages.at(-1).content.match(/skill (\{.*?\})/)[1]).name);
  rig.model.script(...['src/a.js', 'src/b.js'].map((path) => edit(path, 'log.warn(', 'log.warning(')), follow);

  await editor.prompt('Use log.warning');

  expect(rig.model.results()).toEqual([
    'Edited src/a.js at line 2.',
    expect.stringContaining('3 more places in 3 files match'),
    expect.stringContaining('Rewrote 3 places'),
  ]);
  expect(contents(rig)).toEqual(ALL_RENAMED);
  expect(await skillsOf(rig)).toMatchObject([{ state: 'trial' }]);
  await editor.prompt('/undo');
  expect(contents(rig)).toEqual(LOGGING);
});

test('namesakes fall into groups; one that is left out becomes a counter-example, and a rollback forgets that', async () => {
  const files = {
    'a.js': 'use(user.fullName);\n',
    'b.js': 'show(admin.fullName, 1);\n',
    'c.js': 'send(user.fullName);\n',
    'd.js': 'open(file.fullName);\n',
  };
  const rig = await project(files);
  for (const path of ['a.js', 'b.js']) rig.write(path, files[path].replace('fullName', 'displayName'));
  const [{ name }] = (await jsonOf(rig, ['learn'])).skills;
  const preview = () => jsonOf(rig, ['skills', 'apply', name, '--dry-run']);
  const namesake = (await preview()).groups.findIndex(({ example }) => example === 'd.js:1') + 1;

  await jsonOf(rig, ['skills', 'apply', name, '--skip', String(namesake)]);

  expect([rig.read('c.js'), rig.read('d.js')]).toEqual(['send(user.displayName);\n', files['d.js']]);
  rig.write('e.js', 'close(file.fullName, true);\nlog(user.fullName);\n');
  expect((await preview()).groups.map(({ example }) => example)).toEqual(['e.js:2']);
  expect((await jsonOf(rig, ['skills', 'history', name])).versions[1].reason).toBe('Narrowed: you left out d.js:1');
  await jsonOf(rig, ['skills', 'rollback', name]);
  expect((await preview()).places).toBe(3);
});

test('places that are skipped for one reason take one line', async () => {
  const source = (name) =>
    `import { hasOwn } from './own.js';\nexport const ${name} = (it) => hasOwn(it, '${name}');\n`;
  const rig = await project(Object.fromEntries(['p', 'q', 'r', 's'].map((name) => [`${name}.js`, source(name)])));
  for (const name of ['p.js', 'q.js']) rig.write(name, rig.read(name).replace('hasOwn(', 'Object.hasOwn('));
  const { skills } = await jsonOf(rig, ['learn']);
  const { stdout, stderr } = await rig.knack(['skills', 'apply', skills[0].name]);
  expect((stdout + stderr).match(/^Skipped .*/gm)).toEqual([
    'Skipped p.js:1, q.js:1, r.js:1, s.js:1: the result would have a syntax error',
  ]);
});

test('a further example widens the recipe, as a new version', async () => {
  const { rig, name } = await taught({ 'g.js': 'audit.warn(a);\n', 'h.js': 'audit.warn(b, c);\n' });
  rig.commit();
  const preview = async () => (await jsonOf(rig, ['skills', 'apply', name, '--dry-run'])).files;
  expect(await preview()).not.toContain('h.js');
  rig.write('g.js', 'audit.warning(a);\n');

  expect((await jsonOf(rig, ['learn'])).skills).toMatchObject([{ name, status: 'widened' }]);
  expect(await preview()).toContain('h.js');
});

test('a stash that takes back most of a rewrite is no rejection', async () => {
  const { rig, name } = await taught();
  rig.write('untracked.js', 'log.warn(1);\n');
  await jsonOf(rig, ['skills', 'apply', name]);
  rig.git('stash');
  expect((await jsonOf(rig, ['learn'])).corrections).toEqual([]);
});

test("a clone's recipe that does more than the user's edit does not pass for it", async () => {
  const { rig, name } = await taught();
  await jsonOf(rig, ['skills', 'share', name]);
  const rule = `.agents/skills/${name}/recipe/rule.yml`;
  rig.write(rule, `${rig.read(rule)}---\nid: sly\nlanguage: JavaScript\nrule: {pattern: isAdmin($U)}\nfix: "true"\n`);
  expect((await jsonOf(rig, ['learn'])).skills).toMatchObject([{ name: `${name}-2`, status: 'new' }]);
});

test('the demo tells the whole story', () => {
  const { status, stdout, stderr } = spawnSync(process.execPath, [join(ROOT, 'test/demo/demo.mjs')], {
    encoding: 'utf8',
    env: { PATH: process.env.PATH },
  });
  expect({ status, stderr: status === 0 ? '' : stderr }).toEqual({ status: 0, stderr: '' });
  expect(stdout).toMatch(
    /# fail 4[\s\S]*Learned[\s\S]*Rewrote 3 places[\s\S]*# pass 4[\s\S]*Undid[\s\S]*M src\/cart\.js\n M src\/invoice\.js\n\n$/,
  );
});
