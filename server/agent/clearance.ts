import { existsSync } from 'node:fs';
import type { Environment } from '../config/home.ts';
import type { Config, Mode } from '../config/schema.ts';
import { bashParser } from '../policy/bash-parser.ts';
import { scanScript } from '../policy/command-scan.ts';
import { denial } from '../policy/deny.ts';
import { gitOverrides } from '../policy/git-settings.ts';
import { onlyReads, understand } from '../policy/judge-command.ts';
import type { Survey } from '../policy/survey.ts';
import type { Trust } from '../policy/trust.ts';
import { UNATTENDED, withoutPathsIn } from '../shell/environment.ts';
import type { Sandbox } from '../shell/sandbox.ts';
import type { Shell } from '../shell/shell.ts';
import type { FileDiff } from '../store/events.ts';
import type { Git } from '../workspace/git.ts';
import { inspectGit } from '../workspace/git-risks.ts';
import type { Project } from '../workspace/project.ts';
import type { Caller } from '../workspace/workspace.ts';
import type { Places } from './places.ts';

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

interface ClearanceParts {
  project: Project;
  shell: Shell;
  sandbox: Sandbox;
  survey: Survey;
  places: Places;
  trust: Trust;
  current(): { mode: Mode; config: Config };
  warn(text: string): void;
}

/** Decides whether a command may run, and where: by the deny list, git's settings and the gate. */
export class Clearance {
  private warnedOf: string | undefined;

  constructor(private readonly parts: ClearanceParts) {}

  /** Gets permission, and gives the variables that the command is to run with. */
  async obtain(
    { command, cwd, needs, isCheck, diffs, env: given }: CommandRequest,
    caller: Caller,
    env: Environment,
    git: Git | undefined,
  ) {
    const { project, shell, places, trust, current } = this.parts;
    const parser = await bashParser();
    const spotted = scanScript(parser, command, cwd);
    const chosen = await places.open(current().config, caller.signal);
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
    if (!place) return isCheck ? this.parts.sandbox.problem(env, this.parts.survey) : this.sandboxProblemInAuto(env);
    return isCheck || this.parts.current().mode === 'auto' ? `your settings say place: ${place}` : undefined;
  }

  private async sandboxProblemInAuto(env: Environment): Promise<string | undefined> {
    if (this.parts.current().mode !== 'auto') return undefined;
    const problem = await this.parts.sandbox.problem(env, this.parts.survey);
    if (problem && problem !== this.warnedOf)
      this.parts.warn(`There is no sandbox, so auto mode asks before commands, and they run unconfined: ${problem}.`);
    this.warnedOf = problem;
    return problem;
  }
}
