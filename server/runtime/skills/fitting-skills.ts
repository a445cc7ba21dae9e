import type { SessionLog } from '../../agent/log.ts';
import { isUsable } from '../../skills/library.ts';
import { isFindable } from '../../skills/presentation.ts';
import { strongMatches } from '../../skills/ranking.ts';
import type { Skill } from '../../skills/skill.ts';
import type { Workbench } from '../workbench.ts';

const MAX_OFFERS = 3;

/** The few skills that fit a request well, in one of its wordings, and pass their checks. */
export async function fittingSkills(
  wordings: string[],
  bench: Workbench,
  log: SessionLog,
  signal: AbortSignal,
): Promise<Skill[]> {
  const { library, prover } = bench.skills;
  const findable = [...library.catalogue.values()].filter((skill) => isFindable(library, skill));
  const fitting: Skill[] = [];
  for (const skill of new Set(wordings.flatMap((request) => strongMatches(findable, request)))) {
    if (fitting.length === MAX_OFFERS) break;
    const wasUnchecked = library.statusOf(skill).state === 'unchecked';
    const status = await prover
      .settle(skill, bench.callerFor('Check a skill', signal), false)
      .catch(() => library.statusOf(skill));
    if (isUsable(status)) fitting.push(skill);
    if (wasUnchecked && status.state === 'failing')
      log.notice(
        'warning',
        `The skill ${skill.name} fails its checks, so it is not offered. See \`/skills show ${skill.name}\`.`,
      );
  }
  return fitting;
}
