import * as vscode from 'vscode';
import type { Params } from '../../protocol/editor.ts';
import type { Agent } from './agent.ts';
import type { Chat } from './chat.ts';
import { command, messageOf } from './errors.ts';
import type { ChatEvent } from './messages.ts';
import { itemFor, type Node, type SkillNode } from './skill-items.ts';
import { VirtualFiles } from './virtual-files.ts';
import { localFolders } from './workspace.ts';

const mayChangeSkills = (event: ChatEvent) =>
  event.type === 'update'
    ? event.update.sessionUpdate === 'available_commands_update'
    : ['turn-ended', 'learned', 'unlearned'].includes(event.type);

export class SkillsView implements vscode.TreeDataProvider<Node>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly getTreeItem = itemFor;
  private readonly sides = new VirtualFiles('knack-skill');
  private readonly view: vscode.TreeView<Node>;
  private readonly disposables: vscode.Disposable[];

  constructor(
    private readonly agent: Agent,
    private readonly chat: Chat,
    private readonly revealChat: () => Promise<void>,
  ) {
    const refresh = () => this.changed.fire();
    this.view = vscode.window.createTreeView('knack.skills', { treeDataProvider: this });
    this.disposables = [
      this.sides,
      this.view,
      this.view.onDidChangeVisibility(refresh),
      chat.onEvent((event) => mayChangeSkills(event) && refresh()),
      vscode.workspace.onDidChangeWorkspaceFolders(refresh),
      vscode.workspace.onDidSaveTextDocument(({ uri }) => uri.path.includes('/skills/') && refresh()),
      command('knack.skills.refresh', refresh),
      command('knack.skills.open', ({ skill }: SkillNode) =>
        vscode.window.showTextDocument(vscode.Uri.file(skill.file)),
      ),
      command('knack.skills.apply', (node: SkillNode) => this.apply(node)),
      command('knack.skills.diff', (node: Required<SkillNode>) => this.diff(node)),
      command('knack.skills.archive', ({ cwd, skill: { name } }: SkillNode) =>
        this.act({ cwd, name, action: 'archive' }),
      ),
      command('knack.skills.restore', ({ cwd, skill: { name } }: SkillNode) =>
        this.act({ cwd, name, action: 'restore' }),
      ),
      command('knack.skills.rollback', ({ cwd, skill: { name }, version }: Required<SkillNode>) =>
        this.act({ cwd, name, action: 'rollback', version: version.version }),
      ),
    ];
  }

  async getChildren(node?: Node): Promise<Node[]> {
    if (node && 'skill' in node) return node.skill.versions.toReversed().map((version) => ({ ...node, version }));
    const folders = node && 'folder' in node ? [node.folder] : localFolders();
    const cwd = folders[0]?.uri.fsPath;
    if (!cwd || folders.length > 1) return folders.map((folder) => ({ folder }));
    try {
      const { skills, problems } = await this.agent.call('_knack/skills', { cwd });
      this.view.message = undefined;
      return [...skills.map((skill) => ({ cwd, skill })), ...problems.map((problem) => ({ problem }))];
    } catch (error) {
      this.view.message = messageOf(error);
      return [];
    }
  }

  dispose(): void {
    vscode.Disposable.from(...this.disposables).dispose();
  }

  /** A recipe runs in the chat, where it has a diff, an approval and an undo. A guide needs a request to go with it. */
  private async apply({ cwd, skill: { name, kind } }: SkillNode): Promise<void> {
    if (cwd !== this.chat.cwd) await this.chat.switchTo({ cwd });
    if (cwd !== this.chat.cwd) return;
    await this.revealChat();
    this.chat.emit({ type: 'page', page: 'chat' });
    if (kind === 'recipe') await this.chat.send([{ type: 'text', text: `/${name}` }]);
    else this.chat.emit({ type: 'compose', text: `/${name} ` });
  }

  private async diff({ cwd, skill: { name }, version: { version } }: Required<SkillNode>): Promise<void> {
    const { files } = await this.agent.call('_knack/skill_version', { cwd, name, version });
    if (files.length === 0) throw new Error(`Version ${version} of ${name} changed no file.`);
    const pairs = files.map(({ name: path, before, after }) => {
      const file = vscode.Uri.file(`/${name}/${path}`);
      return [file, this.sides.set(file, `before-${version}`, before), this.sides.set(file, `after-${version}`, after)];
    });
    await vscode.commands.executeCommand('vscode.changes', `${name}, version ${version}`, pairs);
  }

  private async act(params: Params<'_knack/skill_action'>): Promise<void> {
    const { text } = await this.agent.call('_knack/skill_action', params);
    vscode.window.setStatusBarMessage(text, 5000);
    this.changed.fire();
  }
}
