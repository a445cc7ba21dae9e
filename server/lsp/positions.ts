// LSP counts lines and UTF-16 units in the editor's text. The core counts offsets in plain text, with LF and no BOM.
import { fileURLToPath } from 'node:url';
import type { Position, Range, TextEdit } from 'vscode-languageserver';
import { TextDocument } from 'vscode-languageserver-textdocument';
import type { EditorFile, FileEdit } from '../runtime/inline/editor.ts';
import type { Span } from '../runtime/refactor/task.ts';

const lineTables = new WeakMap<EditorFile, TextDocument>();

/** Undefined for an address of another kind. Neovim calls a buffer with no name `file://`. */
export function pathOf(uri: string): string | undefined {
  try {
    return uri === 'file://' ? undefined : fileURLToPath(uri);
  } catch {
    return undefined;
  }
}

export function fileOf(document: TextDocument): EditorFile {
  const { uri, version, languageId: language } = document;
  const raw = document.getText();
  return { uri, path: pathOf(uri), version, language, raw, text: raw.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n') };
}

/** A lone CR ends a line for LSP too. */
function linesOf(file: EditorFile): TextDocument {
  const lines = lineTables.get(file) ?? TextDocument.create('', '', 0, file.text.replaceAll('\r', '\n'));
  lineTables.set(file, lines);
  return lines;
}

const bomOn = (file: EditorFile, line: number) => (line === 0 && file.raw.startsWith('\uFEFF') ? 1 : 0);

export function spanOf(file: EditorFile, { start, end }: Range): Span {
  const offsetOf = ({ line, character }: Position) =>
    linesOf(file).offsetAt({ line, character: Math.max(0, character - bomOn(file, line)) });
  return { start: Math.min(offsetOf(start), offsetOf(end)), end: Math.max(offsetOf(start), offsetOf(end)) };
}

export function rangeOf(file: EditorFile, { start, end }: Span): Range {
  function positionOf(offset: number): Position {
    const { line, character } = linesOf(file).positionAt(offset);
    return { line, character: character + bomOn(file, line) };
  }
  return { start: positionOf(start), end: positionOf(end) };
}

export function textEditsOf({ file, splices }: FileEdit): TextEdit[] {
  const hasCrlf = file.raw.includes('\r\n');
  return splices.map((splice) => ({
    range: rangeOf(file, splice),
    newText: hasCrlf ? splice.replacement.replaceAll('\n', '\r\n') : splice.replacement,
  }));
}
