// What a command in the sandbox may do with each path. A deeper rule wins, and all else is read-only.
import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve, sep } from 'node:path';
import { KnackError } from '../config/errors.ts';
import { expandTilde } from '../config/home.ts';
import type { Config } from '../config/schema.ts';
import { isInside, realPath } from '../policy/paths.ts';
import { credentialsIn } from '../policy/secret-files.ts';
import type { Findings } from '../policy/survey.ts';
import type { Territory } from '../policy/territory.ts';

export interface PathRule {
  /** A real path that exists. */
  path: string;
  access: 'write' | 'read' | 'hide';
}

export interface Bounds {
  /** Parents come before their children. */
  rules: PathRule[];
  /** Read-only paths that no rule can hold, because they are missing or are links. */
  unheld: string[];
  temp: string;
  hasNetwork: boolean;
}

export interface Layout {
  territory: Territory;
  findings: Findings;
  settings: Config['sandbox'];
  /** Further paths that make programs run outside the sandbox, such as a folder of git hooks. */
  guarded: string[];
  /** Paths outside the repository that must be visible, such as the history of a worktree. */
  history: string[];
  trackedSecrets: string[];
  /** Only the temporary folder and the caches are writable. */
  isReadOnly?: boolean;
}

export const GUARDED_FOLDERS = ['.knack', join('.agents', 'skills'), join('.claude', 'skills')];
/** `commondir` would point git at another folder's config and hooks. */
const GIT_CONTROLS = ['config', 'config.worktree', 'hooks', 'commondir'];
/** Each is a mount, and bubblewrap takes a millisecond or two for one. */
const MAX_SECRETS = 1000;
const STRICTNESS = { write: 0, read: 1, hide: 2 };

const isFolder = (path: string) => existsSync(path) && statSync(path).isDirectory();
const foldersIn = (folder: string) =>
  isFolder(folder)
    ? readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
        entry.isDirectory() ? join(folder, entry.name) : [],
      )
    : [];

/** The files that tell git what to run, in a git folder and in those of its submodules and worktrees. */
function gitControls(folder: string): string[] {
  if (!existsSync(join(folder, 'HEAD'))) return foldersIn(folder).flatMap(gitControls);
  const inner = ['modules', 'worktrees'].flatMap((name) => foldersIn(join(folder, name)).flatMap(gitControls));
  return [...GIT_CONTROLS.map((name) => join(folder, name)), ...inner];
}

function guardedIn(folder: string): string[] {
  const git = join(folder, '.git');
  const settings = [...GUARDED_FOLDERS, '.mcp.json'].map((name) => join(folder, name));
  if (isFolder(git) && existsSync(join(git, 'HEAD'))) return [...gitControls(git), ...settings];
  return existsSync(git) ? [git, ...settings] : settings;
}

/** Most `.npmrc` files hold only settings, which builds need. */
function holdsNoSecret(path: string): boolean {
  try {
    const isNpmrc = path.endsWith(`${sep}.npmrc`) && statSync(path).isFile();
    return isNpmrc && !/_auth|_password|^\s*key\s*=|:\/\/[^/\s]*@/m.test(readFileSync(path, 'utf8'));
  } catch {
    return false;
  }
}

/** A link inside the workspace is not followed: a command could point it anywhere. */
function configured(paths: string[], workspace: string): string[] {
  return paths.flatMap((given) => {
    const path = resolve(workspace, expandTilde(given));
    return isInside(workspace, path) && realPath(path) !== path ? [] : realPath(path);
  });
}

/** The folders between a writable root and a path below it, if they must not be renamed away from under its rule. */
function anchors(path: string, roots: string[], isByName: boolean): string[] {
  const folder = dirname(path);
  if (roots.includes(folder) || !roots.some((root) => isInside(root, folder)) || folder === path) return [];
  // What the survey knows by its name is found again wherever it is moved.
  if (isByName && !/[/\\]\.(git|agents|claude|config|docker|cargo)([/\\]|$)/.test(folder)) return [];
  return [folder, ...anchors(folder, roots, isByName)];
}

/** Leaves out each rule that its nearest parent makes pointless. */
function ordered(rules: PathRule[]): PathRule[] {
  const strictest = new Map(
    rules.toSorted((a, b) => STRICTNESS[a.access] - STRICTNESS[b.access]).map((rule) => [rule.path, rule]),
  );
  const inherited = (path: string): PathRule | undefined =>
    dirname(path) === path ? undefined : (strictest.get(dirname(path)) ?? inherited(dirname(path)));
  return [...strictest.values()]
    .filter(({ path, access }) => access !== 'hide' || inherited(path)?.access !== 'hide')
    .sort((a, b) => a.path.length - b.path.length);
}

export function boundsFor(layout: Layout, own: { temp: string; cache: string }, hasNetwork: boolean): Bounds {
  const { territory, findings, settings } = layout;
  const { workspace, repository, home, output } = territory;
  const user = realPath(homedir());
  const present = (paths: string[]) => paths.filter((path) => existsSync(path)).map((path) => realPath(path));
  const writable = layout.isReadOnly ? [] : present([workspace, ...configured(settings.writable, workspace)]);
  const readable = present(configured(settings.readable, workspace));

  const isShown = (path: string) => readable.some((root) => isInside(root, path)) || holdsNoSecret(path);
  const secrets = present(findings.secrets).filter((path) => !isShown(path) && !isInside(path, workspace));
  if (secrets.length > MAX_SECRETS) {
    const remedy = `If they are test data, add their folder to sandbox.readable; one is ${secrets.at(-1)}`;
    throw new KnackError(
      'failed',
      `The sandbox hides at most ${MAX_SECRETS} secret files, and there are ${secrets.length}. ${remedy}.`,
    );
  }
  const credentials = [home, ...present(credentialsIn(user)).filter((path) => !isShown(path))];
  const hidden = [...secrets, ...credentials];

  const guarded = [...new Set([workspace, ...findings.marked])].flatMap(guardedIn).concat(layout.guarded);
  const isOpen = (path: string) =>
    writable.some(
      (root) => isInside(root, path) && !hidden.some((each) => isInside(root, each) && isInside(each, path)),
    );
  const held = present(guarded).filter((path) => isOpen(path) && path !== workspace);
  const pinned = [
    ...[...held, ...secrets].flatMap((path) => anchors(path, writable, true)),
    ...credentials.flatMap((path) => anchors(path, writable, false)),
  ].filter(isOpen);

  // These are named in case they lie below a folder that is hidden, or that the sandbox replaces.
  const shown = present([
    user,
    repository,
    ...layout.history,
    workspace,
    output,
    ...territory.shelves,
    ...readable,
  ]).filter((path) => !isOpen(path));
  const rule = (access: PathRule['access']) => (path: string) => ({ path, access });
  return {
    rules: ordered([
      ...[...writable, ...pinned, own.temp, own.cache].map(rule('write')),
      ...[...shown, ...held].map(rule('read')),
      ...hidden.map(rule('hide')),
    ]),
    unheld: guarded.filter(
      (path) =>
        isOpen(dirname(path)) && (!existsSync(path) || realPath(path) !== path || lstatSync(path).isSymbolicLink()),
    ),
    temp: own.temp,
    hasNetwork,
  };
}
