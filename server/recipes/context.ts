// Chooses the facts that say where a fix applies: as few as the evidence asks for.
import { type Fact, follow, holds, isBrief, type Step, surroundings } from './facts.ts';
import { isCall, isComment, isKey, isList, isLiteral, isMember, isName, isToken } from './kinds.ts';
import { areEqual, distinct } from './lists.ts';
import { kindsIn, type Node } from './syntax.ts';
import { wordsOf } from './tokens.ts';

const LITERAL_KINDS = `string template_string number integer float true false null none nil undefined int_literal
  float_literal interpreted_string_literal raw_string_literal string_literal integer_literal boolean_literal char_literal
  rune_literal character_literal decimal_integer_literal decimal_floating_point_literal null_literal`;

const CONSTANT = /^[A-Z][A-Z0-9_]+$/;

/** The extra cost of what lies outside a node's statement, or says nothing for another reason. */
export const REMOTE = 10;

export interface Clue extends Fact {
  /** A word, a sign beside a token, a node's role in its parent, the shape of something near, or one of the few values seen. */
  sort: 'word' | 'sign' | 'role' | 'shape' | 'choice';
  /** The lower, the likelier that this is the reason for an edit and no accident. */
  cost: number;
  node: Node;
}

export const isInside = ({ path }: Clue) => path.every(({ move }) => typeof move === 'number');
const climbs = (path: Step[]) => path.every(({ move }) => move === 'up');

/** Names what is called, or a key: such words say more about a place than the values in it. */
export function isTitle(node: Node): boolean {
  const { parent } = node;
  if (isToken(node)) return /^(\.|::)$/.test(node.sibling(-1)?.kind ?? '') || /^[(!]/.test(node.sibling(1)?.text ?? '');
  if (!parent || isList(parent)) return false;
  if (isKey(node) || (/^jsx_\w+_element/.test(parent.kind) && parent.named[0] === node)) return true;
  if (isCall(parent)) return parent.named.at(-2) === node;
  return isMember(parent) && parent.named.at(-1) === node;
}

function costOfWord(node: Node): number {
  if (isTitle(node)) return -1.5;
  return isLiteral(node) ? 3 : 1;
}

/** What all the nodes have in common, likeliest reason first. */
export function sharedClues(nodes: Node[]): Clue[] {
  const clues: Clue[] = [];
  for (const { path, node, isRemote } of surroundings(nodes[0] as Node)) {
    const column = nodes.map((each) => follow(each, path));
    if (!column.every((each) => each !== undefined)) continue;
    // Nodes that stand in one list have its surroundings in common anyway.
    const isGiven = nodes.length > 1 && areEqual(column);
    const add = (sort: Clue['sort'], cost: number, test: Omit<Fact, 'path'>) => {
      const fromEnd = path.filter(({ move }) => move === 2 || move === -2).length;
      const clue = {
        ...test,
        path,
        sort,
        node,
        cost: path.length + cost + fromEnd / 10 + (isRemote || isGiven ? REMOTE : 0),
      };
      if (nodes.every((each) => holds(clue, each))) clues.push(clue);
    };
    const kinds = distinct(column.map(({ kind }) => kind));
    const texts = distinct(column.map(({ text }) => text.replaceAll("'", '"')));
    if (column.some(({ isNamed }) => !isNamed)) {
      if (texts.length === 1 && !/^[,;()[\]{}]$/.test(node.text)) add('sign', 1, { texts });
      continue;
    }
    if (path.length === 0 && column.every((each) => isName(each) && CONSTANT.test(each.text)))
      add('shape', 2, { regex: CONSTANT.source });
    const isAncestor = climbs(path);
    if (path.length > 0 && kinds.length === 1) add(isAncestor ? 'role' : 'shape', isAncestor ? 0 : 3, { kinds });
    if (path.length > 0 && kinds.length > 1) add('choice', 6, { kinds });
    if (column.every(isLiteral))
      add('shape', 2.5, {
        kinds: distinct([...kinds, ...kindsIn(node.tree.language, LITERAL_KINDS)]),
      });
    if (isAncestor && node.parent) {
      const index = node.parent.named.indexOf(node);
      for (const position of [index, index - node.parent.named.length])
        add('role', path.length === 0 ? 1.5 : 4.5, { position });
    }
    if (isList(node) && !(isAncestor && path.length > 0 && isToken(nodes[0] as Node)))
      add('shape', 2.5, { count: node.named.length });
    if ((isAncestor && path.length > 0) || !column.every(isBrief) || isComment(node) || wordsOf(node.text).length === 0)
      continue;
    if (!isName(node) && !isLiteral(node) && node.named.length > 0) continue;
    const cost = costOfWord(node);
    if (areEqual(texts)) add('word', cost, { texts });
    else if (isName(node)) add('choice', cost + (texts.length < nodes.length ? 4 : 7), { texts });
  }
  return clues.sort((a, b) => a.cost - b.cost);
}

/** What all the `others` have in common and none of the nodes has, as facts that the nodes fulfil. */
export function contrasts(nodes: Node[], others: Node[]): Clue[] {
  return sharedClues(others)
    .filter((clue) => clue.sort !== 'choice' && !nodes.some((node) => holds(clue, node)))
    .map((clue) => ({ ...clue, isNegated: true }));
}

/** A few clues that together rule out as many of the unwanted nodes as they can, and the nodes that remain. */
export function separate(clues: Clue[], unwanted: Node[], limit = 3): { chosen: Clue[]; remaining: Node[] } {
  const chosen: Clue[] = [];
  let remaining = unwanted;
  while (remaining.length > 0 && chosen.length < limit) {
    let best = { remaining, clue: undefined as Clue | undefined };
    for (const clue of clues) {
      const left = remaining.filter((node) => holds(clue, node));
      if (left.length < best.remaining.length) best = { remaining: left, clue };
    }
    if (!best.clue) break;
    chosen.push(best.clue);
    remaining = best.remaining;
  }
  return { chosen, remaining };
}
