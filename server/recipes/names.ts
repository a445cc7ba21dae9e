// Tells the uses of one name from its namesakes: a variable is no field, and a lifetime no variable.
import { allOf, kindRule, textRule } from './facts.ts';
import { isFunction, isKey, isMember, isNamespace, isToken, NAME_KINDS } from './kinds.ts';
import { areEqual, distinct } from './lists.ts';
import { hasKind, kindsIn, type Node, type Rule } from './syntax.ts';
import { isCompound } from './tokens.ts';

const MEMBER_KINDS = 'field_identifier property_identifier';
const BINDING = /parameter|declarator$|^let_declaration$|_pattern$|^var_spec$|^for_|^catch_clause$/;

// These read the signs beside a name, so they also hold among the bare tokens of a macro.
const AFTER_DOT = { follows: { regex: '^\\.$' } };
const AFTER_TICK = { follows: { regex: "^'$" } };
const BEFORE_BANG = { precedes: { regex: '^!$' } };
const BEFORE_LIST = { precedes: { regex: '^[(<]\\S|^\\(' } };

const KEYWORD = { inside: { kind: 'keyword_argument' }, precedes: { regex: '^=$' } };

const is = (rule: Rule) => (node: Node) => node.matches(rule);
const isMemberName = (node: Node) => /^(field|property)_/.test(node.kind) || is(AFTER_DOT)(node);
const isFunctionName = (node: Node) =>
  is(BEFORE_LIST)(node) || (node.parent?.named.at(-1) === node && is(BEFORE_LIST)(node.parent));

function isBinding(node: Node): boolean {
  const target = node.parent?.kind === 'expression_list' ? node.parent : node;
  const { parent } = target;
  if (!parent) return false;
  if (/^(assignment|short_var_declaration|range_clause)$/.test(parent.kind)) return parent.named[0] === target;
  return BINDING.test(parent.kind) && !/^(=|in|of)$/.test(node.sibling(-1)?.text ?? '');
}

/** Where the nearest function that declares the name does so. */
function bindingsOf(node: Node): Node[] {
  if (node.kind !== 'identifier' || isMemberName(node)) return [];
  const rule = { kind: 'identifier', ...textRule([node.text], true) };
  for (let at = node.parent; at; at = at.parent) {
    const names = isFunction(at) ? at.native.findAll({ rule }) : [];
    const bindings = names.map((each) => node.tree.wrap(each)).filter(isBinding);
    if (bindings.length > 0) return bindings;
  }
  return [];
}

/** Whether a function around the name declares it as a variable or a parameter. */
export const isLocal = (node: Node): boolean => bindingsOf(node).length > 0;

const isParameter = (node: Node) => bindingsOf(node).some(({ parent }) => parent?.kind.includes('parameter'));

/** Grammars give a qualified name one kind where it is a value, and another where it is a type. */
const QUALIFIED = [
  'scoped_identifier scoped_type_identifier',
  'selector_expression qualified_type',
  'member_expression nested_type_identifier',
];

/** The kinds of the nodes. What is done to the names of a module is done to its values and its types alike. */
export function kindsOf(nodes: Node[]): string[] {
  const kinds = nodes.map(({ kind }) => kind);
  const owners = nodes.map(({ named }) => named[0]);
  const [owner] = owners;
  const twins = QUALIFIED.find((pair) => pair.split(' ').includes(kinds[0] as string));
  const isOfModule = twins && owner && areEqual(owners.map((each) => each?.text)) && isNamespace(owner);
  return distinct([...kinds, ...(isOfModule ? kindsIn(owner.tree.language, twins) : [])]);
}

const isOwner = (node: Node) => node.parent !== undefined && isMember(node.parent) && node.parent.named[0] === node;

/** The places where a word is the name that the nodes are. A rename also reaches where it is declared or imported. */
export function namesakesRule(nodes: Node[], isRename: boolean): Rule {
  const { tree, text } = nodes[0] as Node;
  const { language } = tree;
  const hasMacros = hasKind(language, 'token_tree');
  const ownKinds = distinct(nodes.map(({ kind }) => kind));
  if (text.startsWith('#')) return kindRule(ownKinds);
  const apart: Rule[] = [];
  for (const mark of hasMacros ? [AFTER_TICK, BEFORE_BANG] : []) {
    if (nodes.every(is(mark)) && !(mark === BEFORE_BANG && isCompound(text))) return allOf([kindRule(ownKinds), mark]);
    if (!nodes.some(is(mark)) && !isCompound(text)) apart.push({ not: mark });
  }
  const isDistinctive = isRename && (isCompound(text) || /^[A-Z]/.test(text));
  const allKinds = distinct([...ownKinds, ...kindsIn(language, NAME_KINDS)]);
  const members = nodes.filter(isMemberName);
  const bare = nodes.filter((node) => !isMemberName(node));
  const memberKinds = kindsIn(language, MEMBER_KINDS);

  if (nodes.every(isLocal)) {
    // The `a` of `f(a=1)` follows the rename of a parameter, but not that of a variable.
    const sparesKeys = hasKind(language, 'keyword_argument') && !nodes.some((node) => isKey(node) || isParameter(node));
    return allOf([kindRule(ownKinds), { not: AFTER_DOT }, sparesKeys ? { not: KEYWORD } : {}, ...apart]);
  }
  if (hasKind(language, 'package_identifier') && nodes.every(isOwner) && isNamespace(nodes[0] as Node))
    return kindRule(['identifier', 'package_identifier']);
  if (isDistinctive) return allOf([kindRule(allKinds), ...apart]);
  // Where members have no kind of their own, a class also reaches them without a dot.
  const isImplicit = hasKind(language, 'field_access') && !nodes.every(isFunctionName);
  if (members.length > 0 && bare.every(isFunctionName) && !isImplicit) {
    const dotted = hasMacros || memberKinds.length === 0 ? [{ kind: 'identifier', ...AFTER_DOT }] : [];
    const isCalled = bare.length > 0 || (memberKinds.length === 0 && nodes.some(isFunctionName));
    const functions = isCalled ? [{ kind: 'identifier', ...BEFORE_LIST }] : [];
    const any = [...memberKinds.map((kind) => ({ kind })), ...dotted, ...functions];
    return any.length === 1 ? (any[0] as Rule) : { any };
  }
  // A token may be a type as well as a value.
  const types = bare.some(isToken) && /^[A-Z]/.test(text) ? ['type_identifier'] : [];
  const kinds = distinct([...ownKinds, ...types, ...(members.length > 0 ? memberKinds : [])]);
  return allOf([kindRule(kinds), members.length === 0 && hasMacros ? { not: AFTER_DOT } : {}, ...apart]);
}
