import * as vscode from 'vscode';
import { LEARNED, type Learned } from '../../protocol/learned.ts';
import { Agent } from './agent.ts';
import { BoardView } from './board-view.ts';
import { Chat } from './chat.ts';
import { ChatView } from './chat-view.ts';
import { serveDiagnostics } from './diagnostics.ts';
import { command, messageOf } from './errors.ts';
import { serveFiles } from './files.ts';
import { hostCalls } from './host-calls.ts';
import { InlineRefactor } from './inline.ts';
import { LanguageServer } from './language-server.ts';
import { LearnedLine } from './learned.ts';
import { selectionAttachment } from './mentions.ts';
import type { ChatEvent } from './messages.ts';
import { Review } from './review.ts';
import { SkillsView } from './skills-view.ts';
import { chooseFolder, localFolders } from './workspace.ts';

function chatCommands(chat: Chat, view: ChatView): vscode.Disposable[] {
  async function show(event: ChatEvent): Promise<void> {
    await view.reveal();
    chat.emit(event);
  }
  return [
    // A key binding may give a message as its argument.
    command('knack.ask', async (text?: unknown) => {
      await show({ type: 'compose' });
      if (typeof text === 'string') await chat.send([{ type: 'text', text }]);
    }),
    command('knack.addSelection', () => show({ type: 'compose', attachments: [selectionAttachment() ?? []].flat() })),
    command('knack.newChat', async () => {
      const cwd = await chooseFolder('The folder to work in');
      if (!cwd && localFolders().length > 1) return;
      await chat.switchTo({ cwd: cwd ?? '' });
      await show({ type: 'compose' });
    }),
    command('knack.history', () => show({ type: 'page', page: 'history' })),
    command('knack.setup', () => show({ type: 'page', page: 'setup' })),
    command('knack.stop', () => chat.stop()),
  ];
}

export function activate({ extensionUri, workspaceState, subscriptions }: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel('Knack', { log: true });
  const agent = new Agent(extensionUri, log);
  const chat = new Chat(agent, workspaceState);
  const review = new Review(agent, chat);
  const learned = new LearnedLine(agent, chat);
  const view = new ChatView(extensionUri, chat, hostCalls(agent, chat, review, learned));
  const language = new LanguageServer(extensionUri, log, {
    refactor: (params) => inline.start(params),
    learned: (lesson) => learned.show(lesson),
  });
  const inline: InlineRefactor = new InlineRefactor(language);
  serveFiles(agent);
  agent.onNotification(LEARNED, (lesson: Learned) => learned.show(lesson));

  const watchEdits = () => language.client().catch((error: unknown) => log.error(messageOf(error)));
  async function restart(): Promise<void> {
    await Promise.all([chat.restart(), language.stop().then(watchEdits)]);
    await vscode.commands.executeCommand('knack.skills.refresh');
  }
  subscriptions.push(
    log,
    agent,
    review,
    learned,
    inline,
    serveDiagnostics(agent),
    ...chatCommands(chat, view),
    new SkillsView(agent, chat, () => view.reveal()),
    new BoardView(agent),
    new vscode.Disposable(() => language.stop()),
    vscode.window.registerWebviewViewProvider('knack.chat', view, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeWorkspaceFolders(() => chat.followFolders()),
    vscode.workspace.onDidChangeConfiguration(
      (event) => ['knack.command', 'knack.profile'].some((key) => event.affectsConfiguration(key)) && restart(),
    ),
    command('knack.restart', restart),
    command('knack.showLog', () => log.show()),
  );
  if (vscode.workspace.isTrusted) void watchEdits();
}
