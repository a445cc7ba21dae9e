import {
  type ClientCapabilities,
  type Connection,
  type Diagnostic,
  DiagnosticSeverity,
  MessageType,
  ShowMessageNotification,
  type WorkspaceEdit,
} from 'vscode-languageserver';
import { LEARNED, type Learned } from '../../protocol/learned.ts';
import { inert } from '../../protocol/notification-text.ts';
import { KnackError } from '../config/errors.ts';
import type { Approver } from '../policy/gate.ts';
import type { EditorFile, FileEdit, Hint, InlineEditor } from '../runtime/inline/editor.ts';
import { rangeOf, textEditsOf } from './positions.ts';

export const SOURCE = 'knack';

export function diagnosticOf(file: EditorFile, hint: Hint): Diagnostic {
  const { skill: code, description: message } = hint;
  return { range: rangeOf(file, hint), severity: DiagnosticSeverity.Hint, source: SOURCE, code, message };
}

/** A notification fails only once the editor has gone. */
const unheard = () => {};

/** The editor, as inline work sees it. */
export class LspClient implements InlineEditor {
  capabilities: ClientCapabilities = {};
  /** The hints last sent, by URI. */
  private readonly published = new Map<string, string>();

  constructor(private readonly connection: Connection) {}

  showHints(file: EditorFile, hints: Hint[]): void {
    const { uri, version } = file;
    const stamp = hints.length > 0 ? JSON.stringify([version, hints]) : undefined;
    if (stamp === this.published.get(uri)) return;
    if (stamp) this.published.set(uri, stamp);
    else this.published.delete(uri);
    const diagnostics = hints.map((hint) => diagnosticOf(file, hint));
    this.connection.sendDiagnostics({ uri, version: version ?? undefined, diagnostics }).catch(unheard);
  }

  /** With versions, unless the editor knows only the older form. */
  workspaceEdit(edits: FileEdit[]): WorkspaceEdit {
    if (!this.capabilities.workspace?.workspaceEdit?.documentChanges)
      return { changes: Object.fromEntries(edits.map((edit) => [edit.file.uri, textEditsOf(edit)])) };
    return {
      documentChanges: edits.flatMap((edit) => {
        const { uri, version } = edit.file;
        const creation = edit.isNew ? [{ kind: 'create' as const, uri }] : [];
        return [...creation, { textDocument: { uri, version }, edits: textEditsOf(edit) }];
      }),
    };
  }

  async apply(label: string, edits: FileEdit[]): Promise<void> {
    const params = { label: `Knack: ${label}`, edit: this.workspaceEdit(edits) };
    const { applied, failureReason = 'the text may have changed' } = await this.connection.workspace.applyEdit(params);
    if (!applied) throw new KnackError('failed', `The editor did not make the edit (${failureReason}). Ask again.`);
  }

  readonly approve: Approver = async ({ call, reason, options }, signal) => {
    const question = `Knack: ${call.card.title}?${reason ? ` ${reason}.` : ''}`;
    const asking = this.connection.window.showWarningMessage(
      inert(question),
      ...options.map(({ label }) => ({ title: label })),
    );
    const cancelled = new Promise<undefined>((resolve) => signal.addEventListener('abort', () => resolve(undefined)));
    // An editor that cannot ask has not said yes.
    const answer = await Promise.race([asking.catch(() => undefined), cancelled]);
    const choice = options.find(({ label }) => label === answer?.title)?.choice ?? 'reject';
    return choice === 'reject' ? { choice, message: `${reason}, so it was not sent.` } : { choice };
  };

  tell(type: MessageType, text: string): void {
    this.connection
      .sendNotification(ShowMessageNotification.type, { type, message: inert(`Knack: ${text}`) })
      .catch(unheard);
  }

  readonly warn = (text: string): void => this.tell(MessageType.Warning, text);

  onLearned(learned: Learned): void {
    this.connection.sendNotification(LEARNED, learned).catch(unheard);
  }
}
