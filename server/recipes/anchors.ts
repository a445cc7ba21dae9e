// Chooses the context that a rule keeps even when nothing in the edited files asks for it.
import { type Clue, isInside, isTitle, REMOTE } from './context.ts';
import { holds, type Step } from './facts.ts';
import {
  isCall,
  isKey,
  isList,
  isLiteral,
  isMember,
  isName,
  isNamespace,
  isProse,
  isToken,
  isVariant,
} from './kinds.ts';
import { areEqual, distinct } from './lists.ts';
import type { Proposal } from './proposal.ts';
import { isTweak, type Site } from './sites.ts';
import type { Node } from './syntax.ts';
import { isCommonplace, isCompound } from './tokens.ts';

const DECLARATION = /declaration|definition|_item$|import|modifiers|except_clause/;

const climbOf = ({ path }: Clue) => path.filter(({ move }) => move === 'up').length;

const isOption = (node: Node) => isKey(node) && /argument|attribute/.test(node.parent?.kind ?? '');

const appendsPositional = ({ before, after, gained }: Site) =>
  after.startsWith(before.slice(0, -1)) && !gained.includes('=') && !gained.includes(':');

/** What all sites have in common nearby, by sort. */
class Shared {
  readonly clues: Clue[];
  readonly words: Clue[];
  readonly titles: Clue[];
  readonly position: Clue[];

  constructor(
    readonly sites: Site[],
    readonly node: Node,
    all: Clue[],
  ) {
    this.clues = all.filter(({ cost }) => cost < REMOTE - 1.5);
    this.words = this.clues.filter(
      (clue) => clue.sort === 'word' && !isCommonplace(clue.node.text) && !(clue.node === node && isLiteral(node)),
    );
    this.titles = this.words.filter((clue) => isTitle(clue.node) && clue.cost <= 2);
    this.position = this.clues.filter((clue) => clue.position !== undefined && clue.path.length === 0).slice(0, 1);
  }

  /** The kind of the node that many levels up. */
  role(climb: number): Clue[] {
    return this.clues.filter((clue) => clue.sort === 'role' && clue.kinds && climbOf(clue) === climb);
  }

  /** The kind of list or block of an item. */
  get home(): Clue[] {
    return this.sites[0]?.isItem ? this.role(1) : [];
  }

  /** The kind of block in which a declaration stands: what suits an interface need not suit a class. */
  get body(): Clue[] {
    const path: Step[] = this.node.kind === 'modifiers' ? [{ move: 'up' }, { move: 'up' }] : [{ move: 'up' }];
    const node = (path.length === 2 ? this.node.parent : this.node)?.parent;
    const clue: Clue | undefined = node && { path, kinds: [node.kind], sort: 'role', cost: 0, node };
    return clue && this.sites.every((site) => holds(clue, site.node)) ? [clue] : [];
  }

  /** The kinds of declaration that get a modifier: `final` means one thing for a field, and another for a method. */
  get modified(): Clue[] {
    const { node, sites } = this;
    const lists = sites.filter((site) => site.node.kind === 'modifiers');
    if (lists.length === 0 || sites.some(({ lost }) => lost.length > 0)) return [];
    const declarations = sites.map((site) => (lists.includes(site) ? site.node.parent : site.node) as Node);
    const kinds = distinct(declarations.map(({ kind }) => kind));
    // A declaration without modifiers is matched itself, and stands in a block.
    const blocks = sites.flatMap((site) => (lists.includes(site) ? [] : (site.node.parent?.kind ?? [])));
    return [{ path: [{ move: 'up' }], kinds: distinct([...kinds, ...blocks]), sort: 'role', cost: 0, node }];
  }

  /** The other half of `log.warn`, if all examples have it and `log` is no mere variable. */
  qualifiers(name: Node): Clue[] {
    const { parent } = name;
    const owner = parent?.named[0];
    if (!parent || !owner || !isMember(parent) || !isNamespace(owner)) return [];
    if (owner !== name && isCompound(name.text)) return [];
    return this.words
      .filter(({ node }) => node.parent === parent && node !== name && (node === owner || isTitle(node)))
      .slice(0, 1);
  }
}

/** For a rule that has a word or an operator of its own. */
function besideOwnWord(shared: Shared, fix: string): Clue[] {
  const { node, clues, titles, sites } = shared;
  const [{ isItem, lost }] = sites as [Site];
  // Much is wrapped in `&` or `await`. What the examples unwrap tells which of it is meant.
  if (/^\$[A-Z]$/.test(fix) && !isCall(node)) {
    const inner = clues.filter(isInside);
    const called = inner.filter(
      ({ sort, node, texts = [] }) =>
        sort === 'choice' && isTitle(node) && texts.length > 0 && texts.length < sites.length,
    );
    const content = inner.filter(
      ({ sort, kinds, path, node: part }) =>
        sort === 'shape' && kinds && path.length === 1 && !(isMember(node) && isName(part)),
    );
    return [...titles, ...called, ...content].slice(0, 1);
  }
  // A variable is wrapped for what is done with it there, not for its name.
  if (lost.length === 0 && !isItem && !isProse(node) && /^[a-z]+$/.test(node.text) && !isTitle(node))
    return [...shared.role(1), ...(isList(node.parent) ? titles.slice(0, 1) : [])];
  if (isList(node) && !lost.some(isCompound)) return titles.filter((clue) => !isInside(clue)).slice(0, 1);
  // An option belongs to the function or the component that takes it. Plain tags share their attributes.
  if (sites.every((site) => isOption(site.node)) && !isCompound(node.text)) {
    const takers = shared.words.filter((clue) => isTitle(clue.node) && climbOf(clue) > 1 && !isKey(clue.node));
    const isPlainTag = ({ node }: Clue) => node.parent?.kind.startsWith('jsx') && /^[a-z]/.test(node.text);
    return [...shared.role(1), ...takers.slice(0, 1).filter((clue) => !isPlainTag(clue))];
  }
  if (node.kind === 'escape_sequence') return shared.position;
  if (node.kind === 'modifiers') return [...shared.body, ...shared.modified];
  return [...shared.home, ...(isName(node) ? shared.qualifiers(node) : [])];
}

/** For a rule that takes a word from in or around its node. */
function withWord(shared: Shared, word: Clue): Clue[] | undefined {
  const { node, clues, sites } = shared;
  const [{ isItem, lost }] = sites as [Site];
  if (isItem && node.kind === 'jsx_attribute') {
    const tag = shared.titles.find((clue) => climbOf(clue) === 1 && !isKey(clue.node));
    if (tag && isInside(word)) return [word, tag];
  }
  if (isInside(word)) return [word, ...shared.qualifiers(word.node), ...shared.home];
  // An argument of any kind is wrapped by the rule for its list, since a rule must name the kinds that it matches.
  const isAnyArgument =
    isList(node.parent) &&
    areEqual(sites.map((site) => site.node.parent?.named.length)) &&
    !areEqual(sites.map((site) => site.node.kind));
  if (!isItem && lost.length === 0 && isAnyArgument) return undefined;
  // What is put last in `parseInt(a, 10)` is the second argument, and a call that has one needs no other.
  const length = sites.every(appendsPositional) ? clues.filter(({ count, path }) => count && path.length === 0) : [];
  // What suits the type after `new` need not suit the type of a variable.
  const setting = /type/.test(node.kind) ? shared.role(climbOf(word) + 1).filter((clue) => isCall(clue.node)) : [];
  return [word, ...shared.qualifiers(word.node), ...(isList(node) ? length : shared.position), ...setting];
}

/** The word that best says what the edit is about. */
function wordFor({ node, words }: Shared): Clue | undefined {
  // The owner of `pair.0` says more than what follows it.
  const owner = words.find((clue) => isMember(node.parent ?? node) && clue.node === node.parent?.named[0]);
  if (owner && isLiteral(node)) return owner;
  const telling = words.filter((clue) => !/^(self|this|void)$/.test(clue.node.text));
  const [best] = telling;
  return telling.find((clue) => isInside(clue) !== isList(node) && clue.cost <= (best?.cost ?? 0) + 2.5) ?? best;
}

/** Undefined if the examples share nothing that says where the edit belongs. */
export function anchorsOf({ sites, isAnchored, fix }: Proposal, all: Clue[]): Clue[] | undefined {
  const [{ node, isItem, lost }] = sites as [Site];
  const shared = new Shared(sites, node, all);
  const { clues, words, titles } = shared;
  if (sites.length === 1) return isAnchored ? shared.home : undefined;
  if (isAnchored) return besideOwnWord(shared, fix);

  const signs = clues.filter(({ sort }) => sort === 'sign');
  if (isToken(node) && isName(node) && signs.length > 0)
    return [...signs, ...clues.filter(({ regex, path }) => regex && path.length === 0)];
  const type = isVariant(node) ? words.find((clue) => clue.node === node.named[0]) : undefined;
  if (type) return [type, ...titles.filter((clue) => !isInside(clue)).slice(0, 1)];
  const word = wordFor(shared);
  if (word) return withWord(shared, word);

  if (isProse(node) && lost.length > 1) return shared.role(1);
  if (isItem || isProse(node) || sites.some(isTweak)) return undefined;
  // The keyword of a declaration is as good as a name.
  if (sites.every((site) => DECLARATION.test(site.node.kind))) return [...shared.body, ...shared.modified];
  const declaration = [1, 2, 3]
    .flatMap((climb) => shared.role(climb))
    .find((clue) => DECLARATION.test(clue.node.kind) && !/variable|lexical|let_|var_/.test(clue.node.kind));
  return declaration && [declaration, ...shared.position];
}
