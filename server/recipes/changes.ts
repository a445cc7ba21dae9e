// Compares two trees from the top, and descends only where their texts differ.
import { equalPairs, equalTokens, similarPairs } from './alignment.ts';
import { isBlock, isComment, isList, isName, isProse, isToken } from './kinds.ts';
import { languageOf } from './languages.ts';
import type { Splice } from './layout.ts';
import { type Node, Tree } from './syntax.ts';
import { essenceOf } from './tokens.ts';
import type { FileChange } from './types.ts';

const MAX_FILE_LENGTH = 400_000;
const MAX_LINE_LENGTH = 5000;
const MAX_DEPTH = 200;

/** Some children of one node give way to others. Either side may be empty. */
export interface Change extends Splice {
  file: ChangedFile;
  parent: Node;
  removed: Node[];
  added: Node[];
  /** The changes that share it make up one edit. */
  edit: string;
}

export interface ChangedFile {
  path: string;
  before: Tree;
  after: Tree;
  changes: Change[];
  /** The new version of each node that has changes inside. */
  versions: Map<Node, Node>;
}

/** Undefined for a file that cannot teach: new, deleted, huge, minified or in another language. */
export function compare({ path, before, after }: FileChange, id: number): ChangedFile | undefined {
  const language = languageOf(path);
  const isReadable = (text: string) =>
    text !== '' && text.length <= MAX_FILE_LENGTH && text.split('\n').every(({ length }) => length <= MAX_LINE_LENGTH);
  if (!language || before === after || !isReadable(before) || !isReadable(after)) return undefined;
  const file: ChangedFile = {
    path,
    before: new Tree(language, before),
    after: new Tree(language, after),
    changes: [],
    versions: new Map(),
  };
  new Comparison(file, id).children(file.before.root, file.after.root, 0);
  return file;
}

const isSeparator = ({ kind }: Node) => /^[,;\n\0]?$/.test(kind);

/** Whether `inner` has been wrapped to give `outer`. */
function wraps(outer: Node, inner: Node, depth = 3): boolean {
  if (depth === 0 || !outer.text.includes(inner.text)) return false;
  return outer.named.some((child) => child.text === inner.text || wraps(child, inner, depth - 1));
}

class Comparison {
  constructor(
    private readonly file: ChangedFile,
    private readonly id: number,
  ) {}

  children(old: Node, fresh: Node, depth: number): void {
    const olds = old.children.filter((node) => !isSeparator(node));
    const news = fresh.children.filter((node) => !isSeparator(node));
    this.file.versions.set(old, fresh);
    const anchors = olds.some(isToken) ? equalTokens(olds, news) : equalPairs(olds, news);
    const unmatched = (nodes: Node[], side: 0 | 1) => {
      const matched = new Set(anchors.map((pair) => pair[side]));
      return new Set(nodes.filter((_, index) => !matched.has(index)).map(({ essence }) => essence));
    };
    // To move a statement or an import is not to edit it.
    const mayMove = isBlock(old) || /import|use_list|export_clause/.test(old.kind);
    const [gone, come] = mayMove ? [unmatched(olds, 0), unmatched(news, 1)] : [];
    let i = 0;
    let j = 0;
    for (const [nextI, nextJ] of [...anchors, [olds.length, news.length] as const]) {
      const removed = olds.slice(i, nextI).filter((node) => !come?.has(node.essence));
      const added = news.slice(j, nextJ).filter((node) => !gone?.has(node.essence));
      let from = 0;
      let to = 0;
      const isRun =
        removed.length === 1 && added.length > 1 && isToken(removed[0] as Node) && isName(removed[0] as Node);
      const pairs = isRun ? [] : similarPairs(removed, added, isBlock(old));
      for (const [a, b] of [...pairs, [removed.length, added.length] as const]) {
        const was = removed[a];
        const is = added[b];
        if (a > from || b > to) this.gap(old, fresh, removed.slice(from, a), added.slice(to, b), was ?? olds[nextI]);
        if (was && is) this.pair(old, was, is, depth);
        from = a + 1;
        to = b + 1;
      }
      i = nextI + 1;
      j = nextJ + 1;
    }
  }

  private pair(parent: Node, old: Node, fresh: Node, depth: number): void {
    if (isProse(old) && !isComment(old) ? old.text === fresh.text : old.essence === fresh.essence) return;
    const unquoted = ({ text }: Node) => text.replace(/^(['"])(\w+)\1$/, '$2');
    if (
      /^(pair|property_signature)$/.test(parent.kind) &&
      parent.named[0] === old &&
      unquoted(old) === unquoted(fresh) &&
      old.tree.language !== 'Python'
    )
      return;
    const oldLines = old.text.split('\n');
    const newLines = fresh.text.split('\n');
    if (isProse(old) && old.kind === fresh.kind && oldLines.length === newLines.length) {
      // A long comment or string may hold several edits.
      let start = old.start;
      for (const [index, line] of oldLines.entries()) {
        const replacement = newLines[index] ?? '';
        if (line.trim() !== replacement.trim() || (line !== replacement && oldLines.length === 1))
          this.record(parent, [old], [fresh], { start, end: start + line.length, replacement });
        start += line.length + 1;
      }
      return;
    }
    const isAlike =
      old.kind === fresh.kind ||
      (old.named.length > 0 && old.named.map(({ kind }) => kind).join() === fresh.named.map(({ kind }) => kind).join());
    const hasParts = old.children.length > 0 && fresh.children.length > 0 && depth < MAX_DEPTH;
    // A shell, such as Go's list of one expression, would tie the edit to its place. Only a bare name needs that.
    const isShell =
      old.kind === fresh.kind && fresh.children.length === 1 && old.children.length === 1 && !old.children.some(isName);
    const isWrapping = !isShell && !isBlock(old) && !isList(old) && (wraps(fresh, old) || wraps(old, fresh));
    if (isAlike && hasParts && !isWrapping) this.children(old, fresh, depth + 1);
    else {
      // A declaration owns the semicolon that stood after the expression which it replaces.
      const replacement = old.sibling(1)?.kind === ';' ? fresh.text.replace(/;$/, '') : fresh.text;
      this.record(parent, [old], [fresh], { start: old.start, end: old.end, replacement });
    }
  }

  private gap(parent: Node, fresh: Node, removed: Node[], added: Node[], next: Node | undefined): void {
    const first = removed[0];
    const last = removed.at(-1);
    const firstAdded = added[0];
    const lastAdded = added.at(-1);
    const slice = (start?: number, end?: number) => fresh.tree.text.slice(start, end);
    if (first && last && firstAdded) {
      this.record(parent, removed, added, {
        start: first.start,
        end: last.end,
        replacement: slice(firstAdded.start, lastAdded?.end),
      });
    } else if (first && last) {
      const { start, end } = withSeparator(first, last);
      if (isBlock(parent))
        for (const node of removed)
          this.record(parent, [node], [], { start: node.start, end: node.end, replacement: '' });
      else this.record(parent, removed, [], { start, end, replacement: '' });
    } else if (firstAdded && lastAdded) {
      const { start, end } = withSeparator(firstAdded, lastAdded);
      const previous = parent.children.findLast((node) => !isSeparator(node) && (!next || node.end <= next.start));
      const host = isToken(firstAdded) ? hostOf(firstAdded, lastAdded, previous, next) : undefined;
      if (host) {
        const replacement =
          host === previous
            ? slice(firstAdded.start - host.text.length, lastAdded.end)
            : slice(firstAdded.start, lastAdded.end + host.text.length);
        this.record(parent, [host], added, { start: host.start, end: host.end, replacement });
        return;
      }
      const at = start < firstAdded.start ? (previous?.end ?? parent.start) : (next?.start ?? parent.end);
      this.record(parent, [], added, { start: at, end: at, replacement: slice(start, end) });
    }
  }

  private record(parent: Node, removed: Node[], added: Node[], splice: Splice): void {
    const { file, id } = this;
    const isBrackets = [...removed, ...added].every(({ kind }) => kind === '(' || kind === ')');
    const essence = (nodes: Node[]) => essenceOf(nodes.map(({ text }) => text).join(' '));
    if (isBrackets || (!removed.some(isProse) && essence(removed) === essence(added))) return;
    // To comment code out, or in again, says nothing about other code.
    if (removed.length > 0 && added.length > 0 && removed.every(isComment) !== added.every(isComment)) return;
    const isNewStatement = removed.length === 0 && isBlock(parent);
    const edit = `${id}:${file.before.lineAt(splice.start)}${isNewStatement ? '+' : ''}`;
    file.changes.push({ ...splice, file, parent, removed, added, edit });
  }
}

/** The old name to which new tokens are attached, as in `kind()` or `Flags::A`. Outside a macro they would be one node. */
function hostOf(first: Node, last: Node, previous?: Node, next?: Node): Node | undefined {
  const { text } = first.tree;
  if (previous && isName(previous) && text.endsWith(previous.text, first.start)) return previous;
  return next && isName(next) && text.startsWith(next.text, last.end) ? next : undefined;
}

/** A run of siblings with the space and comma that part it from the item before it, or else from the one after it. */
function withSeparator(first: Node, last: Node): { start: number; end: number } {
  const siblings = (first.parent?.children ?? []).filter((node) => !isSeparator(node));
  const previous = siblings[siblings.indexOf(first) - 1];
  const next = siblings[siblings.indexOf(last) + 1];
  const isFirstItem = !previous || /^[([{<]$/.test(previous.kind);
  if (previous && (!isFirstItem || isBlock(first.parent))) return { start: previous.end, end: last.end };
  return { start: first.start, end: next && !/^[)\]}>]$/.test(next.kind) ? next.start : last.end };
}
