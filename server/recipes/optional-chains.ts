// In JavaScript `?.` skips all the rest of its chain, so code that joins or leaves such a chain changes its meaning.
import { isAccessed } from './kinds.ts';
import { isJavaScript, outsideBrackets } from './precedence.ts';
import type { Node, Span, Tree } from './syntax.ts';

const isChain = (code: string) => code.includes('?.') && /\?\.(?!\d)/.test(outsideBrackets(code));

export const isOptionalChain = (node: Node): boolean => isJavaScript(node.tree) && isChain(node.text);

/** Whether more of the chain follows, which would fail on a missing value were it not skipped. */
const goesOn = (node: Node) => isAccessed(node) && !/^\s*\?\./.test(node.parent?.text.slice(node.text.length) ?? '');

const wentOn = (source: Node) => isOptionalChain(source) && goesOn(source);

/** Whether a chain that has taken the place of `source`, or came from it, now skips what follows the span. */
export function lengthensChain(source: Node, span: Span, tree: Tree): boolean {
  if (!isJavaScript(tree) || !isChain(tree.text.slice(span.start, span.end)) || wentOn(source)) return false;
  const node = tree.around(span);
  return node.end === span.end && goesOn(node);
}

/** Whether `source` is now handed to other code, which its chain used to skip. */
export const leavesChain = (source: Node, span: Span, tree: Tree): boolean =>
  wentOn(source) && !isAccessed(tree.around(span));
