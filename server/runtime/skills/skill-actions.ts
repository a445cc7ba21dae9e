// What `knack skills` and `/skills` do. Each action gives Markdown, and the same as data.

import { KnackError } from '../../config/errors.ts';
import { shortened } from '../../config/shortened.ts';
import { changedFiles } from '../../skills/drafts.ts';
import type { SkillKit } from '../../skills/kit.ts';
import { hasChecks } from '../../skills/library.ts';
import { missingVariables } from '../../skills/requirements.ts';
import type { Skill } from '../../skills/skill.ts';
import { localTime } from '../../store/usage.ts';
import { unifiedDiff } from '../../workspace/diffs.ts';
import type { Caller } from '../../workspace/workspace.ts';
import { codeBlock, codeSpan, plainProse } from '../markdown.ts';

export interface Outcome {
  text: string;
  data: object;
  /** Something that was checked did not pass. */
  hasFailed?: boolean;
}

const DESCRIPTION_CHARS = 140;
const DIFF_LINES = 200;
export const SHELF_NAMES = { workspace: '.agents/skills', claude: '.claude/skills', project: 'private', home: 'home' };

export class SkillActions {
  constructor(
    private readonly kit: SkillKit,
    private readonly caller: Caller,
  ) {
    kit.library.refresh();
  }

  async list(): Promise<Outcome> {
    const { library } = this.kit;
    const skills = [];
    for (const skill of library.catalogue.values()) skills.push(await this.summary(skill));
    const lines = skills.flatMap(({ name, description, kind, state, reason, source, warnings }) => [
      `- ${codeSpan(name)} (${kind}, ${state}, ${source}): ${plainProse(shortened(description, DESCRIPTION_CHARS))}`,
      ...[reason?.split('\n')[0] ?? [], warnings].flat().map((remark) => `  - ${plainProse(remark)}`),
    ]);
    const problems = library.problems.map(({ path, message }) => `- ${codeSpan(path)}: ${plainProse(message)}`);
    const none = 'No skills yet. Make one edit in two places and run `knack learn`, or put a skill in .agents/skills.';
    return {
      text: [
        ...(lines.length > 0 ? lines : [none]),
        ...(problems.length > 0 ? ['', 'Not loaded:', ...problems] : []),
      ].join('\n'),
      data: { skills, problems: library.problems },
    };
  }

  async show(name: string): Promise<Outcome> {
    const { library } = this.kit;
    const skill = library.get(name);
    const summary = await this.summary(skill);
    const record = library.store.record(skill.folder);
    const files = [...library.filesOf(skill).keys()];
    const version = library.store.versions(skill.folder).length;
    const facts = [
      `${summary.kind}, ${summary.state}, version ${version}, in ${codeSpan(skill.folder)}`,
      `Offered ${record.offered}, used ${record.used}, helped ${record.helped}, harmed ${record.harmed}, corrected ${record.corrected}`,
      `Files: ${files.map(codeSpan).join(', ')}`,
      ...Object.entries(skill.manifest).map(([key, value]) => `${key}: ${codeSpan(JSON.stringify(value))}`),
      ...summary.warnings.map(plainProse),
    ];
    const trouble = summary.reason ? [codeBlock(summary.reason)] : [];
    return {
      text: [
        `${codeSpan(skill.name)}: ${plainProse(skill.description)}`,
        facts.map((fact) => `- ${fact}`).join('\n'),
        ...trouble,
        codeBlock(skill.body, 'markdown'),
      ].join('\n\n'),
      data: { ...summary, ...skill.manifest, version, record, files, body: skill.body },
    };
  }

  history(name: string): Outcome {
    const { store } = this.kit.library;
    const all = store.versions(this.kit.curator.locate(name).folder);
    const versions = all.map(({ number, at, author, reason, origin, hash }, index) => {
      const changed = changedFiles(store.files(all[index - 1]?.hash ?? ''), store.files(hash));
      return {
        version: number,
        at: new Date(at).toISOString(),
        author,
        reason,
        origin,
        diff: changed.map(unifiedDiff).join(''),
      };
    });
    const blocks = versions.toReversed().map(({ version, at, author, reason, origin, diff }) => {
      const lines = diff.trimEnd().split('\n');
      const shown = [...lines.slice(0, DIFF_LINES), ...(lines.length > DIFF_LINES ? ['[…]'] : [])].join('\n');
      const heading = `Version ${version}, ${localTime(new Date(at))}, by ${author}, from ${codeSpan(origin)}: ${plainProse(reason)}`;
      return diff && version > 1 ? `${heading}\n${codeBlock(shown, 'diff')}` : heading;
    });
    return { text: blocks.join('\n\n'), data: { name, versions } };
  }

  async rollback(name: string, version: number | undefined): Promise<Outcome> {
    const restored = await this.kit.curator.rollBack(name, version, this.caller);
    this.kit.recipes.forgetPlaces(name);
    return {
      text: `${codeSpan(name)} is as in version ${restored} again. Another rollback undoes this one.`,
      data: { name, restored },
    };
  }

  /** Runs the checks afresh, of one skill or of all. */
  async check(name: string | undefined): Promise<Outcome> {
    const { library, prover } = this.kit;
    const chosen = name ? [library.get(name)] : [...library.catalogue.values()].filter(hasChecks);
    const results = [];
    for (const skill of chosen) {
      const { state, reason = '' } = library.statusOf(skill);
      const isBlocked = ['stale', 'waiting', 'unavailable', 'archived'].includes(state);
      if (isBlocked && !name && state !== 'stale') continue;
      const refused = (error: unknown) =>
        error instanceof KnackError ? { ok: false, output: error.message } : Promise.reject(error);
      const proof = isBlocked
        ? { ok: false, output: `It is ${state}. ${reason}` }
        : await prover.prove(skill, this.caller).catch(refused);
      results.push({ name: skill.name, ...proof, hasChecks: hasChecks(skill) });
    }
    const lines = results.map(({ name: each, ok, output, hasChecks: isChecked }) =>
      ok
        ? `- ${codeSpan(each)}: ${isChecked ? 'passed' : 'has no checks'}`
        : `- ${codeSpan(each)}: failed\n${codeBlock(output)}`,
    );
    return {
      text: lines.join('\n') || 'No skill has checks.',
      data: { results },
      hasFailed: results.some(({ ok }) => !ok),
    };
  }

  share(name: string): Outcome {
    const folders = this.kit.curator.share(this.kit.library.get(name)).map(({ folder }) => folder);
    const shown = folders.map((folder) => codeSpan(folder)).join(', ');
    return { text: `Shared as ${shown}. Commit that for your team.`, data: { shared: folders } };
  }

  archive(name: string, isArchived: boolean): Outcome {
    this.kit.curator.setArchived(this.kit.library.get(name), isArchived);
    const text = isArchived
      ? `Archived ${codeSpan(name)}. Its files stay; \`knack skills archive --restore\` brings it back.`
      : `${codeSpan(name)} is back in use.`;
    return { text, data: { name, archived: isArchived } };
  }

  private async summary(skill: Skill) {
    const { library, prover, reservedNames } = this.kit;
    const { state, reason } = await prover.settle(skill, this.caller, false).catch(() => library.statusOf(skill));
    const { name, description, kind, shelf, folder } = skill;
    const hidden = library.standingOf(skill).refines ? [] : library.hiddenBy(skill);
    const variables = missingVariables(skill, library.env);
    const warnings = [
      ...skill.warnings,
      ...hidden.map(
        (other) =>
          `It hides the skill of this name in ${other.folder}${library.isTrusted(other) ? '' : ', which waits for trust'}.`,
      ),
      ...(library.standingOf(skill).refines ? ['It is your private refinement of a shared skill.'] : []),
      ...(library.isTrusted(skill) || state === 'waiting'
        ? []
        : ['Its commands do not run until you trust them; see /trust.']),
      ...(reservedNames.has(name) ? [`/${name} is a built-in command, so the skill has no slash command.`] : []),
      ...(variables.length > 0 ? [`It expects the variable ${variables.join(', ')}.`] : []),
    ];
    return { name, description, kind, state, reason, source: SHELF_NAMES[shelf], path: folder, warnings };
  }
}
