// Generalises sites to a shape with holes: what is equal in all stays fixed, and what the new texts reuse is captured.
import { type Column, columnOf, flatten, readTogether, signsOf } from './columns.ts';
import { allOf, countRule, kindRule, textRule } from './facts.ts';
import { isBlock, isKey, isList, isLiteral, isName, isPair, isProse, isVariant } from './kinds.ts';
import { reindent, type Splice, splice } from './layout.ts';
import { areEqual, distinct, groupBy } from './lists.ts';
import { kindsOf, namesakesRule } from './names.ts';
import type { Proposal } from './proposal.ts';
import { isTweak, type Site } from './sites.ts';
import { contains, type Node, type Rule } from './syntax.ts';
import { isCommonplace, isWord, valuesOf, wordsOf } from './tokens.ts';

const HOLE_NAMES = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ';

/** Whether code that differs from site to site may be thrown away. Only values may: a name says what the edit is about. */
function isDisposable({ nodes: [node] }: Column): boolean {
  const { parent } = node;
  const isValue = isPair(parent) && !isKey(node);
  return isValue || isList(node) || isList(parent);
}

/** A hole with further holes inside. */
const isFrame = (column: Column) => flatten(column).some((part) => part !== column && part.hole);

/** How people are shown a hole. */
function labelOf(column: Column): string {
  const {
    nodes: [node],
    hole = '',
  } = column;
  if (!isFrame(column)) return isList(node) ? `${node.text[0]}${hole}${node.text.at(-1)}` : hole;
  const inner = (part: Column): Column[] => (part.hole ? [part] : part.parts.flatMap(inner));
  return splice(
    node.text,
    column.parts
      .flatMap(inner)
      .map((part) => ({ start: part.nodes[0].start, end: part.nodes[0].end, replacement: labelOf(part) })),
    node.start,
  );
}

class Shape {
  readonly fixedWords: string[] = [];
  hasKeyword = false;
  isSound = true;

  constructor(
    private readonly columns: Column[],
    private readonly isRename: boolean,
  ) {}

  ruleOf(column: Column, isKept = false, isRoot = false): Rule {
    const { nodes, parts, hole, isConstant } = column;
    const [first] = nodes;
    const kinds =
      isRoot && isConstant && isName(first) ? namesakesRule(nodes, this.isRename) : kindRule(kindsOf(nodes));
    const capture = hole ? { pattern: `$${hole}` } : {};
    const holdsHole = isFrame(column);
    if (hole && !holdsHole) return isRoot ? { ...kinds, ...capture } : capture;
    if (isConstant && !holdsHole) {
      this.fixedWords.push(...wordsOf(first.text));
      const isExact = first.children.length === 0;
      return {
        ...(isRoot ? kinds : {}),
        ...textRule(isExact ? distinct(nodes.map(({ text }) => text)) : [first.text], isExact),
      };
    }
    if (isKept && !holdsHole && parts.length === 0) return {};
    if (!holdsHole && !isRoot && isDisposable(column)) return isList(first) ? kinds : {};
    if (parts.length === 0) this.isSound = false;
    const signs = signsOf(first).map(({ text }) => text);
    this.hasKeyword ||= signs.some(isWord);
    const opening = first.children[0];
    return allOf([
      { ...kinds, ...capture },
      // Without this, a fix would swallow a keyword that no example had, such as `async`.
      opening && !opening.isNamed && isWord(opening.text) ? { regex: `^${opening.text}\\b` } : {},
      { all: distinct(signs).map((sign) => ({ has: textRule([sign], true) })) },
      {
        all: parts.map((part, index) => ({
          has: { nthChild: index + 1, ...this.ruleOf(part, isKept || Boolean(hole)) },
        })),
      },
      countRule(parts.length),
    ]);
  }

  summaryOf(site: Site): string {
    const splices: Splice[] = [];
    const visit = (column: Column) => {
      const { start, end } = column.nodes[0];
      const holdsHole = flatten(column).some(({ hole }) => hole);
      if (column.hole && !isFrame(column)) splices.push({ start, end, replacement: labelOf(column) });
      else if (column.isConstant && !holdsHole) return;
      else if (column.parts.length > 0) column.parts.forEach(visit);
      else splices.push({ start, end, replacement: isList(column.nodes[0]) ? '(…)' : '…' });
    };
    this.columns.forEach(visit);
    return splice(site.before, splices, site.node.start);
  }
}

/** A fix keeps the line breaks that an edit adds, but not those that its example happened to have. */
function withoutLayout(fix: string, { before, after, node }: Site): string {
  const isSpread = before.split('\n').length >= after.split('\n').length && !isBlock(node.parent) && !isProse(node);
  if (!isSpread || /\/\/|#|[{:]\n|`|"""/.test(fix)) return reindent(fix, node.tree.indentAt(node.start), '');
  return fix.replace(/(?<=[([])\n\s*|,?\n\s*(?=[)\]])|\n\s*(?=\.)/g, '').replace(/\n\s*/g, ' ');
}

/** The columns that the rule captures, in the order of the code. */
function holesAmong(columns: Column[], uses: { column: Column }[], sites: Site[]): Column[] {
  const [model] = sites as [Site];
  const isOpen = (column: Column) => {
    const [node] = column.nodes;
    if (!column.isConstant) return true;
    // A value that the examples happen to share, and that the edit keeps, is seldom its reason.
    const isIndex = node.parent?.kind === 'subscript' && node.parent.named[0] !== node;
    const isValue =
      isList(node.parent) || isIndex || (isName(node) && /statement|clause/.test(node.parent?.kind ?? ''));
    return sites.length > 1 && (node === model.node ? isValue && isVariant(node) : isValue);
  };
  // A name that is dropped in two places, such as that of a temporary variable, need only be the same in both.
  const names = columns.filter(
    ({ nodes, isConstant }) =>
      !isConstant && nodes.every(isName) && !uses.some(({ column }) => contains(column.nodes[0], nodes[0])),
  );
  const bound = groupBy(names, ({ tokens }) => String(tokens)).flatMap((twins) =>
    twins.length > 1 && !uses.some(({ column }) => String(column.tokens) === String(twins[0]?.tokens))
      ? twins.slice(0, 1)
      : [],
  );
  return distinct([...uses.map(({ column }) => column).filter(isOpen), ...bound]).sort(
    (a, b) => a.nodes[0].start - b.nodes[0].start,
  );
}

function nameHoles(holes: Column[], roots: Column[]): void {
  for (const [index, column] of holes.entries()) column.hole = HOLE_NAMES[index];
  // Code that occurs twice and is kept once, as in `x = x + 1`, must be the same in both places.
  const nameTwins = (column: Column) => {
    if (column.hole || column.isConstant) return;
    column.hole = holes.find(
      ({ nodes, tokens }) => !contains(nodes[0], column.nodes[0]) && String(tokens) === String(column.tokens),
    )?.hole;
    if (!column.hole) column.parts.forEach(nameTwins);
  };
  for (const root of roots) root.parts.forEach(nameTwins);
}

export function proposeTemplate(unordered: Site[]): Proposal | undefined {
  const sites = unordered.toSorted((a, b) => a.after.split('\n').length - b.after.split('\n').length);
  const [model] = sites as [Site];
  if (!areEqual(sites.map(({ followers }) => followers.length))) return undefined;
  const roots = [model.node, ...model.followers].map((_, index) =>
    columnOf(
      sites.map(({ node, followers }) => [node, ...followers][index] as Node),
      0,
    ),
  );
  const columns = roots.flatMap(flatten);
  const uses = readTogether(sites, columns);
  if (!uses) return undefined;

  const varying = uses.filter(({ column }) => !column.isConstant);
  // A fix has no way to spell `$Name`.
  if (/\$[A-Z_]/.test(splice(model.after, varying))) return undefined;

  const holes = holesAmong(columns, uses, sites);
  if (holes.length > HOLE_NAMES.length) return undefined;
  nameHoles(holes, roots);

  const shape = new Shape(roots, /^\w+$/.test(model.after));
  const [rule = {}, ...followerRules] = roots.map((root) => shape.ruleOf(root, false, true));
  if (!shape.isSound) return undefined;
  const fill = (label: (column: Column) => string) =>
    splice(
      model.after,
      uses.filter(({ column }) => column.hole).map((use) => ({ ...use, replacement: label(use.column) })),
    );
  // What seems dropped here and spelled out in the fix has only moved, and in another order than the shape says.
  const spelled = wordsOf(fill(() => ' '));
  const isDropped = (column: Column) =>
    !column.isConstant &&
    !column.hole &&
    column.nodes.every(isName) &&
    !holes.some(({ nodes }) => contains(nodes[0], column.nodes[0]));
  if (columns.some((column) => isDropped(column) && column.nodes.every(({ text }) => spelled.includes(text))))
    return undefined;
  const following = followerRules.reduceRight((inner: Rule, next) => ({ precedes: allOf([next, inner]) }), {});
  const losesOperator =
    signsOf(model.node).some(({ text }) => valuesOf(text).some((sign) => model.lost.includes(sign))) ||
    (/binary|comparison/.test(model.node.kind) && model.lost.length + model.gained.length > 0 && !roots[0]?.hole);
  return {
    sites,
    rule: allOf([rule, following]),
    fix: withoutLayout(
      fill(({ hole }) => `$${hole}`),
      model,
    ),
    isAnchored:
      (!shape.fixedWords.every(isCommonplace) || ((shape.hasKeyword || losesOperator) && !isTweak(model))) &&
      !(isLiteral(model.node) && model.before.length < 6 && !/^[a-z]/i.test(model.after)),
    summary: [shape.summaryOf(model), fill(labelOf)],
  };
}
