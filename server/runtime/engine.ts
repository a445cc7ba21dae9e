import { Budget, lowered } from '../agent/budget.ts';
import { typedIn } from '../agent/entries.ts';
import { Instructions } from '../agent/instructions.ts';
import { runLoop } from '../agent/loop.ts';
import { ProblemWatch } from '../agent/problems.ts';
import type { Steering } from '../agent/steering.ts';
import { messageOf } from '../config/errors.ts';
import { SaveWatch } from '../learning/save-watch.ts';
import { newCallId } from '../models/tool-calls.ts';
import type { Part, SessionEvent, StopReason } from '../store/events.ts';
import { damageNotices } from '../store/set-aside.ts';
import { commandsWith, RESERVED_NAMES, readSlash } from './commands/table.ts';
import { codeBlock } from './markdown.ts';
import { isUnattended, type OpenSession } from './open-session.ts';
import type { Refactoring } from './refactor/task.ts';
import { SessionTools } from './session-tools.ts';
import { LearningLoop } from './skills/learning-loop.ts';
import { recipeArguments, SessionSkills } from './skills/session-skills.ts';
import type { Loan } from './subagents/loan.ts';
import { pathOf, resolveAttachments } from './turn/attachments.ts';
import { Briefing } from './turn/briefing.ts';
import { ModelConnection } from './turn/model-connection.ts';
import { Stepper } from './turn/stepper.ts';
import { titleFor, wordsOf } from './turn/title.ts';
import { TurnTools } from './turn/turn-tools.ts';
import { Workbench, type Worker } from './workbench.ts';

const LAST_STEP = 'This is your last step. Make no more calls, and write your report now.';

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
  private readonly turnTools: TurnTools;
  private readonly saves: SaveWatch;
  private readonly learning: LearningLoop;
  private readonly stepper: Stepper;
  private readonly connection: ModelConnection;
  private readonly toldDamage = new Set<string>();

  constructor(
    private readonly session: OpenSession,
    /** A person steers it, or it is a subagent. */
    private readonly driver: { steering?(): Steering | undefined; loan?: Loan },
  ) {
    const { loan } = driver;
    this.connection = new ModelConnection(session);
    this.bench = new Workbench(workerFor(session, loan));
    const { territory, workspace, shell, skills: kit, learner } = this.bench;
    this.instructions = new Instructions(territory, this.bench.home);
    this.tools = new SessionTools(session, this.bench, loan?.mcp);
    this.turnTools = new TurnTools({
      session,
      bench: this.bench,
      tools: this.tools,
      loan,
      engineFor: (child, lent) => new Engine(child, { loan: lent }),
    });
    const facts = {
      shell: shell.system.name,
      tools: () => this.tools.offered(),
      memory: this.bench.memory,
    };
    this.briefing = new Briefing(session, workspace, this.instructions, facts);
    this.stepper = new Stepper({ session, bench: this.bench, briefing: this.briefing, connection: this.connection });
    this.learning = new LearningLoop(session, this.bench);
    this.skills = new SessionSkills(session, this.bench);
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
      beforeLearning: () => this.bench.learnSecrets(),
    });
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
    this.bench.commands.warm();
    this.bench.recall.catchUpSoon();
    if (!route.local) return;
    await runtime.listModels(route);
    log.announce({ type: 'models_changed' });
  }

  async close(): Promise<void> {
    await this.learning.close();
    await Promise.all([this.saves, this.skills, this.instructions, this.tools, this.bench].map((part) => part.close()));
  }

  /** Answers a slash command itself, and gives anything else to the model. The caller holds the session's lock. */
  async answer(given: Part[], controller: AbortController): Promise<StopReason> {
    this.saves.pause();
    try {
      this.tellOfDamage();
      await this.learning.pause();
      this.skills.refresh();
      return await this.dispatch(given, controller);
    } finally {
      this.tellOfDamage();
      this.saves.resume();
      this.learning.resume();
      this.bench.recall.catchUpSoon();
    }
  }

  /** Runs a subagent's task. A model wrote it, so it is never a slash command. */
  delegated(task: Part[], controller: AbortController): Promise<StopReason> {
    this.skills.refresh();
    return this.ask(task, controller);
  }

  private tellOfDamage(): void {
    const { runtime, log } = this.session;
    for (const text of damageNotices(runtime.home)) {
      if (!this.toldDamage.has(text)) log.announce({ type: 'notice', severity: 'error', text });
      this.toldDamage.add(text);
    }
  }

  private async dispatch(given: Part[], controller: AbortController): Promise<StopReason> {
    const { session, briefing, instructions, bench } = this;
    if (session.host.isLiteral) return this.ask(given, controller);
    const { signal } = controller;
    const { name = '', argument = '', input = '' } = readSlash(given) ?? {};
    const builtIn = commandsWith(session.runtime.extension).find((each) => each.name === name);
    const namesake = this.skills.commandFor(name);
    const skill = builtIn && namesake && !this.skills.isListed(namesake) ? undefined : namesake;
    if (skill?.kind === 'guide') return this.ask(given, controller, await this.skills.invoke(skill, argument, signal));
    const { mcp } = this.tools;
    if (!builtIn && !skill) {
      const expanded = await mcp.expand(name, argument, signal);
      return this.ask(expanded ? [...expanded, ...given.slice(1)] : given, controller);
    }

    const outcome =
      builtIn && !skill
        ? await builtIn.run(argument, { session, briefing, instructions, bench, mcp, signal, stepper: this.stepper })
        : await this.applyRecipe(name, argument, controller);
    if (typeof outcome === 'string') return this.tell(input, outcome, signal);
    if ('prompt' in outcome) return this.ask([{ type: 'text', text: outcome.prompt }, ...given.slice(1)], controller);
    return this.refactor(outcome.refactoring, given, controller);
  }

  private tell(input: string, output: string, signal: AbortSignal): StopReason {
    this.session.log.append({ type: 'command', input, output });
    return signal.aborted ? 'cancelled' : 'done';
  }

  private async refactor(action: Refactoring, given: Part[], controller: AbortController): Promise<StopReason> {
    const { session, bench, connection } = this;
    const { RefactorCommand } = await import('./refactor/command.ts');
    const command = new RefactorCommand(action, given, { session, bench, connection });
    if (command.usage) return this.tell(readSlash(given)?.input ?? '', command.usage, controller.signal);
    const parts = command.masked(await resolveAttachments(given, bench.workspace, bench.territory, controller.signal));
    return this.inTurn(parts, controller, (turn) =>
      command.run(
        (tool) => this.turnTools.open({ controller, label: titleFor(parts), turn, isUsersCall: true }, [tool]).runner,
        controller.signal,
      ),
    );
  }

  /** As a tool call with no model, so that it has a card, a diff and an approval. */
  private async applyRecipe(name: string, argument: string, controller: AbortController): Promise<string> {
    const { log } = this.session;
    const call = { id: newCallId(), name: 'skill', arguments: recipeArguments(name, argument) };
    const { runner } = this.turnTools.open({ controller, label: `/${name}`, turn: log.lastId, isUsersCall: true });
    const [finished] = await runner.run([call]);
    const { output = 'Cancelled.', diffs } = finished?.result ?? {};
    if (diffs) log.append({ type: 'note', text: `The user applied the skill ${name}. ${output}` });
    return codeBlock(output) + (diffs ? '\n`/undo` takes this back.' : '');
  }

  private async ask(asked: Part[], controller: AbortController, skillNote?: SessionEvent): Promise<StopReason> {
    const { briefing, bench } = this;
    const { signal } = controller;
    const parts = await resolveAttachments(asked, bench.workspace, bench.territory, signal);
    await this.tools.mcp.prepare(signal);
    briefing.startTurn();
    return this.inTurn(parts, controller, async (turn) => {
      if (skillNote) this.session.log.append(skillNote);
      else await this.skills.offer(wordsOf(parts), signal);
      return this.runTurn(controller, parts, turn);
    });
  }

  /** Opens a turn with the user's message, and ends it however the work ends. */
  private async inTurn(
    parts: Part[],
    { signal }: AbortController,
    work: (turn: number) => Promise<StopReason>,
  ): Promise<StopReason> {
    const { log } = this.session;
    const turn = log.append({ type: 'user', parts });
    try {
      if (!log.state.title) log.append({ type: 'title', title: titleFor(parts) });
      const attached = parts.flatMap((part) => pathOf(part) ?? []);
      this.briefing.enter(attached);
      this.saves.touch(attached);
      const reason = await work(turn);
      log.endTurn(reason);
      return reason;
    } catch (error) {
      try {
        // The front door reports the error now; this copy is for whoever reopens the session.
        if (!signal.aborted) log.record({ type: 'notice', severity: 'error', text: messageOf(error) });
        log.endTurn(signal.aborted ? 'cancelled' : 'error');
      } catch {
        // The log cannot be written, which must not hide the first error. The next prompt ends the turn.
      }
      if (signal.aborted) return 'cancelled';
      throw error;
    } finally {
      if (!isUnattended(this.session)) this.learning.turnEnded(turn);
    }
  }

  private async runTurn(controller: AbortController, parts: Part[], turn: number): Promise<StopReason> {
    const { session, briefing, saves, bench } = this;
    const { steering, loan } = this.driver;
    const { mcp } = this.tools;
    const { signal } = controller;
    const problems = new ProblemWatch(this.tools.code.problems, bench, signal);
    const { log, runtime, settings, commission } = session;
    const budget = loan?.budget ?? new Budget(lowered(settings.config.limits, commission?.limits), runtime.store.usage);
    const { runner, hooks } = this.turnTools.open({ controller, label: titleFor(parts), turn, budget, problems });
    const loop = async () =>
      runLoop({
        log,
        signal,
        budget,
        isUnattended: isUnattended(session),
        isSettled: commission?.isSettled,
        tools: runner,
        step: await this.stepper.forTurn(budget, signal),
        async brief(lastCalls) {
          for (const { card } of lastCalls) briefing.follow(card);
          saves.touch(lastCalls.flatMap(({ card }) => card.locations.map(({ path }) => path)));
          briefing.update();
          mcp.brief();
          const news = await problems.report(lastCalls.flatMap(({ result }) => result.diffs ?? []));
          if (news) log.append({ type: 'note', text: news });
          if (loan && budget.stepsLeft === 1) log.append({ type: 'note', text: LAST_STEP });
          await steering?.()?.deliver(async (said) => {
            log.append({
              type: 'steer',
              parts: await resolveAttachments(said, bench.workspace, bench.territory, signal),
            });
          });
        },
      });
    return hooks ? (await hooks).around(typedIn(parts), loop) : loop();
  }
}
