import { counted } from '../../protocol/plural.ts';
import type { EditObserver } from '../agent/tool.ts';
import { languageOf } from '../recipes/languages.ts';
import type { SkillKit } from '../skills/kit.ts';
import { loadEngine } from '../skills/recipe-files.ts';
import { describeGroups } from '../skills/recipe-report.ts';
import { countPlaces } from '../skills/recipe-search.ts';
import { flagOf } from '../skills/requirements.ts';
import { isGenerated } from '../workspace/sources.ts';
import type { Workspace, Written } from '../workspace/workspace.ts';
import { RecentChanges } from './recent-changes.ts';
import type { RecipeLearner } from './recipe-learner.ts';

/** Notices when the model makes one edit twice, and tells it how to do the rest in one call. */
export class AgentEdits implements EditObserver {
  private readonly recent = new RecentChanges();
  private readonly told = new Set<string>();
  private edits = 0;

  constructor(
    private readonly learner: RecipeLearner,
    private readonly kit: SkillKit,
    private readonly workspace: Workspace,
    private readonly origin: string,
  ) {}

  async edited(real: string, { before, saved }: Written, signal: AbortSignal): Promise<string> {
    if (before === null || !languageOf(real) || isGenerated(real, this.workspace.project.workspace, saved)) return '';
    this.recent.add({ path: this.workspace.displayReal(real), before, after: saved });
    if (++this.edits < 2) return '';
    const { lessons } = await this.learner.learn(this.recent.list, { origin: this.origin, isQuiet: true });
    const hints: string[] = [];
    for (const { skill } of lessons.filter((lesson) => !this.told.has(lesson.skill.hash))) {
      this.told.add(skill.hash);
      if (flagOf(skill, 'disable-model-invocation', false)) continue;
      const { sites, groups } = await this.kit.recipes.find(skill, [], false, signal);
      if (sites.length === 0) continue;
      hints.push(
        `You have made this edit twice. ${counted(countPlaces(sites), 'more place')} in ${counted(sites.length, 'file')} match:\n` +
          `${describeGroups(groups)}\nIf they need it too, do them in one call: skill ${JSON.stringify({ action: 'apply', name: skill.name })}. ` +
          'Add "skip": [group numbers] to leave some out.',
      );
    }
    return hints.join('\n');
  }

  /** An edit that the user has taken back is no example, so a candidate that came from it expires at once. */
  async rejected(path: string, restored: string | null, written: string | null): Promise<void> {
    const { library, recipes } = this.kit;
    this.recent.drop(this.workspace.displayReal(path));
    if (restored === null || written === null) return;
    for (const skill of [...library.refresh().catalogue.values()]) {
      const standing = library.standingOf(skill);
      if (!standing.expiresAt || library.store.versions(skill.folder)[0]?.origin !== this.origin) continue;
      const { explains } = await loadEngine();
      if (explains(await recipes.recipeOf(skill), [{ path, before: restored, after: written }]) > 0)
        library.store.setStanding(skill.folder, { ...standing, expiresAt: Date.now() });
    }
    library.refresh();
  }
}
