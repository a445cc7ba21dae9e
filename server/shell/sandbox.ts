import { randomBytes } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { KnackError, messageOf } from '../config/errors.ts';
import { type Environment, quarantineIn } from '../config/home.ts';
import { gitVariables } from '../policy/git-settings.ts';
import { displayPath, isInGitFolder, isInside, realPath } from '../policy/paths.ts';
import type { Survey } from '../policy/survey.ts';
import type { Territory } from '../policy/territory.ts';
import { blanksFor, JUDGE_BY_SIZE_AND_TIME } from './blanks.ts';
import { type Bounds, boundsFor, GUARDED_FOLDERS, type Layout } from './bounds.ts';
import { BUBBLEWRAP_BASE, bubblewrapArgs } from './bubblewrap.ts';
import { cacheVariables } from './caches.ts';
import { capture } from './child.ts';
import { withoutPathsIn } from './environment.ts';
import { placeStandIns, watchForIntrusions } from './intrusions.ts';
import { SEATBELT, seatbeltArgs } from './seatbelt.ts';
import { findProgram } from './system-shell.ts';

const IS_MAC = process.platform === 'darwin';
const INSTALL =
  'Install the package bubblewrap, as with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`';
const NAMESPACES =
  'It needs unprivileged user namespaces: on Ubuntu 24.04 and later give bwrap an AppArmor profile with `userns`, and in a container allow them';

const TOO_LARGE = 'the repository has over 50,000 folders, too many to search for secret files';

/** How to start one command in the sandbox. */
export interface Confinement {
  /** The words that go before the shell's. */
  prefix: string[];
  env: Environment;
  hasNetwork: boolean;
  canWrite(path: string): boolean;
  /** To be called when the command has ended. Returns what the model and the user should hear. */
  release(): string;
}

/** What the sandbox and a container share. */
export interface Guard extends Pick<Confinement, 'canWrite' | 'release'> {
  bounds: Bounds;
  cache: string;
  /** For the blanks that cover secrets. */
  scratch: string;
}

/** The program that confines commands on this system. Throws the cause and the remedy if none works. */
export async function findSandbox(env: Environment, repository: string): Promise<string> {
  if (!IS_MAC && process.platform !== 'linux')
    throw new KnackError('failed', 'this system has none. On Windows, run Knack in WSL 2');
  const file = IS_MAC ? SEATBELT : findProgram('bwrap', withoutPathsIn(env, repository));
  if (!file) throw new KnackError('failed', `bwrap was not found. ${INSTALL}`);
  const flags = IS_MAC ? seatbeltArgs({ rules: [], unheld: [], hasNetwork: false }) : BUBBLEWRAP_BASE;
  const args = [...flags, '/bin/sh', '-c', ':'];
  const { code, stderr } = await capture({ file, args, cwd: '/', env }, { ms: 10_000, bytes: 10_000 });
  const remedy = IS_MAC ? 'Knack may itself be running in a sandbox' : NAMESPACES;
  if (code !== 0) throw new KnackError('failed', `${file} does not work here (${stderr.trim()}). ${remedy}`);
  return file;
}

function describeIntrusions(
  found: { path: string; isMoved: boolean }[],
  workspace: string,
  quarantine: string,
): string {
  const names = (moved: boolean) =>
    found.flatMap(({ path, isMoved }) => (isMoved === moved ? displayPath(workspace, path) : [])).join(', ');
  const moved = `${names(true)}: read-only in the sandbox. What appeared there was moved to ${quarantine}. If git put it there, restore it outside the sandbox.`;
  const left = `${names(false)} appeared while a sandboxed command ran. Check it if you did not make it.`;
  return [names(true) && moved, names(false) && left].filter(Boolean).join(' ');
}

/** Confines the commands of one session. */
export class Sandbox {
  private program: string | undefined;
  private readonly temp: string;

  constructor(
    private readonly territory: Territory,
    /** The project's private caches. */
    private readonly cache: string,
    private readonly warn: (text: string) => void,
  ) {
    this.temp = join(territory.output, 'tmp');
  }

  /** Why no place could keep the user's secrets from a command, if none could. */
  unfitness(survey: Survey): string | undefined {
    const { workspace, home } = this.territory;
    if (isInside(workspace, realPath(homedir())) || workspace === home)
      return 'the workspace is your whole home folder. Open the project itself';
    return survey.isComplete ? undefined : TOO_LARGE;
  }

  /** Why commands cannot be confined, if they cannot. A failure is looked at again each time. */
  async problem(env: Environment, survey: Survey): Promise<string | undefined> {
    const unfitness = this.unfitness(survey);
    if (unfitness) return unfitness;
    try {
      this.program ??= await findSandbox(env, this.territory.repository);
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }

  confine(layout: Layout, run: { cwd: string; env: Environment; hasNetwork: boolean; isJob: boolean }): Confinement {
    const { program, temp } = this;
    if (!program) throw new KnackError('failed', 'There is no sandbox, so the command did not run.');
    const { bounds, cache, scratch, canWrite, release } = this.guard(layout, { ...run, byMounts: !IS_MAC });
    const blanks = IS_MAC ? new Map() : blanksFor(layout.trackedSecrets, scratch);
    return {
      prefix: [program, ...(IS_MAC ? seatbeltArgs(bounds) : bubblewrapArgs(bounds, blanks, run.env, run.cwd))],
      env: {
        ...cacheVariables(cache, run.env, run.hasNetwork),
        ...(blanks.size > 0 && gitVariables(run.env, JUDGE_BY_SIZE_AND_TIME)),
        TMPDIR: IS_MAC ? temp : '/tmp',
        KNACK_SANDBOX: '1',
      },
      hasNetwork: run.hasNetwork,
      canWrite,
      release,
    };
  }

  /** Sets one command's bounds. Where they are held `byMounts`, it watches the paths that no mount can hold. */
  guard(layout: Layout, run: { hasNetwork: boolean; isJob: boolean; byMounts: boolean }): Guard {
    const { temp, cache } = this;
    const { workspace, output, home } = this.territory;
    if (!layout.findings.isComplete) throw new KnackError('failed', `The command did not run: ${TOO_LARGE}.`);
    for (const folder of [temp, cache]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    const removeStandIns = placeStandIns(
      run.isJob && run.byMounts ? GUARDED_FOLDERS.map((name) => join(workspace, name)) : [],
    );
    const bounds = boundsFor(layout, { temp, cache }, run.hasNetwork);
    const quarantine = quarantineIn(home, randomBytes(4).toString('hex'));
    // What appears beside a long job is more likely the user's own.
    const sweep = watchForIntrusions(
      run.byMounts ? bounds.unheld : [],
      quarantine,
      (path) => !run.isJob || isInGitFolder(path),
    );
    return {
      bounds,
      cache,
      scratch: join(output, 'blanks'),
      canWrite: (path) => bounds.rules.findLast((rule) => isInside(rule.path, path))?.access === 'write',
      release: () => {
        const remark = describeIntrusions(sweep(), workspace, quarantine);
        removeStandIns();
        if (remark) this.warn(remark);
        return remark && `[${remark}]`;
      },
    };
  }

  close(): void {
    try {
      rmSync(this.temp, { recursive: true, force: true });
    } catch {
      // What a command made read-only goes when the session is deleted, or by hand.
    }
  }
}
