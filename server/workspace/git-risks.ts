// What a repository's own files would make a git command run or reveal.
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { messageOf } from '../config/errors.ts';
import { expandTilde } from '../config/home.ts';
import { type GitSetting, namesFile, namesProgram } from '../policy/git-settings.ts';
import { displayPath, isInside, pathKey, realPath } from '../policy/paths.ts';
import { isSecretPath } from '../policy/secret-files.ts';
import type { Demand } from '../policy/trust.ts';
import { readIfExists, statIfExists } from './disk.ts';
import type { Git } from './git.ts';
import { IndexFacts, versionOf } from './index-facts.ts';
import type { Project } from './project.ts';
import { hashOf } from './text.ts';

const MAX_REPOSITORIES = 100;
const PATHS_WANTED = ['--git-dir', '--git-path', 'objects', '--git-path', 'hooks', '--git-path', 'index'];
const submoduleLinks = new IndexFacts<string[]>();

export interface GitRisk extends Demand {
  /** False if no override disarms it, so that a git command has to ask. */
  canBeTurnedOff: boolean;
}

export interface GitInspection {
  risks: GitRisk[];
  settings: GitSetting[];
}

/** Binds trust to the scripts that a setting names, as well as to its words. */
function scriptHashes(folder: string, value: string): string[] {
  return value.split(/[\s"';|&]+/).flatMap((word) => {
    try {
      const path = resolve(folder, word);
      const bytes = isInside(folder, path) ? readIfExists(path)?.bytes : undefined;
      return bytes ? hashOf(bytes) : [];
    } catch {
      return [];
    }
  });
}

class Inspector {
  readonly found: GitInspection = { risks: [], settings: [] };
  private readonly visited = new Set<string>();

  constructor(
    private readonly git: Git,
    private readonly project: Project,
  ) {}

  async inspect(folder: string): Promise<void> {
    const ask = async (...args: string[]) => (await this.git.run(folder, ['rev-parse', ...args])).toString();
    // Where git finds no repository, or refuses the one it finds, the command fails the same way.
    const listing = await ask(...PATHS_WANTED).catch(() => undefined);
    if (listing === undefined) return;
    const paths = listing.split('\n').map((path) => resolve(folder, path));
    const [gitDir = '', objects = '', hooks = '', index = '', ...rest] = paths;
    const top = await ask('--show-toplevel').then(
      (path) => realPath(path.replace(/\n$/, '')),
      () => undefined,
    );
    const home = top ?? realPath(gitDir);
    if (this.visited.has(`${gitDir}\0${home}`)) return;
    this.visited.add(`${gitDir}\0${home}`);
    try {
      if (rest.length > 1) throw new Error('its path holds a line break');
      if (this.visited.size > MAX_REPOSITORIES) throw new Error('there are too many submodules');
      const settings = await this.git.settings(folder);
      this.found.settings.push(...settings);
      this.checkPrograms(home, settings, hooks, dirname(objects));
      this.checkReach(home, settings, objects, realPath(gitDir));
      if (top) for (const submodule of await this.submodules(top, index)) await this.inspect(submodule);
    } catch (error) {
      this.add(home, `cannot be checked: ${messageOf(error)}`, false);
    }
  }

  private checkPrograms(folder: string, settings: GitSetting[], hooks: string, commonDir: string): void {
    for (const { key, value } of settings.filter(namesProgram))
      this.add(folder, `runs ${key} = ${value}`, true, scriptHashes(folder, value));
    // Hooks that the user has set up for all repositories are the user's own.
    const isOwn = !settings.some(({ key }) => key === 'core.hookspath') && dirname(hooks) !== commonDir;
    const names = !isOwn && statIfExists(hooks)?.isDirectory() ? readdirSync(hooks) : [];
    for (const hook of names.filter((name) => !name.includes('.')).map((name) => join(hooks, name))) {
      const stats = statIfExists(hook);
      if (stats?.isFile() && (stats.mode & 0o111 || process.platform === 'win32'))
        this.add(folder, `runs the hook ${displayPath(folder, hook)}`, true, [hashOf(readIfExists(hook)?.bytes ?? '')]);
    }
  }

  private checkReach(folder: string, settings: GitSetting[], objects: string, gitDir: string): void {
    const { repository, key } = this.project;
    // A worktree's history is in its main checkout. A submodule's is in its parent's, which points back to it.
    const pointsBack = settings.some(
      (each) => each.key === 'core.worktree' && realPath(resolve(gitDir, each.value)) === repository,
    );
    const isOwn = (path: string) =>
      isInside(repository, path) || isInside(key, pathKey(path)) || (pointsBack && isInside(gitDir, path));
    const alternates = readIfExists(join(objects, 'info', 'alternates'))?.bytes.toString() ?? '';
    const borrowed = alternates.split('\n').filter(Boolean);
    const named = settings.filter(namesFile).map(({ value }) => resolve(folder, expandTilde(value)));
    const stores = [objects, join(objects, 'pack'), ...borrowed.map((path) => resolve(objects, path))];
    const reached = [folder, ...stores, ...named].map((path) => realPath(path));
    const foreign = reached.filter((path) => !isOwn(path) || isSecretPath(path));
    for (const path of new Set(foreign.filter((each) => !foreign.includes(dirname(each)))))
      this.add(folder, `reads ${path}`, false);
  }

  private async submodules(top: string, index: string): Promise<string[]> {
    const links = await submoduleLinks.of(top, versionOf(index), async () => {
      const listing = (await this.git.with([]).run(top, ['ls-files', '--stage', '-z'])).toString();
      return [...listing.matchAll(/(?<=^|\0)160000 [^\t]*\t([^\0]*)/g)].map(([, path = '']) => join(top, path));
    });
    if (links.some((path) => path.includes('\uFFFD'))) throw new Error("a submodule's name is not UTF-8");
    return links.filter((path) => existsSync(join(path, '.git')));
  }

  private add(folder: string, effect: string, canBeTurnedOff: boolean, contents: string[] = []): void {
    const where = displayPath(this.project.repository, folder);
    this.found.risks.push({
      source: where === '.' ? 'git' : `git in ${where}`,
      effects: [effect],
      contents,
      canBeTurnedOff,
    });
  }
}

/** Inspects the repositories that git would find from these folders, and their submodules. */
export async function inspectGit(git: Git | undefined, project: Project, folders: string[]): Promise<GitInspection> {
  if (!git) return { risks: [], settings: [] };
  const inspector = new Inspector(git, project);
  for (const folder of new Set(folders)) await inspector.inspect(folder);
  return inspector.found;
}
