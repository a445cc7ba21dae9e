// The rows of the Board view.
import * as vscode from 'vscode';
import type { TaskState, TaskSummary } from '../../protocol/board.ts';

export interface TaskNode {
  cwd: string;
  task: TaskSummary;
}

export type BoardNode = TaskNode | { folder: vscode.WorkspaceFolder };

const icon = (name: string, colour?: string) =>
  new vscode.ThemeIcon(name, colour ? new vscode.ThemeColor(colour) : undefined);

/** In the order of the list: what needs the user comes first. */
const ICONS: Record<TaskState, vscode.ThemeIcon> = {
  blocked: icon('warning', 'list.warningForeground'),
  review: icon('eye'),
  running: icon('loading~spin'),
  ready: icon('circle-large-outline'),
  waiting: icon('watch'),
  done: icon('pass', 'testing.iconPassed'),
  cancelled: icon('circle-slash', 'disabledForeground'),
};
const ORDER = Object.keys(ICONS);

export const byUrgency = (a: TaskSummary, b: TaskSummary) =>
  ORDER.indexOf(a.state) - ORDER.indexOf(b.state) || a.id - b.id;

function standingOf({ state, after, isAsking }: TaskSummary): string {
  if (isAsking) return 'needs your approval';
  return state === 'waiting' ? `after ${after.join(', ')}` : state;
}

export function boardItemFor(node: BoardNode): vscode.TreeItem {
  if ('folder' in node) return new vscode.TreeItem(node.folder.name, vscode.TreeItemCollapsibleState.Expanded);
  const { id, title, state, attempts, tokens, profile, branch, reason, isAsking } = node.task;
  const label = `${id}. ${title}`;
  const description = [standingOf(node.task), profile ?? []].flat().join(' · ');
  const spent = `Attempts: ${attempts}. Tokens: ${tokens.toLocaleString()}.`;
  return {
    id: JSON.stringify([node.cwd, id]),
    label,
    description,
    accessibilityInformation: { label: `${label}, ${description}` },
    tooltip: [title, reason ?? [], spent, branch ? `Branch: ${branch}` : []].flat().join('\n'),
    iconPath: ICONS[state],
    contextValue: isAsking ? 'asking' : state,
    command: { title: 'Open', command: 'knack.board.open', arguments: [node] },
  };
}
