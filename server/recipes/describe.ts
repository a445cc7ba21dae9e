import { isComment, isProse } from './kinds.ts';
import { splice } from './layout.ts';
import { distinct, without } from './lists.ts';
import type { Scoped } from './scope.ts';
import type { Site } from './sites.ts';
import { contains, type Node } from './syntax.ts';
import { wordsOf } from './tokens.ts';

const MAX_NAME_LENGTH = 48;
const MAX_CODE_LENGTH = 70;

function quoted(code: string): string {
  const line = code.replace(/\s+/g, ' ').replaceAll('`', "'").trim();
  return `\`${line.length > MAX_CODE_LENGTH ? `${line.slice(0, MAX_CODE_LENGTH - 1)}…` : line}\``;
}

/** The summary, inside as much of the code around it as the rule requires. */
function inContext({ summary, clues, sites }: Scoped): string[] {
  const { node } = sites[0] as Site;
  const words = clues.filter(({ sort, isNegated }) => sort === 'word' && !isNegated).map((clue) => clue.node);
  let top = node;
  while (top.parent && !words.every((word) => contains(top, word))) top = top.parent;
  if (isProse(node) || top.text.length > 400) return summary;
  // A node that is kept whole is shown by the words in it.
  const isKept = /^[A-Z]$/.test(summary[0]) && words.some((word) => contains(node, word));
  const others = (parent: Node): Node[] =>
    parent.named.flatMap((child) => {
      if (child === node || words.includes(child)) return [];
      return [node, ...words].some((kept) => contains(child, kept)) ? others(child) : [child];
    });
  const elide = (parent: Node) =>
    others(parent).map(({ start, end, children }) => ({
      start,
      end,
      replacement: children[0]?.kind === '(' ? '(…)' : '…',
    }));
  const own = isKept && !words.includes(node) ? splice(node.text, elide(node), node.start) : node.text;
  const shown = isKept ? summary.map((code) => code.replace(/\bA\b/g, () => own)) : summary;
  return shown.map((replacement) =>
    splice(
      top.text,
      [...(top === node ? [] : elide(top)), { start: node.start, end: node.end, replacement }],
      top.start,
    ),
  );
}

export function describe(parts: Scoped[]): { name: string; description: string } {
  const [main] = parts as [Scoped];
  const { node } = main.sites[0] as Site;
  const phrases = distinct(
    parts.map((part) => {
      const [before = '', after = ''] = inContext(part);
      return after === '' ? `${quoted(before)} to nothing` : `${quoted(before)} to ${quoted(after)}`;
    }),
  );
  const isAllProse = parts.every(({ sites }) => sites.every((site) => isProse(site.node)));
  const prose = isComment(node) ? ' comments' : ' strings';
  const where = isAllProse ? prose : '';
  const description = `Rewrites ${phrases.slice(0, 3).join(' and ')} in ${node.tree.language}${where}.`;

  const [old = [], fresh = []] = inContext(main).map((code) => wordsOf(code).filter((word) => !/^[A-Z]$/.test(word)));
  const lost = without(old, fresh);
  const gained = without(fresh, old);
  let words = ['rewrite', ...(old.length > 0 ? old : [node.kind])];
  const isRemoval = main.summary[1].length < main.summary[0].length && (main.sites[0] as Site).gained.length === 0;
  if (lost.length > 0 && (gained.length > 0 || isRemoval))
    words = gained.length > 0 ? [...old.slice(0, 3), 'to', ...gained] : ['remove', ...lost];
  else if (gained.length > 0) words = ['add', ...gained.slice(0, 3), ...(old.length > 0 ? ['to', ...old] : [])];
  const slug = words
    .join('-')
    .replace(/([a-z])([A-Z])/g, '$1-$2')
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-');
  return { name: slug.slice(0, MAX_NAME_LENGTH).replace(/^-|-$/g, ''), description };
}

/** Gives a name that is taken a number. */
export function uniqueName(name: string, taken: string[]): string {
  let unique = name;
  for (let n = 2; taken.includes(unique); n++) unique = `${name.slice(0, MAX_NAME_LENGTH - 4).replace(/-$/, '')}-${n}`;
  return unique;
}
