import type { Change, ChangedFile } from './changes.ts';
import { isBlock, isList, isProse, isToken } from './kinds.ts';
import { reindent, splice } from './layout.ts';
import { without } from './lists.ts';
import { contains, type Node, type Span } from './syntax.ts';
import { isCommonplace, valuesOf } from './tokens.ts';

const MAX_ANCESTORS = 4;
const MAX_SITE_LENGTH = 6000;

/** One way to see some changes: this node becomes that text. The same change has several. */
export interface Site {
  file: ChangedFile;
  node: Node;
  /** Statements after the node that the new text replaces as well. */
  followers: Node[];
  /** Where `before` starts: with the node, or at one line of a long comment or string. */
  start: number;
  before: string;
  after: string;
  changes: Change[];
  lost: string[];
  gained: string[];
  /** Whether the node is an item that is removed, or that gets a neighbour. */
  isItem: boolean;
}

export function siteOf(node: Node, changes: Change[], after: string, followers: Node[] = [], span?: Span): Site {
  const change = changes[0] as Change;
  const isLine = isProse(node) && change.removed[0] === node && followers.length === 0;
  const { start, end } = span ?? (isLine ? change : { start: node.start, end: (followers.at(-1) ?? node).end });
  const before = node.tree.text.slice(start, end);
  // Commas come and go with the length of a list.
  const tokens = (text: string) => valuesOf(text).filter((token) => token !== ',' && token !== ';');
  const old = tokens(before);
  const fresh = tokens(after);
  const isItem = change.parent === node.parent && (change.removed.length === 0 || change.added.length === 0);
  return {
    file: change.file,
    isItem,
    start,
    node,
    followers,
    before,
    after,
    changes,
    lost: without(old, fresh).sort(),
    gained: without(fresh, old).sort(),
  };
}

/** The changed node itself, or the neighbours to which something was added. */
function innermostSites(change: Change): Site[] {
  const { removed, added, parent, replacement, start } = change;
  const [first, ...followers] = removed;
  if (first) {
    const isRun = followers.length > 0;
    if (!first.isNamed || (isRun && (!isBlock(parent) || followers.length > 3))) return [];
    const indent = added[0] ? added[0].tree.indentAt(added[0].start) : '';
    return [siteOf(first, [change], reindent(replacement, indent, first.tree.indentAt(first.start)), followers)];
  }
  if (!isBlock(parent) && !isList(parent) && !/jsx/.test(parent.kind)) return [];
  const previous = parent.named.findLast(({ end }) => end <= start);
  const next = parent.named.find((node) => node.start >= start);
  const [, lead = '', body = '', trail = ''] = replacement.match(/^([\s,]*)(.*?)([\s,]*)$/s) ?? [];
  const separator = lead || trail;
  return [
    ...(previous ? [siteOf(previous, [change], previous.text + separator + body)] : []),
    ...(next ? [siteOf(next, [change], body + separator + next.text)] : []),
  ];
}

/** Whether the change lies in a block inside the node, such as the body of a callback. */
function isNested(change: Change, node: Node): boolean {
  for (let at: Node | undefined = change.parent; at && at !== node; at = at.parent) if (isBlock(at)) return true;
  return false;
}

/** Whether the tree says what the change is. In a macro, it does so only for a name or a whole argument. */
function isLegible({ removed, added, edit, file }: Change): boolean {
  const nodes = removed.length > 0 ? removed : added;
  const first = nodes[0];
  const last = nodes.at(-1);
  if (nodes.some(({ kind }) => kind === 'ERROR')) return false;
  if (!first || !last || !isToken(first) || (removed.length === 1 && added.length > 0 && first.isNamed)) return true;
  // A run of tokens has one place of change, so for several the shape of the arguments is the better guess.
  if (file.changes.filter((other) => other.edit === edit).length > 1) return true;
  return [first.sibling(-1), last.sibling(1)].every((sign) => /^[,;()[\]{}]$/.test(sign?.kind ?? ''));
}

export function sitesOf(file: ChangedFile): Site[] {
  const illegible = new Set(file.changes.filter((change) => !isLegible(change)).map(({ edit }) => edit));
  const legible = file.changes.filter(({ edit }) => !illegible.has(edit));
  const sites = legible.flatMap(innermostSites);
  const ancestors = new Set<Node>();
  for (const change of legible) {
    let node: Node | undefined = change.parent;
    for (let level = 0; node && level < MAX_ANCESTORS && !isBlock(node); level++, node = node.parent)
      ancestors.add(node);
  }
  for (const node of ancestors) {
    const all = file.changes.filter((change) => contains(node, change) && contains(node, change.parent));
    const near = all.filter((change) => !isNested(change, node));
    const own = all.filter(({ parent }) => parent === node);
    // The edits in the head of a function or a loop have little to do with each other.
    const views = node.named.some(isBlock) && near.length > 1 ? [own] : [all, near, own];
    for (const changes of new Map(views.map((view) => [view.length, view])).values()) {
      if (changes.length === 0 || (changes !== own && node.end - node.start > MAX_SITE_LENGTH)) continue;
      const version = changes.length === all.length ? file.versions.get(node) : undefined;
      const after = version
        ? reindent(version.text, version.tree.indentAt(version.start), node.tree.indentAt(node.start))
        : splice(node.text, changes, node.start);
      sites.push(siteOf(node, changes, after));
    }
  }
  return [...sites, ...legible.flatMap(statementRuns)];
}

/** An edited statement together with a neighbour that was added or removed: the two may be one edit. */
function statementRuns(change: Change): Site[] {
  const { parent, removed, added, file } = change;
  if (!isBlock(parent) || (removed.length > 0 && added.length > 0)) return [];
  const neighbours = [
    parent.named.findLast(({ end }) => end <= change.start),
    parent.named.find(({ start }) => start >= change.end),
  ];
  return neighbours.flatMap((neighbour) => {
    if (!neighbour || neighbour.end - neighbour.start > MAX_SITE_LENGTH) return [];
    const inside = file.changes.filter(
      (other) =>
        other !== change && contains(neighbour, other) && (other.parent !== parent || other.removed[0] === neighbour),
    );
    const edited = splice(neighbour.text, inside, neighbour.start);
    if (inside.length === 0 || edited === '') return [];
    const changes = [change, ...inside];
    const [first = neighbour, ...followers] = [neighbour, ...removed].sort((a, b) => a.start - b.start);
    if (removed.length > 0) return [siteOf(first, changes, edited, followers)];
    const body = change.replacement.trim();
    const separator = `\n${neighbour.tree.indentAt(neighbour.start)}`;
    return [
      siteOf(first, changes, neighbour.end <= change.start ? edited + separator + body : body + separator + edited),
    ];
  });
}

/** Trades one everyday value for another. People do that for many reasons, so only a name can make it one edit. */
export const isTweak = ({ lost, gained }: Site): boolean =>
  lost.length > 0 && gained.length > 0 && [...lost, ...gained].every(isCommonplace);
