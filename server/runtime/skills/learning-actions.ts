// What `knack learn` and `/learn` do.
import { counted } from '../../../protocol/plural.ts';
import { changesInGit } from '../../learning/learn-from-git.ts';
import { countPlaces } from '../../skills/recipe-search.ts';
import { Git } from '../../workspace/git.ts';
import { codeSpan, plainProse } from '../markdown.ts';
import type { Workbench } from '../workbench.ts';
import type { Outcome } from './skill-actions.ts';

const VERBS = { new: 'Learned', widened: 'Widened', known: 'Already known:' };

/** `howToApply` gives what the user would type to apply a skill. */
export async function learnFromGit(
  bench: Workbench,
  revision: string | undefined,
  howToApply: (name: string) => string,
  signal: AbortSignal,
): Promise<Outcome> {
  const { skills: kit, learner, shell, workspace } = bench;
  const { repository } = workspace.project;
  const { origin, changes } = await changesInGit(Git.find(await shell.environment(), repository), repository, revision);
  bench.learnSecrets();
  kit.library.refresh();
  const corrections = await kit.recipes.learnFromReverts(() => true);
  const { lessons, problems } =
    changes.length > 0 ? await learner.learn(changes, { origin, isQuiet: false }) : { lessons: [], problems: [] };

  const skills = [];
  for (const { skill, status } of lessons) {
    const { sites } = await kit.recipes.find(skill, [], false, signal);
    skills.push({
      name: skill.name,
      kind: skill.kind,
      description: skill.description,
      status,
      places: countPlaces(sites),
    });
  }
  const lines = skills.map(({ name, description, status, places }) => {
    const rest =
      places > 0
        ? `It would rewrite ${counted(places, 'more place')}: ${codeSpan(howToApply(name))}`
        : 'No other place matches.';
    return `${VERBS[status]} ${codeSpan(name)}. ${plainProse(description)}\n${rest}`;
  });
  const nothing = `No repeated edit in ${origin} (${counted(changes.length, 'source file')}). A recipe needs the same edit in two places.`;
  const remarks = [...corrections, ...problems].map(plainProse);
  return { text: [...lines, ...remarks].join('\n\n') || nothing, data: { skills, corrections, problems } };
}
