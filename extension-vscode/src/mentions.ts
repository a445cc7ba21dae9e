// What the user can attach with @.
import { basename, dirname } from 'node:path';
import * as vscode from 'vscode';
import { currentProblems } from './diagnostics.ts';
import type { Attachment } from './messages.ts';

const SHOWN = 12;
const MAX_FILES = 50_000;
const MAX_PROBLEMS = 100;
const LISTING_MS = 15_000;
const NOT_SOURCE = '**/{node_modules,.git,.venv,__pycache__}/**';

export function selectionAttachment(): Attachment | undefined {
  const { document, selection } = vscode.window.activeTextEditor ?? {};
  if (!document || !selection || selection.isEmpty) return undefined;
  // A selection that ends at the start of a line does not take that line in.
  const first = selection.start.line + 1;
  const last = selection.end.line + (selection.end.character > 0 ? 1 : 0);
  const uri = `${document.uri}#L${first}:${last}`;
  return {
    label: `${basename(document.fileName)}:${first === last ? first : `${first}-${last}`}`,
    detail: 'selection',
    icon: 'selection',
    block: { type: 'resource', resource: { uri, text: document.getText(selection) } },
  };
}

function problemsAttachment(): Attachment {
  const all = currentProblems().sort((a, b) => a.severity.localeCompare(b.severity));
  const lines = all
    .slice(0, MAX_PROBLEMS)
    .map(
      ({ path, line, severity, message }) =>
        `${vscode.workspace.asRelativePath(path)}:${line}: ${severity}: ${message}`,
    );
  if (all.length > MAX_PROBLEMS) lines.push(`and ${all.length - MAX_PROBLEMS} more`);
  const text = lines.join('\n') || 'The editor shows no errors or warnings.';
  return {
    label: 'problems',
    detail: `${all.length} in this workspace`,
    icon: 'warning',
    block: { type: 'resource', resource: { uri: 'editor:problems', text } },
  };
}

function fileAttachment(uri: vscode.Uri): Attachment {
  const path = vscode.workspace.asRelativePath(uri);
  const block = { type: 'resource_link', uri: uri.toString(), name: path } as const;
  return { label: basename(path), detail: dirname(path).replace(/^\.$/, ''), icon: 'file', block };
}

/** Lower is better: the start of the name, then the name, then the path. */
function distance(path: string, query: string): number {
  const name = path.slice(path.lastIndexOf('/') + 1);
  const kind = [name.startsWith(query), name.includes(query), path.includes(query)].indexOf(true);
  return kind < 0 ? Infinity : kind * 1000 + path.length;
}

export class Mentions {
  private listing: { at: number; files: Thenable<{ uri: vscode.Uri; path: string }[]> } | undefined;

  async matching(typed: string): Promise<Attachment[]> {
    const query = typed.toLowerCase().replaceAll('\\', '/');
    const selection = 'selection'.startsWith(query) && selectionAttachment();
    const problems = 'problems'.startsWith(query) && problemsAttachment();
    const open = new Set(vscode.workspace.textDocuments.map(({ uri }) => uri.fsPath));
    const files = (await this.files())
      .map(({ uri, path }) => ({ uri, rank: distance(path, query) - (open.has(uri.fsPath) ? 500 : 0) }))
      .filter(({ rank }) => rank < Infinity)
      .sort((a, b) => a.rank - b.rank)
      .slice(0, SHOWN);
    return [selection || [], problems || [], files.map(({ uri }) => fileAttachment(uri))].flat();
  }

  private files() {
    if (!this.listing || Date.now() - this.listing.at > LISTING_MS) {
      const files = vscode.workspace
        .findFiles('**/*', NOT_SOURCE, MAX_FILES)
        .then((uris) => uris.map((uri) => ({ uri, path: vscode.workspace.asRelativePath(uri).toLowerCase() })));
      this.listing = { at: Date.now(), files };
    }
    return this.listing.files;
  }
}
