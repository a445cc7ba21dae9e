// Cuts small pieces of code out of files, so that a recipe carries its own evidence.
import { isBlock, statementOf } from './kinds.ts';
import { reindent, type Splice, splice } from './layout.ts';
import { type Node, overlaps, type Span } from './syntax.ts';

export interface Snippet {
  code: string;
  /** Where the node starts in it. */
  offset: number;
}

const MARK = '\0';

/** The statements under `node` that have nothing to do with the span. */
function unrelated(node: Node, keep: Span): Splice[] {
  if (!node.text.includes('\n')) return [];
  const { tree } = node;
  // A block without braces cannot be empty.
  const needed =
    node.named.some((child) => overlaps(child, keep)) || node.text.startsWith('{') ? undefined : node.named[0];
  return node.named.flatMap((child) => {
    const start = tree.lineStart(child.start);
    const end = tree.lineEnd(child.end - 1);
    const hasOwnLines = !tree.text.slice(start, child.start).trim() && !tree.text.slice(child.end, end).trim();
    if (!isBlock(node) || !hasOwnLines || overlaps(child, keep) || child === needed) return unrelated(child, keep);
    return [{ start, end: end + 1, replacement: '' }];
  });
}

function cut(top: Span & { parts: Node[] }, node: Node, keep: Span): Snippet {
  const { tree } = node;
  const removals = top.parts.flatMap((part) => unrelated(part, keep)).filter(({ start }) => start >= top.start);
  const mark = { start: node.start, end: node.start, replacement: MARK };
  const marked = splice(tree.text.slice(top.start, top.end), [...removals, mark], top.start);
  const code = reindent(marked, tree.indentAt(top.start), '')
    .replace(/\n\s*\n(\s*\n)+/g, '\n\n')
    .trimEnd();
  return { code: `${code.replace(MARK, '')}\n`, offset: code.indexOf(MARK) };
}

/** Ever larger pieces around the nodes: their statement, with its neighbours, then within what encloses it. */
export function* snippetsAround(node: Node, last = node): Generator<Snippet> {
  const first = statementOf(node);
  const final = statementOf(last);
  const run = (from: Node, to: Node) => {
    const parts = (from.parent?.named ?? [from]).filter(({ start, end }) => start >= from.start && end <= to.end);
    return { start: from.start, end: to.end, parts };
  };
  const own = { start: node.start, end: node.start + 1 };
  const whole = { start: node.start, end: last.end };
  if (node === last) yield cut(run(first, final), node, own);
  yield cut(run(first, final), node, whole);
  const named = (sibling: Node | undefined) => (sibling?.isNamed ? sibling : undefined);
  const wider = run(named(first.sibling(-1)) ?? first, named(final.sibling(1)) ?? final);
  yield cut(wider, node, whole);
  for (let top = first; top.parent?.parent; ) {
    top = statementOf(top.parent);
    yield cut(run(top, top), node, whole);
    yield cut(run(top, top), node, wider);
  }
}
