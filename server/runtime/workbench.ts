import { join } from 'node:path';
import { CommandRunner } from '../agent/command-runner.ts';
import type { Mode } from '../config/schema.ts';
import { readKeys, type Settings } from '../config/settings.ts';
import { AgentEdits } from '../learning/agent-edits.ts';
import { Ledger } from '../learning/ledger.ts';
import { Observer } from '../learning/observer.ts';
import { RecipeLearner } from '../learning/recipe-learner.ts';
import { Memory } from '../memory/memory.ts';
import { ProjectRecall } from '../memory/recall/recall.ts';
import { keyVariables } from '../models/providers.ts';
import { type Approver, Gate, TurnApprovals } from '../policy/gate.ts';
import { Secrets } from '../policy/masking.ts';
import { realPath } from '../policy/paths.ts';
import { Territory } from '../policy/territory.ts';
import { Sandbox } from '../shell/sandbox.ts';
import { Shell } from '../shell/shell.ts';
import { Curator } from '../skills/curator.ts';
import type { SkillKit } from '../skills/kit.ts';
import { Library } from '../skills/library.ts';
import { Prover } from '../skills/prover.ts';
import { RecipeBook } from '../skills/recipe-book.ts';
import { SkillWriter } from '../skills/writer.ts';
import type { Grant } from '../store/grants.ts';
import { Journal } from '../workspace/journal.ts';
import type { Project } from '../workspace/project.ts';
import { folderNameOf } from '../workspace/project.ts';
import { type Caller, Workspace } from '../workspace/workspace.ts';
import type { Host } from './open-session.ts';
import type { Runtime } from './runtime.ts';

/** Who works at the bench: a session, or one command in the terminal. Mode and settings may change at any time. */
export interface Worker {
  readonly runtime: Runtime;
  readonly project: Project;
  /** Names its folder of output. */
  readonly id: string;
  readonly session: string | null;
  readonly host: Pick<Host, 'approve' | 'files' | 'onLearned'>;
  readonly settings: Settings;
  readonly mode: Mode;
  readonly reservedNames: ReadonlySet<string>;
  /** For work in a worktree, the bench of the checkout that it was made from. */
  readonly origin?: Workbench;
  /** A subagent masks all that its parent has learned to. */
  readonly secrets?: Secrets;
  warn(text: string): void;
}

/** Wires what work in a project needs: its files, processes and skills, and the guards around them. */
export class Workbench {
  readonly territory: Territory;
  /** The real path of the profile's home. The territory guards those of all profiles. */
  readonly home: string;
  readonly workspace: Workspace;
  readonly shell: Shell;
  readonly commands: CommandRunner;
  readonly secrets: Secrets;
  readonly skills: SkillKit;
  readonly learner: RecipeLearner;
  readonly ledger: Ledger;
  readonly observer: Observer;
  readonly recall: ProjectRecall;
  readonly memory: Memory;
  readonly agentEdits: AgentEdits;
  private readonly sandbox: Sandbox;

  constructor(private readonly worker: Worker) {
    const { runtime, project, host, id } = worker;
    const { home, store, env } = runtime;
    const projectId = folderNameOf(project);
    const [output, own] = [realPath(runtime.outputFolder(id)), realPath(join(home.projects, projectId))];
    const shelves = { home: realPath(home.skills), project: join(own, 'skills'), staged: join(own, 'staged') };
    const warn = (text: string) => worker.warn(text);
    const trust = runtime.trustIn(project);

    this.home = realPath(home.root);
    this.secrets = worker.secrets ?? new Secrets();
    this.territory = new Territory(
      project.workspace,
      project.repository,
      realPath(home.base),
      output,
      Object.values(shelves),
      worker.origin?.territory.repository,
    );
    this.workspace = new Workspace(project, host.files ?? {}, home);
    this.shell = new Shell(env, output, () => ({
      pass: worker.settings.config.shell.pass_env,
      withhold: this.keyVariables,
    }));
    this.sandbox = new Sandbox(this.territory, realPath(join(home.caches, projectId)), warn);
    const { territory, workspace, shell, sandbox, secrets } = this;
    const current = () => ({ mode: worker.mode, config: worker.settings.config });
    const origin = worker.origin?.commands;
    const mirrors = { folder: join(own, 'mirrors'), home };
    this.commands = new CommandRunner({
      project,
      territory,
      shell,
      sandbox,
      mirrors,
      secrets,
      trust,
      origin,
      current,
      warn,
    });

    const writer = new SkillWriter(store.skills, join(home.root, 'skill-write.json'));
    const library = new Library(project, store.skills, trust, env, shelves, writer);
    const prover = new Prover(library, this.commands, shelves.staged);
    const settings = () => worker.settings.config.learning;
    this.ledger = new Ledger({
      store,
      project: project.key,
      session: worker.session,
      stagesAll: () => settings().write_approval,
      onLearned: (lesson) => host.onLearned?.({ ...lesson, cwd: project.cwd }),
    });
    const curator = new Curator(library, prover, secrets, this.ledger, writer);
    const recipes = new RecipeBook(library, curator, store.places, { workspace, territory, shell });
    this.skills = { library, prover, curator, recipes, reservedNames: worker.reservedNames };
    this.learner = new RecipeLearner(this.skills, () => settings().recipes);
    this.observer = new Observer({ store, workspace, territory, secrets, library, settings });

    const shared = { home, project, ownFolder: own, store, territory, secrets, settings };
    this.recall = new ProjectRecall(shared);
    const learnSecrets = () => this.learnSecrets();
    this.memory = new Memory({ ...shared, recall: this.recall, ledger: this.ledger, learnSecrets, warn });
    this.agentEdits = new AgentEdits(this.learner, this.skills, workspace, `the agent's edits in session ${id}`);
  }

  /** For one change, such as a turn's, which is undone as a whole. */
  openJournal(label: string, turn: number | null = null): Journal {
    const { runtime, project, session, settings } = this.worker;
    const origin = { root: project.repository, session, turn, label };
    return new Journal(runtime.store.changes, origin, settings.config.undo.max_megabytes * 1024 * 1024);
  }

  openGate(signal: AbortSignal, approver: Approver | undefined, turn = new TurnApprovals()): Gate {
    const { worker, territory, secrets } = this;
    const { grants, audit } = worker.runtime.store;
    const project = worker.project.key;
    const allowed = worker.settings.config.permissions.allow.map(
      (pattern): Grant => ({ kind: 'command_prefix', pattern }),
    );
    this.learnKeys();
    return new Gate({
      rules: () => ({ mode: worker.mode, territory }),
      grants: () => [...allowed, ...grants.list(project)],
      remember: (grant) => grants.add(project, grant),
      audit: ({ subject, detail, ...entry }) =>
        audit.add({
          ...entry,
          project,
          session: worker.session,
          subject: secrets.mask(subject),
          detail: secrets.mask(detail),
        }),
      approver,
      signal,
      turn,
    });
  }

  /** For work that is no tool call. An editor can show an approval only on a call's card, so a session gets none. */
  callerFor(label: string, signal: AbortSignal): Caller {
    const gate = this.openGate(signal, this.worker.session ? undefined : this.worker.host.approve);
    const requester = { id: label, input: {}, card: { title: label, kind: 'other' as const, locations: [] } };
    return { signal, journal: this.openJournal(label), permit: (access) => gate.permit(access, requester) };
  }

  /** Before a scan for secrets. */
  learnSecrets(): void {
    this.learnKeys();
    this.commands.lookForSecrets();
  }

  async close(): Promise<void> {
    this.recall.close();
    await this.shell.close();
    await this.commands.close();
    this.sandbox.close();
  }

  learnKeys(): void {
    const { env, home } = this.worker.runtime;
    for (const variables of [env, readKeys(home)]) this.secrets.learnVariables(variables, this.keyVariables);
  }

  private get keyVariables(): string[] {
    return keyVariables(this.worker.settings.config.providers);
  }
}
