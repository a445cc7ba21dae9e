// The facts that make an episode worth a review. They are read from exit codes and the user's words, by code.

import { shortened } from '../config/shortened.ts';
import type { Skill } from '../skills/skill.ts';
import type { Outcome, Signal } from '../store/episodes.ts';
import { areAlike, gistOf, workIn } from './command-words.ts';
import { type CommandStep, type Episode, type Step, workOf } from './episode.ts';
import { asksForSkill, statedRuleIn } from './stated-rules.ts';

const QUOTED_CHARS = 120;
const NOT_FOUND = 127;

const quoted = (text: string) => JSON.stringify(shortened(text, QUOTED_CHARS));

const isGit = ([program]: string[]) => program === 'git';

const mends = (passed: CommandStep, failed: CommandStep) =>
  passed.exitCode === 0 && (failed.exitCode === NOT_FOUND || areAlike(failed.command, passed.command));

/** The failures that no later command made good. */
function openFailures(steps: Step[]): CommandStep[] {
  const work = workOf(steps);
  return work.filter(
    (step, index) => step.exitCode !== 0 && !work.slice(index + 1).some((later) => mends(later, step)),
  );
}

/** The failure may lie in the turn before, after which the user gave a hint. */
function recoveryIn(
  { steps }: Episode,
  previous: Episode | undefined,
): { failed: CommandStep; passed: CommandStep } | undefined {
  const work = [...openFailures(previous?.steps ?? []), ...workOf(steps)];
  for (const [index, failed] of work.entries()) {
    const passed = failed.exitCode !== 0 && work.slice(index + 1).findLast((later) => mends(later, failed));
    if (passed) return { failed, passed };
  }
  return undefined;
}

export function signalsOf(episode: Episode, previous: Episode | undefined): Signal[] {
  const { request, steps, kept } = episode;
  const signals: Signal[] = [];
  const recovery = kept.skill ? undefined : recoveryIn(episode, previous);
  if (recovery)
    signals.push({
      kind: 'recovery',
      fact: `${quoted(recovery.failed.command)} failed, and then ${quoted(recovery.passed.command)} passed.`,
    });
  for (const step of steps)
    if (step.kind === 'refusal')
      signals.push({ kind: 'refusal', fact: `The user refused ${quoted(step.title)}: ${quoted(step.reason)}` });

  const steers = steps.flatMap((step) => (step.kind === 'steer' ? step.words : []));
  const rule = statedRuleIn(request, previous !== undefined) ?? statedRuleIn(steers.join('\n'), true);
  if (rule && !kept.memory) signals.push({ kind: 'rule', fact: `The user said: ${quoted(rule)}` });
  if (!kept.skill && [request, ...steers].some(asksForSkill))
    signals.push({ kind: 'request', fact: 'The user asked for this to be learned.' });
  return signals;
}

/** Names a run of two or more different commands that passed, so that it can be known again. */
export function procedureOf({ steps }: Episode): string | null {
  const parts = steps.flatMap((step) => (step.kind === 'command' && step.exitCode === 0 ? workIn(step.command) : []));
  const gists = [...new Set(parts.map(gistOf))];
  return gists.length > 1 && !parts.every(isGit) ? gists.join(', ') : null;
}

/** The command that showed the work to be right: the one that had failed, or else the last that passed. */
export function checkOf(episode: Episode): CommandStep | undefined {
  const passed = workOf(episode.steps).filter(({ exitCode }) => exitCode === 0);
  const isCheck = ({ command }: CommandStep) => /test|check|lint|build|verify|spec|tsc/.test(command);
  return recoveryIn(episode, undefined)?.passed ?? passed.findLast(isCheck) ?? passed.at(-1);
}

/** How the work went once a skill was in use. Undefined where the exit codes do not say. */
export function outcomeAfter(
  { name, body }: Pick<Skill, 'name' | 'body'>,
  { steps, ending }: Episode,
): Outcome | undefined {
  if (ending !== 'done') return ending === 'circling' ? 'harmed' : undefined;
  const uses = steps.filter((step) => step.kind === 'skill').filter((step) => step.name === name);
  // A commit that passes, or a push that fails, says nothing of a guide to the tests.
  const isRelevant = ({ command }: CommandStep) => /\bgit /.test(body) || !workIn(command).every(isGit);
  const later = workOf(steps.slice(uses[0] ? steps.indexOf(uses[0]) : 0)).filter(isRelevant);
  const exitCode = later.at(-1)?.exitCode ?? uses.at(-1)?.exitCode;
  if (exitCode === undefined) return undefined;
  if (exitCode !== 0) return 'harmed';
  return openFailures(later).length === 0 && !uses.at(-1)?.exitCode ? 'helped' : undefined;
}
