// The sandbox's bounds as a container's mounts. Each path is the same inside as outside.
import { mkdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, relative } from 'node:path';
import { sha256 } from '../config/sha256.ts';
import { isInside, realPath } from '../policy/paths.ts';
import { blanksFor } from './blanks.ts';
import type { Bounds, PathRule } from './bounds.ts';
import { listeningSockets } from './bubblewrap.ts';

/** Both engines read the option as a line of CSV. */
function bind(source: string, target: string, isWritable: boolean): string[] {
  const fields = ['type=bind', `source=${source}`, `target=${target}`, ...(isWritable ? [] : ['readonly'])];
  return ['--mount', fields.map((field) => (/[",\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field)).join()];
}

/** Not a tmpfs, which Podman fills with what it covers. Being read-only, it needs its mount points in advance. */
function emptyFolder(path: string, shown: PathRule[], scratch: string): string {
  const folder = join(scratch, sha256(path).slice(0, 16));
  const below = shown.filter((rule) => isInside(path, rule.path)).map((rule) => relative(path, rule.path));
  for (const name of ['', ...below]) mkdirSync(join(folder, name), { recursive: true });
  return folder;
}

/** `scratch` is a folder that the command cannot write to. */
export function containerMounts({ rules, temp }: Bounds, scratch: string): string[] {
  // The image brings its own programs, so the user's home stays out.
  const user = realPath(homedir());
  const shown = rules.filter(({ path, access }) => access === 'write' || (access === 'read' && path !== user));
  const isVisible = (path: string) =>
    shown.some((rule) => rule === rules.findLast((each) => isInside(each.path, path)));
  const sockets = process.platform === 'linux' ? listeningSockets().filter(isVisible) : [];
  const mounts = [...rules, ...sockets.map((path): PathRule => ({ path, access: 'hide' }))].flatMap((rule) => {
    const { path, access } = rule;
    if (access !== 'hide') return shown.includes(rule) ? bind(path, path, access === 'write') : [];
    if (!shown.some((each) => isInside(each.path, path))) return [];
    const blank = statSync(path).isDirectory() ? undefined : blanksFor([path], scratch).get(path);
    return bind(blank ?? emptyFolder(path, shown, scratch), path, false);
  });
  return [...(shown.some(({ path }) => path === '/tmp') ? [] : bind(temp, '/tmp', true)), ...mounts];
}
