// Definition, references and rename. A model names a symbol, since it cannot count columns.
import { relative } from 'node:path';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { KnackError } from '../config/errors.ts';
import { isInside, segmentsOf } from '../policy/paths.ts';
import { languageOf } from '../recipes/languages.ts';
import { Tree } from '../recipes/syntax.ts';
import type { FileDiff } from '../store/events.ts';
import { isText } from '../workspace/snapshot.ts';
import { MAX_SOURCE_BYTES, readSource } from '../workspace/sources.ts';
import * as answers from './answers.ts';
import type { LanguageServer } from './language-server.ts';
import { filesWithWord, nearestFirst } from './project-files.ts';
import type { LanguageServers } from './servers.ts';

const MAX_CANDIDATES = 200;
const MAX_LINES_NAMED = 40;
const MAX_MENTIONS = 200;
const MAX_RENAMED_FILES = 500;
const LIBRARY_FOLDERS = ['node_modules', 'site-packages'];
const WORD = String.raw`[\p{ID_Continue}$]`;

export interface SymbolQuery {
  /** A real path. */
  path: string;
  symbol: string;
  line?: number;
  /** Among those on the line, or in the file if no line is given. From 1. */
  occurrence?: number;
}

export interface Spot {
  path: string;
  position: answers.Position;
}

export interface Located {
  path: string;
  line: number;
  /** Absent for a file that the model may not read unasked. */
  text?: string;
}

/** One of the things that a name stands for in a file. */
interface Meaning {
  use: Spot;
  occurrence: number;
  definitions: Spot[];
}

const documentOf = (text: string) => TextDocument.create('', '', 0, text);
const keyOf = ({ path, position }: Spot) => `${path}:${position.line}:${position.character}`;

function occurrencesIn(text: string, symbol: string): answers.Position[] {
  const document = documentOf(text);
  const word = new RegExp(`(?<!${WORD})${symbol.replaceAll('$', '\\$')}(?!${WORD})`, 'gu');
  return [...text.matchAll(word)].map(({ index }) => document.positionAt(index));
}

/** A word in a string may lead somewhere too: in an import, to the module of that name. */
function codeTest(path: string, text: string): (position: answers.Position) => boolean {
  const language = languageOf(path);
  if (!language) return () => true;
  const tree = new Tree(language, text);
  const document = documentOf(text);
  return (position) => {
    const start = document.offsetAt(position);
    return !/string_|comment/.test(tree.around({ start, end: start + 1 }).kind);
  };
}

/** One question about one symbol. The server sees the editor's unsaved text of each file that the answer is about. */
export class SymbolInquiry {
  private readonly texts = new Map<string, string>();
  /** For the model, if the name has other meanings than the one that was taken. */
  ambiguity = '';

  private constructor(
    private readonly query: SymbolQuery,
    private readonly server: LanguageServer,
    private readonly servers: LanguageServers,
    private readonly signal: AbortSignal,
  ) {}

  static async run<T>(
    query: SymbolQuery,
    servers: LanguageServers,
    signal: AbortSignal,
    work: (inquiry: SymbolInquiry) => Promise<T>,
  ): Promise<T> {
    const { workspace } = servers.parts;
    const name = workspace.displayReal(query.path);
    const { text } = await workspace.snapshot(workspace.targetAt(query.path), signal);
    if (text === null) throw new KnackError('not_found', `${name} does not exist. Find files with search.`);
    if (!isInside(workspace.project.repository, query.path))
      throw new KnackError('invalid', `${name} is outside the project. Give a place in it that uses ${query.symbol}.`);
    if (text.length > MAX_SOURCE_BYTES) throw new KnackError('invalid', `${name} is over 1 MiB. Use search instead.`);
    const server = await servers.for(query.path);
    return server.use(signal, (bounded) => {
      const inquiry = new SymbolInquiry(query, server, servers, bounded);
      inquiry.texts.set(query.path, text);
      return work(inquiry);
    });
  }

  async definitions(): Promise<Located[]> {
    const { use, definitions } = await this.meaning();
    const hasMoved = await this.open(definitions.map(({ path }) => path));
    return this.located(hasMoved ? await this.definitionsOf(use) : definitions);
  }

  async references(): Promise<Located[]> {
    const { use } = await this.meaning();
    await this.openMentions();
    return this.located(await this.locations('references', use, { context: { includeDeclaration: true } }));
  }

  /** Whole texts by real path, and the files in which the old name would be left. Nothing is written. */
  async rename(newName: string): Promise<{ files: FileDiff[]; places: number; leftIn: string[] }> {
    const { use, definitions } = await this.meaning();
    if (this.ambiguity) throw new KnackError('invalid', `Nothing was renamed. ${this.ambiguity}`);
    for (const { path } of definitions) this.assertOwn(path);
    await this.openMentions();
    await this.open(definitions.map(({ path }) => path));
    // Asked at an import, TypeScript would only give the symbol an alias in that file.
    const origin = (await this.definitionsOf(use)).find((spot) => this.isOnSymbol(spot)) ?? use;

    const name = this.keepingPrivate(use, newName);
    let edits = await this.edits(origin, name);
    // Positions count only in a text that both sides have.
    if (await this.open([...edits.keys()])) edits = await this.edits(origin, name);
    const files = [...edits].map(([path, own]) => this.edited(path, own));
    return { files, places: [...edits.values()].flat().length, leftIn: await this.leftIn(files) };
  }

  /** A model may give `count` for JavaScript's `#count`, and a new name without the sign would make it public. */
  private keepingPrivate({ path, position }: Spot, newName: string): string {
    const text = this.texts.get(path) ?? '';
    const hasSign = text[documentOf(text).offsetAt(position) - 1] === '#';
    return hasSign ? newName.replace(/^#?/, '#') : newName;
  }

  /** Also of the files that the server does not see, such as templates and other packages. */
  private async leftIn(renamed: FileDiff[]): Promise<string[]> {
    const { shell, territory, workspace } = this.servers.parts;
    const { symbol } = this.query;
    const known = new Map([...this.texts, ...renamed.map(({ path, after }): [string, string] => [path, after])]);
    const saved = await filesWithWord(shell, symbol, workspace.project.repository, this.signal);
    return [
      ...[...known].flatMap(([path, text]) => (occurrencesIn(text, symbol).length > 0 ? path : [])),
      ...saved.filter((path) => !known.has(path) && !territory.isSecret(path)),
    ];
  }

  private candidates(): Omit<Meaning, 'definitions'>[] {
    const { path, symbol, line, occurrence } = this.query;
    const text = this.texts.get(path) ?? '';
    const all = occurrencesIn(text, symbol);
    const inScope = all.filter((position) => !line || position.line === line - 1);
    const chosen = inScope
      .map((position, index) => ({ use: { path, position }, occurrence: index + 1 }))
      .filter((each) => !occurrence || each.occurrence === occurrence);
    const isCode = codeTest(path, text);
    const inCode = chosen.filter(({ use }) => isCode(use.position));
    if (chosen.length > 0) return (inCode.length > 0 ? inCode : chosen).slice(0, MAX_CANDIDATES);
    const name = this.display(path);
    if (all.length === 0) throw new KnackError('invalid', `${symbol} does not occur in ${name}.`);
    const lines = all.slice(0, MAX_LINES_NAMED).map((position) => position.line + 1);
    throw new KnackError('invalid', `${symbol} is not at that place. In ${name} it is on line ${lines.join(', ')}.`);
  }

  private async meaning(): Promise<Meaning> {
    const { symbol, line } = this.query;
    const candidates = this.candidates();
    const meanings: Meaning[] = [];
    const known = new Set<string>();
    this.server.show(this.texts);
    for (const candidate of candidates) {
      const definitions = await this.definitionsOf(candidate.use);
      const keys = definitions.map(keyOf);
      if (keys.length > 0 && !keys.some((key) => known.has(key))) meanings.push({ ...candidate, definitions });
      for (const key of keys) known.add(key);
    }
    const [first] = meanings;
    if (!first) {
      const { title } = this.server.installation;
      throw new KnackError('not_found', `${title} knows no symbol ${symbol} there. Use search instead.`);
    }
    const choices = meanings.map(({ use, occurrence }) => (line ? occurrence : use.position.line + 1));
    if (meanings.length > 1)
      this.ambiguity = `${symbol} names ${meanings.length} different things there. Choose one with \`${line ? 'occurrence' : 'line'}\`: ${choices.join(', ')}.`;
    return first;
  }

  /** A server knows only the files of the projects that it has loaded, and a plain folder of scripts is none. */
  private async openMentions(): Promise<void> {
    const { path, symbol } = this.query;
    const files = await filesWithWord(this.servers.parts.shell, symbol, this.server.installation.root, this.signal);
    const ours = files.filter((file) => this.servers.isFor(this.server, file));
    await this.open(nearestFirst(ours, path).slice(0, MAX_MENTIONS));
    await this.server.settle(this.signal);
  }

  /** Says whether the server was shown anything new. */
  private async open(paths: string[]): Promise<boolean> {
    const { workspace } = this.servers.parts;
    const count = this.texts.size;
    for (const path of new Set(paths)) {
      if (this.texts.has(path) || !this.servers.isFor(this.server, path) || this.isLibrary(path)) continue;
      const { text, bytes } = await workspace.snapshot(workspace.targetAt(path), this.signal);
      if (text !== null && (!bytes || isText(bytes))) this.texts.set(path, text);
    }
    this.server.show(this.texts);
    return this.texts.size > count;
  }

  /** From `{ total }`, TypeScript leads only as far as the import, so a definition in the same file is followed on. */
  private async definitionsOf(use: Spot): Promise<Spot[]> {
    const found = await this.locations('definition', use);
    const [only, other] = found;
    if (!only || other || only.path !== use.path || !this.isOnSymbol(only)) return found;
    const further = await this.locations('definition', only);
    return further.length > 0 ? further : found;
  }

  private async locations(method: string, { path, position }: Spot, more = {}): Promise<Spot[]> {
    const found = await this.server.ask(method, path, { position, ...more }, answers.locations, this.signal);
    return [found ?? []].flat().map(({ uri, range }) => ({ path: answers.pathOf(uri), position: range.start }));
  }

  private located(spots: Spot[]): Located[] {
    const { territory } = this.servers.parts;
    const linesOf = (path: string) =>
      territory.readConcern({ path, real: path }) ? [] : (this.texts.get(path) ?? readSource(path) ?? '').split('\n');
    return [...new Set(spots.map(({ path }) => path))].sort().flatMap((path) => {
      const lines = linesOf(path);
      const numbers = new Set(spots.flatMap((spot) => (spot.path === path ? spot.position.line : [])));
      return [...numbers].sort((a, b) => a - b).map((index) => ({ path, line: index + 1, text: lines[index] }));
    });
  }

  private isOnSymbol({ path, position }: Spot): boolean {
    const places = occurrencesIn(this.texts.get(path) ?? '', this.query.symbol);
    return places.some(({ line, character }) => line === position.line && character === position.character);
  }

  private async edits({ path, position }: Spot, newName: string): Promise<Map<string, answers.TextEdits>> {
    const { server, signal } = this;
    const answer = await server.ask('rename', path, { position, newName }, answers.workspaceEdit, signal);
    const entries =
      answer?.documentChanges?.map((change): [string, answers.TextEdits] => {
        if ('kind' in change) throw new KnackError('invalid', 'That rename would move files. Use a command for it.');
        return [change.textDocument.uri, change.edits];
      }) ?? Object.entries(answer?.changes ?? {});
    const edits = new Map<string, answers.TextEdits>();
    for (const [uri, own] of entries.filter(([, each]) => each.length > 0)) {
      const file = answers.pathOf(uri);
      this.assertOwn(file);
      edits.set(file, [...(edits.get(file) ?? []), ...own]);
    }
    if (edits.size === 0)
      throw new KnackError('failed', `${server.installation.title} cannot rename ${this.query.symbol} there.`);
    if (edits.size > MAX_RENAMED_FILES)
      throw new KnackError(
        'invalid',
        `That rename would change over ${MAX_RENAMED_FILES} files. Ask the user to do it.`,
      );
    return edits;
  }

  private edited(path: string, edits: answers.TextEdits): FileDiff {
    const { symbol } = this.query;
    const before = this.texts.get(path);
    const refusal = (why: string) => new KnackError('failed', `Nothing was renamed: ${this.display(path)} ${why}.`);
    if (before === undefined) throw refusal('would change too, and is not UTF-8 source code that may be read');
    const document = documentOf(before);
    // TypeScript also ends a line at U+2028, which LSP does not.
    const isAstray = (old: string) => !old.includes(symbol) && !symbol.includes(old);
    if (edits.some(({ range }) => isAstray(document.getText(range))))
      throw refusal(`does not have ${symbol} where ${this.server.installation.title} sees it`);
    return { path, before, after: TextDocument.applyEdits(document, edits) };
  }

  private assertOwn(path: string): void {
    if (isInside(this.servers.parts.workspace.project.repository, path) && !this.isLibrary(path)) return;
    const where = `${this.display(path)}, which is not the project's own code`;
    throw new KnackError('invalid', `Nothing was renamed: ${this.query.symbol} also belongs to ${where}.`);
  }

  private isLibrary(path: string): boolean {
    const inside = relative(this.servers.parts.workspace.project.repository, path);
    return segmentsOf(inside).some((name) => LIBRARY_FOLDERS.includes(name));
  }

  private display(path: string): string {
    return this.servers.parts.workspace.displayReal(path);
  }
}
