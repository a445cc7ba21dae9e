import { join } from 'node:path';
import type { Params, Results } from '../../../protocol/editor.ts';
import { KnackError } from '../../config/errors.ts';
import { changedFiles } from '../../skills/drafts.ts';
import type { Library } from '../../skills/library.ts';
import { SKILL_FILE, type Skill, skillFileIn } from '../../skills/skill.ts';
import type { Workbench } from '../workbench.ts';
import { costOf } from './reviews.ts';
import { SHELF_NAMES, SkillActions } from './skill-actions.ts';

/** The library as an editor's Skills view shows it. Looking at it runs no check. */
export class SkillShelf {
  private readonly actions: SkillActions;
  private readonly library: Library;

  constructor(
    private readonly bench: Workbench,
    private readonly signal: AbortSignal,
  ) {
    this.actions = new SkillActions(bench.skills, bench.callerFor('Skills view', signal));
    this.library = bench.skills.library;
  }

  list(): Results['_knack/skills'] {
    const { library } = this;
    const skills = [...library.catalogue.values()].map((skill) => ({
      name: skill.name,
      description: skill.description,
      kind: skill.kind,
      ...library.statusOf(skill),
      source: SHELF_NAMES[skill.shelf],
      file: join(skill.folder, skillFileIn(library.filesOf(skill).keys()) ?? SKILL_FILE),
      ...this.recordOf(skill),
      versions: library.store.versions(skill.folder).map(({ number, at, author, reason, origin }) => ({
        version: number,
        at: new Date(at).toISOString(),
        author,
        reason,
        origin,
      })),
    }));
    return { skills, problems: library.problems };
  }

  private recordOf({ name, folder }: Skill) {
    const { used: uses, helped, harmed } = this.library.store.record(folder);
    const reviews = this.bench.ledger.about(name).filter(({ tokens }) => tokens !== null);
    const sum = (key: 'tokens' | 'cost') => reviews.reduce((total, lesson) => total + (lesson[key] ?? 0), 0);
    const cost = reviews.some((lesson) => lesson.cost !== null) ? sum('cost') : null;
    return { uses, helped, harmed, cost: costOf({ tokens: reviews.length > 0 ? sum('tokens') : null, cost }) };
  }

  changeIn(name: string, version: number): Results['_knack/skill_version'] {
    const { store } = this.library;
    const versions = store.versions(this.library.get(name).folder);
    const previous = versions[version - 2];
    const wanted = versions[version - 1];
    if (!wanted) throw new KnackError('not_found', `${name} has versions 1 to ${versions.length}.`);
    const changed = changedFiles(store.files(previous?.hash ?? ''), store.files(wanted.hash));
    return { files: changed.map(({ path, before, after }) => ({ name: path, before: before ?? '', after })) };
  }

  async act(params: Params<'_knack/skill_action'>): Promise<Results['_knack/skill_action']> {
    const { name, action } = params;
    if (!('version' in params)) {
      this.actions.archive(name, action === 'archive');
      return { text: action === 'archive' ? `Archived ${name}.` : `${name} is back in use.` };
    }
    const { version } = params;
    this.bench.learnSecrets();
    if (action === 'rollback') {
      await this.actions.rollback(name, version);
      return { text: `${name} is as in version ${version} again.` };
    }
    await this.bench.skills.curator.unlearn(name, version, this.bench.callerFor('Undo', this.signal));
    this.bench.ledger.markUndone(name, version);
    return { text: `Took back version ${version} of ${name}.` };
  }
}
