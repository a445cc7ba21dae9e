import { termsOf } from '../skills/ranking.ts';
import type { Skill } from '../skills/skill.ts';
import { commandsIn } from './named-commands.ts';

function overlap(a: Set<string>, b: Set<string>): number {
  const shared = [...a].filter((term) => b.has(term)).length;
  return shared / Math.max(1, a.size + b.size - shared);
}

const known = new WeakMap<Skill, Record<'purpose' | 'steps' | 'commands', Set<string>>>();

function traitsOf(skill: Skill) {
  const traits = known.get(skill) ?? {
    purpose: termsOf(`${skill.name} ${skill.description}`),
    steps: termsOf(skill.body),
    commands: new Set(commandsIn(skill.body).map((words) => words.join(' '))),
  };
  known.set(skill, traits);
  return traits;
}

/** Two guides say the same if they serve a like purpose with the same commands, or are nearly the same text. */
export function isNearDuplicate(first: Skill, second: Skill): boolean {
  if (first.kind !== 'guide' || second.kind !== 'guide') return false;
  const a = traitsOf(first);
  const b = traitsOf(second);
  const purpose = overlap(a.purpose, b.purpose);
  const steps = overlap(a.steps, b.steps);
  const commands = overlap(a.commands, b.commands);
  const differInCommands = a.commands.size > 0 && b.commands.size > 0 && commands < 0.5;
  if (differInCommands) return false;
  return steps >= 0.8 || (purpose >= 0.6 && steps >= 0.4) || (commands === 1 && (purpose >= 0.4 || steps >= 0.5));
}
