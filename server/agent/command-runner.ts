import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { KnackError } from '../config/errors.ts';
import type { Environment } from '../config/home.ts';
import type { Config, Mode } from '../config/schema.ts';
import { bashParser } from '../policy/bash-parser.ts';
import { scanScript } from '../policy/command-scan.ts';
import { denial } from '../policy/deny.ts';
import { gitOverrides, gitVariables } from '../policy/git-settings.ts';
import { onlyReads, understand } from '../policy/judge-command.ts';
import { newMarker, type Secrets } from '../policy/masking.ts';
import { credentialFilesIn } from '../policy/secret-files.ts';
import { type Findings, Survey } from '../policy/survey.ts';
import type { Territory } from '../policy/territory.ts';
import type { Trust } from '../policy/trust.ts';
import { JUDGE_BY_SIZE_AND_TIME } from '../shell/blanks.ts';
import type { Layout } from '../shell/bounds.ts';
import type { Container, ContainerRun } from '../shell/container.ts';
import { UNATTENDED, withoutPathsIn } from '../shell/environment.ts';
import type { Job } from '../shell/job.ts';
import type { Placement } from '../shell/placement.ts';
import type { Confinement, Sandbox } from '../shell/sandbox.ts';
import type { Shell } from '../shell/shell.ts';
import type { CheckHost } from '../skills/prover.ts';
import type { FileDiff } from '../store/events.ts';
import type { Proof } from '../store/skills.ts';
import { CommandWatch } from '../workspace/command-watch.ts';
import { Git } from '../workspace/git.ts';
import { GitControls } from '../workspace/git-controls.ts';
import { inspectGit } from '../workspace/git-risks.ts';
import type { Journal } from '../workspace/journal.ts';
import type { MirrorRecords } from '../workspace/mirror-record.ts';
import type { Project } from '../workspace/project.ts';
import type { Caller } from '../workspace/workspace.ts';
import { Places } from './places.ts';
import type { RemotePlace, RemoteRequest } from './remote-place.ts';

export interface CommandRequest {
  command: string;
  /** A real path. */
  cwd: string;
  needs?: 'network' | 'host';
  isJob: boolean;
  isCheck?: boolean;
  /** Further variables. */
  env?: Environment;
  /** Scripts that whoever approves it should see. */
  diffs?: FileDiff[];
}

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

/** Takes a model's command through the deny list, the gate and the undo journal, to the place where it runs. */
export class CommandRunner implements CheckHost {
  private readonly survey: Survey;
  private readonly gitControls = new GitControls();
  private readonly places: Places;
  private readonly remoteJobs = new WeakMap<Job, (journal: Journal) => Promise<void>>();
  private readonly homecomings = new Set<Promise<void>>();
  private warnedOf: string | undefined;

  constructor(private readonly parts: CommandParts) {
    const { territory } = parts;
    this.survey = new Survey(territory.repository, (path) => territory.isSecret(path));
    this.places = new Places({ ...parts, survey: this.survey });
  }

  /** `finish` journals what the command has changed so far. */
  async start(request: CommandRequest, caller: Caller): Promise<{ job: Job; finish(): Promise<void> }> {
    const { project, territory, shell, secrets } = this.parts;
    const { command, cwd } = request;
    const marker = newMarker('', command);
    if (marker) throw new KnackError('invalid', `${marker} stands in for a secret that you cannot see. Leave it out.`);
    const inherited = { ...(await shell.environment()), ...request.env };
    const git = Git.find(inherited, project.repository);
    const { place, reach, isReadOnly, env, variables, remark } = await this.clear(request, caller, inherited, git);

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

  /** Makes the file tools and a job on another machine see the same files. */
  async catchUp(job: Job, journal: Journal): Promise<void> {
    await this.remoteJobs.get(job)?.(journal);
  }

  /** Waits for the files of jobs that have ended. */
  async close(): Promise<void> {
    await Promise.all(this.homecomings);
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

  warm(): void {
    void this.survey.readAhead();
  }

  /** Surveys the repository, and learns the values in its secret files and the user's. */
  lookForSecrets(): Findings {
    const findings = this.survey.take();
    findings.secrets.push(...(this.parts.origin?.lookForSecrets().secrets ?? []));
    this.parts.secrets.learnFiles([...findings.secrets, ...credentialFilesIn(homedir())]);
    return findings;
  }

  /** Gets permission, and gives the variables that the command is to run with. */
  private async clear(
    { command, cwd, needs, isCheck, diffs, env: given }: CommandRequest,
    caller: Caller,
    env: Environment,
    git: Git | undefined,
  ) {
    const { project, shell, trust, current } = this.parts;
    const parser = await bashParser();
    const spotted = scanScript(parser, command, cwd);
    const chosen = await this.places.open(current().config, caller.signal);
    const hasBash = chosen?.hasBash !== undefined && needs !== 'host' ? chosen.hasBash : shell.system.name === 'bash';
    const invocations = understand(hasBash ? parser : undefined, command, cwd);
    const isReadOnly = onlyReads(invocations);
    // The history is never sent to an SSH host, as it may hold secrets.
    const readsHistory =
      isReadOnly && shell.system.name === 'bash' && invocations?.some(({ argv }) => argv[0] === 'git');
    const place = chosen?.remote && readsHistory ? undefined : chosen;
    const remark =
      place !== chosen && invocations?.some(({ argv }) => argv[0] !== 'git')
        ? `[As this uses git, all of it ran on the user's machine, not ${chosen?.where}.]`
        : undefined;

    const gitFolders = (invocations ?? spotted.map(({ argv, folder }) => ({ argv, folders: [folder] })))
      .flatMap(({ argv, folders }) => (argv[0] === 'git' ? folders : []))
      .filter((folder) => existsSync(folder));
    const { risks, settings } = await inspectGit(git, project, gitFolders);
    const untrusted = risks.filter((risk) => !trust.covers(risk));
    // Turning a filter off is safe only while reading: `git add` would store what git-crypt should have encrypted.
    const risk = untrusted.find(({ canBeTurnedOff }) => !isReadOnly || !canBeTurnedOff);

    const reach = await caller.permit({
      kind: 'command',
      command,
      cwd,
      invocations,
      needs,
      isCheck,
      diffs,
      denial: denial(spotted, current().config.permissions.deny),
      gitConcern: risk && `${risk.source} ${risk.effects.join(', ')}, which you have not trusted (see /trust)`,
      place,
      sandboxProblem: place ? undefined : await this.sandboxProblem(env, isCheck),
    });
    const turnedOff = untrusted.length > 0 ? settings : [];
    const inert = { ...withoutPathsIn(env, project.repository), ...gitOverrides(env, turnedOff) };
    // Another system has no use for this one's variables.
    const variables = { ...UNATTENDED, ...given, ...(isReadOnly && gitOverrides({}, turnedOff)) };
    return { place, reach: reach ?? 'sandbox', isReadOnly, env: isReadOnly ? inert : env, variables, remark };
  }

  private async sandboxProblem(env: Environment, isCheck = false): Promise<string | undefined> {
    const { place } = this.parts.current().config;
    if (!place) return isCheck ? this.parts.sandbox.problem(env, this.survey) : this.sandboxProblemInAuto(env);
    return isCheck || this.parts.current().mode === 'auto' ? `your settings say place: ${place}` : undefined;
  }

  private async sandboxProblemInAuto(env: Environment): Promise<string | undefined> {
    if (this.parts.current().mode !== 'auto') return undefined;
    const problem = await this.parts.sandbox.problem(env, this.survey);
    if (problem && problem !== this.warnedOf)
      this.parts.warn(`There is no sandbox, so auto mode asks before commands, and they run unconfined: ${problem}.`);
    this.warnedOf = problem;
    return problem;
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
