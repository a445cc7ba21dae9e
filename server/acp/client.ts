import type { PermissionOptionKind, RequestPermissionRequest, SessionUpdate } from '@agentclientprotocol/sdk';
import { CancellationTokenSource, type MessageConnection } from 'vscode-jsonrpc/node';
import type * as z from 'zod/mini';
import type { Notifications } from '../../protocol/editor.ts';
import { NOT_FOUND } from '../../protocol/error-codes.ts';
import type { EditorProblems } from '../agent/problems.ts';
import { codeOf } from '../config/errors.ts';
import { validate } from '../config/validate.ts';
import type { Answer, Approval, Choice } from '../policy/gate.ts';
import { codeBlock, plainProse } from '../runtime/markdown.ts';
import type { Asker } from '../tools/ask-user.ts';
import type { EditorFiles } from '../workspace/buffers.ts';
import { type Capabilities, RESULTS } from './params.ts';
import { diffContent, textContent, titleOf, UpdateTranslator } from './updates.ts';

const OPTION_KINDS: Record<Choice, PermissionOptionKind> = {
  once: 'allow_once',
  turn: 'allow_once',
  always: 'allow_always',
  reject: 'reject_once',
};
const DIAGNOSTICS_TIMEOUT_MS = 10_000;
const WRITE_TIMEOUT_MS = 60_000;

/** The editor, as one session talks to it. */
export class SessionClient {
  readonly translator: UpdateTranslator;

  constructor(
    private readonly connection: MessageConnection,
    private readonly capabilities: Capabilities,
    private readonly sessionId: string,
  ) {
    this.translator = new UpdateTranslator(capabilities);
  }

  send(updates: SessionUpdate[]): void {
    for (const update of updates)
      void this.connection.sendNotification('session/update', { sessionId: this.sessionId, update });
  }

  get files(): EditorFiles {
    const { readTextFile, writeTextFile } = this.capabilities?.fs ?? {};
    const read: EditorFiles['read'] = (path, signal) =>
      this.request('fs/read_text_file', { path }, signal).then(
        (answer) => this.result(RESULTS.readFile, answer).content,
        (error: unknown) => (codeOf(error) === String(NOT_FOUND) ? undefined : Promise.reject(error)),
      );
    const write: EditorFiles['write'] = async (path, content) => {
      const timeout = AbortSignal.timeout(WRITE_TIMEOUT_MS);
      await this.request('fs/write_text_file', { path, content }, timeout).catch((error: unknown) => {
        if (!timeout.aborted) throw error;
        throw new Error(
          `it gave no answer in ${WRITE_TIMEOUT_MS / 1000} s, and may write it yet. Read the file again.`,
        );
      });
    };
    const servesAnyPath = Boolean(this.capabilities?._meta?.knack);
    return { read: readTextFile ? read : undefined, write: writeTextFile ? write : undefined, servesAnyPath };
  }

  get problems(): EditorProblems | undefined {
    if (!this.capabilities?._meta?.knack?.diagnostics) return undefined;
    return async (paths, afterEdit, signal) => {
      const { DIAGNOSTICS, diagnosticsResult } = await import('../../protocol/editor.ts');
      const bounded = AbortSignal.any([signal, AbortSignal.timeout(DIAGNOSTICS_TIMEOUT_MS)]);
      return this.result(diagnosticsResult, await this.request(DIAGNOSTICS, { paths, afterEdit }, bounded));
    };
  }

  get ask(): Asker | undefined {
    if (!this.capabilities?.elicitation?.form) return undefined;
    return async (question, signal) => {
      const { answerIn, formFor, formResult } = await import('./elicitation.ts');
      const form = {
        mode: 'form',
        toolCallId: question.callId,
        message: question.text,
        requestedSchema: formFor(question),
      };
      return answerIn(this.result(formResult, await this.request('elicitation/create', form, signal)));
    };
  }

  notify<Name extends keyof Notifications>(method: Name, params: Notifications[Name]): void {
    if (this.capabilities?._meta?.knack) void this.connection.sendNotification(method, params);
  }

  async approve({ call, reason, detail, diffs, options }: Approval, signal: AbortSignal): Promise<Answer> {
    const { id, card, input } = call;
    const opening = this.translator.openingContent(id, card);
    const command = card.terminal && opening.length === 0 ? [textContent(codeBlock(card.title, 'sh'))] : [];
    const shown = detail ? [textContent(codeBlock(detail))] : [];
    const why = reason ? [textContent(plainProse(`Knack asks because ${reason}.`))] : [];
    // Zed shows nothing but the terminal on a command's card.
    if (reason && opening.length > 0)
      this.send(this.translator.translate({ type: 'tool_output', id, text: `Knack asks because ${reason}.\n` }));
    const content = [...diffs.map(diffContent), ...opening, ...command, ...shown, ...why];
    const params: Omit<RequestPermissionRequest, 'sessionId'> = {
      toolCall: {
        toolCallId: id,
        title: titleOf(card),
        kind: card.kind,
        locations: card.locations,
        rawInput: input,
        content,
      },
      options: options.map(({ choice, label }) => ({ optionId: choice, name: label, kind: OPTION_KINDS[choice] })),
    };
    const { outcome } = this.result(
      RESULTS.permission,
      await this.request('session/request_permission', params, signal),
    );
    if (outcome.outcome === 'cancelled') return { choice: 'cancel' };
    const choice = options.find((option) => option.choice === outcome.optionId)?.choice ?? 'reject';
    return { choice, message: outcome._meta?.knack?.reason?.trim() || undefined };
  }

  /** Stops waiting when the signal fires, whether or not the editor ever answers. */
  private request(method: string, params: object, signal: AbortSignal): Promise<unknown> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const source = new CancellationTokenSource();
      const giveUp = () => {
        source.cancel();
        reject(signal.reason);
      };
      signal.addEventListener('abort', giveUp);
      void this.connection
        .sendRequest(method, { sessionId: this.sessionId, ...params }, source.token)
        .then(resolve, reject)
        .finally(() => signal.removeEventListener('abort', giveUp));
    });
  }

  private result<T>(schema: z.ZodMiniType<T>, value: unknown): T {
    return validate(schema, value, (problems) => `The editor's answer is malformed: ${problems}.`);
  }
}
