// Turns a proposal into rules, by finding out from the edited files where it applies and where not.

import { anchorsOf } from './anchors.ts';
import { type Clue, contrasts, isInside, isTitle, REMOTE, separate, sharedClues } from './context.ts';
import { allOf, holds, kindRule, ruleOf, textRule } from './facts.ts';
import { precautionsFor } from './hazards.ts';
import { isComment, isList, NAME_KINDS, SHORTHAND_KINDS } from './kinds.ts';
import { splice } from './layout.ts';
import { distinct, groupBy } from './lists.ts';
import { findMatches } from './matches.ts';
import { isLocal } from './names.ts';
import type { Proposal } from './proposal.ts';
import type { Site } from './sites.ts';
import { contains, hasKind, kindsIn, type Node, overlaps, type Rule, type Span, Tree } from './syntax.ts';
import { isCompound, looseRegex, wordsOf } from './tokens.ts';
import type { RuleDocument } from './types.ts';

const MAX_FILES = 8;
const MAX_EVIDENCE = 100;
const MAX_HINTED_COST = 5;

export interface Scoped extends Proposal {
  documents: RuleDocument[];
  clues: Clue[];
}

const search = (proposal: Proposal, rule: Rule, tree: Tree): Node[] =>
  findMatches([{ id: '', language: (proposal.sites[0] as Site).node.tree.language, rule, fix: '' }], tree).map(
    ({ node }) => node,
  );

const sitesByFile = ({ sites }: Proposal) =>
  groupBy(sites, ({ file }) => file).slice(0, MAX_FILES) as [Site, ...Site[]][];

/** The matches that the author left alone: on an edited line, which is deliberate, or above an edit, which may be. */
function leftAlone(proposal: Proposal, rule: Rule): { spared: Node[]; passed: Node[] } {
  const spared: Node[] = [];
  const passed: Node[] = [];
  const lineOf = ({ tree, start }: Node) => tree.text.slice(tree.lineStart(start), tree.lineEnd(start)).trim();
  const editedTexts = new Set(proposal.sites.map(({ node }) => lineOf(node)));
  for (const sites of sitesByFile(proposal)) {
    const { before: tree, changes } = sites[0].file;
    const editedLines = new Set(sites.map(({ node }) => tree.lineAt(node.start)));
    const last = Math.max(...sites.map(({ node }) => node.start));
    for (const node of search(proposal, rule, tree)) {
      if (
        sites.some((site) => site.node === node) ||
        changes.some((change) => overlaps(change, node) || contains(node, change))
      )
        continue;
      if (editedLines.has(tree.lineAt(node.start))) spared.push(node);
      else if (node.start < last && !editedTexts.has(lineOf(node))) passed.push(node);
    }
  }
  return { spared: spared.slice(0, MAX_EVIDENCE), passed: passed.slice(0, MAX_EVIDENCE) };
}

/** The matches in what the edits produced. A rule with any would never settle. */
function matchesInResults(proposal: Proposal, rule: Rule): Node[] {
  return sitesByFile(proposal).flatMap((sites) => {
    const [{ file }] = sites;
    const { language, text } = file.before;
    const spanOf = ({ start, before }: Site) => ({ start, end: start + before.length });
    const outermost = sites.filter(
      (site) => !sites.some((other) => other !== site && contains(spanOf(other), spanOf(site))),
    );
    let shift = 0;
    const splices = outermost
      .sort((a, b) => a.start - b.start)
      .map(({ start, before, after }) => {
        const result = { start: start + shift, end: start + shift + after.length };
        shift += after.length - before.length;
        return { start, end: start + before.length, replacement: after, result };
      });
    const isIn = (spans: Span[]) => (node: Node) => spans.some((span) => contains(span, node));
    // Parsing is most of the cost, and where these are a file's only edits, the result is parsed already.
    const edited = splice(text, splices);
    const tree = edited === file.after.text ? file.after : new Tree(language, edited);
    const found = search(proposal, rule, tree).filter(isIn(splices.map(({ result }) => result)));
    if (found.length === 0) return [];
    const formerly = search(proposal, rule, file.before).filter(
      (node) => !outermost.some((site) => site.node === node),
    );
    const inner = new Set(formerly.filter(isIn(splices)).map(({ text }) => text));
    return found.filter((node) => !inner.has(node.text));
  });
}

/** Prefers to recognise a result by the words that the edit added. */
function guardsAgainst(results: Node[], { sites, fix }: Proposal, clues: Clue[]): Clue[] | undefined {
  const nodes = sites.map(({ node }) => node);
  const gained = new Set(sites.flatMap((site) => site.gained));
  const isTelling = ({ texts, sort }: Clue) =>
    texts ? wordsOf(texts.join(' ')).some((word) => gained.has(word)) : sort === 'role';
  const opposites = groupBy(results, ({ kind }) => kind).flatMap((alike) => contrasts(nodes, alike));
  const shape = `^${fix
    .split(/\$[A-Z]+/)
    .map(looseRegex)
    .join('[\\s\\S]*')}$`;
  const unlikeFix: Clue = { path: [], regex: shape, isNegated: true, sort: 'shape', cost: 0, node: nodes[0] as Node };
  const candidates = [
    ...opposites.filter((clue) => clue.texts && isTelling(clue)),
    ...clues.filter(({ count, path }) => count !== undefined && path.length < 2),
    ...opposites.filter((clue) => clue.kinds && isTelling(clue)),
    ...(nodes.every((node) => holds(unlikeFix, node)) ? [unlikeFix] : []),
    ...clues.filter(({ sort, kinds }) => sort === 'shape' && kinds),
    ...[...clues, ...opposites].filter(({ sort, kinds, cost }) => (sort !== 'choice' || kinds) && cost < REMOTE - 1.5),
  ];
  const { chosen, remaining } = separate(candidates, results);
  return remaining.length === 0 ? chosen : undefined;
}

/** People also skip places by oversight, so one simple reason must account for nearly all of them. */
function reasonsToPass(passed: Node[], { sites }: Proposal, shared: Clue[]): Clue[] {
  const nodes = sites.map(({ node }) => node);
  const [{ before, after }] = sites as [Site];
  // Half a rename breaks the code.
  const isRename = isCompound(before) || (/^\w+$/.test(after) && nodes.every(isLocal));
  if (passed.length === 0 || isRename) return [];
  const isPlain = (clue: Clue) => {
    const isNamed = clue.texts !== undefined && isTitle(clue.node);
    // Where only one place was passed, nothing less than the name of what is called will do.
    if (passed.length === 1) {
      const isArgument = clue.isNegated && clue.path.some(({ kind }) => /^argument/.test(kind ?? ''));
      return isNamed && clue.sort === 'word' && clue.cost <= MAX_HINTED_COST && !isArgument;
    }
    // What fills a hole in two or three examples is alike by chance.
    const isContent = clue.path.length > 0 && isInside(clue) && !isList(nodes[0]) && !clue.isNegated;
    return clue.cost <= MAX_HINTED_COST && !isContent && (clue.sort !== 'choice' || isNamed);
  };
  const { chosen, remaining } = separate([...shared, ...contrasts(nodes, passed)].filter(isPlain), passed, 1);
  return remaining.length <= passed.length / 5 ? chosen : [];
}

export function scope(proposal: Proposal): Scoped | undefined {
  const nodes = proposal.sites.map(({ node }) => node);
  const shared = sharedClues(nodes);
  const clues = anchorsOf(proposal, shared);
  if (!clues) return undefined;
  const precautions = precautionsFor(proposal.sites);
  const rule = () => allOf([proposal.rule, proposal.guard ?? {}, ...precautions, ...clues.map(ruleOf)]);

  const { spared, passed } = leftAlone(proposal, rule());
  const firm = separate(shared, spared);
  if (firm.remaining.length > 0) return undefined;
  clues.push(...firm.chosen);
  const stillMatched = passed.filter((node) => clues.every((clue) => holds(clue, node)));
  clues.push(...reasonsToPass(stillMatched, proposal, shared));

  const results = matchesInResults(proposal, rule());
  const guards = results.length > 0 ? guardsAgainst(results, proposal, shared) : [];
  if (!guards) return undefined;
  clues.push(...guards);
  return { ...proposal, documents: documentsOf(proposal, rule(), clues), clues };
}

/** The rule, and those that finish its work in other nodes. */
function documentsOf(proposal: Proposal, rule: Rule, clues: Clue[]): RuleDocument[] {
  const { sites, fix, transform } = proposal;
  const [{ node, followers }] = sites as [Site];
  const { language } = node.tree;
  const main: RuleDocument = { id: '', language, rule, ...(transform && { transform }), fix };
  const documents = [main];
  // Comments that rename `getUser` speak of the code.
  const [old, fresh] = proposal.summary;
  if (isComment(node) && isCompound(old) && /^\w+$/.test(fresh))
    documents.push({
      id: '',
      language,
      rule: { ...kindRule(kindsIn(language, NAME_KINDS)), ...textRule([old]) },
      fix: fresh,
    });
  // A variable that is renamed without the keys of its name can no longer stand for one.
  const shorthands = kindsIn(language, SHORTHAND_KINDS);
  const isVariable = proposal.rule.kind === 'identifier' && proposal.rule.regex === `^${old}$` && clues.length === 0;
  const isRenamed = isVariable && /^\w+$/.test(fix);
  if (isRenamed && shorthands.length > 0)
    documents.push({ id: '', language, rule: { ...kindRule(shorthands), ...textRule([old]) }, fix: `${old}: ${fix}` });
  if (isRenamed && hasKind(language, 'shorthand_field_initializer') && sites.every((site) => isLocal(site.node))) {
    const any = [{ kind: 'shorthand_field_initializer' }, { kind: 'shorthand_field_identifier' }];
    main.rule = allOf([main.rule, { not: { inside: any[0] } }]);
    documents.push({ id: '', language, rule: { any, ...textRule([old]) }, fix: `${old}: ${fix}` });
  }
  // A fix replaces one node, so each further statement of a run is removed by a rule of its own.
  for (const index of followers.keys()) {
    const kinds = distinct(sites.map((site) => (site.followers[index] as Node).kind));
    documents.push({ id: '', language, rule: { ...kindRule(kinds), follows: documents[index]?.rule }, fix: '' });
  }
  return documents;
}
