import { distinct } from './lists.ts';
import type { Recipe, RuleDocument } from './types.ts';

/** One of these texts must occur. Undefined if nothing is known. */
type Requirement = string[] | undefined;

const rarity = (texts: string[]): number => Math.min(...texts.map(({ length }) => length));

function strictest(requirements: Requirement[]): Requirement {
  return requirements.filter((texts) => texts !== undefined).sort((a, b) => rarity(b) - rarity(a))[0];
}

function either(requirements: Requirement[]): Requirement {
  return requirements.length > 0 && requirements.every((texts) => texts !== undefined)
    ? distinct(requirements.flat())
    : undefined;
}

const longest = (texts: string[]): Requirement => strictest(texts.filter(Boolean).map((text) => [text]));

function requiredByRegex(regex: string): Requirement {
  // Flags, coded characters and nested classes change what the plain characters around them mean.
  if (/\(\?[a-z]*[ix]|(?<!\\)\\[xuUpP]|(?<!\\)\[[^\]]*\[/.test(regex)) return undefined;
  const choices = regex.match(/^\^\(\?:([\w|]+)\)\$$/)?.[1];
  if (choices) return either(choices.split('|').map((choice) => longest([choice])));
  const runs = [''];
  let depth = 0;
  for (const piece of regex.match(/\\.|\[\^?\]?(?:\\.|[^\]])*\]|\{[^}]*\}|./gsu) ?? []) {
    if (piece === '(') depth++;
    if (piece === ')') depth--;
    if (piece === '|' && depth === 0) return undefined;
    const run = runs.pop() ?? '';
    if (depth === 0 && /^(\\\W|[^\\^$.*+?()[{\n])$/u.test(piece)) runs.push(run + piece.replace(/^\\/, ''));
    else runs.push(/^[?*{]/.test(piece) ? run.replace(/.$/u, '') : run, '');
  }
  return longest(runs);
}

/** All of them must be met. */
function requirementsOf(rule: unknown): Requirement[] {
  if (typeof rule !== 'object' || rule === null) return [];
  const { regex, pattern, all, any, has, inside, follows, precedes } = rule as Record<string, unknown>;
  const words = typeof pattern === 'string' ? (pattern.replace(/\$+[A-Z0-9_]*/g, ' ').match(/\w+/g) ?? []) : [];
  return [
    typeof regex === 'string' ? requiredByRegex(regex) : undefined,
    ...words.map((word) => [word]),
    Array.isArray(any) ? either(any.map(requiredByRule)) : undefined,
    ...[...(Array.isArray(all) ? all : []), has, inside, follows, precedes].flatMap(requirementsOf),
  ];
}

const requiredByRule = (rule: unknown): Requirement => strictest(requirementsOf(rule));

/** A file that holds none of these texts has no match. Undefined if any file may have one. */
export function requiredTexts({ rules }: Pick<Recipe, 'rules'>): string[] | undefined {
  return either(rules.map(({ rule }) => requiredByRule(rule)));
}

const known = new WeakMap<object, Requirement[]>();

/** Tells without parsing that a rule has no match. It is asked for every file of a search. */
export function mayMatch({ rule }: RuleDocument, text: string): boolean {
  const requirements = known.get(rule) ?? requirementsOf(rule);
  known.set(rule, requirements);
  return requirements.every((texts) => texts?.some((part) => text.includes(part)) ?? true);
}
