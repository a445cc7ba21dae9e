// Finds rules on the level of tokens where the tree gave none, and carries rules for code into macros.
import { diffArrays } from 'diff';
import type { Change, ChangedFile } from './changes.ts';
import { allOf, kindRule } from './facts.ts';
import { isBlock, isName, isOperation, isProse, isToken } from './kinds.ts';
import { familyOf } from './languages.ts';
import { splice } from './layout.ts';
import { distinct, groupBy } from './lists.ts';
import type { Proposal } from './proposal.ts';
import { proposeRun, runOf, tradeOf } from './runs.ts';
import type { Scoped } from './scope.ts';
import { isTweak, type Site, siteOf } from './sites.ts';
import { contains, hasKind, type Node } from './syntax.ts';
import { wordsOf } from './tokens.ts';
import type { RuleDocument } from './types.ts';

const MAX_LINE_LENGTH = 300;
const MAX_CHANGED_LINES = 400;
const MAX_RULES = 10;
const MAX_SITES = 60;
const IN_MACRO = { kind: 'token_tree', not: { inside: { kind: 'token_tree' } } };

function documentOf({ rule, guard = {}, transform, fix }: Omit<Proposal, 'sites'>, language: string): RuleDocument {
  return { id: '', language, rule: allOf([rule, guard]), transform, fix };
}

/** The lines that were replaced one by one, each as a site of the node that holds what changed. */
function lineSites(file: ChangedFile, open: Change[]): Site[] {
  const tree = file.before;
  const byLine = new Map(
    groupBy(open, ({ start }) => tree.lineAt(start)).map((all) => [tree.lineAt((all[0] as Change).start), all]),
  );
  const parts =
    diffArrays(tree.text.split('\n'), file.after.text.split('\n'), { maxEditLength: MAX_CHANGED_LINES }) ?? [];
  const sites: Site[] = [];
  let offset = 0;
  for (const [index, { added, removed, value }] of parts.entries()) {
    const next = parts[index + 1];
    for (const [step, before] of added ? [] : value.entries()) {
      const after = removed && next?.added && next.count === value.length ? next.value[step] : undefined;
      const changes = after && before.length <= MAX_LINE_LENGTH ? byLine.get(tree.lineAt(offset)) : undefined;
      if (after && changes && !changes.some(({ removed, added }) => [...removed, ...added].some(isProse))) {
        const { left, lost } = runOf(before, after);
        const start = offset + left.join('').length + (lost[0]?.search(/\S/) ?? 0);
        const node = tree.around({
          start: lost.length > 0 ? start : start - 1,
          end: offset + [...left, ...lost].join('').length + Number(lost.length === 0),
        });
        sites.push(siteOf(node, changes, after, [], { start: offset, end: offset + before.length }));
      }
      offset += before.length + 1;
    }
  }
  return sites;
}

/** The smallest node around a site in which the expression finds its run. Around an error, only blocks are reliable. */
function hostOf({ node }: Site, regex: RegExp, isRejected: boolean): Node {
  let host = node;
  while (host.parent && (isToken(host) || !regex.test(host.text) || (isRejected && !isBlock(host)))) host = host.parent;
  return host;
}

function ruleFor(sites: Site[]): Scoped | undefined {
  const { tree } = (sites[0] as Site).node;
  const proposal = sites.some(isTweak) ? undefined : proposeRun(sites, {}, tree.language);
  if (!proposal) return undefined;
  const [{ start, before }] = sites as [Site];
  const isRejected = tree.errors().some((error) => contains({ start, end: start + before.length }, error));
  const regex = new RegExp(proposal.rule.regex as string, 'u');
  const hosts = sites.map((site) => hostOf(site, regex, isRejected));
  if (hosts.some(({ parent }) => !parent)) return undefined;
  // What was edited in a macro also occurs outside, and the other way round.
  const macros = hasKind(tree.language, 'token_tree') ? ['token_tree', 'call_expression', 'field_expression'] : [];
  const rule = { ...kindRule(distinct([...hosts.map(({ kind }) => kind), ...macros])), ...proposal.rule };
  return { ...proposal, rule, sites, clues: [], documents: [documentOf({ ...proposal, rule }, tree.language)] };
}

/** Rules for the repeated edits that no rule explains yet. */
export function fallbackRules(files: ChangedFile[], explained: Set<Change>): Scoped[] {
  const sites = files.flatMap((file) => {
    const open = groupBy(file.changes, ({ edit }) => edit).filter((edit) => !edit.some((each) => explained.has(each)));
    return open.length > 0 ? lineSites(file, open.flat()) : [];
  });
  const keyOf = ({ node, before, after }: Site) => familyOf(node.tree.language) + tradeOf(runOf(before, after));
  const repeated = groupBy(sites, keyOf).filter(({ length }) => length > 1);
  return repeated
    .sort((a, b) => b.length - a.length)
    .slice(0, MAX_RULES)
    .flatMap((alike) => ruleFor(alike.slice(0, MAX_SITES)) ?? []);
}

/** A rule for expressions misses those in macros. If words alone say where it applies, a run of tokens says the same. */
export function withMacroRule(part: Scoped): Scoped {
  const { sites, clues, documents, summary } = part;
  const { node } = sites[0] as Site;
  const { language } = node.tree;
  const isExpression = /expression$|^arguments$/.test(node.kind) && !isOperation(node) && !isName(node);
  const required = clues.filter(({ isNegated }) => !isNegated);
  if (!hasKind(language, 'token_tree') || !isExpression || required.some(({ sort }) => sort !== 'word')) return part;
  const climb = Math.max(0, ...required.map(({ path }) => path.filter(({ move }) => move === 'up').length));
  const pairs = sites.map(({ node, after }) => {
    let top = node;
    for (let level = 0; level < climb; level++) top = top.parent ?? top;
    return {
      before: top.text,
      after: splice(top.text, [{ start: node.start, end: node.end, replacement: after }], top.start),
    };
  });
  const proposal = proposeRun(pairs, IN_MACRO, language);
  const words = [...wordsOf(summary[0]).filter(({ length }) => length > 1), ...required.map(({ node }) => node.text)];
  const isAsStrict = proposal && words.every((word) => wordsOf(proposal.summary[0]).includes(word));
  return isAsStrict ? { ...part, documents: [...documents, documentOf(proposal, language)] } : part;
}
