// HEARTBEAT.md: a checklist that is worth a model call only if it lists something, and a word only if that matters.

import { InstructionReader } from '../../agent/instruction-reader.ts';
import { KnackError } from '../../config/errors.ts';
import type { Home } from '../../config/home.ts';
import { pathIn } from '../../config/saved-text.ts';
import { realPath } from '../../policy/paths.ts';
import { Territory } from '../../policy/territory.ts';
import type { ScheduleState } from '../../store/schedules.ts';
import type { Project } from '../../workspace/project.ts';
import { MAX_PROMPT_CHARS } from './entry.ts';

export const HEARTBEAT_FILE = 'HEARTBEAT.md';
const DAY_MS = 86_400_000;
const ALL_WELL = 'HEARTBEAT_OK';
const MARKS = '[^\\p{L}\\p{N}]*';
const ALL_WELL_AT_AN_END = new RegExp(`^${MARKS}${ALL_WELL}|${ALL_WELL}${MARKS}$`, 'u');
/** Models add a line to say that they looked. */
const MAX_SMALL_TALK_CHARS = 300;

const COMMENT = /<!--.*?(-->|$)/gs;
const FRONT_MATTER = /^---[ \t]*\n(\w+:.*\n([ \t].*\n|\n)*)+---[ \t]*$/m;
const UNDERLINED_HEADING = /^ {0,3}[^\s*+-].*\n {0,3}(=+|-{3,})[ \t]*$/gm;
/** A heading, a fence, or a list item or rule with no words. */
const BARE_LINE = /^\s*(#(?!\d).*|(```|~~~)\w*|(\d+[.)])?[\s*+_>-]*(\[[ x]?\])?)$/i;

function listsSomething(text: string): boolean {
  const body = text.search(FRONT_MATTER) === 0 ? text.replace(FRONT_MATTER, '') : text;
  return body
    .replace(UNDERLINED_HEADING, '')
    .split('\n')
    .some((line) => !BARE_LINE.test(line.trim()));
}

/** Undefined if there is nothing to check. It comes with the repository, so it is screened as AGENTS.md is. */
export function readChecklist(home: Home, { workspace, repository }: Project): string | undefined {
  const reader = new InstructionReader(new Territory(workspace, repository, realPath(home.base), home.output), []);
  reader.read(pathIn(workspace, HEARTBEAT_FILE));
  const spoilt = reader.instructions.find(({ problem }) => problem);
  if (spoilt) throw new KnackError('invalid', `${spoilt.path} was ${spoilt.problem}.`);
  const text = reader.instructions.map((each) => each.text.replace(COMMENT, '').trim()).join('\n\n');
  if (text.length > MAX_PROMPT_CHARS)
    throw new KnackError('invalid', `${HEARTBEAT_FILE} is over ${MAX_PROMPT_CHARS} characters. Shorten it.`);
  return listsSomething(text) ? text : undefined;
}

/** Silence does not tell whether a problem has gone or is unchanged, so after a day it is news again. */
export function recentReport(state: ScheduleState | undefined): string | null {
  return state && Math.abs(Date.now() - state.reportedAt) < DAY_MS ? state.lastReport : null;
}

export function heartbeatBrief(lastReport: string | null): string {
  const task = `Go through the checklist below. If nothing in it needs the user's attention, answer only ${ALL_WELL}. Otherwise say briefly what does, without that word.`;
  if (!lastReport) return task;
  return `${task} The user has been told this already, so it needs attention only if it has changed:\n${lastReport.slice(0, 2000).replace(/^/gm, '> ')}`;
}

export function isQuiet(answer: string, lastReport: string | null): boolean {
  const rest = answer.replace(ALL_WELL_AT_AN_END, '');
  return answer === lastReport || (rest !== answer && rest.length <= MAX_SMALL_TALK_CHARS);
}
