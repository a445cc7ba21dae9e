import type * as vscode from 'vscode';
import { LanguageClient, RevealOutputChannelOn } from 'vscode-languageclient/node';
import { REFACTOR_COMMAND, type RefactorParams } from '../../protocol/inline.ts';
import { LEARNED, type Learned } from '../../protocol/learned.ts';
import { serverCommand } from './server-command.ts';
import { assertTrusted } from './workspace.ts';

export interface LanguageListeners {
  /** A refactoring that was picked from the light bulb. */
  refactor(params: RefactorParams): Promise<void>;
  learned(learned: Learned): void;
}

/** The `knack lsp` process. The client library restarts it after a crash, a bounded number of times. */
export class LanguageServer {
  private started: Promise<LanguageClient> | undefined;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly log: vscode.LogOutputChannel,
    private readonly listeners: LanguageListeners,
  ) {}

  async client(): Promise<LanguageClient> {
    assertTrusted();
    this.started ??= this.start();
    return this.started;
  }

  async stop(): Promise<void> {
    const { started } = this;
    this.started = undefined;
    await started?.then((client) => client.dispose()).catch(() => {});
  }

  private async start(): Promise<LanguageClient> {
    const client = new LanguageClient('knack', 'Knack', serverCommand(this.extension, 'lsp'), {
      documentSelector: [{ scheme: 'file' }, { scheme: 'untitled' }],
      initializationOptions: { asksForInstruction: true },
      outputChannel: this.log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      middleware: {
        // The server would apply the result unseen.
        executeCommand: (name, args, next) =>
          name === REFACTOR_COMMAND ? this.listeners.refactor(args[0]) : next(name, args),
      },
    });
    client.onNotification(LEARNED, this.listeners.learned);
    await client.start();
    this.log.info('The language server is watching edits.');
    return client;
  }
}
