import * as vscode from 'vscode';
import type { TaskAction, TaskState, TaskSummary } from '../../protocol/board.ts';
import { inert } from '../../protocol/notification-text.ts';
import type { Agent } from './agent.ts';
import { command, messageOf } from './errors.ts';
import { type BoardNode, boardItemFor, byUrgency, type TaskNode } from './task-items.ts';
import { VirtualFiles } from './virtual-files.ts';
import { chooseFolder, localFolders } from './workspace.ts';

/** Workers are other processes, so nothing announces their progress. */
const POLL_MS = 2000;
const IDLE = 'Tasks are ready. "Work on the Board", above, starts them.';

const askFor = (prompt: string) => vscode.window.showInputBox({ prompt, ignoreFocusOut: true });

export class BoardView implements vscode.TreeDataProvider<BoardNode>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly getTreeItem = boardItemFor;
  private readonly pages = new VirtualFiles('knack-task');
  private readonly view: vscode.TreeView<BoardNode>;
  private readonly disposables: vscode.Disposable[];
  /** What each folder's rows were drawn from. Drawing them again would close an open menu. */
  private readonly drawn = new Map<string, string>();
  private readonly banners = new Map<string, string | undefined>();
  private isPolling = false;

  constructor(private readonly agent: Agent) {
    this.view = vscode.window.createTreeView('knack.board', { treeDataProvider: this });
    const timer = setInterval(() => void this.poll(), POLL_MS);
    this.disposables = [
      this.pages,
      this.view,
      new vscode.Disposable(() => clearInterval(timer)),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.changed.fire()),
      command('knack.board.add', () => this.add()),
      command('knack.board.work', () => this.work()),
      command('knack.board.open', (node: TaskNode) => this.open(node, 'markdown')),
      command('knack.board.diff', (node: TaskNode) => this.open(node, 'diff')),
      command('knack.board.accept', (node: TaskNode) => this.act(node, 'accept')),
      command('knack.board.cancel', (node: TaskNode) => this.act(node, 'cancel')),
      command('knack.board.answer', (node: TaskNode) => this.answer(node)),
      command('knack.board.comment', (node: TaskNode) => this.actWithWords(node, 'comment', 'Your comment')),
      command('knack.board.retry', (node: TaskNode) =>
        this.actWithWords(node, 'retry', 'What should it do differently? (optional)'),
      ),
    ];
  }

  async getChildren(node?: BoardNode): Promise<BoardNode[]> {
    if (node && 'task' in node) return [];
    const folders = node ? [node.folder] : localFolders();
    const cwd = folders[0]?.uri.fsPath;
    if (!cwd || folders.length > 1) return folders.map((folder) => ({ folder }));
    const tasks = await this.tasksIn(cwd);
    this.drawn.set(cwd, JSON.stringify(tasks));
    return tasks.toSorted(byUrgency).map((task) => ({ cwd, task }));
  }

  dispose(): void {
    vscode.Disposable.from(...this.disposables).dispose();
  }

  private async tasksIn(cwd: string): Promise<TaskSummary[]> {
    try {
      const { tasks } = await this.agent.call('_knack/board', { cwd });
      const has = (wanted: TaskState) => tasks.some(({ state }) => state === wanted);
      this.setBanner(cwd, has('ready') && !has('running') ? IDLE : undefined);
      return tasks;
    } catch (error) {
      this.setBanner(cwd, messageOf(error));
      return [];
    }
  }

  private setBanner(cwd: string, text: string | undefined): void {
    this.banners.set(cwd, text);
    const texts = localFolders().flatMap(({ uri }) => this.banners.get(uri.fsPath) ?? []);
    this.view.message = [...new Set(texts)].join(' ') || undefined;
  }

  private async poll(): Promise<void> {
    if (!this.view.visible || this.isPolling) return;
    this.isPolling = true;
    for (const { uri } of localFolders()) {
      const tasks = JSON.stringify(await this.tasksIn(uri.fsPath));
      if (this.drawn.get(uri.fsPath) !== tasks) this.changed.fire();
      this.drawn.set(uri.fsPath, tasks);
    }
    this.isPolling = false;
  }

  private async add(): Promise<void> {
    const cwd = await chooseFolder('Whose board?');
    const text = cwd && (await askFor('What is to be done?'));
    if (!cwd || !text?.trim()) return;
    const check = await askFor('A command that must pass, such as "npm test". Without one, you review the work.');
    if (check === undefined) return;
    await this.agent.call('_knack/add_task', { cwd, text, check: check.trim() || undefined });
    this.changed.fire();
  }

  private async work(): Promise<void> {
    const cwd = await chooseFolder('Whose board?');
    if (cwd) this.tell(await this.agent.call('_knack/work_board', { cwd }));
  }

  /** As source, not as a preview: a model wrote much of it, and a preview would load its images. */
  private async open({ cwd, task: { id } }: TaskNode, part: 'markdown' | 'diff'): Promise<vscode.TextEditor> {
    const text = (await this.agent.call('_knack/task', { cwd, id }))[part];
    if (!text) throw new Error(`Task ${id} has changed nothing yet.`);
    const file = vscode.Uri.file(`/task-${id}.${part === 'diff' ? 'diff' : 'md'}`);
    return vscode.window.showTextDocument(this.pages.set(file, cwd, text));
  }

  /** Not modal, so that the whole command or diff can be read on the task's page first. */
  private async answer(node: TaskNode): Promise<void> {
    const { cwd, task } = node;
    const editor = await this.open(node, 'markdown');
    const { document } = editor;
    const seen = this.pages.provideTextDocumentContent(document.uri);
    editor.revealRange(document.lineAt(document.lineCount - 1).range);
    const question = inert(`See the end of task ${task.id}'s page for the whole call. ${task.reason}`);
    const choice = await vscode.window.showWarningMessage(question, 'Allow', 'Refuse');
    if (!choice) return;
    const { markdown } = await this.agent.call('_knack/task', { cwd, id: task.id });
    if (markdown !== seen) throw new Error(`Task ${task.id} has changed since you looked. Look at it again.`);
    await this.act(node, choice === 'Allow' ? 'allow' : 'refuse');
  }

  private async actWithWords(node: TaskNode, action: TaskAction, prompt: string): Promise<void> {
    const text = await askFor(prompt);
    if (text !== undefined) await this.act(node, action, text.trim() || undefined);
  }

  private async act({ cwd, task: { id } }: TaskNode, action: TaskAction, text?: string): Promise<void> {
    this.tell(await this.agent.call('_knack/task_action', { cwd, id, action, text }));
  }

  private tell({ message }: { message: string }): void {
    void vscode.window.showInformationMessage(inert(message));
    this.changed.fire();
  }
}
