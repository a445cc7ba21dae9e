import { SessionLog } from '../agent/log.ts';
import { Steering } from '../agent/steering.ts';
import { KnackError } from '../config/errors.ts';
import type { Mode } from '../config/schema.ts';
import type { Settings } from '../config/settings.ts';
import { choiceNamed } from '../models/model-names.ts';
import { type Route, resolveRoute } from '../models/providers.ts';
import { realPath } from '../policy/paths.ts';
import type { Part, StopReason } from '../store/events.ts';
import { findProject, type Project } from '../workspace/project.ts';
import { readSlash } from './commands/table.ts';
import type { Commission } from './commission.ts';
import type { Engine } from './engine.ts';
import type { Host, OpenSession } from './open-session.ts';
import type { Runtime } from './runtime.ts';
import type { Workbench } from './workbench.ts';

interface ActiveTurn {
  controller: AbortController;
  steering: Steering;
  ended: Promise<unknown>;
}

const busy = () => new KnackError('busy', 'This session is busy with a turn. Wait for it, or cancel it first.');

/** A conversation that is open in this process. It is cheap to open: the engine loads when first needed. */
export class Session implements OpenSession {
  readonly log: SessionLog;
  readonly openedAt = Date.now();
  private engine: Promise<Engine> | undefined;
  private turn: ActiveTurn | undefined;
  private errands: Promise<unknown> = Promise.resolve();
  private lastWarning: string | undefined;

  private constructor(
    readonly runtime: Runtime,
    readonly id: string,
    readonly project: Project,
    readonly host: Host,
    /** As of the last prompt. */
    public settings: Settings,
    readonly commission?: Commission,
  ) {
    this.log = new SessionLog(runtime.store.sessions, id, (event) => host.onEvent(event));
  }

  /** Throws a `setup` error if no model is configured. */
  static async create(
    runtime: Runtime,
    cwd: string,
    hostFor: (id: string) => Host,
    commission?: Commission,
  ): Promise<Session> {
    const project = findProject(cwd);
    const settings = await runtime.settingsFor(commission?.origin?.workspace.project ?? project);
    resolveRoute(settings);
    const { sessions, facts } = runtime.store;
    const { id } = sessions.create(project.key, project.cwd);
    const session = new Session(runtime, id, project, hostFor(id), settings, commission);
    session.log.record({ type: 'mode', mode: facts.get('mode', project.key) ?? settings.config.mode });
    return session;
  }

  static async open(
    runtime: Runtime,
    id: string,
    cwd: string | undefined,
    host: Host,
    commission?: Commission,
  ): Promise<Session> {
    const row = runtime.store.sessions.get(id);
    if (runtime.store.sessions.isSubagent(id))
      throw new KnackError('invalid', "That is a subagent's session. Read it with `knack sessions export`.");
    const project = findProject(cwd ?? row.cwd);
    if (project.cwd !== row.cwd && project.workspace !== realPath(row.cwd)) {
      throw new KnackError('invalid', `That session belongs to ${row.cwd}. Open it from there.`);
    }
    const settings = await runtime.settingsFor(project);
    resolveRoute(settings);
    // A turn that is open in the log while nobody holds the lock was cut off by a crash.
    const lock = runtime.store.episodes.hasOpenTurn(id) ? runtime.tryLockSession(id) : undefined;
    try {
      if (lock) new SessionLog(runtime.store.sessions, id, () => {}).endTurn('interrupted');
    } finally {
      lock?.release();
    }
    return new Session(runtime, id, project, host, settings, commission);
  }

  get mode(): Mode {
    return this.log.choices.mode ?? this.settings.config.mode;
  }

  get route(): Route {
    return resolveRoute(this.settings, this.log.choices.model);
  }

  /** Applies at once, also in mid-turn, and to the project's next sessions. */
  setMode(mode: Mode): void {
    this.runtime.store.facts.set('mode', this.project.key, mode);
    this.log.append({ type: 'mode', mode });
  }

  /** Applies from the next turn. */
  setModel(name: string): void {
    this.log.append({ type: 'model', ...choiceNamed(this.settings, this.runtime.store.facts, this.route, name) });
  }

  /** Loads what the first prompt needs. Whatever fails here fails again, visibly, at that prompt. */
  warm(onLoaded?: () => void): Promise<void> {
    return this.loadEngine()
      .then((engine) => {
        onLoaded?.();
        return engine.warm();
      })
      .catch(() => {});
  }

  /** Runs one turn. A cancel counts from the moment of this call. */
  prompt(parts: Part[]): Promise<StopReason> {
    const previous = this.turn;
    if (previous && !previous.controller.signal.aborted) return Promise.reject(busy());
    const controller = new AbortController();
    const steering = new Steering();
    const result = this.runTurn(parts, controller, previous).finally(() => {
      steering.end();
      if (this.turn?.controller === controller) this.turn = undefined;
    });
    this.turn = { controller, steering, ended: result.catch(() => {}) };
    return result;
  }

  /** Gives the model a message before its next step. False if the message has to be a prompt of its own. */
  async steer(parts: Part[]): Promise<boolean> {
    const canJoin = !readSlash(parts) && parts.every(({ type }) => type !== 'image');
    return (canJoin && this.turn?.steering.add(parts)) || false;
  }

  async bench(): Promise<Workbench> {
    return (await this.loadEngine()).bench;
  }

  /** Does work that may write, between turns and one piece at a time. */
  runErrand<T>(work: (bench: Workbench) => Promise<T>): Promise<T> {
    if (this.turn) throw busy();
    const result = this.errands.then(async () => {
      const bench = await this.bench();
      const lock = this.runtime.lockSession(this.id);
      try {
        this.log.catchUp();
        return await work(bench);
      } finally {
        lock.release();
      }
    });
    this.errands = result.catch(() => {});
    return result;
  }

  cancel(): void {
    this.turn?.controller.abort();
  }

  async stopTurn(): Promise<void> {
    this.cancel();
    await this.turn?.ended;
  }

  /** Ends the turn and every process that the session started. */
  async close(): Promise<void> {
    await this.stopTurn();
    await (await this.engine)?.close();
  }

  private async runTurn(parts: Part[], controller: AbortController, previous?: ActiveTurn): Promise<StopReason> {
    await previous?.ended;
    await this.errands;
    const engine = await this.loadEngine();
    const governing = this.commission?.origin?.workspace.project ?? this.project;
    const { warning, ...settings } = await this.runtime.settingsFor(governing);
    resolveRoute(settings);
    this.settings = settings;
    if (warning && warning !== this.lastWarning)
      this.log.announce({ type: 'notice', severity: 'warning', text: warning });
    this.lastWarning = warning;
    const lock = this.runtime.lockSession(this.id);
    try {
      this.log.catchUp();
      this.log.endTurn('interrupted');
      return await engine.answer(parts, controller);
    } finally {
      lock.release();
    }
  }

  private loadEngine(): Promise<Engine> {
    this.engine ??= import('./engine.ts')
      .then(({ Engine }) => new Engine(this, { steering: () => this.turn?.steering }))
      .catch((error: unknown) => {
        // A fault of the database passes, so the next prompt tries again.
        this.engine = undefined;
        throw error;
      });
    return this.engine;
  }
}
