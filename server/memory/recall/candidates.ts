// The first stage of a search: which passages are worth reading. FTS5's own bm25() visits every row that holds any
// term, which takes seconds for common words in a large history. This reads a bounded number of ids instead.
import type { IndexFile } from './index-file.ts';
import { kindOf } from './passage.ts';
import type { Period } from './period.ts';
import { TUNING } from './scoring.ts';
import { Tally } from './tally.ts';
import { quoted } from './terms.ts';

/** Shared among the terms. A term with fewer passages than its share is read in full. */
const IDS_PER_SEARCH = 3000;
const IDS_PER_COMBINATION = 40;
const IDS_FOR_PROJECT = 16;
const PASSAGES_READ = 64;
const PASSAGES_OF_PERIOD = 32;
/** Terms that occur in more of the passages than this say too little to be worth combining. */
const MAX_COMBINED_SHARE = 0.05;
const MAX_COMBINED_TERMS = 3;
/** Three terms are seldom together, so FTS5 goes through all the passages of each. */
const MAX_IDS_CROSSED = 20_000;

export interface Postings {
  term: string;
  /** Newest first. */
  ids: number[];
  /** How many passages hold the term. Estimated if `ids` has only the newest. */
  count: number;
}

type WeighedPostings = Postings & { weight: number };

const idsPerTerm = (terms: unknown[]) => Math.floor(IDS_PER_SEARCH / Math.max(terms.length, 4));
const allOf = (group: { term: string }[]) => group.map(({ term }) => quoted(term)).join(' AND ');
const sumOf = (group: WeighedPostings[], key: 'weight' | 'count') => group.reduce((sum, each) => sum + each[key], 0);

function newestMatching(index: IndexFile, query: string, limit: number): number[] {
  // SQLite compiles a statement anew each time that a bare `LIMIT ?` is bound.
  const sql = `SELECT json_group_array(rowid) AS ids
               FROM (SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ? + 0)`;
  return JSON.parse(index.get<{ ids: string }>(sql, query, limit)?.ids ?? '[]');
}

export function postingsOf(index: IndexFile, terms: string[]): { postings: Postings[]; total: number } {
  const sql = `SELECT passages AS total, (SELECT min(id) FROM passages) AS first, (SELECT max(id) FROM passages) AS last
               FROM progress`;
  const { total = 0, first = 0, last = 0 } = index.get<Record<'total' | 'first' | 'last', number>>(sql) ?? {};
  const limit = idsPerTerm(terms);
  const postings = terms.map((term) => {
    const ids = newestMatching(index, quoted(term), limit);
    const oldest = ids[limit - 1];
    const count = oldest === undefined ? ids.length : Math.min(total, (limit * (last - first)) / (last - oldest));
    return { term, ids, count };
  });
  return { postings, total };
}

/** The ids of the passages to read. Some places are kept for the project, which newer work elsewhere could crowd out. */
export function candidatesOf(index: IndexFile, terms: WeighedPostings[], total: number, projectTerm: string): number[] {
  let tally = new Tally();
  for (const { ids, weight } of terms) tally = tally.with(ids, weight, (known, more) => known + more);

  // An old passage may be told apart only by several terms together, each too frequent to have been read that far back.
  const byRarity = terms.filter(({ count }) => count > 0).sort((a, b) => a.count - b.count);
  const combined = byRarity
    .filter(({ ids, count }) => count > ids.length && count < total * MAX_COMBINED_SHARE)
    .slice(0, MAX_COMBINED_TERMS);
  function combine(group: WeighedPostings[]): number {
    const ids = newestMatching(index, allOf(group), IDS_PER_COMBINATION);
    tally = tally.with(ids, sumOf(group, 'weight'), Math.max);
    return ids.length;
  }
  const pairs = combined.flatMap((first, number) => combined.slice(number + 1).map((second) => [first, second]));
  const arePairsCut = pairs.map(combine).every((found) => found === IDS_PER_COMBINATION);
  if (combined.length > 2 && arePairsCut && sumOf(combined, 'count') < MAX_IDS_CROSSED) combine(combined);

  const best = tally.highest(PASSAGES_READ, (id) => TUNING.kinds[kindOf(id)]);
  const rarest = byRarity.filter(({ count }) => count > PASSAGES_READ).slice(0, 2);
  const own =
    rarest.length > 0 ? newestMatching(index, allOf([...rarest, { term: projectTerm }]), IDS_FOR_PROJECT) : [];
  return [...new Set([...best, ...own])];
}

/** Ids run in the order of time, so halving finds where a moment falls, with no index on `at`. */
function firstIdSince(index: IndexFile, moment: number): number {
  const next = 'SELECT id, at FROM passages WHERE id >= ? ORDER BY id LIMIT 1';
  let low = 0;
  let high = (index.get<{ id: number | null }>('SELECT max(id) AS id FROM passages')?.id ?? 0) + 1;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const passage = index.get<{ id: number; at: number }>(next, middle);
    if (passage && passage.at < moment) low = passage.id + 1;
    else high = middle;
  }
  return low;
}

/** The ids of the best passages of a period, which newer ones would crowd out. */
export function candidatesDuring(index: IndexFile, terms: WeighedPostings[], { from, to }: Period): number[] {
  const sql = `SELECT json_group_array(rowid) AS ids FROM (
                 SELECT rowid FROM words WHERE words MATCH ? AND rowid >= ? AND rowid < ? ORDER BY rowid DESC LIMIT ? + 0)`;
  // FTS5 seeks only to a bound that is an integer.
  const range = [from, to].map((moment) => BigInt(firstIdSince(index, moment)));
  let tally = new Tally();
  for (const { term, weight } of terms) {
    const found = index.get<{ ids: string }>(sql, quoted(term), ...range, idsPerTerm(terms));
    tally = tally.with(JSON.parse(found?.ids ?? '[]'), weight, (known, more) => known + more);
  }
  return tally.highest(PASSAGES_OF_PERIOD, (id) => TUNING.kinds[kindOf(id)]);
}
