// Finds the commits of a repository that repeat one edit.
import { execFileSync, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

const MIN_LINES = 8;
const MIN_SHARE = 0.6;

export const git = (repository, ...args) =>
  execFileSync('git', ['-C', repository, ...args], { encoding: 'utf8', maxBuffer: 2 ** 30 });

export const tokensOf = (line) => line.match(/\w+|\S/g) ?? [];

function without(tokens, others) {
  const rest = [...others];
  return tokens.filter((token) => !(rest.includes(token) && rest.splice(rest.indexOf(token), 1)));
}

/** The tokens that a line loses and gains. Undefined if only its spacing changes. */
function tradeOf({ before, after }, split) {
  const old = split(before);
  const fresh = split(after);
  if (old.join(' ') === fresh.join(' ') || before.length > 1000) return undefined;
  return JSON.stringify([without(old, fresh).sort(), without(fresh, old).sort()]);
}

const isComment = (line) => /^\s*(\/\/|\/\*|\*(\s|\/|$)|#(\s|:|$))/.test(line);
const isCode = ({ before, after }) => !isComment(before) && !isComment(after);
const withWholeStrings = (line) => line.match(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S/g) ?? [];

/** The ways to read "lose and gain the same tokens". Each gives the trade of a replaced line, if the line counts. */
export const SELECTIONS = {
  words(edit) {
    const trade = isCode(edit) && tradeOf(edit, tokensOf);
    return trade && /\w/.test(trade) && trade;
  },
  strings: (edit) => isCode(edit) && tradeOf(edit, withWholeStrings),
  wide: (edit) => tradeOf(edit, tokensOf),
};

/** A hunk that has as many new lines as old ones replaces them one by one. */
function judge({ id, hunks }, tradeIn) {
  const changed = hunks.reduce((sum, { removed, added }) => sum + Math.max(removed.length, added.length), 0);
  const replaced = hunks
    .filter(({ removed, added }) => removed.length === added.length)
    .flatMap(({ path, line, removed, added }) =>
      removed.map((before, index) => ({ path, line: line + index, before, after: added[index] })),
    );
  const byTrade = new Map();
  for (const edit of replaced) {
    const trade = tradeIn(edit);
    if (trade) (byTrade.get(trade) ?? byTrade.set(trade, []).get(trade)).push(edit);
  }
  const [edits = []] = [...byTrade.values()].sort((a, b) => b.length - a.length);
  if (edits.length < MIN_LINES || edits.length < MIN_SHARE * changed) return [];
  return [{ id, edits, hunks }];
}

/** Only lines for which `tradeIn` gives a trade can be the repeated edit. Lines are numbered from 0, in the parent commit. */
export async function repetitiveCommits(repository, tradeIn) {
  const options = ['--no-merges', '--no-renames', '--unified=0', '--format=commit %H'];
  const log = spawn('git', ['-C', repository, 'log', ...options, 'HEAD'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const found = [];
  let commit = { hunks: [] };
  let path;
  let hunk;
  for await (const text of createInterface({ input: log.stdout, crlfDelay: Infinity })) {
    if (text.startsWith('commit ')) {
      found.push(...judge(commit, tradeIn));
      commit = { id: text.slice(7), hunks: [] };
    } else if (text.startsWith('diff --git')) {
      path = text.split(' b/').at(-1);
      hunk = undefined;
    } else if (text.startsWith('@@')) {
      hunk = { path, line: Number(text.match(/-(\d+)/)[1]) - 1, removed: [], added: [] };
      commit.hunks.push(hunk);
    } else if (text.startsWith('-')) hunk?.removed.push(text.slice(1));
    else if (text.startsWith('+')) hunk?.added.push(text.slice(1));
  }
  return [...found, ...judge(commit, tradeIn)];
}
