// /skills, /learn and /learned.

import { inChat } from '../markup.ts';
import { learnFromGit } from '../skills/learning-actions.ts';
import { type Outcome, SkillActions } from '../skills/skill-actions.ts';
import type { CommandContext } from './table.ts';

const USAGE =
  'Send `/skills` to list them, or `/skills ACTION NAME` with show, history, rollback, check, share, archive or restore.';

export async function skillsCommand(argument: string, { bench, signal }: CommandContext): Promise<string> {
  const [action = '', name = '', version] = argument.toLowerCase().split(/\s+/);
  const actions = new SkillActions(bench.skills, bench.callerFor('/skills', signal));
  bench.learnSecrets();
  const table = new Map<string, () => Outcome | Promise<Outcome>>([
    ['show', () => actions.show(name)],
    ['history', () => actions.history(name)],
    ['rollback', () => actions.rollback(name, version ? Number(version) : undefined)],
    ['share', () => actions.share(name)],
    ['archive', () => actions.archive(name, true)],
    ['restore', () => actions.archive(name, false)],
  ]);
  if (action === '' || action === 'list') return inChat(() => actions.list());
  if (action === 'check') return inChat(() => actions.check(name || undefined));
  const run = name ? table.get(action) : undefined;
  return run ? inChat(run) : USAGE;
}

export function learnCommand(argument: string, { bench, signal }: CommandContext): Promise<string> {
  const revision = argument.replace(/^--commit\s+/, '') || undefined;
  return inChat(() => learnFromGit(bench, revision, (name) => `/${name}`, signal));
}

export async function learnedCommand(argument: string, { session, bench, signal }: CommandContext): Promise<string> {
  const { LEARNED_ACTIONS, LearnedActions } = await import('../skills/learned-actions.ts');
  const actions = new LearnedActions(session.runtime, bench, session.settings, bench.callerFor('/learned', signal));
  const [, word, number] = argument.toLowerCase().match(/^(\w+)\s+#?(\d{1,9})$/) ?? [];
  const action = LEARNED_ACTIONS.find((each) => each === word);
  if (action) return inChat(() => actions[action](Number(number)));
  if (/^(list)?$/i.test(argument)) return actions.list().text;
  return 'Send `/learned` for the list, or with show, approve, reject or undo and a number.';
}
