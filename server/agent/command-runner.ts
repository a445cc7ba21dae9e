import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Environment } from '../config/home.ts';
import type { Config, Mode } from '../config/schema.ts';
import { gitVariables } from '../policy/git-settings.ts';
import type { Secrets } from '../policy/masking.ts';
import { credentialFilesIn } from '../policy/secret-files.ts';
import { type Findings, Survey } from '../policy/survey.ts';
import type { Territory } from '../policy/territory.ts';
import type { Trust } from '../policy/trust.ts';
import { JUDGE_BY_SIZE_AND_TIME } from '../shell/blanks.ts';
import type { Layout } from '../shell/bounds.ts';
import type { Container, ContainerRun } from '../shell/container.ts';
import type { Job } from '../shell/job.ts';
import type { Placement } from '../shell/placement.ts';
import type { Confinement, Sandbox } from '../shell/sandbox.ts';
import type { Shell } from '../shell/shell.ts';
import type { CheckHost } from '../skills/prover.ts';
import type { Proof } from '../store/skills.ts';
import { BaselineKeeper } from '../workspace/baseline-keeper.ts';
import { CommandWatch } from '../workspace/command-watch.ts';
import { Git } from '../workspace/git.ts';
import { GitControls } from '../workspace/git-controls.ts';
import type { Journal } from '../workspace/journal.ts';
import type { MirrorRecords } from '../workspace/mirror-record.ts';
import type { Project } from '../workspace/project.ts';
import { TreeWatch } from '../workspace/tree-watch.ts';
import type { Caller } from '../workspace/workspace.ts';
import { Clearance, type CommandRequest } from './clearance.ts';
import { assertNoMarker } from './masked-input.ts';
import { Places } from './places.ts';
import type { RemotePlace, RemoteRequest } from './remote-place.ts';

/** Below this, a look at each folder takes less than a millisecond or two. */
const FOLDERS_WORTH_WATCHING = 500;

export interface CommandParts {
  project: Project;
  territory: Territory;
  shell: Shell;
  sandbox: Sandbox;
  mirrors: MirrorRecords;
  trust: Trust;
  secrets: Secrets;
  /** The checkout that this worktree borrows dependencies from. Its secrets stay hidden here too. */
  origin?: CommandRunner;
  current(): { mode: Mode; config: Config };
  warn(text: string): void;
}

/** Starts a command, once it is cleared, in the place where it runs, and journals what it changes. */
export class CommandRunner implements CheckHost {
  readonly baselines: BaselineKeeper;
  private readonly tree: TreeWatch;
  private readonly survey: Survey;
  private readonly gitControls = new GitControls();
  private readonly places: Places;
  private readonly clearance: Clearance;
  private readonly remoteJobs = new WeakMap<Job, (journal: Journal) => Promise<void>>();
  private readonly homecomings = new Set<Promise<void>>();
  private isClosed = false;

  constructor(private readonly parts: CommandParts) {
    const { territory } = parts;
    const { repository: root, output: scratch } = territory;
    this.tree = TreeWatch.of(root);
    this.baselines = new BaselineKeeper({ root, tree: this.tree, scratch, findGit: () => this.findGit() });
    this.survey = new Survey(root, (path) => territory.isSecret(path), this.tree.reader());
    this.places = new Places({ ...parts, survey: this.survey });
    this.clearance = new Clearance({ ...parts, survey: this.survey, places: this.places });
  }

  /** `finish` journals what the command has changed so far. */
  async start(request: CommandRequest, caller: Caller): Promise<{ job: Job; finish(): Promise<void> }> {
    const { project, territory, shell, secrets } = this.parts;
    const { command, cwd } = request;
    assertNoMarker(command);
    const inherited = { ...(await shell.environment()), ...request.env };
    const git = Git.find(inherited, project.repository);
    const cleared = await this.clearance.obtain(request, caller, inherited, git);
    const { place, reach, isReadOnly, env, variables, remark } = cleared;

    const findings = this.lookForSecrets();
    if (place?.remote && reach !== 'host') {
      const guarded = await this.gitControls.in(git, territory.repository);
      return this.startRemotely(place.remote, { ...request, variables, guarded }, caller);
    }
    const { repositories } = findings;
    const watch =
      isReadOnly || (request.isCheck && reach !== 'host')
        ? undefined
        : await CommandWatch.start({
            command,
            cwd,
            repositories,
            git,
            baselines: this.baselines,
            journal: caller.journal,
            scratch: territory.output,
          });
    try {
      const layout = reach === 'host' ? undefined : await this.layout(request, git, findings);
      const run = { command, cwd, env, hasNetwork: reach === 'network', isJob: request.isJob };
      const placement =
        layout && place?.container
          ? await this.placeInContainer(place.container, { ...run, variables }, layout, git)
          : shell.place({ ...run, confinement: layout && this.parts.sandbox.confine(layout, run) });
      if (caller.signal.aborted) await placement.release?.(false);
      caller.signal.throwIfAborted();
      const job = shell.start(remark ? { ...placement, hint: () => remark } : placement, secrets);
      return { job, finish: async () => watch?.finish(job.exit !== undefined, placement.canWrite) };
    } catch (error) {
      await watch?.finish(true);
      throw error;
    }
  }

  /** For a program that runs outside `start`, such as a hook, so that its changes can be undone like a command's. */
  async watchChanges(command: string, journal: Journal): Promise<CommandWatch> {
    const { project, territory } = this.parts;
    return CommandWatch.start({
      command,
      journal,
      cwd: project.workspace,
      scratch: territory.output,
      baselines: this.baselines,
      repositories: this.lookForSecrets().repositories,
      git: await this.findGit(),
    });
  }

  /** Makes the file tools and a job on another machine see the same files. */
  async catchUp(job: Job, journal: Journal): Promise<void> {
    await this.remoteJobs.get(job)?.(journal);
  }

  /** Waits for the files of jobs that have ended. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.tree.release(this);
    await Promise.all([...this.homecomings, this.baselines.close()]);
  }

  async check(command: string, env: Environment, caller: Caller): Promise<Proof> {
    const { project, secrets, current } = this.parts;
    const seconds = current().config.shell.timeout_seconds;
    const { job, finish } = await this.start(
      { command, cwd: project.workspace, env, isJob: false, isCheck: true },
      caller,
    );
    await job.wait(seconds, caller.signal);
    const { exit } = job;
    if (!exit) await job.stop();
    await finish();
    caller.signal.throwIfAborted();
    const ending = exit ? `Exit code ${exit.code}` : `Timed out after ${seconds} s`;
    return { ok: exit?.code === 0, output: `${secrets.mask(job.output.take())}\n[${ending}]`.trimStart() };
  }

  /** Whether a command can run unasked. */
  async canConfine(): Promise<boolean> {
    const { config } = this.parts.current();
    if (config.place === 'local' || config.place === 'ssh') return config.place === 'ssh' && config.ssh.unattended;
    if (config.place === 'container') return this.places.open(config).then(Boolean, () => false);
    return !(await this.parts.sandbox.problem(await this.parts.shell.environment(), this.survey));
  }

  /** A sandbox for a program that only reads the project, such as a language server. Undefined where there is none. */
  async confineReader(cwd: string, env: Environment, programs: string[]): Promise<Confinement | undefined> {
    const { territory, sandbox, current } = this.parts;
    const findings = this.lookForSecrets();
    if (await sandbox.problem(env, this.survey)) return undefined;
    const settings = current().config.sandbox;
    const layout = {
      territory,
      findings,
      settings,
      guarded: [],
      trackedSecrets: [],
      history: programs,
      isReadOnly: true,
    };
    return sandbox.confine(layout, { cwd, env, hasNetwork: false, isJob: false });
  }

  async warm(): Promise<void> {
    let watching: Promise<void> | undefined;
    await this.survey.readAhead((folders) => {
      if (folders >= FOLDERS_WORTH_WATCHING && !this.isClosed) watching ??= this.tree.hold(this);
    });
    await watching;
    // The watcher tells only what changes after a walk.
    if (watching && this.tree.isRunning) this.survey.take();
  }

  /** Surveys the repository, and learns the values in its secret files and the user's. */
  lookForSecrets(): Findings {
    const findings = this.survey.take();
    const secrets = [...findings.secrets, ...(this.parts.origin?.lookForSecrets().secrets ?? [])];
    this.parts.secrets.learnFiles([...secrets, ...credentialFilesIn(homedir())]);
    return { ...findings, secrets };
  }

  private async findGit(): Promise<Git | undefined> {
    return Git.find(await this.parts.shell.environment(), this.parts.project.repository);
  }

  private async layout({ isCheck }: CommandRequest, git: Git | undefined, findings: Findings): Promise<Layout> {
    const { project, territory, origin, current } = this.parts;
    const guarded = await this.gitControls.in(git, territory.repository);
    const trackedSecrets = await this.gitControls.trackedAmong(git, territory.repository, findings.secrets);
    const history = project.key === project.repository ? [] : [join(project.key, '.git')];
    return {
      territory,
      findings,
      guarded,
      trackedSecrets,
      history: origin ? [...history, origin.parts.project.repository] : history,
      isReadOnly: isCheck,
      settings: current().config.sandbox,
    };
  }

  private async placeInContainer(
    container: Container,
    run: Omit<ContainerRun, 'passed'> & { hasNetwork: boolean; isJob: boolean },
    layout: Layout,
    git: Git | undefined,
  ): Promise<Placement> {
    const { project, sandbox, current } = this.parts;
    // The user's own git config is not in the container, and a commit needs a name.
    const identity = await git
      ?.run(project.repository, ['config', '--get-regexp', '^user[.](name|email)$'])
      .catch(() => '');
    const settings = [...String(identity ?? '').matchAll(/^(\S+) (.*)$/gm)].map(([, key = '', value = '']) => ({
      key,
      value,
    }));
    if (layout.trackedSecrets.length > 0) settings.push(...JUDGE_BY_SIZE_AND_TIME);
    const variables = { ...run.variables, ...gitVariables(run.variables, settings) };
    const passed = current().config.shell.pass_env;
    return container.place({ ...run, variables, passed }, sandbox.guard(layout, { ...run, byMounts: true }));
  }

  private async startRemotely(remote: RemotePlace, request: RemoteRequest, caller: Caller) {
    const { placement, collect } = await remote.prepare(request, caller);
    const job = this.parts.shell.start(placement, this.parts.secrets);
    const catchUp = async (journal: Journal) => job.remark(await collect(journal));
    this.remoteJobs.set(job, catchUp);
    const homecoming = job.finished.then(() => catchUp(caller.journal)).catch(() => {});
    this.homecomings.add(homecoming);
    void homecoming.then(() => this.homecomings.delete(homecoming));
    return { job, finish: () => (job.exit ? homecoming : catchUp(caller.journal)) };
  }
}
