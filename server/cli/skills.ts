import { KnackError } from '../config/errors.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { learnFromGit } from '../runtime/skills/learning-actions.ts';
import { type Outcome, SkillActions } from '../runtime/skills/skill-actions.ts';
import { assertUsable } from '../skills/presentation.ts';
import { describeApplied } from '../skills/recipe-report.ts';
import { unifiedDiff } from '../workspace/diffs.ts';
import { readIfExists } from '../workspace/disk.ts';
import { inFormOf } from '../workspace/text.ts';
import { atWorkbench } from './bench.ts';
import { type JsonFlag, printReport } from './report.ts';
import { stderr, stdout } from './terminal.ts';

function print(outcome: Outcome, flags: JsonFlag): void {
  printReport(outcome, flags);
  if (outcome.hasFailed) throw new KnackError('failed', 'A check did not pass.');
}

export function act(
  runtime: Runtime,
  flags: JsonFlag,
  action: (actions: SkillActions) => Outcome | Promise<Outcome>,
): Promise<void> {
  return atWorkbench(runtime, 'knack skills', async (bench, caller) => {
    bench.learnSecrets();
    print(await action(new SkillActions(bench.skills, caller)), flags);
  });
}

export function learn(runtime: Runtime, flags: JsonFlag & { commit?: string }): Promise<void> {
  return atWorkbench(runtime, 'knack learn', async (bench, { signal }) => {
    print(await learnFromGit(bench, flags.commit, (name) => `knack skills apply ${name}`, signal), flags);
  });
}

export function applyRecipe(
  runtime: Runtime,
  name: string,
  paths: string[],
  flags: JsonFlag & { dryRun?: boolean; skip?: number[] },
): Promise<void> {
  return atWorkbench(runtime, `knack skills apply ${name}`, async ({ skills, workspace }, caller) => {
    const skill = skills.library.refresh().get(name);
    if (skill.kind !== 'recipe')
      throw new KnackError(
        'invalid',
        `${skill.name} is a guide, which needs a model. Use it with: knack -p "/${skill.name} …"`,
      );
    assertUsable(skill, await skills.prover.settle(skill, caller, true));
    const application = { paths, skip: flags.skip ?? [], isPreview: flags.dryRun ?? false, isByUser: true };
    const applied = await skills.recipes.apply(skill.name, application, caller);
    const summary = describeApplied(applied, application);
    // With the files' own line endings, so that `git apply` takes it.
    const diff = (application.isPreview ? applied.files : []).map(({ path, after }) => {
      const before = readIfExists(path)?.bytes.toString() ?? '';
      return unifiedDiff({ path: workspace.displayReal(path), before, after: inFormOf(before, after) });
    });
    const files = applied.files.map(({ path }) => workspace.displayReal(path));
    if (flags.json) stdout.json({ ...applied, files, diff: application.isPreview ? diff.join('') : undefined });
    else if (!application.isPreview)
      stdout.line(files.length > 0 ? `${summary}\n\`knack undo\` takes this back.` : summary);
    else {
      stdout.patch(diff.join(''));
      stderr.line(applied.groups.length > 1 ? `${summary}\n--skip NUMBER leaves a group out.` : summary);
    }
  });
}
