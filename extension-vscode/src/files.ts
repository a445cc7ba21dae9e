// Lets the server see unsaved text, and puts its edits of open files on the editor's undo stack.
import type { ReadTextFileRequest, WriteTextFileRequest } from '@agentclientprotocol/sdk';
import * as vscode from 'vscode';
import { ResponseError } from 'vscode-jsonrpc/node';
import { NOT_FOUND } from '../../protocol/error-codes.ts';
import type { Agent } from './agent.ts';

export function openDocument(uri: vscode.Uri): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
}

/** Whether the editor has the newest text: unsaved, or the same as on the disk. */
async function isCurrent(document: vscode.TextDocument): Promise<boolean> {
  if (document.isDirty) return true;
  const bytes = await vscode.workspace.fs.readFile(document.uri).then(undefined, () => undefined);
  return bytes !== undefined && new TextDecoder().decode(bytes) === document.getText();
}

/** The server goes to the disk itself for a file that is not open, or whose saved text differs from the editor's. */
async function read({ path }: ReadTextFileRequest): Promise<object> {
  const document = openDocument(vscode.Uri.file(path));
  if (document && (await isCurrent(document))) return { content: document.getText() };
  throw new ResponseError(NOT_FOUND, 'The file is not open.');
}

async function write({ path, content }: WriteTextFileRequest): Promise<object> {
  const uri = vscode.Uri.file(path);
  const document = openDocument(uri);
  if (!document || !(await isCurrent(document))) {
    await vscode.workspace.fs.writeFile(uri, Buffer.from(content));
    return {};
  }
  // VS Code narrows this to what differs, so cursors and folds stay where they are.
  const edit = new vscode.WorkspaceEdit();
  edit.replace(uri, document.validateRange(new vscode.Range(0, 0, document.lineCount, 0)), content);
  if (!(await vscode.workspace.applyEdit(edit))) throw new Error('it changed meanwhile, or is read-only');
  if (document.isDirty && !(await document.save())) throw new Error('it was changed, but could not be saved');
  return {};
}

export function serveFiles(agent: Agent): void {
  agent.onRequest('fs/read_text_file', read);
  agent.onRequest('fs/write_text_file', write);
}
