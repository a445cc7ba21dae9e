import type {
  ContentBlock,
  ListSessionsResponse,
  SessionConfigOption,
  SessionNotification,
} from '@agentclientprotocol/sdk';
import * as vscode from 'vscode';
import { ResponseError } from 'vscode-jsonrpc/node';
import { REWOUND } from '../../protocol/editor.ts';
import { NEEDS_SETUP, NOT_FOUND } from '../../protocol/error-codes.ts';
import { type Agent, ServerGone } from './agent.ts';
import { Approvals } from './approvals.ts';
import { messageOf } from './errors.ts';
import type { ChatEvent, PastChat, Status } from './messages.ts';
import { Questions } from './questions.ts';
import { Turns } from './turns.ts';
import { localFolders } from './workspace.ts';

/** Older chats are found by search. */
const MAX_LISTED = 500;
const LAST_CHAT = 'lastChat';

interface Place {
  cwd: string;
  sessionId?: string;
}

const hasCode = (error: unknown, code: number) => error instanceof ResponseError && error.code === code;

/** The one session that the sidebar shows. */
export class Chat {
  private readonly events = new vscode.EventEmitter<ChatEvent>();
  readonly onEvent = this.events.event;
  readonly emit = (event: ChatEvent) => this.events.fire(event);
  readonly approvals: Approvals;
  readonly questions: Questions;
  private place: Place | undefined;
  private turns: Turns | undefined;
  private opening: Promise<void> | undefined;
  private isReady = false;
  private isRewound = false;

  constructor(
    private readonly agent: Agent,
    private readonly memento: vscode.Memento,
  ) {
    this.place = memento.get<Place>(LAST_CHAT);
    this.approvals = new Approvals(agent, this.emit);
    this.questions = new Questions(agent, this.emit);
    agent.onNotification('session/update', ({ sessionId, update }: SessionNotification) => {
      if (sessionId === this.place?.sessionId) this.emit({ type: 'update', update });
    });
    agent.onNotification(REWOUND, () => {
      this.isRewound = true;
    });
    agent.onCrash(() => void this.recover());
  }

  get sessionId(): string | undefined {
    return this.isReady ? this.place?.sessionId : undefined;
  }

  /** The folder of the open chat, or else of the active file. */
  get cwd(): string | undefined {
    const active = vscode.window.activeTextEditor?.document.uri;
    const wanted = [this.place?.cwd, active && vscode.workspace.getWorkspaceFolder(active)?.uri.fsPath];
    const known = localFolders().map(({ uri }) => uri.fsPath);
    return wanted.find((path) => path && known.includes(path)) ?? known[0];
  }

  /** Shows the current session from its start, or a new one if there is none. */
  reload(): Promise<void> {
    return this.inOrder(() => this.open(this.place));
  }

  /** A chat without a `sessionId` is a new one. */
  async switchTo(place: Place): Promise<void> {
    if (this.turns?.isRunning && place.sessionId !== this.sessionId && !(await confirmStop())) return;
    await this.inOrder(async () => {
      const { sessionId } = this;
      if (sessionId && sessionId === place.sessionId && this.turns?.isRunning) return;
      if (sessionId && sessionId !== place.sessionId) {
        this.turns = undefined;
        await this.agent.request('session/close', { sessionId }).catch(() => {});
      }
      await this.open(place);
    });
    this.emit({ type: 'page', page: 'chat' });
  }

  async send(prompt: ContentBlock[]): Promise<void> {
    await (this.opening ?? this.reload());
    if (this.isReady && this.turns) await this.turns.send(prompt);
    else this.emit({ type: 'returned', prompt });
  }

  stop(): void {
    this.turns?.stop();
  }

  async setOption(configId: string, value: string): Promise<void> {
    await this.agent.request('session/set_config_option', { sessionId: this.sessionId, configId, value });
  }

  async history(query: string): Promise<PastChat[]> {
    const { cwd } = this;
    if (!cwd) return [];
    if (query.trim()) return (await this.agent.call('_knack/search_sessions', { cwd, query: query.trim() })).sessions;
    const sessions: ListSessionsResponse['sessions'] = [];
    let cursor: string | undefined;
    do {
      const page = await this.agent.request<ListSessionsResponse>('session/list', { cwd, cursor });
      sessions.push(...page.sessions);
      cursor = page.nextCursor ?? undefined;
    } while (cursor && sessions.length < MAX_LISTED);
    return sessions.flatMap(({ sessionId, title, updatedAt }) =>
      title && updatedAt ? { sessionId, title, updatedAt } : [],
    );
  }

  async delete(sessionId: string): Promise<void> {
    await this.agent.request('session/delete', { sessionId });
    if (sessionId === this.sessionId) await this.reload();
  }

  async restart(): Promise<void> {
    this.forgetTurns();
    await this.agent.reset();
    if (this.opening) await this.reload();
  }

  /** The chat's folder may have left the workspace, or be one of several now. */
  async followFolders(): Promise<void> {
    const { cwd = '', place } = this;
    if (this.opening) await (cwd === place?.cwd ? this.reload() : this.switchTo({ cwd }));
  }

  notice(severity: 'info' | 'warning', title: string): void {
    this.emit({ type: 'update', update: { sessionUpdate: 'notice', severity, title } });
  }

  private inOrder(work: () => Promise<void>): Promise<void> {
    this.opening = (this.opening ?? Promise.resolve()).then(work);
    return this.opening;
  }

  private forgetTurns(): void {
    this.turns = undefined;
    this.approvals.withdraw();
    this.questions.withdraw();
  }

  private async recover(): Promise<void> {
    const wasRunning = this.turns?.isRunning;
    this.forgetTurns();
    if (!this.opening) return;
    await this.reload();
    const advice = wasRunning ? ' The turn was cut off. Send /continue to go on.' : '';
    if (this.isReady) this.notice('warning', `The server stopped and was restarted.${advice}`);
  }

  private async open(wanted: Place | undefined): Promise<void> {
    this.isReady = false;
    this.place = wanted;
    const { cwd } = this;
    if (!vscode.workspace.isTrusted) return this.setStatus({ phase: 'untrusted' });
    if (!cwd) return this.setStatus({ phase: 'no-folder' });
    this.place = { cwd, sessionId: wanted?.cwd === cwd ? wanted.sessionId : undefined };
    try {
      const { sessionId, configOptions } = await this.loadOrCreate(this.place);
      this.place = { cwd, sessionId };
      this.emit({ type: 'update', update: { sessionUpdate: 'config_option_update', configOptions } });
      if (sessionId !== wanted?.sessionId || !this.turns) this.turns = this.turnsOf(sessionId);
      this.isReady = true;
      this.turns.show();
      this.approvals.show();
      this.questions.show();
      this.setStatus({ phase: 'ready' });
      await this.memento.update(LAST_CHAT, this.place);
    } catch (error) {
      if (hasCode(error, NEEDS_SETUP)) this.setStatus({ phase: 'setup' });
      else this.setStatus({ phase: 'failed', message: messageOf(error) });
      if (error instanceof ServerGone) this.turns = undefined;
    }
  }

  private async loadOrCreate({
    cwd,
    sessionId,
  }: Place): Promise<{ sessionId: string; configOptions: SessionConfigOption[] }> {
    this.emit({ type: 'reset' });
    if (!sessionId) return this.agent.request('session/new', { cwd, mcpServers: [] });
    try {
      const params = { cwd, sessionId, mcpServers: [] };
      return {
        sessionId,
        ...(await this.agent.request<{ configOptions: SessionConfigOption[] }>('session/load', params)),
      };
    } catch (error) {
      if (hasCode(error, NOT_FOUND)) return this.loadOrCreate({ cwd });
      throw error;
    }
  }

  private turnsOf(sessionId: string): Turns {
    // A turn of a chat that was left may end after the next one has opened.
    const emit = (event: ChatEvent) => (this.turns === turns || event.type === 'returned') && this.emit(event);
    const turns: Turns = new Turns(this.agent, sessionId, emit, async () => {
      if (!this.isRewound) return;
      this.isRewound = false;
      await this.reload();
      this.emit({ type: 'turn-ended', wasStopped: false });
    });
    return turns;
  }

  private setStatus(status: Status): void {
    const folders = localFolders();
    const folder = folders.length > 1 ? folders.find(({ uri }) => uri.fsPath === this.cwd)?.name : undefined;
    this.emit({ type: 'status', status: { ...status, folder } });
  }
}

async function confirmStop(): Promise<boolean> {
  const question = 'Knack is still working in this chat. Stop it and leave?';
  return (await vscode.window.showWarningMessage(question, { modal: true }, 'Stop and Leave')) !== undefined;
}
