import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import { inert } from '../../protocol/notification-text.ts';
import type { Chat } from './chat.ts';
import { messageOf } from './errors.ts';
import type { Call, ChatEvent, HostCalls, HostMessage } from './messages.ts';

/** Events go to the webview in batches, so that a fast stream or a long history costs few messages. */
const BATCH_MS = 25;
/** These are not part of the session, so a webview that has yet to open would miss them. */
const KEPT_FOR_LATER: ChatEvent['type'][] = ['compose', 'returned', 'page'];

function pageFor(webview: vscode.Webview, folder: vscode.Uri): string {
  const address = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(folder, name));
  const nonce = randomUUID();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    'font-src data:',
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="UTF-8">
    <meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Knack</title>
    <link rel="stylesheet" href="${address('main.css')}">
  </head>
  <body><div id="app"></div><script nonce="${nonce}" src="${address('main.js')}"></script></body>
</html>`;
}

/** Carries the chat's events to the sidebar, and the sidebar's calls back. */
export class ChatView implements vscode.WebviewViewProvider {
  private view: vscode.WebviewView | undefined;
  private readonly waitingFor = { approval: false, question: false };
  private isListening = false;
  private batch: ChatEvent[] = [];
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly extension: vscode.Uri,
    chat: Chat,
    private readonly calls: HostCalls,
  ) {
    chat.onEvent((event) => {
      this.decorate(event);
      if (this.isListening || KEPT_FOR_LATER.includes(event.type)) this.batch.push(event);
      this.timer ??= setTimeout(() => this.flush(), BATCH_MS);
    });
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const folder = vscode.Uri.joinPath(this.extension, 'webview');
    this.view = view;
    view.webview.options = { enableScripts: true, enableForms: true, localResourceRoots: [folder] };
    view.webview.html = pageFor(view.webview, folder);
    view.webview.onDidReceiveMessage((call: Call) => this.answer(call));
    view.onDidDispose(() => {
      if (this.view !== view) return;
      this.view = undefined;
      this.isListening = false;
    });
  }

  async reveal(): Promise<void> {
    await vscode.commands.executeCommand('knack.chat.focus');
  }

  private async answer({ id, method, argument }: Call): Promise<void> {
    if (method === 'ready') this.isListening = true;
    try {
      const result = await (this.calls[method] as (argument: unknown) => unknown)(argument);
      this.flush();
      this.post({ id, result });
    } catch (error) {
      this.post({ id, error: messageOf(error) });
    }
  }

  private flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.isListening && this.batch.length > 0) this.post({ events: this.batch.splice(0) });
  }

  private post(message: HostMessage): void {
    void this.view?.webview.postMessage(message);
  }

  /** What shows outside the webview: the folder's name, and that a question is waiting. */
  private decorate(event: ChatEvent): void {
    const { view } = this;
    if (view && event.type === 'status') view.description = event.status.folder;
    if (event.type !== 'approval' && event.type !== 'question') return;
    const subject = event.type === 'approval' ? event.request?.toolCall.title : event.form?.message;
    this.waitingFor[event.type] = Boolean(subject);
    const value = Object.values(this.waitingFor).filter(Boolean).length;
    // VS Code does not clear a webview's badge when it is unset.
    if (view) view.badge = { value, tooltip: 'Knack is waiting for you' };
    if (!subject || view?.visible) return;
    void vscode.window
      .showInformationMessage(inert(`Knack asks: ${subject}`), 'Show')
      .then((choice) => choice && this.reveal());
  }
}
