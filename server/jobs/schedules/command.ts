// /cron.

import { parseJson } from '../../config/validate.ts';
import type { CommandContext } from '../../runtime/commands/table.ts';
import { inChat } from '../../runtime/markup.ts';
import { firstWord } from '../../runtime/words.ts';
import { CHAT } from '../inbox-voice.ts';
import { ScheduleActions } from './actions.ts';
import type { Wish } from './draft.ts';

const USAGE = [
  '- `/cron`: list the schedules',
  '- `/cron add WORDS`, as in `/cron add every weekday at 9, list the new TODOs`: the model drafts it, and you approve',
  '- `/cron add NAME KEY=VALUE... PROMPT`, with `every=2h`, `in=30m`, `at=09:00` or `cron="0 9 * * 1-5"`',
  '- `/cron show NAME`, and likewise `run`, `pause`, `resume` and `remove`',
  '- `/cron heartbeat`: check what HEARTBEAT.md lists, every 30 minutes or as `every=` says',
].join('\n');
const SETTING = /^(\w+)=(?:["“']([^"”']*)["”']|(\S+))\s*/;

/** The settings at the start of the text, and what follows them. `draft` checks the keys and values. */
function settingsIn(text: string): [Wish, string] {
  const [all, given = '', quoted, bare = ''] = text.match(SETTING) ?? [];
  if (!all) return [{}, text];
  const key = given.toLowerCase();
  const value = quoted ?? bare;
  const [others, rest] = settingsIn(text.slice(all.length));
  return [{ [key]: /^(max_|paused$)/.test(key) ? (parseJson(value) ?? value) : value, ...others }, rest];
}

export async function cronCommand(
  argument: string,
  { session, signal }: CommandContext,
): Promise<string | { prompt: string }> {
  const actions = new ScheduleActions(session.runtime, CHAT, session.project.cwd);
  const [word, rest] = firstWord(argument);
  const verb = word.toLowerCase();
  if (verb === '' || verb === 'list') return inChat(() => actions.list());
  if (verb === 'heartbeat') {
    const [wish, more] = settingsIn(rest);
    return more ? USAGE : inChat(() => actions.addHeartbeat(wish));
  }
  if (!rest) return USAGE;
  if (verb === 'run') return inChat(() => actions.run(rest, signal));
  if (verb === 'show' || verb === 'pause' || verb === 'resume' || verb === 'remove')
    return inChat(() => actions[verb](rest));
  if (verb !== 'add') return USAGE;

  const [name, terms] = firstWord(rest);
  const [wish, prompt] = settingsIn(terms);
  if (prompt === terms)
    return { prompt: `Schedule this with the schedule tool (see find_tool), and do not do it now: ${rest}` };
  return inChat(() => actions.add(actions.draft(name, { ...wish, prompt: prompt || undefined })));
}
