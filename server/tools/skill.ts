import * as z from 'zod/mini';
import { defineTool, described, type ToolContext } from '../agent/tool.ts';
import { KnackError } from '../config/errors.ts';
import { quoteWord } from '../shell/system-shell.ts';
import { changedFiles } from '../skills/drafts.ts';
import { isUsable, type Library } from '../skills/library.ts';
import { assertUsable, isFindable, oneLine, presentFile, presentSkill } from '../skills/presentation.ts';
import { rank } from '../skills/ranking.ts';
import { type Application, describeApplied } from '../skills/recipe-report.ts';
import { flagOf } from '../skills/requirements.ts';
import { dependenciesOf, manifestShape, type Skill, skillFileIn } from '../skills/skill.ts';
import type { ToolResult } from '../store/events.ts';
import { shownDiffs } from '../workspace/diffs.ts';
import { runCommand } from './run-command.ts';
import { writeSkill } from './skill-writing.ts';

const SEARCH_RESULTS = 8;
const CARD_KINDS = { search: 'search', view: 'read', apply: 'other', create: 'edit', patch: 'edit' } as const;
const text = z.optional(z.string());

const input = z.object({
  action: z.enum(['search', 'view', 'apply', 'create', 'patch']),
  name: text,
  query: text,
  args: z.optional(described(z.array(z.coerce.string()), "A script's arguments, or a rewrite's paths")),
  preview: z.optional(z.boolean()),
  skip: z.optional(z.array(z.int())),
  description: text,
  body: text,
  files: z.optional(z.array(z.object({ path: z.string(), content: z.string() }))),
  ...manifestShape,
  file: text,
  old_string: text,
  new_string: text,
  reason: z.optional(z.string().check(z.maxLength(300))),
});

/** Applying or changing a skill goes by all that is on disk now. Looking needs less. */
function currentFor(action: string, name: string | undefined, library: Library): Library {
  if (action === 'search') return library.catchUp(() => false);
  const known = action === 'view' ? library.catalogue.get(name ?? '') : undefined;
  if (!known || dependenciesOf(known).length > 0) return library.refresh();
  return library.catchUp((skill) => skill.name === name);
}

function search(query: string, { skills: { library } }: ToolContext): string {
  const findable = [...library.catalogue.values()].filter((skill) => isFindable(library, skill));
  const isOpen = (skill: Skill) => {
    const status = library.statusOf(skill);
    return isUsable(status) || status.state === 'unchecked';
  };
  const found = (query.trim() ? rank(findable, query).map(({ skill }) => skill) : findable).slice(
    0,
    SEARCH_RESULTS * 3,
  );
  return found.filter(isOpen).slice(0, SEARCH_RESULTS).map(oneLine).join('\n') || 'No skill matches.';
}

/** A failing or stale skill can be looked at, so that it can be repaired. */
async function view(skill: Skill, file: string | undefined, context: ToolContext): Promise<string> {
  const { library, prover, curator } = context.skills;
  const status = await prover.settle(skill, context, false);
  if (!['failing', 'stale', 'unchecked'].includes(status.state)) assertUsable(skill, status);
  if (file) return presentFile(library, skill, file);
  if (isUsable(status) && skill.kind === 'guide' && !skill.manifest.run) curator.noteUse(skill);
  return (
    presentSkill(library, skill) +
    (isUsable(status) ? '' : `\nDo not rely on it. It is ${status.state}: ${status.reason}`)
  );
}

async function apply(skill: Skill, application: Application, context: ToolContext): Promise<ToolResult> {
  const { skills, workspace, config } = context;
  const { run } = skill.manifest;
  assertUsable(skill, await skills.prover.settle(skill, context, true));
  if (skill.kind === 'recipe') {
    const applied = await skills.recipes.apply(skill.name, application, context);
    const files = applied.files.map((file) => ({ ...file, path: workspace.targetAt(file.path).path }));
    return {
      ok: true,
      output: describeApplied(applied, application),
      diffs: application.isPreview || files.length === 0 ? undefined : shownDiffs(files),
    };
  }
  if (!run) return { ok: true, output: await view(skill, undefined, context) };
  if (application.isPreview)
    return { ok: true, output: `It would run: ${[run, ...application.paths.map(quoteWord)].join(' ')}` };
  const { command, env } = skills.prover.prepare(skill, run);
  // Whoever approves the command has not seen the script, if the model wrote it.
  const scripts = skills.library.isPersons(skill)
    ? []
    : changedFiles(new Map(), skills.library.filesOf(skill)).filter(({ path }) => !skillFileIn([path]));
  const diffs = scripts.map((diff) => ({ ...diff, path: `${env.SKILL_DIR}/${diff.path}` }));
  const request = {
    command: [command, ...application.paths.map(quoteWord)].join(' '),
    cwd: workspace.project.workspace,
    env,
    diffs,
    isJob: false,
  };
  const result = await runCommand(request, config.shell.timeout_seconds, context);
  skills.curator.noteUse(skill);
  return result;
}

export const skill = defineTool({
  name: 'skill',
  description:
    'Use saved skills. Create one for a procedure or script worth reusing: run is the command that apply calls, ' +
    'and checks are commands that must pass, such as "node scripts/test.js".',
  input,
  card: ({ action, name = '', query = '', preview }) => ({
    title:
      action === 'search'
        ? `Search skills for ${query || name}`
        : `${preview ? 'Preview' : action.replace(/^./, (first) => first.toUpperCase())} skill ${name}`,
    kind: CARD_KINDS[action],
    locations: [],
  }),
  async run({ action, name, query, args = [], preview = false, skip = [], files, reason, ...edit }, context) {
    const library = currentFor(action, name?.toLowerCase(), context.skills.library);
    if (action === 'search') return { ok: true, output: search(query ?? name ?? '', context) };
    if (!name) throw new KnackError('invalid', `To ${action} a skill, give its name.`);
    if (action === 'create' || action === 'patch') {
      if (context.isUnattended)
        throw new KnackError('invalid', 'Skills are written only in a session with the user. Put it in your report.');
      const contents = Object.fromEntries(
        (files ?? []).map(({ path, content }) => [path.replace(/^\.\//, ''), content]),
      );
      return writeSkill(action, name, { ...edit, files: contents }, reason, context);
    }
    const chosen = library.get(name);
    const isByUser = context.isUsersCall ?? false;
    if (!isByUser && flagOf(chosen, 'disable-model-invocation', false) && !context.log.state.skills.has(chosen.hash))
      throw new KnackError('invalid', `Only the user may call ${name}, with /${name}.`);
    if (action === 'view') return { ok: true, output: await view(chosen, edit.file, context) };
    return apply(chosen, { paths: args, skip, isPreview: preview, isByUser }, context);
  },
});
