import { expect } from 'vitest';
import { answer, GUIDE, quirkyProject, REQUEST, STUMBLE, work } from '../support/learning.ts';
import { createRig } from '../support/rig.ts';
import { jsonOf, LOGGING, renameIn } from '../support/skills.ts';
import { treeOf, workTreeOf } from '../support/tree.ts';
import { campaign, checkpoint, unlikeAny } from './support/campaign.ts';
import { query } from './support/remains.ts';

/** All that says what a skill is, who made it, and how it can be taken back. */
async function libraryOf(rig) {
  const { skills, problems } = await jsonOf(rig, ['skills', 'list']);
  expect(problems).toEqual([]);
  return {
    files: skills.map(({ path }) => treeOf(path)),
    versions: query(rig, 'SELECT name, number, hash, author FROM skill_versions'),
    lessons: query(rig, "SELECT kind, subject, change FROM lessons WHERE state = 'kept'"),
  };
}

/** After a kill the library is as before or as after the command, and a second run ends as an unharmed one does. */
async function learning(rig, args, prepareModel = () => {}) {
  const before = await libraryOf(rig);
  const resetHome = checkpoint(rig.home);
  let after;
  async function round(victim) {
    resetHome();
    prepareModel();
    await victim.run(...args);
    const left = await libraryOf(rig);
    after ??= left;
    expect(after.versions).toHaveLength(before.versions.length + 1);
    expect(left).toEqual(left.versions.length === before.versions.length ? before : after);
    await jsonOf(rig, args);
    expect(await libraryOf(rig)).toEqual(after);
  }
  return { rig, round };
}

async function withTwoEdits(files = {}) {
  const rig = await createRig({ files: { ...LOGGING, ...files } });
  rig.commit();
  renameIn(rig, 'src/a.js', 'src/b.js');
  return rig;
}

campaign('learning a recipe', 20, async () => learning(await withTwoEdits(), ['learn']));

campaign('widening a recipe', 20, async () => {
  const rig = await withTwoEdits({ 'g.js': 'audit.warn(a);\n' });
  await jsonOf(rig, ['learn']);
  rig.commit();
  rig.write('g.js', 'audit.warning(a);\n');
  return learning(rig, ['learn']);
});

campaign('a review that writes a guide', 30, async () => {
  const rig = await quirkyProject();
  await work(rig, REQUEST, ...STUMBLE);
  return learning(rig, ['learned', 'review'], () => rig.model.script(answer(GUIDE), answer(GUIDE)));
});

campaign('applying a recipe', 30, async (random) => {
  const many = Array.from({ length: 12 }, (_, index) => [`many/${index}.js`, `log.warn(${index});\n`]);
  const rig = await withTwoEdits(Object.fromEntries(many));
  const [{ name }] = (await jsonOf(rig, ['learn'])).skills;
  const before = workTreeOf(rig.cwd);
  const resetHome = checkpoint(rig.home);
  let after;
  async function round(victim) {
    resetHome();
    await victim.run('skills', 'apply', name);
    after ??= workTreeOf(rig.cwd);
    expect(unlikeAny(after, before)).toHaveLength(many.length + 3);
    expect(unlikeAny(workTreeOf(rig.cwd), before, after)).toEqual([]);
    if (random() < 0.5) {
      await jsonOf(rig, ['skills', 'apply', name]);
      expect(unlikeAny(workTreeOf(rig.cwd), after)).toEqual([]);
      await jsonOf(rig, ['undo']);
    }
    await jsonOf(rig, ['undo']);
    expect(unlikeAny(workTreeOf(rig.cwd), before)).toEqual([]);
  }
  return { rig, round };
});
