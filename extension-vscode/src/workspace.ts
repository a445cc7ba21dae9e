import * as vscode from 'vscode';

export const localFolders = () => (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file');

/** Asks only if there are several. Undefined if there is none, or the user picks none. */
export async function chooseFolder(placeHolder: string): Promise<string | undefined> {
  const [first, second] = localFolders();
  const folder = second ? await vscode.window.showWorkspaceFolderPick({ placeHolder }) : first;
  return folder?.uri.fsPath;
}

export function assertTrusted(): void {
  if (!vscode.workspace.isTrusted) throw new Error('This workspace is in Restricted Mode. Trust it first.');
}
