import type { Learned } from '../../protocol/learned.ts';
import type { Listener, SessionLog } from '../agent/log.ts';
import type { EditorProblems } from '../agent/problems.ts';
import type { Tool } from '../agent/tool.ts';
import type { Mode } from '../config/schema.ts';
import type { Settings } from '../config/settings.ts';
import type { Route } from '../models/providers.ts';
import type { Approver } from '../policy/gate.ts';
import type { Asker } from '../tools/ask-user.ts';
import type { EditorFiles } from '../workspace/buffers.ts';
import type { Project } from '../workspace/project.ts';
import type { Commission } from './commission.ts';
import type { Runtime } from './runtime.ts';

/** An MCP server that the editor names, in the form of an entry of `.mcp.json`. It is not checked yet. */
export type EditorServer = { name: string } & Record<string, unknown>;

/** What a front door lends to a session. */
export interface Host {
  onEvent: Listener;
  /** Absent where nobody can answer. */
  approve?: Approver;
  ask?: Asker;
  files?: EditorFiles;
  problems?: EditorProblems;
  /** The editor's MCP servers. A session without this starts none at all, not even those of the settings. */
  mcpServers?(): EditorServer[];
  onLearned?(learned: Learned): void;
  /** A program's own. They are listed in the request, beside the core tools. */
  tools?: Tool[];
  /** Its prompts may be a stranger's words, so none is a slash command. */
  isLiteral?: boolean;
}

/** What the engine and the slash commands see of their session. */
export interface OpenSession {
  readonly id: string;
  readonly runtime: Runtime;
  readonly project: Project;
  readonly host: Host;
  readonly log: SessionLog;
  /** When it was opened in this process. */
  readonly openedAt: number;
  readonly settings: Settings;
  readonly mode: Mode;
  readonly route: Route;
  /** Set for a subagent. */
  readonly parent?: OpenSession;
  /** Set for a scheduled run, a task of the board, a run of a batch, or a chat through `knack serve`. */
  readonly commission?: Commission;
  setMode(mode: Mode): void;
  setModel(model: string): void;
}

/** Nobody can tell it to go on, and a model may have written its request, so it teaches and remembers nothing. */
export const isUnattended = ({ parent, commission }: OpenSession) => Boolean(parent ?? commission);
