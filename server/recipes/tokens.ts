// Text as words and signs. This needs no parser, so it also serves for fragments and for the inside of strings.
import { without } from './lists.ts';

export interface Token {
  /** Both kinds of quote read as `"`. */
  value: string;
  start: number;
  end: number;
}

const TOKEN = /[\p{L}\p{N}_]+|\S/gu;
const STRING_OR_TOKEN = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[\p{L}\p{N}_]+|\S/gu;
const BEFORE_GROUP =
  /^(return|yield|await|async|in|of|and|or|not|if|elif|else|while|for|with|import|assert|throw|case|del)$/;

export const isWord = (token: string): boolean => /^[\p{L}\p{N}_]/u.test(token);

/** Made of several words, as in `getUser` or `get_user`. Such a name seldom has a namesake. */
export const isCompound = (name: string): boolean => /^\w+$/.test(name) && /[a-z][A-Z]|[a-zA-Z]_[a-zA-Z]/.test(name);

/** A value that occurs everywhere. */
export const isCommonplace = (token: string): boolean => /^(\d{1,2}|true|false|null|nil|none|undefined)$/i.test(token);

export function tokensOf(text: string): Token[] {
  return Array.from(text.matchAll(TOKEN), ({ 0: value, index }) => ({
    value: value === "'" ? '"' : value,
    start: index,
    end: index + value.length,
  }));
}

export const valuesOf = (text: string): string[] => text.replaceAll("'", '"').match(TOKEN) ?? [];

export const wordsOf = (text: string): string[] => valuesOf(text).filter(isWord);

/** What a formatter leaves as it is: all but spacing, quotes, semicolons, trailing commas and grouping parentheses. */
export function essenceOf(text: string): string {
  const kept: string[] = [];
  const areGroups: boolean[] = [];
  let previous = '';
  for (const token of text.match(STRING_OR_TOKEN) ?? []) {
    let isLayout = token === ';';
    if (token === '(') {
      isLayout = BEFORE_GROUP.test(previous) || !(isWord(previous) || /^[)\]]$/.test(previous));
      areGroups.push(isLayout);
    } else if (token === ')') isLayout = areGroups.pop() ?? false;
    if (previous === ',' && /^[)\]}>]$/.test(token)) kept.pop();
    if (!isLayout) kept.push(/^["']./.test(token) ? `"${token.slice(1, -1).replace(/\\(["'])/g, '$1')}"` : token);
    previous = token;
  }
  return kept.join(' ');
}

/** From 0 to 1. */
export function similarity(a: string[], b: string[]): number {
  return (2 * (a.length - without(a, b).length)) / (a.length + b.length || 1);
}

/** Valid both in JavaScript and in Rust, whose expressions ast-grep uses. */
export const escapeRegex = (text: string): string =>
  text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replaceAll('\n', '\\n');

/** Matches the code with any spacing and either kind of quote. */
export function looseRegex(code: string): string {
  const tokens = code.match(STRING_OR_TOKEN) ?? [];
  return tokens.map((token) => escapeRegex(token).replace(/^["']|["']$/g, `["']`)).join('\\s*');
}
