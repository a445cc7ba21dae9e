import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type CancellationToken,
  type CodeAction,
  type CodeActionParams,
  type Connection,
  createConnection,
  DidChangeWorkspaceFoldersNotification,
  ErrorCodes,
  type ExecuteCommandParams,
  ExecuteCommandRequest,
  type InitializeParams,
  type InitializeResult,
  LSPErrorCodes,
  MessageType,
  ResponseError,
  TextDocumentSyncKind,
  TextDocuments,
  type WorkDoneProgressParams,
  type WorkspaceFoldersChangeEvent,
} from 'vscode-languageserver/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { REFACTOR, REFACTOR_VERDICT, refactorVerdictParams } from '../../protocol/inline.ts';
import { KnackError, messageOf } from '../config/errors.ts';
import type { Environment } from '../config/home.ts';
import { VERSION } from '../config/version.ts';
import type { EditorFile } from '../runtime/inline/editor.ts';
import type { InlineWork } from '../runtime/inline/work.ts';
import { hintActions, isWanted, KINDS, refactorActions } from './actions.ts';
import { LspClient } from './client.ts';
import { fileOf, pathOf, spanOf } from './positions.ts';
import { Jobs } from './progress.ts';
import { COMMANDS, proposeEdit, type RequestParts } from './requests.ts';
import { transportOver } from './transport.ts';

const SHUTDOWN_MS = 2000;

function responseError(error: unknown): ResponseError<unknown> {
  if (error instanceof ResponseError) return error;
  if (!(error instanceof KnackError)) console.error(error);
  const kind = error instanceof KnackError ? error.kind : 'failed';
  const code = kind === 'invalid' ? ErrorCodes.InvalidParams : LSPErrorCodes.RequestFailed;
  return new ResponseError(code, messageOf(error), { kind });
}

/** The language server on one connection. The core loads when the first file is opened. */
export class LspServer implements RequestParts {
  readonly client: LspClient;
  readonly jobs: Jobs;
  readonly files = new Map<string, EditorFile>();
  private readonly connection: Connection;
  private loaded: Promise<InlineWork> | undefined;
  private folders: string[] = [];
  private asksForInstruction = false;

  constructor(
    input: Readable,
    output: Writable,
    private readonly env: Environment,
  ) {
    const connection = createConnection(...transportOver(input, output));
    [this.connection, this.client, this.jobs] = [connection, new LspClient(connection), new Jobs(connection)];
    connection.onInitialize((params) => this.initialize(params));
    connection.onShutdown(() => this.shutDown());
    connection.onCodeAction((params) => this.codeActions(params));
    // Not `onExecuteCommand`, which hides the progress token that a cancel names.
    connection.onRequest(ExecuteCommandRequest.type, (params, token) => this.execute(params, token));
    connection.onRequest(REFACTOR, (params: WorkDoneProgressParams, token: CancellationToken) =>
      proposeEdit(params, { token, workDoneToken: params?.workDoneToken }, this).catch(responseError),
    );
    connection.onNotification(REFACTOR_VERDICT, (params: unknown) => {
      const verdict = refactorVerdictParams.safeParse(params).data;
      if (verdict) this.inform((work) => work.judge(verdict.id, verdict.kept));
    });
    this.followDocuments();
    connection.listen();
  }

  readonly work = (): Promise<InlineWork> => {
    this.loaded ??= import('../runtime/inline/work.ts').then(async ({ InlineWork }) => {
      const work = new InlineWork(this.env, this.client);
      await work.setFolders(this.folders);
      return work;
    });
    return this.loaded;
  };

  /** Stops the model calls, so that what they cost is on record. */
  async shutDown(): Promise<void> {
    const ended = this.jobs.cancelAll().then(async () => (await this.loaded)?.close());
    await Promise.race([ended, sleep(SHUTDOWN_MS)]);
  }

  private initialize({
    capabilities,
    workspaceFolders,
    rootUri,
    rootPath,
    initializationOptions,
  }: InitializeParams): InitializeResult {
    const uris = workspaceFolders?.map(({ uri }) => uri) ?? [];
    if (uris.length === 0 && rootUri) uris.push(rootUri);
    this.folders = uris.length === 0 && rootPath ? [rootPath] : uris.flatMap((uri) => pathOf(uri) ?? []);
    this.asksForInstruction = initializationOptions?.asksForInstruction === true;
    this.client.capabilities = capabilities ?? {};
    this.jobs.listen(capabilities?.window?.workDoneProgress === true);
    // Here, because the library installs a handler of its own just before.
    this.connection.onNotification(DidChangeWorkspaceFoldersNotification.type, ({ event }) =>
      this.changeFolders(event),
    );
    return {
      serverInfo: { name: 'knack', version: VERSION },
      capabilities: {
        textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental, save: { includeText: false } },
        codeActionProvider: { codeActionKinds: [...new Set(Object.values(KINDS))] },
        executeCommandProvider: { commands: Object.keys(COMMANDS), workDoneProgress: true },
        workspace: { workspaceFolders: { supported: true, changeNotifications: true } },
      },
    };
  }

  private changeFolders({ added, removed }: WorkspaceFoldersChangeEvent): void {
    const [fresh, gone] = [added, removed].map((folders) => folders.flatMap(({ uri }) => pathOf(uri) ?? []));
    const folders = [...new Set([...this.folders.filter((path) => !gone?.includes(path)), ...(fresh ?? [])])];
    this.folders = folders;
    if (this.loaded) this.inform((work) => work.setFolders(folders));
  }

  private followDocuments(): void {
    const documents = new TextDocuments(TextDocument);
    // This hears of an opened document too.
    documents.onDidChangeContent(({ document }) => {
      const file = fileOf(document);
      const isOpen = this.files.has(document.uri);
      this.files.set(file.uri, file);
      this.inform((work) => (isOpen ? work.changed(file) : work.opened(file)));
    });
    documents.onDidSave(({ document }) => this.inform((work) => work.saved(document.uri)));
    documents.onDidClose(({ document }) => {
      this.files.delete(document.uri);
      this.inform((work) => work.closed(document.uri));
    });
    documents.listen(this.connection);
  }

  /** The core hears the editor's news in the order in which it came. */
  private inform(news: (work: InlineWork) => void | Promise<void>): void {
    this.work()
      .then(news)
      .catch((error) => console.error(error));
  }

  private async codeActions(params: CodeActionParams): Promise<CodeAction[]> {
    const file = this.files.get(params.textDocument.uri);
    if (!file) return [];
    const offers = await (await this.work()).offersAt(file, spanOf(file, params.range));
    const actions = [
      ...offers.flatMap((offer) => hintActions(offer, this.client)),
      ...refactorActions(file, params, this.asksForInstruction),
    ];
    return actions.filter((action) => isWanted(action, params.context.only));
  }

  /** A failure is told as a message, because some editors only log the error of a command. */
  private async execute({ command, arguments: given, workDoneToken }: ExecuteCommandParams, token: CancellationToken) {
    const run = Object.hasOwn(COMMANDS, command) ? COMMANDS[command] : undefined;
    if (!run)
      return new ResponseError(ErrorCodes.InvalidParams, `Knack has no command "${String(command).slice(0, 100)}".`);
    try {
      await run(given?.[0], { token, workDoneToken }, this);
    } catch (error) {
      if (token.isCancellationRequested) return responseError(error);
      const { code, message } = responseError(error);
      if (code !== LSPErrorCodes.RequestCancelled) this.client.tell(MessageType.Error, message);
    }
    return null;
  }
}
