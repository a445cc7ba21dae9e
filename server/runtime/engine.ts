import { Instructions } from '../agent/instructions.ts';
import { SaveWatch } from '../learning/save-watch.ts';
import type { Part, StopReason } from '../store/events.ts';
import { damageNotices } from '../store/set-aside.ts';
import { Dispatcher } from './commands/dispatch.ts';
import { RESERVED_NAMES, readSlash } from './commands/table.ts';
import type { OpenSession } from './open-session.ts';
import { SessionTools } from './session-tools.ts';
import { LearningLoop } from './skills/learning-loop.ts';
import { SessionSkills } from './skills/session-skills.ts';
import type { Loan } from './subagents/loan.ts';
import { Briefing } from './turn/briefing.ts';
import { ModelConnection } from './turn/model-connection.ts';
import { Stepper } from './turn/stepper.ts';
import { type TurnParts, TurnRunner } from './turn/turn-runner.ts';
import { TurnTools } from './turn/turn-tools.ts';
import { Workbench, type Worker } from './workbench.ts';

const IDLE_MS = 200;

function workerFor(session: OpenSession, loan: Loan | undefined): Worker {
  const { runtime, project, id, host, log } = session;
  return {
    runtime,
    project,
    id,
    host,
    session: id,
    reservedNames: RESERVED_NAMES,
    origin: loan && 'origin' in loan.place ? loan.place.origin : session.commission?.origin,
    secrets: loan?.secrets,
    get settings() {
      return session.settings;
    },
    get mode() {
      return session.mode;
    },
    warn: (text) => log.notice('warning', text),
  };
}

/** Wires the parts that answer a session's prompts. */
export class Engine {
  readonly bench: Workbench;
  private readonly instructions: Instructions;
  private readonly briefing: Briefing;
  private readonly skills: SessionSkills;
  private readonly tools: SessionTools;
  private readonly saves: SaveWatch;
  private readonly learning: LearningLoop;
  private readonly turns: TurnRunner;
  private readonly dispatcher: Dispatcher;
  private readonly connection: ModelConnection;
  private readonly toldDamage = new Set<string>();
  private idle: NodeJS.Timeout | undefined;

  constructor(
    private readonly session: OpenSession,
    /** A person steers it, or it is a subagent. */
    { steering, loan }: Pick<TurnParts, 'steering' | 'loan'>,
  ) {
    this.connection = new ModelConnection(session);
    const bench = new Workbench(workerFor(session, loan));
    this.bench = bench;
    const { territory, workspace, shell, skills: kit, learner } = bench;
    this.instructions = new Instructions(territory, bench.home);
    this.tools = new SessionTools(session, bench, loan?.mcp);
    const turnTools = new TurnTools({
      session,
      bench,
      tools: this.tools,
      loan,
      engineFor: (child, lent) => new Engine(child, { loan: lent }),
    });
    const facts = {
      shell: shell.system.name,
      tools: () => this.tools.offered(),
      memory: bench.memory,
    };
    this.briefing = new Briefing(session, workspace, this.instructions, facts);
    const stepper = new Stepper({ session, bench, connection: this.connection });
    this.learning = new LearningLoop(session, bench);
    this.skills = new SessionSkills(session, bench);
    this.tools.mcp.onCommands = (commands) => this.skills.listAlso(commands);
    this.saves = new SaveWatch({
      workspace,
      shell,
      kit,
      learner,
      changes: session.runtime.store.changes,
      openedAt: session.openedAt,
      origin: `your saves in session ${session.id}`,
      isEnabled: () => session.settings.config.learning.watch_saves && session.settings.config.learning.recipes,
      beforeLearning: () => bench.learnSecrets(),
    });
    const { briefing, instructions, connection, tools, skills, saves, learning } = this;
    const shared = { session, bench, briefing, stepper, skills, turnTools };
    this.turns = new TurnRunner({ ...shared, tools, saves, learning, steering, loan });
    this.dispatcher = new Dispatcher({ ...shared, instructions, connection, mcp: tools.mcp, turns: this.turns });
  }

  async warm(): Promise<void> {
    const { runtime, route, log } = this.session;
    this.tellOfDamage();
    this.learning.start();
    this.briefing.watch();
    await this.tools.mcp.follow();
    await this.connection.open();
    this.skills.refresh();
    this.skills.watch();
    this.saves.start();
    void this.bench.commands.warm();
    this.tidySoon();
    if (!route.local) return;
    await runtime.listModels(route);
    log.announce({ type: 'models_changed' });
  }

  async close(): Promise<void> {
    clearTimeout(this.idle);
    await this.learning.close();
    await Promise.all([this.saves, this.skills, this.instructions, this.tools, this.bench].map((part) => part.close()));
  }

  /** Answers a slash command itself, and gives anything else to the model. The caller holds the session's lock. */
  async answer(given: Part[], controller: AbortController): Promise<StopReason> {
    clearTimeout(this.idle);
    this.saves.pause();
    this.bench.recall.pause();
    try {
      this.tellOfDamage();
      await this.learning.pause();
      const command = readSlash(given)?.name;
      this.skills.catchUp(command !== undefined && !RESERVED_NAMES.has(command));
      return await this.dispatcher.answer(given, controller);
    } finally {
      this.tellOfDamage();
      this.saves.resume();
      this.learning.resume();
      this.skills.refreshSoon();
      this.tidySoon();
    }
  }

  /** Runs a subagent's task. A model wrote it, so it is never a slash command. */
  delegated(task: Part[], controller: AbortController): Promise<StopReason> {
    this.skills.refresh();
    return this.turns.ask(task, controller);
  }

  private tidySoon(): void {
    this.bench.recall.catchUpSoon();
    clearTimeout(this.idle);
    this.idle = setTimeout(() => {
      try {
        this.session.runtime.store.database.checkpointEarly();
      } catch {
        // A fault of the database comes again, visibly, at the next prompt.
      }
    }, IDLE_MS).unref();
  }

  private tellOfDamage(): void {
    const { runtime, log } = this.session;
    for (const text of damageNotices(runtime.home)) {
      if (!this.toldDamage.has(text)) log.announce({ type: 'notice', severity: 'error', text });
      this.toldDamage.add(text);
    }
  }
}
