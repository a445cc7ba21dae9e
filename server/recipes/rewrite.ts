import { rulesFor } from './documents.ts';
import { isBlock, isCall, isList, isMember, isName, isOperation, needsList, statementOf } from './kinds.ts';
import { languageOf } from './languages.ts';
import { type Splice, splice } from './layout.ts';
import { extentOf, type Filled, Filler, findMatches, type Match, nest } from './matches.ts';
import { leavesChain, lengthensChain } from './optional-chains.ts';
import { hasLooseOperator, isExposed, joinsKeyword, joinsPrevious, needsParentheses } from './precedence.ts';
import { mayMatch } from './required-texts.ts';
import { contains, type Node, type Span, Tree } from './syntax.ts';
import type { Place, Recipe, Rewrite, RuleDocument } from './types.ts';

/** Each round parses the result, then mends or drops the places at fault. */
const MAX_ROUNDS = 8;
/** What may be a keyword, which can name a member but not a variable. */
const KEYWORD = /^([a-z]{2,12}|None|True|False|Self)$/;

export interface Planned extends Splice {
  match: Match;
  operations: Filled['operations'];
  /** Where the replacement stands in the new text. */
  result: Span;
}

type Rewriting = Pick<Recipe, 'rules' | 'isOneOff'>;

export const applyPlaces = (text: string, places: Place[]): string => splice(text, places);

/** Empty if the text cannot match, which spares parsing it. */
const rulesToTry = (recipe: Pick<Recipe, 'rules'>, path: string, text: string): RuleDocument[] => {
  const rules = rulesFor(recipe, path);
  return rules.some((rule) => mayMatch(rule, text)) ? rules : [];
};

export function rewrite(recipe: Rewriting, path: string, text: string): Rewrite {
  const language = languageOf(path);
  const rules = rulesToTry(recipe, path, text);
  return language && rules.length > 0
    ? rewriteTree(rules, new Tree(language, text), recipe)
    : { places: [], skipped: [] };
}

/** Like `rewrite`, for many files at once: parsing is most of the work, and happens on other threads. */
export async function rewriteInBackground(recipe: Rewriting, path: string, text: string): Promise<Rewrite> {
  const language = languageOf(path);
  const rules = rulesToTry(recipe, path, text);
  if (!language || rules.length === 0) return { places: [], skipped: [] };
  return rewriteTree(rules, await Tree.inBackground(language, text), recipe);
}

function rewriteTree(rules: RuleDocument[], tree: Tree, { isOneOff }: Rewriting): Rewrite {
  const rewriter = new Rewriter(rules, tree, isOneOff);
  const places = rewriter.plan().map(({ start, end, replacement, match }) => {
    return { start, end, line: tree.lineAt(match.node.start), replacement, group: groupOf(match.node) };
  });
  const skipped = [...rewriter.skipped].map(([node, reason]) => ({ line: tree.lineAt(node.start), reason }));
  return { places, skipped: skipped.sort((a, b) => a.line - b.line) };
}

export class Rewriter {
  readonly skipped = new Map<Node, string>();
  private readonly filler = new Filler();
  private readonly matches: Match[];

  constructor(
    private readonly rules: RuleDocument[],
    private readonly tree: Tree,
    private readonly isOneOff = false,
  ) {
    this.matches = findMatches(rules, tree);
  }

  plan(): Planned[] {
    this.mendInnerMatches(nest(this.matches));
    for (let round = 0; ; round++) {
      const places = this.draft(nest(this.matches.filter(({ node }) => !this.skipped.has(node))));
      if (places.every(isRename)) return places;
      const result = new Tree(this.tree.language, splice(this.tree.text, places));
      if (
        this.keepsSyntax(places, result) &&
        this.keepsPrecedence(places, result) &&
        this.keepsStatements(places, result) &&
        (this.isOneOff || this.settles(places, result))
      )
        return places;
      if (round >= MAX_ROUNDS) for (const { match } of places) this.skip(match, 'the result could not be checked');
    }
  }

  /** In the final text an inner match has no place of its own, so each level is tried out alone, the innermost first. */
  private mendInnerMatches(outer: Match[]): void {
    const level = outer.flatMap(({ inner }) => inner);
    if (level.length === 0) return;
    this.mendInnerMatches(level);
    for (let isSound = false; !isSound; ) {
      const atRisk = this.draft(level.filter(({ node }) => !this.skipped.has(node))).filter(isAtRisk);
      const places = this.draft(atRisk.map(({ match }) => match));
      isSound =
        places.length === 0 ||
        this.keepsPrecedence(places, new Tree(this.tree.language, splice(this.tree.text, places)));
    }
  }

  private draft(matches: Match[]): Planned[] {
    const places: Planned[] = [];
    let shift = 0;
    for (const match of matches) {
      const { text: replacement, operations } = this.filler.fill(match);
      if (replacement === match.node.text) continue;
      if (this.filler.harmsComment(match, replacement)) {
        this.skip(match, 'a comment would be lost');
        continue;
      }
      if (isLoneBody(match.node) && (replacement === '' || match.document.fix.trim().includes('\n'))) {
        this.skip(match, 'the statement is a body without braces');
        continue;
      }
      if (joinsKeyword(match.node, replacement)) {
        this.skip(match, 'the result would run into the keyword before it');
        continue;
      }
      const extent = extentOf(match.node, replacement);
      const start = Math.max(extent.start, places.at(-1)?.end ?? 0);
      const result = { start: start + shift, end: start + shift + replacement.length };
      places.push({ start, end: extent.end, replacement, match, operations, result });
      shift = result.end - extent.end;
    }
    return places;
  }

  private skip(match: Match, reason: string): void {
    this.skipped.set(match.node, reason);
    for (const inner of match.inner) this.skip(inner, reason);
  }

  private keepsSyntax(places: Planned[], result: Tree): boolean {
    const errors = result.errors();
    const known = errors.length > 0 ? this.tree.errors() : [];
    if (errors.length <= known.length) return true;
    const oldStarts = new Set(known.map(({ start }) => shifted(start, places)));
    for (const error of errors.filter(({ start }) => !oldStarts.has(start)))
      this.skip(nearest(places, error).match, 'the result would have a syntax error');
    return false;
  }

  private keepsPrecedence(places: Planned[], result: Tree): boolean {
    const { groupedCaptures, groupedResults } = this.filler;
    const count = () => groupedCaptures.size + groupedResults.size + this.skipped.size;
    const mended = count();
    const isMisplaced = (source: Node, span: Span) =>
      needsParentheses(span, result) || lengthensChain(source, span, result);
    for (const { match, operations, replacement, result: span } of places) {
      const captures = operations.map(({ start, end, source }) => ({
        start: span.start + start,
        end: span.start + end,
        source,
      }));
      const isStray = (capture: Span) =>
        !isList(result.around(capture).parent) || result.around(capture).end !== capture.end;
      if (captures.some((capture) => needsList(capture.source) && isStray(capture)))
        this.skip(match, 'the result would have a syntax error');
      else if (captures.some((capture) => !contains(capture, span) && leavesChain(capture.source, capture, result)))
        this.skip(match, 'the result would run where an optional chain stops');
      else if (mayNeedGroup(match.node, replacement) && isMisplaced(match.node, span)) groupedResults.add(match.node);
      else
        for (const capture of captures)
          if (!needsList(capture.source) && isMisplaced(capture.source, capture)) groupedCaptures.add(capture.source);
    }
    return count() === mended;
  }

  private keepsStatements(places: Planned[], result: Tree): boolean {
    const joined = places.filter(
      ({ match: { node }, result: span }) =>
        joinsPrevious(span.start, result) && statementOf(node).start === node.start,
    );
    for (const { match } of joined) this.skip(match, 'a statement would run into the one before it');
    return joined.length === 0;
  }

  private settles(places: Planned[], result: Tree): boolean {
    const leftAlone = new Set([...this.skipped.keys()].map(({ start }) => shifted(start, places)));
    const again = nest(findMatches(this.rules, result).filter(({ node }) => !leftAlone.has(node.start))).filter(
      (match) => new Filler().fill(match).text !== match.node.text,
    );
    for (const { node } of again) this.skip(nearest(places, node).match, 'the result would be rewritten again');
    return again.length === 0;
  }
}

/** One name for another leaves the tree as it is, so the result need not be parsed, which is most of the cost. */
const isRename = ({ match: { node, document }, replacement }: Planned): boolean =>
  isName(node) &&
  replacement === document.fix &&
  /^[A-Za-z_]\w*$/.test(replacement) &&
  document.rule.regex === `^${node.text}$` &&
  (node.kind !== 'identifier' || !KEYWORD.test(replacement));

const mayNeedGroup = (node: Node, replacement: string): boolean =>
  (hasLooseOperator(replacement) || /\?\.|^\{/.test(replacement) || node.parent?.kind === 'new_expression') &&
  isExposed(node, replacement);

const isAtRisk = ({ match, operations, replacement }: Planned): boolean =>
  operations.length > 0 || mayNeedGroup(match.node, replacement);

/** The statement in `if (a) b();`. With one statement more or less, the condition would govern other code. */
function isLoneBody({ kind, parent, tree, start }: Node): boolean {
  if (!kind.endsWith('statement') || !parent) return false;
  return !isBlock(parent) || (parent.start === start && /:\s*$/.test(tree.text.slice(tree.lineStart(start), start)));
}

/** Where an offset of the old text lies in the new one. */
function shifted(offset: number, places: Planned[]): number {
  const last = places.findLast(({ end }) => end <= offset);
  return last ? offset + last.result.end - last.end : offset;
}

function nearest(places: Planned[], span: Span): Planned {
  const distance = ({ result }: Planned) =>
    contains(result, span) ? -1 : Math.max(0, result.start - span.end, span.start - result.end);
  return places.reduce((best, place) => (distance(place) < distance(best) ? place : best));
}

/** Names a match by how it is used, so that namesakes with different owners fall apart. */
function groupOf(node: Node): string {
  const brief = (text: string) =>
    text
      .replace(/\s+/g, '')
      .replace(/\(.*\)/, '(…)')
      .slice(-60);
  let subject = node;
  if (subject.parent && (/argument/.test(subject.kind) || (!isCall(subject) && isMember(subject.parent))))
    subject = subject.parent;
  if (!isCall(subject) && subject.parent && isCall(subject.parent)) subject = subject.parent;
  if (isCall(subject)) return `call of ${brief(subject.tree.text.slice(subject.start, subject.named.at(-1)?.start))}`;
  if (isMember(subject)) return `use of ${brief(subject.text)}`;
  const kind = (isOperation(subject) || subject.named.length > 0 ? subject : (subject.parent ?? subject)).kind;
  return `in ${kind.replaceAll('_', ' ')}`;
}
