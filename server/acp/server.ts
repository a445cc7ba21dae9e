import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { createMessageConnection, ErrorCodes, ResponseError } from 'vscode-jsonrpc/node';
import { NEEDS_SETUP, NOT_FOUND } from '../../protocol/error-codes.ts';
import { LineReader, type LineSink, LineWriter } from '../../protocol/framing.ts';
import { type ErrorKind, KnackError, messageOf } from '../config/errors.ts';
import type { Environment } from '../config/home.ts';
import { JOBS } from '../jobs/extension.ts';
import { resolveRoute } from '../models/providers.ts';
import { Runtime } from '../runtime/runtime.ts';
import { Background } from './background.ts';
import { type Handler, handler } from './handler.ts';
import { AUTH_METHOD_ID, introduce } from './handshake.ts';
import { choose, optionChoice, sessionOptions } from './options.ts';
import { PARAMS, toParts } from './params.ts';
import { AcpSessions } from './sessions.ts';

const ERROR_CODES: Record<ErrorKind, number> = {
  invalid: ErrorCodes.InvalidParams,
  not_found: NOT_FOUND,
  setup: NEEDS_SETUP,
  busy: ErrorCodes.InternalError,
  failed: ErrorCodes.InternalError,
};
const SHUTDOWN_MS = 2000;

function methods(runtime: Runtime, sessions: AcpSessions): Record<string, Handler> {
  return {
    initialize: handler(PARAMS.initialize, ({ clientCapabilities }) => {
      sessions.capabilities = clientCapabilities;
      return introduce(clientCapabilities);
    }),
    authenticate: handler(PARAMS.authenticate, async ({ methodId }) => {
      if (methodId !== AUTH_METHOD_ID) throw new KnackError('invalid', `Unknown methodId. Use "${AUTH_METHOD_ID}".`);
      resolveRoute(await runtime.settings());
      return {};
    }),
    'session/new': handler(PARAMS.newSession, async ({ cwd, mcpServers }) => {
      const session = await sessions.create(cwd, mcpServers);
      return { sessionId: session.id, ...sessionOptions(session) };
    }),
    'session/load': handler(PARAMS.openSession, async ({ sessionId, cwd, mcpServers }) => {
      const session = await sessions.reopen(sessionId, cwd, mcpServers);
      sessions.replay(session);
      return sessionOptions(session);
    }),
    'session/resume': handler(PARAMS.openSession, async ({ sessionId, cwd, mcpServers }) =>
      sessionOptions(await sessions.reopen(sessionId, cwd, mcpServers)),
    ),
    'session/list': handler(PARAMS.listSessions, ({ cwd, cursor }) =>
      sessions.list(cwd ?? undefined, cursor ?? undefined),
    ),
    'session/close': handler(PARAMS.session, async ({ sessionId }) => {
      await sessions.close(sessionId);
      return {};
    }),
    'session/delete': handler(PARAMS.session, async ({ sessionId }) => {
      await sessions.delete(sessionId);
      return {};
    }),
    'session/set_mode': handler(PARAMS.setMode, ({ sessionId, modeId }) => {
      sessions.get(sessionId).setMode(modeId);
      return {};
    }),
    'session/set_config_option': handler(optionChoice, (choice) => choose(sessions.get(choice.sessionId), choice)),
    'session/prompt': handler(PARAMS.prompt, ({ sessionId, prompt }, token) =>
      sessions.prompt(sessionId, toParts(prompt), token),
    ),
  };
}

/** The ACP v1 agent on one connection. */
export class AcpServer {
  private readonly sessions: AcpSessions;
  private readonly background: Background;
  private unanswered = 0;

  constructor(input: Readable, writeLine: LineSink, env: Environment) {
    const writer = new LineWriter(writeLine);
    const reader = new LineReader(input, writer);
    reader.onRequest = () => this.unanswered++;
    writer.onReplied = () => this.unanswered--;
    const connection = createMessageConnection(reader, writer);
    const runtime = new Runtime(env, JOBS);
    this.sessions = new AcpSessions(runtime, connection);
    this.background = new Background(runtime, this.sessions);

    const handlers = new Map(Object.entries(methods(runtime, this.sessions)));
    connection.onRequest(async (method, params, token) => {
      const handle = method.startsWith('_knack/')
        ? (await import('./editor-methods.ts')).editorMethod(method, runtime, this.sessions)
        : handlers.get(method);
      if (!handle)
        return new ResponseError(
          ErrorCodes.MethodNotFound,
          `Knack has no method ${JSON.stringify(method.slice(0, 100))}.`,
        );
      try {
        return await handle(method, params, token);
      } catch (error) {
        if (!(error instanceof KnackError)) console.error(error);
        const kind = error instanceof KnackError ? error.kind : 'failed';
        return new ResponseError(ERROR_CODES[kind], messageOf(error), { kind });
      }
    });
    connection.onNotification((method, params) => {
      const sessionId = method === 'session/cancel' ? PARAMS.session.safeParse(params).data?.sessionId : undefined;
      if (sessionId) this.sessions.cancel(sessionId);
    });
    connection.listen();
  }

  /** Ends the turns and their processes, and answers the requests that have already arrived. */
  async shutDown(): Promise<void> {
    const drain = async () => {
      do {
        await this.sessions.closeAll();
        await sleep(2);
      } while (this.unanswered > 0);
    };
    await Promise.race([Promise.all([drain(), this.background.stop()]), sleep(SHUTDOWN_MS)]);
  }
}
