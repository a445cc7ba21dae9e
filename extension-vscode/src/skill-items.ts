// The rows of the Skills view.
import { basename, dirname } from 'node:path';
import * as vscode from 'vscode';
import type { SkillEntry, SkillVersion } from '../../protocol/editor.ts';
import { counted } from '../../protocol/plural.ts';

export interface SkillNode {
  cwd: string;
  skill: SkillEntry;
  version?: SkillVersion;
}

export type Node = SkillNode | { folder: vscode.WorkspaceFolder } | { problem: { path: string; message: string } };

const STATE_ICONS: Record<string, vscode.ThemeIcon> = {
  archived: new vscode.ThemeIcon('archive', new vscode.ThemeColor('disabledForeground')),
  failing: new vscode.ThemeIcon('error', new vscode.ThemeColor('list.errorForeground')),
  stale: new vscode.ThemeIcon('warning', new vscode.ThemeColor('list.warningForeground')),
  unavailable: new vscode.ThemeIcon('circle-slash'),
  waiting: new vscode.ThemeIcon('workspace-untrusted'),
};
const AUTHORS: Record<string, string> = { learner: 'learned', agent: 'by the agent', person: 'by hand' };

const authorOf = (version: SkillVersion | undefined) => AUTHORS[version?.author ?? 'person'];

function skillItem(node: SkillNode): vscode.TreeItem {
  const { name, description, kind, state, reason, source, uses, helped, harmed, cost, versions } = node.skill;
  const used = counted(uses, 'use');
  const record = helped + harmed > 0 ? [`helped ${helped}, harmed ${harmed}`] : [];
  const facts = [state, used, ...record, authorOf(versions[0])];
  return {
    id: JSON.stringify([node.cwd, name]),
    label: name,
    description: facts.join(' · '),
    // Without this, a screen reader gets the tooltip, which lacks the name.
    accessibilityInformation: { label: [name, ...facts].join(', ') },
    tooltip: [
      description,
      `A ${kind}, ${state}. Kept in: ${source}`,
      `From ${versions[0]?.origin ?? 'disk'}: ${versions[0]?.reason ?? ''}`,
      `Cost to learn: ${cost}`,
      reason ?? [],
    ]
      .flat()
      .join('\n'),
    iconPath: STATE_ICONS[state] ?? new vscode.ThemeIcon(kind === 'recipe' ? 'wand' : 'book'),
    contextValue: state === 'archived' ? 'archived' : 'skill',
    collapsibleState: vscode.TreeItemCollapsibleState[versions.length > 0 ? 'Collapsed' : 'None'],
    command: { title: 'Open', command: 'knack.skills.open', arguments: [node] },
  };
}

function versionItem(node: SkillNode, version: SkillVersion): vscode.TreeItem {
  const { at, reason, origin } = version;
  return {
    label: `Version ${version.version}`,
    description: reason,
    accessibilityInformation: { label: `Version ${version.version}, ${reason}` },
    tooltip: `${reason}\n${new Date(at).toLocaleString()}, ${authorOf(version)}, from ${origin}`,
    iconPath: new vscode.ThemeIcon('git-commit'),
    contextValue: version.version === node.skill.versions.length ? 'latest' : 'earlier',
    command: { title: 'Show What Changed', command: 'knack.skills.diff', arguments: [node] },
  };
}

export function itemFor(node: Node): vscode.TreeItem {
  if ('folder' in node) return new vscode.TreeItem(node.folder.name, vscode.TreeItemCollapsibleState.Expanded);
  if ('skill' in node) return node.version ? versionItem(node, node.version) : skillItem(node);
  const { path, message } = node.problem;
  const isFile = /\.md$/i.test(path);
  return {
    label: basename(isFile ? dirname(path) : path),
    description: message,
    tooltip: `${path}\n${message}`,
    iconPath: STATE_ICONS.failing,
    command: isFile ? { title: 'Open', command: 'vscode.open', arguments: [vscode.Uri.file(path)] } : undefined,
  };
}
