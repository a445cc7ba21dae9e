import { unwatchFile, watchFile } from 'node:fs';
import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { ChangedFile, FileChange, Params } from '../../protocol/editor.ts';
import type { Agent } from './agent.ts';
import type { Chat } from './chat.ts';
import { command } from './errors.ts';
import { VirtualFiles } from './virtual-files.ts';

const TYPING_MS = 300;
const WATCH_MS = 1000;

type Verdict = Omit<Params<'_knack/verdict'>, 'sessionId'>;

const setContext = (key: string, value: boolean) => void vscode.commands.executeCommand('setContext', key, value);
const isSamePath = (a: string, b: string) => vscode.Uri.file(a).fsPath === vscode.Uri.file(b).fsPath;

/** Shows the chat's changes in the diff editor, and sends each verdict to the server, which carries it out. */
export class Review implements vscode.CodeLensProvider, vscode.Disposable {
  private readonly bases = new VirtualFiles('knack-review');
  private readonly lensesChanged = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.lensesChanged.event;
  private readonly disposables: vscode.Disposable[];
  private files: ChangedFile[] = [];
  /** What waits may be from earlier turns too. */
  private spansTurns = true;
  private lastKeyPress = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;
  private watched: string | undefined;
  private readonly onWatchedChange = () => this.refreshSoon(TYPING_MS);

  constructor(
    private readonly agent: Agent,
    private readonly chat: Chat,
  ) {
    this.disposables = [
      this.bases,
      vscode.languages.registerCodeLensProvider({ scheme: 'file' }, this),
      chat.onEvent(({ type }) => {
        if (type === 'turn-started' || type === 'reset') this.spansTurns = type === 'reset' || this.files.length > 0;
        if (type === 'turn-ended' || type === 'status') this.refreshSoon(0);
      }),
      vscode.workspace.onDidChangeTextDocument(({ document: { uri } }) => {
        if (uri.scheme === 'file' && this.isPending(uri.fsPath)) this.refreshSoon(TYPING_MS);
      }),
      vscode.window.tabGroups.onDidChangeTabs(() => this.followTabs()),
      vscode.window.tabGroups.onDidChangeTabGroups(() => this.followTabs()),
      command('knack.review.open', () => this.open(undefined)),
      command('knack.review.decide', (verdict: Verdict) => this.decide(verdict)),
      ...[true, false].flatMap((keep) => {
        const prefix = `knack.review.${keep ? 'keep' : 'reject'}`;
        return [
          command(`${prefix}Hunk`, () => this.queueAtCursor(keep)),
          command(`${prefix}File`, () => this.activePath && this.decide({ keep, path: this.activePath })),
          command(`${prefix}All`, () => this.decide({ keep })),
        ];
      }),
    ];
  }

  /** Opens the diff of a file, or of the first that waits. */
  async open(path: string | undefined): Promise<void> {
    const change = await this.changeOf(path ?? this.files[0]?.path);
    if (!change) return;
    const file = vscode.Uri.file(change.path);
    const now = change.status === 'deleted' ? this.bases.set(file, 'deleted', '') : file;
    const line = change.hunks[0]?.line ?? 0;
    const title = `${basename(change.name)} (Knack's changes)`;
    await vscode.commands.executeCommand('vscode.diff', this.bases.set(file, 'base', change.base), now, title, {
      selection: new vscode.Range(line, 0, line, 0),
    });
  }

  /** When that settles the file on show, the next one opens. */
  async decide(verdict: Verdict): Promise<void> {
    const { sessionId } = this.chat;
    if (!sessionId || (!verdict.keep && !verdict.path && this.spansTurns && !(await confirmRejectAll()))) return;
    const shown = this.activePath;
    const { files } = await this.agent.call('_knack/verdict', { sessionId, ...verdict });
    await this.show(files);
    if (shown && !this.isPending(shown)) await this.open(undefined);
  }

  async provideCodeLenses(document: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const path = document.uri.fsPath;
    const change = this.bases.tabs().some((each) => each.path === path) ? await this.changeOf(path) : null;
    return (change?.hunks ?? []).flatMap(({ line }, index) => {
      const range = document.lineAt(Math.min(line, document.lineCount - 1)).range;
      const lens = (title: string, keep: boolean) => {
        const verdict: Verdict = { keep, path, hunk: { index, stamp: change?.stamp ?? '' } };
        return new vscode.CodeLens(range, { title, command: 'knack.review.decide', arguments: [verdict] });
      };
      return [lens('$(check) Keep', true), lens('$(discard) Reject', false)];
    });
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.watch(undefined);
    vscode.Disposable.from(...this.disposables).dispose();
  }

  private get activePath(): string | undefined {
    return this.bases.tabs().find(({ tab }) => tab.isActive && tab.group.isActive)?.path;
  }

  private isPending(path: string): boolean {
    return this.files.some((file) => isSamePath(file.path, path));
  }

  private followTabs(): void {
    setContext('knack.isReviewing', this.activePath !== undefined);
    this.lensesChanged.fire();
  }

  /** Keys may be pressed faster than verdicts are carried out. */
  private queueAtCursor(keep: boolean): Promise<void> {
    const decided = this.lastKeyPress.then(() => this.decideAtCursor(keep));
    this.lastKeyPress = decided.catch(() => {});
    return decided;
  }

  /** Takes the hunk that is nearest to the cursor, and then moves on to the next. */
  private async decideAtCursor(keep: boolean): Promise<void> {
    const path = this.activePath;
    const editor = vscode.window.activeTextEditor;
    const change = await this.changeOf(path);
    if (!change || !editor) return;
    const cursor = editor.selection.active.line;
    const isInBase = editor.document.uri.scheme === this.bases.scheme;
    const linesOf = (hunk: FileChange['hunks'][number]) =>
      isInBase ? { first: hunk.baseLine, count: hunk.removed } : { first: hunk.line, count: hunk.added };
    const distances = change.hunks
      .map(linesOf)
      .map(({ first, count }) => Math.max(first - cursor, cursor - (first + count - 1), 0));
    const index = distances.indexOf(Math.min(...distances));
    await this.decide({ keep, path, hunk: { index, stamp: change.stamp } });
    const { hunks = [] } = (await this.changeOf(path)) ?? {};
    const next = hunks[index] ?? hunks[0];
    if (!next) return;
    const { first } = linesOf(next);
    editor.selection = new vscode.Selection(first, 0, first, 0);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  private async changeOf(path: string | undefined): Promise<FileChange | null> {
    const { sessionId } = this.chat;
    return sessionId && path ? (await this.agent.call('_knack/change', { sessionId, path })).change : null;
  }

  private refreshSoon(delay: number): void {
    clearTimeout(this.timer);
    // If the server is gone, the chat says so, and its return refreshes this again.
    this.timer = setTimeout(() => this.refresh().catch(() => {}), delay);
  }

  private async refresh(): Promise<void> {
    const { sessionId } = this.chat;
    const changes = sessionId ? await this.agent.call('_knack/changes', { sessionId }) : undefined;
    this.watch(changes?.files.length ? changes.watch : undefined);
    await this.show(changes?.files ?? []);
  }

  /** By polling, since the file may lie outside the workspace, and its folder may not exist yet. */
  private watch(path: string | undefined): void {
    if (path === this.watched) return;
    if (this.watched) unwatchFile(this.watched, this.onWatchedChange);
    if (path) watchFile(path, { interval: WATCH_MS, persistent: false }, this.onWatchedChange);
    this.watched = path;
  }

  private async show(files: ChangedFile[]): Promise<void> {
    this.files = files;
    this.chat.emit({ type: 'changes', files });
    setContext('knack.hasChanges', files.length > 0);
    await this.bases.close((path) => !this.isPending(path));
    for (const { path } of this.bases.tabs()) {
      const change = await this.changeOf(path);
      if (change) this.bases.set(vscode.Uri.file(path), 'base', change.base);
    }
    this.lensesChanged.fire();
  }
}

async function confirmRejectAll(): Promise<boolean> {
  const question = 'Reject all the changes that wait in this chat?';
  const detail =
    'That includes those of earlier turns, and any listed ones that are committed. /undo brings them back.';
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, 'Reject All')) !== undefined;
}
