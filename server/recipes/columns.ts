// Lines up the trees of several sites, and finds the parts of them that their new texts reuse.
import { isMember, isProse } from './kinds.ts';
import type { Splice } from './layout.ts';
import { areEqual } from './lists.ts';
import type { Site } from './sites.ts';
import type { Node } from './syntax.ts';
import { type Token, tokensOf, valuesOf } from './tokens.ts';

const MAX_DEPTH = 8;

/** The nodes that stand at the same place in every site. */
export interface Column {
  nodes: [Node, ...Node[]];
  tokens: string[][];
  /** Empty unless all the nodes have one shape. */
  parts: Column[];
  isConstant: boolean;
  hole?: string;
}

export const signsOf = (node: Node) =>
  node.children.filter(({ isNamed, kind }) => !isNamed && /[^\s\0,;()[\]{}."']/.test(kind));

export function columnOf(nodes: Node[], depth: number): Column {
  const [first] = nodes as Column['nodes'];
  const shapes = nodes.map((node) =>
    [depth === 0 && isMember(node) ? '' : node.kind, node.named.length, ...signsOf(node).map(({ text }) => text)].join(
      ' ',
    ),
  );
  const hasParts = depth < MAX_DEPTH && areEqual(shapes);
  const tokens = nodes.map(({ text }) => valuesOf(text));
  return {
    nodes: nodes as Column['nodes'],
    tokens,
    isConstant: areEqual(tokens.map((values) => values.join(' '))),
    parts: hasParts
      ? first.named.map((_, index) =>
          columnOf(
            nodes.map(({ named }) => named[index] as Node),
            depth + 1,
          ),
        )
      : [],
  };
}

export const flatten = (column: Column): Column[] => [column, ...column.parts.flatMap(flatten)];

/** Reads all the new texts in step. Each piece is a column of the old code, or a token that they all have. */
export function readTogether(sites: Site[], columns: Column[]): (Splice & { column: Column })[] | undefined {
  const texts = sites.map(({ after }) => tokensOf(after));
  const largestFirst = columns
    .filter(({ tokens }) => tokens.every(({ length }) => length > 0))
    .sort((a, b) => size(b) - size(a));
  const uses: (Splice & { column: Column })[] = [];
  let cursors = texts.map(() => 0);
  const at = (site: number, offset = 0) => texts[site]?.[(cursors[site] ?? 0) + offset];
  while (texts.some((_, site) => at(site))) {
    const next = texts.map((_, site) => at(site)?.value);
    const startsWith = (values: string[], site: number) => values.every((value, i) => at(site, i)?.value === value);
    // Some examples need parentheses around what others keep bare.
    const readingOf = (values: string[], site: number) =>
      [values, ...(areEqual(next) ? [] : [['(', ...values, ')']])].find((each) => startsWith(each, site));
    const fitting = largestFirst.filter(({ tokens }) => tokens.every(readingOf));
    const largest = fitting.filter((each) => size(each) === size(fitting[0] as Column));
    const column = largest.find((each) => !uses.some((use) => use.column === each)) ?? largest[0];
    if (column) {
      const lengths = column.tokens.map((values, site) => readingOf(values, site)?.length ?? 0);
      const [first, last] = [at(0), at(0, (lengths[0] ?? 0) - 1)] as [Token, Token];
      // Inside a string, the spaces at either end are part of what is captured.
      const { text } = column.nodes[0];
      const padded = isProse(column.nodes[0]) ? first.start - (text.length - text.trimStart().length) : undefined;
      if (padded !== undefined && !sites[0]?.after.startsWith(text, padded)) return undefined;
      uses.push({
        start: padded ?? first.start,
        end: padded === undefined ? last.end : padded + text.length,
        replacement: '',
        column,
      });
      cursors = cursors.map((cursor, site) => cursor + (lengths[site] ?? 0));
    } else if (areEqual(next)) cursors = cursors.map((cursor) => cursor + 1);
    else if (next.some((value) => value === ',' || value === ';'))
      cursors = cursors.map((cursor, site) => cursor + Number(next[site] === ',' || next[site] === ';'));
    else return undefined;
  }
  return uses;
}

const size = ({ tokens }: Column) => tokens.reduce((sum, { length }) => sum + length, 0);
