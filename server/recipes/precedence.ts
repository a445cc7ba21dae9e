// Tells from the parsed result whether code that was put there still reads as one piece.
import { isAccessed, isBlock, isOperand, isOperation, statementOf } from './kinds.ts';
import { familyOf } from './languages.ts';
import type { Node, Span, Tree } from './syntax.ts';

/** What may fall apart or change its meaning in another place, though it is no operation. */
const FRAGILE = /^(object|function_expression|class|new_expression|update_expression|concatenated_string)$/;

export const isFragile = (node: Node): boolean => isOperation(node) || FRAGILE.test(node.kind);

export const isJavaScript = ({ language }: Tree) => familyOf(language) === 'JavaScript';
const isPython = ({ language }: Tree) => familyOf(language) === 'Python';

const PIECES = /"""[\s\S]*?"""|'{3}[\s\S]*?'{3}|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\\n])*'|./gs;

/** The code with all its brackets and strings emptied. */
export function outsideBrackets(code: string): string {
  let depth = 0;
  let rest = '';
  for (const piece of code.match(PIECES) ?? []) {
    if (/^[)\]}]$/.test(piece)) depth--;
    if (depth === 0) rest += piece.length > 1 ? '""' : piece;
    if (/^[([{]$/.test(piece)) depth++;
  }
  return rest;
}

export const hasLooseOperator = (code: string): boolean =>
  /[-+*/%&|^!~<>=?\s]|\.\./.test(outsideBrackets(code).replace(/\s*(\??\.|::)\s*/g, '.'));

/** What takes only some expressions without parentheses, though it is no operation. */
const CHOOSY = /^(class_heritage|extends_clause|new_expression|(list|dictionary)_splat|for_in_clause|if_clause)$/;

function isWithin({ parent }: Node, test: (ancestor: Node) => boolean): boolean {
  return parent !== undefined && !isBlock(parent) && (test(parent) || isWithin(parent, test));
}

const isInLoopHead = (node: Node) => isWithin(node, ({ kind }) => kind === 'for_statement');
const isInFormatString = (node: Node) => isPython(node.tree) && isWithin(node, ({ kind }) => kind === 'string');
const isInBrackets = (node: Node) =>
  isWithin(node, ({ children }) => children.some(({ kind, start }) => /^[([{]$/.test(kind) && start < node.start));

/** In `f"{w := a}"` the grammar sees an assignment, where Python sees the format `= a`. Only its braces hold code. */
export function isFormatText(node: Node): boolean {
  const { tree } = node;
  if (!isPython(tree) || !tree.text.includes(':=')) return false;
  return isWithin(node, ({ kind, start }) => {
    const bare = kind === 'interpolation' ? outsideBrackets(tree.text.slice(start + 1, node.end)) : '';
    return bare.includes(':=') && !bare.endsWith('{');
  });
}

/** Whether what replaces the node may need parentheses. */
export const isExposed = (node: Node, replacement: string): boolean =>
  !isBlock(node) &&
  (isOperand(node) ||
    CHOOSY.test(node.parent?.kind ?? '') ||
    (/[{:]/.test(replacement) && node.parent?.kind === 'interpolation') ||
    (/\sin\s/.test(replacement) && isJavaScript(node.tree) && isInLoopHead(node)));

/** Whether code that is no operation may still be misread after the text `before`. */
export const isTouchy = (source: Node, before: string): boolean =>
  (/^(\{|function\b|class\b)/.test(source.text) && (isPython(source.tree) || /_expression$/.test(source.kind))) ||
  /\bnew\s+$/.test(before) ||
  (isPython(source.tree) && source.text.includes('\n') && isInBrackets(source));

/** Python's operations, from the loosest. */
const PYTHON_ORDER =
  'lambda conditional_expression boolean_operator not_operator comparison_operator binary_operator unary_operator await'.split(
    ' ',
  );

/** The loosest operation that Python takes in the place of this node. */
function loosestIn(parent: Node, node: Node): string {
  if (parent.kind.endsWith('_splat')) return parent.parent?.kind === 'argument_list' ? 'lambda' : 'binary_operator';
  if (parent.kind === 'conditional_expression') return parent.end === node.end ? 'lambda' : 'boolean_operator';
  if (/^(for_in|if)_clause$/.test(parent.kind)) return 'boolean_operator';
  if (/^(comparison|unary)_operator$/.test(parent.kind)) return 'binary_operator';
  return PYTHON_ORDER.includes(parent.kind) ? parent.kind : 'lambda';
}

function isTooLoose(node: Node, parent: Node): boolean {
  if (isPython(node.tree)) {
    const rank = PYTHON_ORDER.indexOf(node.kind);
    return rank >= 0 && (parent.kind === 'await' || rank < PYTHON_ORDER.indexOf(loosestIn(parent, node)));
  }
  if (!isJavaScript(node.tree)) return false;
  if (/^(class_heritage|extends_clause)$/.test(parent.kind))
    return isOperation(node) || node.kind === 'update_expression';
  const isTight =
    /^(binary|unary|await|as|satisfies)_expression$/.test(parent.kind) ||
    (parent.kind === 'ternary_expression' && parent.start === node.start);
  return isTight && /^(arrow_function|yield_expression)$|assignment_expression$/.test(node.kind);
}

/** Whether a line break in the code would end Python's statement, in the place of this node. */
export const breaksStatement = (code: string, place: Node): boolean =>
  isPython(place.tree) && /(?<!\\)\n/.test(outsideBrackets(code)) && !isInBrackets(place);

/** Whether the text around the span ends the code early, or takes a part of it for its own. */
function clashes(span: Span, node: Node): boolean {
  const { tree } = node;
  const bare = outsideBrackets(tree.text.slice(span.start, span.end));
  const before = tree.text.slice(tree.lineStart(span.start), span.start);
  if (isJavaScript(tree)) {
    if (/\bnew\s+$/.test(before)) return /.\(|\?\./.test(bare) || hasLooseOperator(bare);
    return (
      (/\sin\s/.test(bare) && isInLoopHead(node) && !/\($/.test(before)) ||
      (/^\{\}./s.test(bare) && /=>\s*$/.test(before))
    );
  }
  if (!isPython(tree)) return false;
  if (/\bawait\s+$/.test(before) && /^lambda\b/.test(bare)) return true;
  const opensField = before.endsWith('{') && (node.kind === 'string' || isInFormatString(node));
  if (opensField && /^\{|:/.test(bare)) return true;
  return breaksStatement(
    tree.text.slice(span.start, span.end),
    tree.around({ start: span.start, end: span.start + 1 }),
  );
}

const operatorOf = (node: Node) => (node.kind === 'binary_expression' ? (node.children[1]?.kind ?? '') : '');

/** The grammars accept these without parentheses. The languages refuse them, or read them otherwise. */
function isMisread(node: Node): boolean {
  const { parent, kind } = node;
  if (!parent) return false;
  if (isTooLoose(node, parent)) return true;
  // Rust's `a.await` binds as tightly as a field.
  const isPostfix = kind === 'await_expression' && node.children[0]?.isNamed;
  if (isAccessed(node) && ((isOperation(node) && !isPostfix) || kind === 'update_expression')) return true;
  // The grammar may take `await (a)` for a call.
  if (isAccessed(node) && /^await\s/.test(node.text)) return true;
  if (kind === 'named_expression') return !/parenthesized|argument_list|^(if|elif|while)_/.test(parent.kind);
  if (kind === 'type_cast_expression') return /^<<?$/.test(node.sibling(1)?.kind ?? '');
  return /^(\?\? (\|\||&&)|(\|\||&&) \?\?)$/.test(`${operatorOf(node)} ${operatorOf(parent)}`);
}

/** Whether the expression opens a statement or the body of an arrow function, and which. */
function openedBy(node: Node): 'statement' | 'body' | undefined {
  if (node.sibling(-1)?.kind === '=>') return 'body';
  const { parent } = node;
  if (parent?.start !== node.start || isBlock(parent)) return undefined;
  return parent.kind === 'expression_statement' ? 'statement' : openedBy(parent);
}

/** Whether JavaScript would take the object that replaces this node for a block. */
export const readsAsBlock = (node: Node, replacement: string): boolean =>
  /^\{\s*(\.\.\.|[\w$'"[\]]+\s*[:,])/.test(replacement) &&
  isJavaScript(node.tree) &&
  !isBlock(node) &&
  openedBy(node) !== undefined;

/** Whether JavaScript takes what was an expression for a block or a declaration. */
function readsAsStatement(node: Node): boolean {
  if (!isJavaScript(node.tree) || !/^(\{|(async\s+)?function\b|class\b)/.test(node.text)) return false;
  const opened = openedBy(node);
  return (
    /block$|_declaration$/.test(node.kind) || opened === 'statement' || (opened === 'body' && node.text.startsWith('{'))
  );
}

/** Whether the expression that was put at this span of the tree needs parentheses. */
export function needsParentheses(span: Span, tree: Tree): boolean {
  // Two signs would become one operator, as in `a--b`.
  if (/^(--|\+\+|&&)$/.test(tree.text.slice(span.start - 1, span.start + 1))) return true;
  const node = tree.around(span);
  if (clashes(span, node)) return true;
  if (node.start === span.start && node.end === span.end) return isMisread(node) || readsAsStatement(node);
  const code = tree.text.slice(span.start, span.end);
  return hasLooseOperator(code) || (isJavaScript(tree) && isBlock(node) && code.startsWith('{'));
}

/** Whether the replacement would form one word with a keyword that touches the node, as in `return(a)`. */
export function joinsKeyword({ tree, start }: Node, replacement: string): boolean {
  const isGlued = /^\w\w$/.test(tree.text.charAt(start - 1) + replacement.charAt(0));
  return isGlued && !tree.around({ start: start - 1, end: start }).isNamed;
}

/** Where semicolons are left out, a statement that opens with a bracket or a sign continues the one before it. */
export function joinsPrevious(offset: number, tree: Tree): boolean {
  const opening = /\s*[([`+\-/]/y;
  opening.lastIndex = offset;
  if (!isJavaScript(tree) || !opening.test(tree.text)) return false;
  const start = opening.lastIndex - 1;
  const node = tree.around({ start, end: start + 1 });
  return statementOf(node).start < tree.lineStart(start) && node.kind !== 'comment';
}
