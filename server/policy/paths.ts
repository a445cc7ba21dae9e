import { type Dirent, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import nodePath, { basename, dirname, isAbsolute, join, type PlatformPath, sep } from 'node:path';
import { codeOf, KnackError } from '../config/errors.ts';

function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

/** None for what is no folder, or one that cannot be listed. */
export function readableEntries(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Joins without resolving `..`, which after a link leads somewhere else than it seems to. */
export function joinAsGiven(folder: string, path: string): string {
  return isAbsolute(path) ? path : `${folder}${sep}${path}`;
}

/** Where an absolute path really leads, also when it does not exist yet or is a link to nothing. */
export function realPath(path: string, hops = 0): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (codeOf(error) === 'ELOOP' || hops > 40) throw new KnackError('invalid', `${path} is a loop of links.`);
    if (dirname(path) === path) return path;
    const folder = realPath(dirname(path), hops);
    const resolved = join(folder, basename(path));
    const target = linkTarget(resolved);
    return target ? realPath(joinAsGiven(folder, target), hops + 1) : resolved;
  }
}

/** One spelling of a real path, for locks and stored keys. */
export function pathKey(path: string, platform: PlatformPath = nodePath): string {
  return platform.sep === '\\' ? platform.normalize(path).toLowerCase() : path;
}

/** A POSIX path that is relative, or has an empty, `.` or `..` segment. */
const UNRESOLVED = /^(?!\/)|\/\.{0,2}(\/|$)/;

/** The way from a folder to a path inside it. Undefined for a path elsewhere. */
function wayInto(folder: string, path: string, platform: PlatformPath): string | undefined {
  // A walk or a search asks this of every file, and `relative` would take most of its time.
  if (platform.sep === '/' && !UNRESOLVED.test(folder) && !UNRESOLVED.test(path))
    return path === folder || path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : undefined;
  const relative = platform.relative(folder, path);
  return relative.split(platform.sep)[0] !== '..' && !platform.isAbsolute(relative) ? relative : undefined;
}

export function isInside(folder: string, path: string, platform: PlatformPath = nodePath): boolean {
  return wayInto(folder, path, platform) !== undefined;
}

/** Relative to the folder where that is short, with forward slashes. */
export function displayPath(folder: string, path: string): string {
  const way = wayInto(folder, path, nodePath);
  return way === undefined ? path : way.replaceAll(sep, '/') || '.';
}

/** Windows ignores a trailing dot, space or stream name. */
export const segmentsOf = (path: string) =>
  path
    .toLowerCase()
    .split(sep)
    .map((name) => name.replace(/:.*|[. ]+$/, ''));

export const isInGitFolder = (path: string) => segmentsOf(path).includes('.git');
