import { resolve } from 'node:path';
import type { StopReason as AcpStopReason, ListSessionsResponse, PromptResponse } from '@agentclientprotocol/sdk';
import type { CancellationToken, MessageConnection } from 'vscode-jsonrpc/node';
import type { AgentEvent } from '../agent/log.ts';
import { KnackError } from '../config/errors.ts';
import type { EditorServer, Host } from '../runtime/open-session.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { Session } from '../runtime/session.ts';
import type { Part, StopReason } from '../store/events.ts';
import { SessionClient } from './client.ts';
import { commandList, configOptions, type Listed } from './options.ts';
import type { Capabilities } from './params.ts';
import { warmAndTune } from './tuning.ts';
import { UpdateTranslator } from './updates.ts';

const PAGE_SIZE = 50;
/** Zed drops an update that follows the reply to `session/new` too closely. */
const GREETING_DELAY_MS = 100;

const STOP_REASONS: Record<StopReason, AcpStopReason> = {
  done: 'end_turn',
  cancelled: 'cancelled',
  limit: 'max_turn_requests',
  circling: 'max_turn_requests',
  length: 'max_tokens',
  refused: 'refusal',
  error: 'end_turn',
  interrupted: 'cancelled',
};

interface Entry {
  session: Session;
  client: SessionClient;
  greeting: NodeJS.Timeout;
  isGreeted: boolean;
  hasPrompted: boolean;
  mcpServers: EditorServer[];
  skills: Listed[];
}

/** The sessions that are open on one connection. */
export class AcpSessions {
  capabilities: Capabilities;
  private readonly open = new Map<string, Entry>();

  constructor(
    private readonly runtime: Runtime,
    private readonly connection: MessageConnection,
  ) {}

  /** For news that belongs to no session. */
  notify(method: string, params: object): void {
    void this.connection.sendNotification(method, params);
  }

  get(id: string): Session {
    return this.entry(id).session;
  }

  /** Those that can show a notice now, without breaking into a reply. */
  idle(): Session[] {
    return [...this.open.values()].flatMap(({ session, isGreeted }) =>
      isGreeted && !session.log.isInTurn ? session : [],
    );
  }

  async create(cwd: string, mcpServers: EditorServer[]): Promise<Session> {
    return this.adopt(await Session.create(this.runtime, cwd, (id) => this.host(id)), mcpServers);
  }

  async reopen(id: string, cwd: string, mcpServers: EditorServer[]): Promise<Session> {
    const session = await Session.open(this.runtime, id, cwd, this.host(id));
    const known = this.open.get(id);
    if (!known) return this.adopt(session, mcpServers);
    known.mcpServers = mcpServers;
    known.session.log.catchUp();
    return known.session;
  }

  replay(session: Session): void {
    const translator = new UpdateTranslator(this.capabilities, true);
    const history = session.log.history().concat(session.log.inFlight ?? []);
    const lastUsage = history.findLast(({ type }) => type === 'usage');
    const shown = history.filter((event) => event.type !== 'usage' || event === lastUsage);
    let prompts = 0;
    const updates = shown.flatMap((event) => translator.translate(event, event.type === 'user' ? ++prompts : prompts));
    const { client, skills } = this.entry(session.id);
    // A client that loads a session which is open already gets no greeting.
    client.send(skills.length > 0 ? [...updates, commandList(skills)] : updates);
  }

  list(cwd: string | undefined, cursor: string | undefined): ListSessionsResponse {
    const [updatedAt, id] = cursor?.split(' ') ?? [];
    const after = id ? { updatedAt: Number(updatedAt), id } : undefined;
    const filter = { cwd: cwd && resolve(cwd), after, including: [...this.open.keys()], limit: PAGE_SIZE + 1 };
    const rows = this.runtime.store.sessions.list(filter);
    const last = rows.length > PAGE_SIZE ? rows[PAGE_SIZE - 1] : undefined;
    return {
      sessions: rows.slice(0, PAGE_SIZE).map((row) => ({
        sessionId: row.id,
        cwd: row.cwd,
        title: row.title ?? undefined,
        updatedAt: new Date(row.updatedAt).toISOString(),
      })),
      nextCursor: last && `${last.updatedAt} ${last.id}`,
    };
  }

  async prompt(id: string, parts: Part[], token: CancellationToken): Promise<PromptResponse> {
    const entry = this.entry(id);
    const { session, client } = entry;
    if (!entry.hasPrompted) {
      entry.hasPrompted = true;
      client.send([commandList(entry.skills)]);
    }
    const turn = session.prompt(parts);
    const cancelling = token.onCancellationRequested(() => session.cancel());
    return { stopReason: STOP_REASONS[await turn.finally(() => cancelling.dispose())] };
  }

  cancel(id: string): void {
    this.open.get(id)?.session.cancel();
  }

  async close(id: string): Promise<void> {
    const entry = this.open.get(id);
    if (!entry) this.runtime.store.sessions.get(id);
    clearTimeout(entry?.greeting);
    await entry?.session.close();
    this.open.delete(id);
  }

  /** A session that another window is using stays as it is. */
  async delete(id: string): Promise<void> {
    await this.open.get(id)?.session.stopTurn();
    this.runtime.lockSession(id).release();
    await this.close(id);
    await this.runtime.deleteSession(id);
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.open.keys()].map((id) => this.close(id)));
  }

  private entry(id: string): Entry {
    const entry = this.open.get(id);
    if (entry) return entry;
    this.runtime.store.sessions.get(id);
    throw new KnackError('not_found', `Session ${id} is not open. Send session/load or session/resume first.`);
  }

  private adopt(session: Session, mcpServers: EditorServer[]): Session {
    const client = new SessionClient(this.connection, this.capabilities, session.id);
    const greeting = setTimeout(() => {
      entry.isGreeted = true;
      client.send([commandList(entry.skills)]);
      void warmAndTune(session);
    }, GREETING_DELAY_MS);
    const entry: Entry = { session, client, greeting, isGreeted: false, hasPrompted: false, mcpServers, skills: [] };
    this.open.set(session.id, entry);
    return session;
  }

  private host(id: string): Host {
    const client = new SessionClient(this.connection, this.capabilities, id);
    return {
      onEvent: (event) => this.forward(id, event),
      approve: (approval, signal) => this.entry(id).client.approve(approval, signal),
      ask: client.ask,
      files: client.files,
      problems: client.problems,
      mcpServers: () => this.open.get(id)?.mcpServers ?? [],
      onLearned: (learned) => client.notify('_knack/learned', learned),
    };
  }

  private forward(id: string, event: AgentEvent): void {
    const entry = this.open.get(id);
    if (!entry) return;
    const { session, client } = entry;
    if (event.type === 'skill_commands') {
      entry.skills = event.commands;
      client.send([commandList(entry.skills)]);
    }
    if (event.type === 'mode') client.send([{ sessionUpdate: 'current_mode_update', currentModeId: event.mode }]);
    if (['mode', 'model', 'effort', 'models_changed'].includes(event.type)) {
      client.send([{ sessionUpdate: 'config_option_update', configOptions: configOptions(session) }]);
    }
    if (event.type === 'rewind' || event.type === 'rewind_cancelled')
      client.notify('_knack/rewound', { sessionId: id });
    client.send(client.translator.translate(event, session.log.state.prompts));
  }
}
