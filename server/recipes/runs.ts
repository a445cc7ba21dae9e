// Describes an edit as a run of tokens, for code of which the tree says too little: the arguments of a macro, or syntax
// that the grammar rejects. The fix is a regular expression over the node that holds the run.
import { chained } from './ends.ts';
import { kindRule } from './facts.ts';
import { areEqual, sharedEnds } from './lists.ts';
import { applyReplace, literal } from './matches.ts';
import type { Proposal } from './proposal.ts';
import { kindsIn, type Rule } from './syntax.ts';
import { escapeRegex, essenceOf, isCommonplace, isWord } from './tokens.ts';

const MAX_CONTEXT = 6;
const MAX_NESTING = 4;
const HOLE = '…';
const STRING = String.raw`"(?:\\.|[^"\\])*"`;
const PIECE = new RegExp(String.raw`\s*(?:${STRING}|'(?:\\.|[^'\\ ])*'|\w+|::|->|=>|\S)`, 'g');
const PROSE_KINDS = `comment line_comment block_comment string template_string string_literal raw_string_literal
  interpreted_string_literal`;

/** Each piece is a token with the space before it. */
export interface Run {
  left: string[];
  lost: string[];
  gained: string[];
  right: string[];
  /** The space between what is gained and what follows. */
  joint: string;
}

const bare = (pieces: string[]) => pieces.map((piece) => piece.trim());
const isTelling = (token: string) => /^\w\w/.test(token) && !isCommonplace(token);
export const tradeOf = ({ lost, gained }: Run): string => JSON.stringify([bare(lost), bare(gained)]);

/** What differs between the texts. If the content of a pair of parentheses is kept, it is a hole. */
export function runOf(before: string, after: string): Run {
  const old: string[] = before.match(PIECE) ?? [];
  const fresh: string[] = after.match(PIECE) ?? [];
  const a = bare(old);
  const b = bare(fresh);
  const { head, tail } = sharedEnds(a, b);
  const open = a.indexOf('(', head);
  const close = closingOf(a, open);
  const content = a.slice(open + 1, close);
  const at = b.findIndex((_, start) => start >= head && content.every((token, i) => b[start + i] === token));
  const hasHole = open >= 0 && open < a.length - tail && close > open + 1 && at >= 0;
  if (hasHole) {
    old.splice(open + 1, content.length, HOLE);
    fresh.splice(at, content.length, (fresh[at] as string).replace(/\S.*/s, HOLE));
  }
  return runOfPieces(old, fresh, head);
}

function runOfPieces(old: string[], fresh: string[], head: number): Run {
  let tail = 0;
  const isShared = (index: number) => old.at(index)?.trim() === fresh.at(index)?.trim() && old.at(index) !== HOLE;
  while (head + tail < Math.min(old.length, fresh.length) && isShared(-1 - tail)) tail++;
  // A hole ends with its parenthesis.
  if (old.at(-1 - tail) === HOLE) tail--;
  return {
    left: old.slice(0, head),
    lost: old.slice(head, old.length - tail),
    gained: fresh.slice(head, fresh.length - tail),
    right: old.slice(old.length - tail),
    joint: fresh[fresh.length - tail]?.match(/^\s*/)?.[0] ?? '',
  };
}

function closingOf(tokens: string[], open: number): number {
  let depth = 0;
  return tokens.findIndex((token, index) => {
    if (index >= open) depth += Number(token === '(') - Number(token === ')');
    return index >= open && depth === 0;
  });
}

/** Regular expressions cannot count, so the levels are spelled out. */
const balanced = (depth: number): string =>
  `(?:[^()"]|${STRING}${depth > 0 ? String.raw`|\(${balanced(depth - 1)}\)` : ''})*`;
const GROUP = String.raw`\(${balanced(MAX_NESTING)}\)`;
/** An operand: no operator and no comma stands outside its parentheses. */
const OPERAND = String.raw`\s*(?:[\w$\[]|${GROUP})(?:[\w:!?\[\]$]|\s*\.\w|${GROUP})*\s*`;

function regexOf(pieces: string[], hole: string): string {
  const tokens = bare(pieces);
  const parts = tokens.map((token, index) => {
    const part = token === HOLE ? `(${hole})` : escapeRegex(token);
    const previous = tokens[index - 1];
    if (previous === undefined) return part;
    return (isWord(previous) && isWord(token) ? '\\s+' : '\\s*') + part;
  });
  return parts.join('').replace(/^\w/, '\\b$&').replace(/\w$/, '$&\\b');
}

const sharedStart = (lists: string[][]) => {
  const [first = []] = lists;
  const end = first.findIndex((_, index) => !areEqual(lists.map((list) => list[index]?.trim())));
  return first.slice(0, Math.min(end < 0 ? first.length : end, MAX_CONTEXT));
};

/** An operator that comes or goes would change what binds to what, and tokens cannot tell. */
const hasOperator = (pieces: string[]) => pieces.some((piece) => /^\s+([-+*/%&|^<>]|as$|in$|and$|or$)/.test(piece));

/** One fix for texts that trade the same run. It keeps the tokens that all of them have on either side. */
export function proposeRun(
  pairs: { before: string; after: string }[],
  host: Rule,
  language: string,
): Omit<Proposal, 'sites'> | undefined {
  const runs = pairs.map(({ before, after }) => runOf(before, after));
  const [seed] = runs as [Run];
  if (!areEqual(runs.map(tradeOf)) || hasOperator([...seed.lost.slice(1), ...seed.gained.slice(1)])) return undefined;
  const left = sharedStart(runs.map((run) => run.left.toReversed())).reverse();
  const right = sharedStart(runs.map((run) => run.right));
  // A run with a word of its own needs nothing from the other arguments.
  if (bare(seed.lost).some(isTelling)) {
    left.splice(0, bare(left).findLastIndex((token) => /^[,(=]$/.test(token)) + 1);
    right.splice([...bare(right), ','].indexOf(','));
  }
  // What ends a line or an argument says nothing about the edit.
  while (/^\s*[;,){]$/.test(right.at(-1) ?? '')) right.pop();
  const old = [...left, ...seed.lost, ...right];
  const fresh = [...left, ...seed.gained, ...right.map((piece, index) => (index ? piece : seed.joint + piece.trim()))];
  if (!bare(old).some(isTelling)) return undefined;

  const at = bare(fresh).indexOf(HOLE);
  const isEnclosed = fresh[at - 1]?.trim() === '(' && fresh[at + 1]?.trim() === ')';
  const summary = [old, fresh].map((pieces) => pieces.join('').trim()) as [string, string];
  const edit = {
    replace: regexOf(old, isEnclosed ? balanced(MAX_NESTING) : OPERAND),
    by: literal(summary[1]).replace(HOLE, () => `\${1}`),
  };
  if (!pairs.every(({ before, after }) => essenceOf(applyReplace(edit, before)) === essenceOf(after))) return undefined;
  const inProse = { has: { ...kindRule(kindsIn(language, PROSE_KINDS)), regex: edit.replace, stopBy: 'end' } };
  const isSettled = applyReplace(edit, summary[1]) === summary[1];
  // An argument that moves to the front cannot take the place of a method or the end of a path.
  const qualified = String.raw`(?:\.|::)\s*${edit.replace}`;
  const isMovedOut = fresh[0]?.trim() === HOLE && !pairs.some(({ before }) => new RegExp(qualified, 'u').test(before));
  const unwanted = [
    inProse,
    ...(isSettled ? [] : [{ regex: regexOf(fresh, balanced(MAX_NESTING)) }]),
    ...(isMovedOut ? [{ regex: qualified }] : []),
  ];
  return {
    rule: { ...host, pattern: '$OLD', regex: edit.replace },
    guard: { not: unwanted.length > 1 ? { any: unwanted } : inProse },
    // The second pass reaches what stood inside a hole.
    transform: chained(at >= 0 && isSettled ? [edit, edit] : [edit]),
    fix: '$NEW',
    isAnchored: true,
    summary,
  };
}
