import type { SgNode } from '@ast-grep/napi';
import { canBeConstant, withoutNeverAssigned } from './constants.ts';
import { isCall, isComment, isOperand, isOperation, needsList } from './kinds.ts';
import { languageNamed } from './languages.ts';
import { keepLineBreaks, reindent, respaced, splice } from './layout.ts';
import { isOptionalChain } from './optional-chains.ts';
import { breaksStatement, isFormatText, isFragile, isTouchy, readsAsBlock } from './precedence.ts';
import { mayMatch } from './required-texts.ts';
import { contains, hasKind, type Node, type Span, type Tree } from './syntax.ts';
import type { RuleDocument } from './types.ts';

export interface Match {
  node: Node;
  /** Holds what the rule captured. */
  native: SgNode;
  document: RuleDocument;
  /** The outermost matches inside this one. */
  inner: Match[];
}

export interface Filled {
  text: string;
  /** Where the captures that could be misread stand in the text. Each must still be one node afterwards. */
  operations: (Span & { source: Node })[];
}

export interface Replace {
  replace: string;
  by: string;
}

const VARIABLE = /\$(\$\$)?([A-Z][A-Z0-9_]*)/g;

/** JavaScript lacks some kinds of TypeScript's, and ast-grep refuses a rule that names an unknown one. */
function matcherFor({ fix, language, ...matcher }: RuleDocument, tree: Tree): Pick<RuleDocument, 'rule'> {
  if (languageNamed(language)?.name === tree.language) return matcher;
  return JSON.parse(JSON.stringify(matcher), (key, value) =>
    key === 'kind' && !hasKind(tree.language, value) ? 'ERROR' : value,
  );
}

/** In order, the outer before the inner. A node goes to the first rule that matches it. */
export function findMatches(rules: RuleDocument[], tree: Tree): Match[] {
  const matches = new Map<string, Match>();
  for (const document of rules.filter((rule) => mayMatch(rule, tree.text))) {
    const quick = withoutNeverAssigned(document.rule);
    let found: SgNode[] = [];
    try {
      found = tree.search(matcherFor({ ...document, rule: quick ?? document.rule }, tree));
    } catch (error) {
      if (languageNamed(document.language)?.name === tree.language) throw error;
    }
    for (const native of found) {
      const node = tree.wrap(native);
      if ((quick && !canBeConstant(node)) || isFormatText(node)) continue;
      const key = `${node.start} ${node.end}`;
      if (node.kind !== 'ERROR' && !matches.has(key)) matches.set(key, { node, native, document, inner: [] });
    }
  }
  return [...matches.values()].sort((a, b) => a.node.start - b.node.start || b.node.end - a.node.end);
}

/** The outermost matches, each with those inside it. */
export function nest(matches: Match[]): Match[] {
  const outermost: Match[] = [];
  const open: Match[] = [];
  for (const found of matches) {
    const match = { ...found, inner: [] };
    while (open.length > 0 && !contains((open.at(-1) as Match).node, match.node)) open.pop();
    (open.at(-1)?.inner ?? outermost).push(match);
    open.push(match);
  }
  return outermost;
}

/** The text as the `by` of a transform, where `$` would name a group. */
export const literal = (text: string): string => text.replaceAll('$', '$$$$');

/** ast-grep's `replace` transform, whose syntax is Rust's. */
export function applyReplace({ replace, by }: Replace, text: string): string {
  const [, flags = '', source = ''] = replace.match(/^(?:\(\?([ims]+)\))?(.*)$/s) ?? [];
  return text.replace(new RegExp(source, `gu${flags}`), (...groups: string[]) =>
    by.replace(/\$(?:\$|\{(\d+)\}|(\d+))/g, (_, braced, bare) =>
      (braced ?? bare) ? (groups[braced ?? bare] ?? '') : '$',
    ),
  );
}

/** Fills in fixes, which the binding leaves to its caller. Inner matches are rewritten first. */
export class Filler {
  /** Captured nodes that get parentheses. */
  readonly groupedCaptures = new Set<Node>();
  /** Matched nodes whose replacement gets parentheses. */
  readonly groupedResults = new Set<Node>();

  fill(match: Match): Filled {
    const filled = this.filled(match);
    if (!readsAsBlock(match.node, filled.text)) return filled;
    this.groupedResults.add(match.node);
    return this.filled(match);
  }

  private filled(match: Match): Filled {
    const { node, document } = match;
    const indent = node.tree.indentAt(node.start);
    const template = document.fix.replace(/\n(?=[^\n])/g, `\n${indent}`);
    const isGrouped = this.groupedResults.has(node);
    const operations: Filled['operations'] = [];
    let text = isGrouped ? '(' : '';
    let done = 0;
    for (const { 0: variable, 2: name = '', index } of template.matchAll(VARIABLE)) {
      text += template.slice(done, index);
      done = index + variable.length;
      const captured = this.captured(match, name);
      const source = captured[0] ?? node;
      let value = this.valueOf(match, name);
      if (template.includes('\n')) {
        const target = template.slice(0, index).match(/\n([ \t]*).*$/)?.[1] ?? indent;
        value = reindent(value, node.tree.indentAt(source.start), target);
      }
      if (this.groupedCaptures.has(source)) value = `(${value})`;
      else if (
        captured.length === 1 &&
        (isFragile(source) ||
          needsList(source) ||
          isOptionalChain(source) ||
          isTouchy(source, text) ||
          (isCall(source) && match.inner.some((inner) => inner.node === source)))
      )
        operations.push({ start: text.length, end: text.length + value.length, source });
      text += value;
    }
    text += template.slice(done) + (isGrouped ? ')' : '');
    const losesLines = !template.includes('\n') && text.split('\n').length < node.text.split('\n').length;
    if (!losesLines || operations.some(({ source }) => !isCall(source) && (isFragile(source) || needsList(source))))
      return { text, operations };
    const spread = keepLineBreaks(this.rewritten(match, node), text);
    if (breaksStatement(spread, node) && !breaksStatement(text, node)) return { text, operations };
    return { text: spread, operations: operations.map((each) => ({ ...each, ...respaced(each, text, spread) })) };
  }

  /** Whether the fix would drop a comment, or treat one as code. */
  harmsComment(match: Match, replacement: string): boolean {
    if (isComment(match.node) || !/\/[/*]|#/.test(match.node.text)) return false;
    const captured = [...match.document.fix.matchAll(VARIABLE)].map(([, , name = '']) => this.captured(match, name));
    if (captured.some(([only, other]) => only && !other && isComment(only))) return true;
    // What is put after a line comment becomes a part of it.
    const isKept = ({ text }: Node) =>
      replacement.concat('\n').includes(text.startsWith('/*') ? text : `${text.replace(/\n$/, '')}\n`);
    // An inner match answers for its own comments, unless the fix drops it.
    const carried = match.inner.filter((inner) => captured.flat().some((capture) => contains(capture, inner.node)));
    const isLost = (node: Node): boolean =>
      !carried.some((inner) => inner.node === node) &&
      (isComment(node) ? !isKept(node) : /\/[/*]|#/.test(node.text) && node.children.some(isLost));
    return replacement !== '' && isLost(match.node);
  }

  private captured({ native, node }: Match, name: string): Node[] {
    const single = native.getMatch(name);
    return (single ? [single] : native.getMultipleMatches(name)).map((capture) => node.tree.wrap(capture));
  }

  private valueOf(match: Match, name: string): string {
    const transform = match.document.transform?.[name] as { replace?: Replace & { source: string } } | undefined;
    if (transform === undefined) {
      const nodes = this.captured(match, name);
      return nodes[0] ? this.rewritten(match, { start: nodes[0].start, end: (nodes.at(-1) as Node).end }) : '';
    }
    try {
      // The binding's own result has lost its indentation, and knows nothing of inner matches.
      const { replace } = transform;
      if (typeof replace === 'object')
        return applyReplace(replace, this.valueOf(match, replace.source.replace(/^\$+/, '')));
    } catch {
      // The expression is one that only Rust reads.
    }
    return reindent(match.native.getTransformed(name) ?? '', '', match.node.tree.indentAt(match.node.start));
  }

  private rewritten(match: Match, span: Span): string {
    const within = (matches: Match[]): Match[] =>
      matches.flatMap((inner) => (contains(span, inner.node) ? [inner] : within(inner.inner)));
    const splices = within(match.inner).map((inner) => {
      const replacement = this.fill(inner).text;
      const extent = extentOf(inner.node, replacement);
      if (replacement !== '' && !contains(span, extent))
        return { start: inner.node.start, end: inner.node.end, replacement };
      return { start: Math.max(extent.start, span.start), end: Math.min(extent.end, span.end), replacement };
    });
    return splice(match.node.tree.text.slice(span.start, span.end), splices, span.start);
  }
}

/** What gives way to the replacement of a node. */
export function extentOf(node: Node, replacement: string): Span {
  if (replacement === '') return removalOf(node);
  const { parent, tree } = node;
  // The parentheses of `(a as any).b` were there for the operator.
  const isFreed =
    parent?.kind === 'parenthesized_expression' &&
    parent.text === `(${node.text})` &&
    isOperation(node) &&
    isOperand(parent) &&
    /^[A-Za-z_$][\w$]*(\.[\w$]+)*$/.test(replacement) &&
    !/\w/.test(tree.text.charAt(parent.start - 1) + tree.text.charAt(parent.end));
  return isFreed ? parent : node;
}

/** A node that is removed takes its comma along, and its line if nothing else is on it. */
function removalOf(node: Node): Span {
  const { tree } = node;
  const previous = node.sibling(-1);
  const next = node.sibling(1);
  const end = next?.kind === ',' || next?.kind === ';' ? next.end : node.start + node.text.trimEnd().length;
  const lineStart = tree.lineStart(node.start);
  const lineEnd = tree.lineEnd(end);
  const left = tree.text.slice(lineStart, node.start);
  const right = tree.text.slice(end, lineEnd);
  if (!left.trim() && !right.trim()) return { start: lineStart, end: Math.min(lineEnd + 1, tree.text.length) };
  if (next?.kind === ',' || !left.trim() || /[&*]$/.test(left))
    return { start: node.start, end: lineEnd - right.trimStart().length };
  return { start: previous?.kind === ',' ? previous.start : lineStart + left.trimEnd().length, end };
}
