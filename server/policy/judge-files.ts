import type { Grant } from '../store/grants.ts';
import { isInside } from './paths.ts';
import type { Target } from './territory.ts';
import { GRANTED, isGranted, type Rules, type Verdict } from './verdict.ts';

const EDITS: Grant = { kind: 'edits', pattern: '*' };

function askUnlessGranted(rules: Rules, grant: Grant, reason?: string): Verdict {
  return isGranted(rules, grant) ? GRANTED : { decision: 'ask', reason, always: [grant] };
}

export function judgeRead(rules: Rules, target: Target): Verdict {
  const { territory } = rules;
  const concern = territory.readConcern(target);
  if (!concern) return { decision: 'allow' };
  const inGrantedFolder = rules.grants.some(({ kind, pattern }) => kind === 'read' && isInside(pattern, target.real));
  if (inGrantedFolder && !territory.isSecret(target.real)) return GRANTED;
  return askUnlessGranted(rules, { kind: 'read', pattern: target.real }, concern);
}

function judgeWrite(rules: Rules, target: Target): Verdict {
  if (rules.mode === 'plan') return { decision: 'deny', reason: 'plan mode allows no edits' };
  const concern = rules.territory.writeConcern(target);
  if (concern) return askUnlessGranted(rules, { kind: 'write', pattern: target.real }, concern);
  return rules.mode === 'ask' ? askUnlessGranted(rules, EDITS) : { decision: 'allow', basis: `${rules.mode} mode` };
}

/** One verdict for all: the strictest, with all that "always" would have to cover. */
export function judgeWrites(rules: Rules, targets: Target[]): Verdict {
  const verdicts = targets.map((target) => judgeWrite(rules, target));
  const asking = verdicts.filter((verdict) => verdict.decision === 'ask');
  const always = new Map(asking.flatMap((verdict) => verdict.always).map((grant) => [grant.pattern, grant]));
  if (asking.length > 0)
    return { decision: 'ask', reason: asking.find(({ reason }) => reason)?.reason, always: [...always.values()] };
  return verdicts[0] ?? { decision: 'allow' };
}

export function judgeWorktree(rules: Rules): Verdict {
  if (rules.mode === 'plan') return { decision: 'deny', reason: 'plan mode allows no worktree' };
  return askUnlessGranted(rules, { kind: 'worktrees', pattern: '*' }, 'git notes a worktree in .git');
}

export function judgeSkillChange({ mode }: Rules, isPersons: boolean): Verdict {
  if (mode === 'plan') return { decision: 'deny', reason: 'plan mode allows no edits' };
  if (isPersons) return { decision: 'ask', reason: 'a person wrote or edited this skill', always: [] };
  return { decision: 'allow', basis: "Knack's own skill" };
}
