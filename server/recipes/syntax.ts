import { createRequire } from 'node:module';
import { kind as kindId, type NapiConfig, parseAsync, registerDynamicLanguage, type SgNode } from '@ast-grep/napi';
import { familyOf, LANGUAGES } from './languages.ts';
import { countLeading } from './lists.ts';
import { MISPLACED } from './misplaced.ts';
import { isWorthKeeping, parseOnce } from './parse-cache.ts';
import { essenceOf } from './tokens.ts';

export type Rule = Record<string, unknown>;

export interface Span {
  start: number;
  end: number;
}

export const contains = (outer: Span, inner: Span): boolean => outer.start <= inner.start && inner.end <= outer.end;
export const overlaps = (a: Span, b: Span): boolean => a.start < b.end && b.start < a.end;

let areGrammarsLoaded = false;

/** The binding's name for a language. It takes all grammars in one call, and only once. */
function grammarOf(language: string): string {
  if (!areGrammarsLoaded) {
    const require = createRequire(import.meta.filename);
    const grammars = LANGUAGES.flatMap(({ name, grammar }) =>
      grammar ? [[name.toLowerCase(), require(grammar)]] : [],
    );
    registerDynamicLanguage(Object.fromEntries(grammars));
    areGrammarsLoaded = true;
  }
  return language.toLowerCase();
}

/** Those of the kinds, which are parted by spaces, that the language has. */
export const kindsIn = (language: string, kinds: string): string[] =>
  kinds.split(/\s+/).filter((kind) => hasKind(language, kind));

export const hasKind = (language: string, kind: string): boolean => kindId(grammarOf(language), kind) !== 0;

export function parseAhead(language: string, text: string): void {
  if (isWorthKeeping(text)) parseOnce(grammarOf(language), text);
}

/** A parsed text. */
export class Tree {
  readonly root: Node;
  private readonly nodes = new Map<number, Node>();
  private lineStarts?: number[];

  constructor(
    readonly language: string,
    readonly text: string,
    parsed = parseOnce(grammarOf(language), text),
  ) {
    this.root = this.wrap(parsed.root());
  }

  /** Parses on another thread. */
  static async inBackground(language: string, text: string): Promise<Tree> {
    return new Tree(language, text, await parseAsync(grammarOf(language), text));
  }

  wrap(native: SgNode): Node {
    const id = native.id();
    const node = this.nodes.get(id) ?? new Node(this, native);
    this.nodes.set(id, node);
    return node;
  }

  search(config: { rule: Rule }): SgNode[] {
    return this.root.native.findAll(config as NapiConfig);
  }

  find(rule: Rule): Node[] {
    return this.search({ rule }).map((native) => this.wrap(native));
  }

  /** Text that the parser rejected, and the empty nodes that it made up to go on. */
  errors(): Node[] {
    const isMadeUp = (node: Node) => node.parent !== undefined && /^[^\0]/.test(node.kind) && !/string/.test(node.kind);
    const misplaced = MISPLACED[familyOf(this.language) ?? ''] ?? [];
    return this.find({ any: [{ kind: 'ERROR' }, { regex: '^$' }, ...misplaced] }).filter(
      (node) => node.start < node.end || isMadeUp(node),
    );
  }

  /** The smallest node that holds the span. */
  around(span: Span): Node {
    for (let node = this.root; ; ) {
      const { children } = node;
      const child = children[countLeading(children, ({ start }) => start <= span.start) - 1];
      if (!child || !contains(child, span)) return node;
      node = child;
    }
  }

  /** Counted from 1. */
  lineAt(offset: number): number {
    this.lineStarts ??= [0, ...Array.from(this.text.matchAll(/\n/g), ({ index }) => index + 1)];
    return countLeading(this.lineStarts, (start) => start <= offset);
  }

  lineStart(offset: number): number {
    return offset === 0 ? 0 : this.text.lastIndexOf('\n', offset - 1) + 1;
  }

  lineEnd(offset: number): number {
    const end = this.text.indexOf('\n', offset);
    return end < 0 ? this.text.length : end;
  }

  indentAt(offset: number): string {
    return this.text.slice(this.lineStart(offset), offset).match(/^[ \t]*/)?.[0] ?? '';
  }
}

/** Every call into the binding is slow, so a node asks for each thing once, and only when it is needed. */
export class Node implements Span {
  readonly kind: string;
  readonly start: number;
  readonly end: number;
  readonly isNamed: boolean;
  private known: { children?: Node[]; named?: Node[]; parent?: Node | null; essence?: string } = {};

  constructor(
    readonly tree: Tree,
    readonly native: SgNode,
  ) {
    const { start, end } = native.range();
    this.kind = String(native.kind());
    this.start = start.index;
    this.end = end.index;
    this.isNamed = native.isNamed();
  }

  get text(): string {
    return this.tree.text.slice(this.start, this.end);
  }

  get essence(): string {
    this.known.essence ??= essenceOf(this.text);
    return this.known.essence;
  }

  get children(): Node[] {
    if (!this.known.children) {
      // The children of these cover only a part of their text.
      const isOpaque = /comment$|_content$/.test(this.kind);
      this.known.children = isOpaque ? [] : this.native.children().map((child) => this.tree.wrap(child));
      for (const child of this.known.children) child.known.parent = this;
    }
    return this.known.children;
  }

  /** The children that a rule's `nthChild` counts. */
  get named(): Node[] {
    this.known.named ??= this.children.filter((child) => child.isNamed);
    return this.known.named;
  }

  get parent(): Node | undefined {
    if (this.known.parent === undefined) {
      const native = this.native.parent();
      this.known.parent = native && this.tree.wrap(native);
    }
    return this.known.parent ?? undefined;
  }

  matches(rule: Rule): boolean {
    return this.native.matches({ rule: { kind: this.kind, ...rule } } as NapiConfig);
  }

  sibling(distance: number): Node | undefined {
    const siblings = this.parent?.children ?? [];
    return siblings[siblings.indexOf(this) + distance];
  }
}
