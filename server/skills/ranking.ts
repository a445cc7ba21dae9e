// Matches a request with skills by their words. `npm run bench:selection` measures the effect of each number here.
import { tagsOf } from './requirements.ts';
import type { Skill } from './skill.ts';
import { countTerms, isPlain, termsOf } from './terms.ts';

export { termsOf };

/** How much of a request, and of a skill's body, is read. */
const MAX_CHARS = 8000;
/** What a term counts for, by where it stands. That of the body is approached as the term recurs. */
const WEIGHT = { name: 2, label: 1, body: 0.8 };
const PLAIN_WEIGHT = 0.25;
/** Rarity is judged as if the library had this many more skills, so that two guides on one subject both stay findable. */
const UNSEEN_SKILLS = 20;
/** The share of a request that a label must cover to fit it, however plain its words. */
const COVERING = 0.7;
const SHARE_OF_BEST = 0.6;

interface Index {
  name: Set<string>;
  /** Name, description and tags: what the author says that it is for. */
  label: Set<string>;
  weights: Map<string, number>;
}

const indexed = new WeakMap<Skill, Index>();

function indexOf(skill: Skill): Index {
  const known = indexed.get(skill);
  if (known) return known;
  const name = termsOf(skill.name);
  const label = termsOf([skill.name, skill.description, ...tagsOf(skill)].join(' '));
  const weights = countTerms(skill.body.slice(0, MAX_CHARS));
  for (const [term, count] of weights) weights.set(term, (WEIGHT.body * count) / (count + 1.5));
  for (const term of label) weights.set(term, (weights.get(term) ?? 0) + WEIGHT[name.has(term) ? 'name' : 'label']);
  const index = { name, label, weights };
  indexed.set(skill, index);
  return index;
}

/** Does ahead of a request what `rank` would do at the first one. */
export function prepareRanking(skill: Skill): void {
  indexOf(skill);
}

interface Candidate extends Index {
  skill: Skill;
  /** The terms that the request has too. */
  shared: string[];
}

/** What each term of the request tells: more if it is repeated, and less if it is plain or many skills have it. */
function weigh(counts: Map<string, number>, candidates: Candidate[], skills: number): Map<string, number> {
  const holders = new Map<string, number>();
  for (const { shared, label } of candidates)
    for (const term of shared) holders.set(term, (holders.get(term) ?? 0) + (label.has(term) ? 1 : 0.5));
  const size = Math.log(skills + UNSEEN_SKILLS);
  return new Map(
    [...counts].map(([term, count]) => {
      const rarity = 1 - Math.log(Math.max(holders.get(term) ?? 0, 1)) / size;
      return [term, rarity * (isPlain(term) ? PLAIN_WEIGHT : 1) * (1 + Math.log(count) / 2)];
    }),
  );
}

export interface Match {
  skill: Skill;
  score: number;
  /** Good enough to offer unasked: a wrong skill is worse than none. */
  isStrong: boolean;
}

function matchOf({ skill, shared, name, label, weights }: Candidate, query: Map<string, number>, total: number): Match {
  const sum = (terms: string[], factor: (term: string) => number) =>
    terms.reduce((sofar, term) => sofar + (query.get(term) ?? 0) * factor(term), 0);
  // A long description or a long request shares some words with anything.
  const score = sum(shared, (term) => weights.get(term) ?? 0) / Math.sqrt(1 + label.size / 40);
  const chance = (1 + query.size / 6) ** 0.75;
  const inLabel = shared.filter((term) => label.has(term));
  const named = inLabel.filter((term) => name.has(term)).length;
  // One word may have another sense, and the body only supports what the label says.
  const isTelling = inLabel.length > 1 || named * 2 > name.size;
  const isCovered = named > 0 && sum(inLabel, () => 1) >= total * COVERING;
  return { skill, score, isStrong: isCovered || (isTelling && score >= chance) };
}

/** The skills that share a word with the request, the best first. */
export function rank(skills: Skill[], request: string): Match[] {
  const counts = countTerms(request.slice(0, MAX_CHARS));
  const terms = [...counts.keys()];
  const candidates = skills.flatMap((skill) => {
    const index = indexOf(skill);
    const shared = terms.filter((term) => index.weights.has(term));
    return shared.length > 0 ? { ...index, skill, shared } : [];
  });
  const query = weigh(counts, candidates, skills.length);
  const total = [...query.values()].reduce((sum, weight) => sum + weight, 0);
  const matches = candidates.map((candidate) => matchOf(candidate, query, total)).sort((a, b) => b.score - a.score);
  const best = matches[0]?.score ?? 0;
  return matches.map((match) => ({ ...match, isStrong: match.isStrong && match.score >= best * SHARE_OF_BEST }));
}

/** The skills that may be offered unasked, the best first. */
export const strongMatches = (skills: Skill[], request: string): Skill[] =>
  rank(skills, request).flatMap(({ skill, isStrong }) => (isStrong ? skill : []));
