// Generalises sites whose start or end changes while the middle stays, whatever its length.
import { allOf, kindRule, ruleOf } from './facts.ts';
import { isList, isOperation } from './kinds.ts';
import { areEqual } from './lists.ts';
import { applyReplace, literal, type Replace } from './matches.ts';
import type { Proposal } from './proposal.ts';
import { isTweak, type Site } from './sites.ts';
import type { Node } from './syntax.ts';
import { escapeRegex, essenceOf, isCommonplace, isWord, looseRegex, wordsOf } from './tokens.ts';

/** Removes the comma that is left when the middle of a list is empty. */
const TIDY: Replace = { replace: '^(.\\s*),\\s*|, (.)$', by: '$1$2' };

/** In a list that has a line for each item, so does a new one. */
function onOwnLine(head: string, tail: string): Replace[] {
  const first = head.match(/^(.+), $/)?.[1];
  const last = tail.match(/^, (.+)$/)?.[1];
  if (first) return [{ replace: `^(.)(\\n[ \\t]*)(${escapeRegex(first)},) `, by: '$1$2$3$2' }];
  return last ? [{ replace: `(?s)^(.)(\\n[ \\t]*)(.*,) (${escapeRegex(last)},?\\n\\s*.)$`, by: '$1$2$3$2$4' }] : [];
}

/** Transforms that lead from `$OLD` to `$NEW`. */
export function chained(steps: Replace[]): Record<string, unknown> {
  const names = ['OLD', ...steps.slice(1).map((_, index) => `STEP${index + 1}`), 'NEW'];
  return Object.fromEntries(
    steps.map((step, index) => [names[index + 1], { replace: { source: `$${names[index]}`, ...step } }]),
  );
}

/** The longest run of children that the new text repeats, and what stands before and after it. */
function split({ node, after }: Site) {
  const items = isList(node) ? node.named : node.children;
  let best: { first: Node; last: Node; at: number } | undefined;
  for (const first of items.slice(0, 4)) {
    for (const last of items.slice(-4)) {
      const middle = node.tree.text.slice(first.start, last.end);
      const isLonger = middle.length > (best ? best.last.end - best.first.start : 0) && /\w|['"]/.test(middle);
      const at = isLonger
        ? after.search(new RegExp(bounded(escapeRegex(middle.slice(0, 200)), middle.length > 200)))
        : -1;
      if (at >= 0 && after.startsWith(middle, at)) best = { first, last, at };
    }
  }
  if (!best) return undefined;
  const { first, last, at } = best;
  return {
    lostHead: node.tree.text.slice(node.start, first.start),
    lostTail: node.tree.text.slice(last.end, node.end),
    head: after.slice(0, at),
    tail: after.slice(at + last.end - first.start),
    lost: node.named.flatMap((child, index) => {
      if (child.end <= first.start) return [{ child, move: index }];
      return child.start >= last.end ? [{ child, move: index - node.named.length }] : [];
    }),
  };
}

const bounded = (regex: string, isCut = false) => regex.replace(/^\w/, '\\b$&').replace(/\w$/, isCut ? '$&' : '$&\\b');

const oneLine = (text: string) => text.replace(/\s*\n\s*/g, ' ');
const afterBracket = (head: string) => oneLine(head.slice(1).trimStart());
const beforeBracket = (tail: string) => oneLine(tail.slice(0, -1).replace(/,?\s*$/, ''));

function proposeFrom(seed: Site, sites: Site[]): Proposal | undefined {
  const parts = split(seed);
  if (!parts) return undefined;
  const inList = isList(seed.node);
  let { lostHead, lostTail, head, tail } = parts;
  let opening = '';
  let closing = '';
  const [open = '', close = ''] = [lostHead[0], lostTail.at(-1)];
  const keepsBrackets = inList && head.startsWith(open) && tail.endsWith(close);
  if (keepsBrackets) {
    opening = `${escapeRegex(open)}\\s*`;
    closing = `,?\\s*${escapeRegex(close)}`;
    lostHead = afterBracket(lostHead);
    head = afterBracket(head);
    lostTail = beforeBracket(lostTail);
    tail = beforeBracket(tail);
  }
  if (!inList && !(lostHead + lostTail).trim()) return undefined;
  // A prefix such as that of `b"text"` belongs to the first item, not to the list.
  if ((head + tail).includes('\n') || (inList && /\w$/.test(head))) return undefined;
  // The comma beside a lost item is missing when that item is the only one.
  const start = bounded(looseRegex(lostHead.replace(/,\s*$/, ''))) + (lostHead ? `${inList ? ',?' : ''}\\s*` : '');
  const end = (lostTail ? `${inList ? ',?' : ''}\\s*` : '') + bounded(looseRegex(lostTail.replace(/^\s*,/, '')));
  const edit = {
    replace: `(?s)^(${opening})${start}(.*?)${end}(${closing})$`,
    by: `\${1}${literal(head)}\${2}${literal(tail)}\${3}`,
  };
  const apply = (text: string) =>
    keepsBrackets ? applyReplace(TIDY, applyReplace(edit, text)) : applyReplace(edit, text);
  if (!sites.every(({ before, after }) => essenceOf(`_${apply(before)}`) === essenceOf(`_${after}`))) return undefined;

  const frame = (first: string, last: string) =>
    allOf([first ? { regex: `^${opening}${first}` } : {}, last ? { regex: `${last}${closing}$` } : {}]);
  const newStart = bounded(looseRegex(head.replace(/,\s*$/, '')));
  const newEnd = bounded(looseRegex(tail.replace(/^\s*,/, '')));
  const isResult = ({ before }: Site) => new RegExp(`^${opening}${newStart}.*${newEnd}${closing}$`, 's').test(before);
  const needsGuard =
    (newStart || newEnd) &&
    (inList || seed.file.versions.get(seed.node)?.kind === seed.node.kind) &&
    !sites.some(isResult);
  // A list that sets the key already, anywhere and to any value, must not get it twice.
  const key = (head + tail).match(/^,?\s*(\w+)\s*[=:][^=:>]/)?.[1];
  const lostItems = parts.lost.map(({ child, move }) => ruleOf({ path: [{ move }], texts: [child.text] }));
  const brackets = (text: string) => (keepsBrackets ? open + text + close : text);
  return {
    sites,
    rule: allOf([{ ...kindRule([seed.node.kind]), pattern: '$OLD' }, frame(start, end), ...lostItems]),
    transform: chained([edit, ...(keepsBrackets ? [TIDY, ...onOwnLine(head, tail)] : [])]),
    fix: '$NEW',
    isAnchored:
      seed.lost.some((token) => isWord(token) && !isCommonplace(token)) ||
      (!inList && !isTweak(seed) && wordsOf(lostHead + lostTail).length > 0),
    guard: allOf([
      needsGuard ? { not: frame(newStart, newEnd) } : {},
      ...(key && inList && !(lostHead + lostTail).includes(key)
        ? [{ not: { has: { regex: `^${key}\\s*[=:]` } } }]
        : []),
    ]),
    summary: [brackets(`${lostHead}…${lostTail}`), brackets(`${head}…${tail}`)],
  };
}

export function proposeEnds(sites: Site[]): Proposal | undefined {
  // A text in the middle of an operation is no node, so its precedence could not be checked.
  const isSuitable = ({ node, followers }: Site) =>
    followers.length === 0 && node.children.length > 1 && !isOperation(node);
  if (!sites.every(isSuitable) || !areEqual(sites.map(({ node }) => node.kind))) return undefined;
  for (const seed of sites.slice(0, 3)) {
    const proposal = proposeFrom(seed, sites);
    if (proposal) return proposal;
  }
  return undefined;
}
