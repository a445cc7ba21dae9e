// Tells whether a JavaScript variable can become a constant.
import { isDeepStrictEqual } from 'node:util';
import { countRule, kindRule } from './facts.ts';
import { isBlock, isFunction } from './kinds.ts';
import { countLeading } from './lists.ts';
import type { Node, Rule, Span, Tree } from './syntax.ts';

const ASSIGNMENTS = ['assignment_expression', 'augmented_assignment_expression', 'update_expression'];
const VARIABLE = /^(identifier|shorthand_property_identifier(_pattern)?)$/;
const WORD = /[\p{L}\p{N}_$]+/gu;
const WRAPPER = /^(array|object|rest)_pattern$|^(parenthesized|non_null|as)_expression$/;

const named = { has: { nthChild: 1, pattern: '$VARIABLE' } };
const assignment = { ...kindRule(ASSIGNMENTS), ...named, stopBy: 'end' };
const isAssigned = { all: [named, { inside: { inside: { has: assignment } } }] };

/** As much of `canBeConstant` as a rule can say. It searches the whole block once for each declaration. */
export const NEVER_ASSIGNED: Rule = { not: { has: { kind: 'variable_declarator', any: [countRule(1), isAssigned] } } };

/** The rule without `NEVER_ASSIGNED`, for a caller that asks `canBeConstant` instead. Undefined if it has none. */
export function withoutNeverAssigned(rule: Rule): Rule | undefined {
  const { not, ...rest } = rule;
  if (isDeepStrictEqual({ not }, NEVER_ASSIGNED)) return rest;
  const all: unknown[] = Array.isArray(rule.all) ? rule.all : [];
  const others = all.filter((each) => !isDeepStrictEqual(each, NEVER_ASSIGNED));
  return others.length < all.length ? { ...rule, all: others.length > 0 ? others : undefined } : undefined;
}

const indexes = new WeakMap<Tree, Map<string, number[]>>();

function offsetsOf(word: string, tree: Tree): number[] {
  let words = indexes.get(tree);
  if (!words) {
    words = new Map();
    for (const { 0: each, index } of tree.text.matchAll(WORD)) {
      if (!words.has(each)) words.set(each, []);
      words.get(each)?.push(index);
    }
    indexes.set(tree, words);
  }
  return words.get(word) ?? [];
}

/** The variables in the span that are spelled like this one. */
function namesakes(variable: Node, { start, end }: Span): Node[] {
  const { tree, text } = variable;
  const offsets = offsetsOf(text, tree);
  const [from, to] = [start, end].map((limit) => countLeading(offsets, (offset) => offset < limit));
  return offsets
    .slice(from, to)
    .map((offset) => tree.around({ start: offset, end: offset + text.length }))
    .filter((node) => node !== variable && VARIABLE.test(node.kind));
}

/** The whole pattern in which a name is a target, or else the name itself. */
function targetOf(node: Node): Node {
  const { parent } = node;
  if (!parent) return node;
  const isFirst = parent.named[0] === node;
  const isPart = parent.kind === 'pair_pattern' ? !isFirst : parent.kind.endsWith('assignment_pattern') && isFirst;
  return isPart || WRAPPER.test(parent.kind) ? targetOf(parent) : node;
}

function isTargetOf(kinds: string[], node: Node): boolean {
  const target = targetOf(node);
  return target.parent?.named[0] === target && kinds.includes(target.parent.kind);
}

const namesIn = (node: Node): Node[] => (VARIABLE.test(node.kind) ? [node] : node.named.flatMap(namesIn));
const functionOf = (node: Node): Node => (node.parent && !isFunction(node) ? functionOf(node.parent) : node);
const isDeclared = (node: Node) => isTargetOf(['variable_declarator'], node);

function isWritten(node: Node): boolean {
  const loop = targetOf(node).parent;
  const isOwnVariable =
    loop?.kind === 'for_in_statement' && loop.children.some(({ kind }) => /^(let|const)$/.test(kind));
  return !isOwnVariable && isTargetOf([...ASSIGNMENTS, 'for_in_statement'], node);
}

/** Whether each variable of the declaration gets a value at once, and no other later. */
export function canBeConstant(declaration: Node): boolean {
  const { parent } = declaration;
  const block = /^(export_statement|switch_(case|default))$/.test(parent?.kind ?? '') ? parent?.parent : parent;
  if (!block || !(isBlock(block) || block.kind === 'for_statement')) return false;
  // A `var` is seen all over its function, and may be declared there again.
  const home = declaration.kind === 'variable_declaration' ? functionOf(block) : undefined;
  const needsVar = (use: Node) =>
    use.start >= block.end ||
    use.start < block.start ||
    ((isDeclared(use) || use.start < declaration.start) && functionOf(use) === home);
  const isFixed = (variable: Node) =>
    !namesakes(variable, home ?? block).some((use) => isWritten(use) || (home && needsVar(use)));
  return declaration.named
    .filter(({ kind }) => kind === 'variable_declarator')
    .every(
      ({ named: [pattern], children }) =>
        pattern && children.some(({ kind }) => kind === '=') && namesIn(pattern).filter(isDeclared).every(isFixed),
    );
}
