// Finds the sites that are the same edit, and keeps the proposals that explain the most.
import type { Change } from './changes.ts';
import { proposeEnds } from './ends.ts';
import { allOf } from './facts.ts';
import { isComment, isList, isMember, isName, isProse } from './kinds.ts';
import { familyOf } from './languages.ts';
import { distinct, groupBy } from './lists.ts';
import { withoutCaptures } from './partners.ts';
import type { Proposal } from './proposal.ts';
import { proposeProse } from './prose.ts';
import { type Scoped, scope } from './scope.ts';
import type { Site } from './sites.ts';
import type { Node } from './syntax.ts';
import { proposeTemplate } from './template.ts';
import { isCompound, isWord, valuesOf } from './tokens.ts';

/** More sites than this add time and no knowledge. */
const MAX_SITES = 60;
const MAX_SEEDS = 6;
const BELOW = 40;

function proposalsFor(sites: Site[]): Proposal[] {
  const { node } = sites[0] as Site;
  if (isProse(node))
    return [proposeProse(sites) ?? proposeTemplate(sites)].filter((proposal) => proposal !== undefined);
  const ends = proposeEnds(sites);
  const template = proposeTemplate(sites);
  const changesLength = sites.some(
    (site) => site.file.versions.get(site.node)?.named.length !== site.node.named.length,
  );
  const prefersEnds = isList(node) ? changesLength : !node.children[0]?.isNamed;
  return (prefersEnds ? [ends, template] : [template, ends]).filter((proposal) => proposal !== undefined);
}

/** Splits sites that only look alike into sets that one fix reproduces. */
function partition(sites: Site[]): Site[][] {
  if (proposalsFor(sites).length > 0) return [sites];
  const sets: Site[][] = [];
  let rest = sites;
  for (let seeds = 0; seeds < MAX_SEEDS && rest.length > 1 && sites.length > 2; seeds++) {
    const set = rest.slice(0, 1);
    for (const site of rest.slice(1)) if (proposalsFor([...set.slice(0, 4), site]).length > 0) set.push(site);
    rest = rest.filter((site) => !set.includes(site));
    if (set.length > 1) sets.push(set);
  }
  return sets;
}

const sortOf = ({ node }: Site) => `${familyOf(node.tree.language)} ${isComment(node) ? 'comment' : isProse(node)}`;

/** Sites may be the same edit if they have one of these keys in common. */
const KEYS: ((site: Site) => unknown[])[] = [
  ({ node, lost, gained }) => [node.kind, lost, gained],
  // What is renamed or wrapped may be of any kind.
  ({ node, before, after, lost, gained }) => [
    after.includes(before) || isName(node) ? '' : isMember(node) || node.kind,
    lost,
    gained,
  ],
  // What is dropped may differ.
  ({ node, gained }) => [node.kind, gained],
  // So may what is repeated.
  ({ node, before, gained }) => {
    const old = new Set(valuesOf(before));
    return [node.kind, distinct(gained.filter((token) => isWord(token) && !old.has(token)))];
  },
  // A string may have the same edit several times.
  ({ node, lost, gained }) => [node.kind, distinct(lost), distinct(gained)],
];

const changesOf = (sites: Site[]) => sites.flatMap(({ changes }) => changes);
/** An item counts as larger than its list, which says more exactly where something is added or dropped. */
function sizeOf({ node, before, after, isItem }: Site): number {
  if (isItem && isList(node.parent)) return (node.parent as Node).text.length + 1;
  // A new statement more often follows from the one above it than from the one below.
  return before.length + (isItem && after.endsWith(before) ? BELOW : 0);
}
/** Of two nodes with the same text, the inner one occurs in more places. */
const isShell = ({ node }: Site) => node.children.length === 1;
const length = (sites: Site[]) => sites.reduce((sum, site) => sum + sizeOf(site) + Number(isShell(site)) / 2, 0);

/** Greedily: the most changes first, then the smallest nodes. */
export function chooseRules(sites: Site[], hasTime: () => boolean): Scoped[] {
  const ids = new Map(sites.map((site, index) => [site, index]));
  // Beside the sites of its first statement, a run of statements would rank as low as they do.
  const buckets = KEYS.flatMap((keyOf) =>
    groupBy(sites, (site) => JSON.stringify([sortOf(site), site.followers.length, keyOf(site)])),
  );
  let queue = groupBy(buckets, (bucket) => bucket.map((site) => ids.get(site)).join()).map(([bucket]) => ({
    sites: bucket as Site[],
    isSplit: false,
  }));
  const explained = new Set<Change>();
  const chosen: Scoped[] = [];
  const unexplained = (candidates: Site[]) => {
    const seen = new Set<Change>();
    return candidates.filter(({ changes }) => {
      const isNew = changes.every((change) => !explained.has(change) && !seen.has(change));
      if (isNew) for (const change of changes) seen.add(change);
      return isNew;
    });
  };
  const rank = () => {
    const scored = queue
      .map(({ sites, isSplit }) => ({ sites, isSplit, open: unexplained(sites) }))
      .filter(({ open }) => open.length > 1);
    queue = scored
      .map(({ sites, isSplit, open }) => ({ sites, isSplit, count: changesOf(open).length, size: length(open) }))
      .sort((a, b) => a.count - b.count || b.size - a.size);
  };
  rank();
  for (let next = queue.pop(); next && hasTime(); next = queue.pop()) {
    const open = next.sites.filter(({ changes }) => changes.every((change) => !explained.has(change)));
    const sample = open.slice(0, MAX_SITES);
    if (!next.isSplit) {
      const sets = partition(sample);
      if (sets[0] !== sample) {
        queue.push(...sets.map((set) => ({ sites: set, isSplit: true })));
        if (sets.length > 0) rank();
        continue;
      }
    }
    const members = unexplained(sample);
    for (const proposal of members.length > 1 ? proposalsFor(members) : []) {
      const scoped = scope(proposal);
      if (!scoped) continue;
      chosen.push(scoped);
      for (const change of changesOf(open)) explained.add(change);
      rank();
      break;
    }
  }
  const open = sites.filter(({ changes }) => changes.every((change) => !explained.has(change)));
  return [...chosen, ...variants(open, sites, chosen)];
}

/** A replacement that was made twice may show up in a form of its own only once: in an import, say, or in a type. */
function variants(open: Site[], all: Site[], chosen: Scoped[]): Scoped[] {
  const isPlain = ({ changes, node, lost, after }: Site) =>
    changes.length === 1 && changes[0]?.removed[0] === node && lost.length === 1 && lost.some(isWord) && after !== '';
  const keyOf = (site: Site) => JSON.stringify([familyOf(site.node.tree.language), site.lost, site.gained]);
  const repeated = new Set(
    groupBy([...all.filter(isPlain), ...chosen.flatMap(({ sites }) => sites)], keyOf)
      .filter((alike) => alike.length > 1)
      .flat(),
  );
  // A rule for a larger node makes the same trade in its own way.
  const besideLarger = (proposal: Proposal): Proposal => {
    const isLarger = ({ sites: [site] }: Scoped) =>
      site?.node.named.length && keyOf(site) === keyOf(proposal.sites[0] as Site);
    const outside = chosen.filter(isLarger).map(({ rule }) => ({ not: { inside: withoutCaptures(rule) } }));
    return { ...proposal, guard: allOf([proposal.guard ?? {}, ...outside]) };
  };
  // One string says too little about the others that hold a common word.
  const isTelling = ({ node, lost: [word = ''] }: Site) => !isProse(node) || isCompound(word) || /^[A-Z]/.test(word);
  return open
    .filter((site) => repeated.has(site) && isTelling(site))
    .slice(0, MAX_SEEDS)
    .flatMap((site) =>
      proposalsFor([site])
        .filter(({ isAnchored }) => isAnchored)
        .slice(0, 1),
    )
    .flatMap((proposal) => scope(besideLarger(proposal)) ?? []);
}
