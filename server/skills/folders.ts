// Skill folders on disk: finding, reading and writing them.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, type Stats, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isInside, realPath } from '../policy/paths.ts';
import { isSecretPath } from '../policy/secret-files.ts';
import { stampOf } from '../policy/stamp.ts';
import { withDraft } from '../shell/reaper.ts';
import type { SkillFiles } from '../store/skills.ts';
import { removeEmptyFolders, statIfExists, writeWhole } from '../workspace/disk.ts';
import { SKILL_FILE, skillFileIn } from './skill.ts';

const MAX_DEPTH = 6;
const MAX_FOLDERS = 20_000;
const LIMITS = { files: 500, each: 1024 * 1024, all: 10 * 1024 * 1024 };
const CLUTTER = new Set(['.git', 'node_modules', '__pycache__', '.venv', '.DS_Store']);

function entriesOf(folder: string): { name: string; real: string; stats: Stats }[] {
  const names = statIfExists(folder)?.isDirectory() ? readdirSync(folder, { withFileTypes: true }) : [];
  return names
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      try {
        const real = entry.isSymbolicLink() ? realPath(join(folder, entry.name)) : join(folder, entry.name);
        return CLUTTER.has(entry.name) ? [] : { name: entry.name, real, stats: statSync(real) };
      } catch {
        return []; // A link that leads nowhere, or in a loop.
      }
    });
}

export interface FoundFolder {
  /** As it lies on the shelf. */
  path: string;
  real: string;
}

/** The folders with a SKILL.md at or below `root`. Links are followed, and each real folder is visited once. */
export function findSkillFolders(root: string, mayBeRoot = true): FoundFolder[] {
  const found: FoundFolder[] = [];
  const queue = [{ path: root, real: realPath(root), depth: 0 }];
  const visited = new Set<string>();
  for (const { path, real, depth } of queue) {
    if (visited.has(real) || visited.add(real).size > MAX_FOLDERS) continue;
    try {
      if ((depth > 0 || mayBeRoot) && skillFileIn(readdirSync(real))) found.push({ path, real });
      else if (depth < MAX_DEPTH) {
        const inner = entriesOf(real).filter(({ name, stats }) => stats.isDirectory() && !name.startsWith('.'));
        queue.push(...inner.map((entry) => ({ path: join(path, entry.name), real: entry.real, depth: depth + 1 })));
      }
    } catch {
      // A folder that is missing or closed holds no skills.
    }
  }
  return found;
}

export interface Listing {
  files: { name: string; real: string; stats: Stats }[];
  /** Changes whenever a file does. */
  stamp: string;
  leftOut: string[];
}

/** A skill's files, within the limits. Secret files are left out, and so are links out of it, except SKILL.md's. */
export function listFiles(folder: string): Listing {
  const listing: Listing = { files: [], stamp: '', leftOut: [] };
  const queue = [{ real: folder, prefix: '' }];
  let room = LIMITS.all;
  for (const { real: current, prefix } of queue) {
    for (const { name, real, stats } of entriesOf(current)) {
      const isSkillFile = !prefix && Boolean(skillFileIn([name]));
      const isOwn = (isSkillFile || isInside(folder, real)) && !isSecretPath(real);
      const fits =
        stats.size <= LIMITS.each && (isSkillFile || (stats.size <= room && listing.files.length < LIMITS.files));
      if (stats.isDirectory() && real === join(current, name) && queue.length < LIMITS.files)
        queue.push({ real, prefix: `${prefix}${name}/` });
      else if (stats.isFile() && isOwn && fits) {
        listing.files.push({ name: prefix + name, real, stats });
        listing.stamp += `${prefix}${name} ${stampOf(stats)}\n`;
        room -= stats.size;
      } else listing.leftOut.push(prefix + name);
    }
  }
  return listing;
}

export function readFiles({ files }: Listing): SkillFiles {
  return new Map(
    files.map(({ name, real, stats }) => [
      name,
      { bytes: readFileSync(real), executable: Boolean(stats.mode & 0o100) },
    ]),
  );
}

function changeFiles(folder: string, before: SkillFiles, after: SkillFiles): void {
  for (const name of before.keys()) {
    if (after.has(name)) continue;
    rmSync(join(folder, name), { force: true });
    if (name.includes('/')) removeEmptyFolders(join(folder, name), join(folder, name.split('/')[0] ?? name));
  }
  for (const [name, { bytes, executable }] of after) {
    const old = before.get(name);
    if (!old?.bytes.equals(bytes) || old.executable !== executable)
      writeWhole(join(folder, name), bytes, executable ? 0o755 : 0o644);
  }
}

/** Changes only the files that differ between `before` and `after`. A new folder appears whole or not at all. */
export function writeFiles(folder: string, before: SkillFiles, after: SkillFiles): void {
  if (statIfExists(folder)) changeFiles(folder, before, after);
  else
    withDraft(dirname(folder), (draft) => {
      mkdirSync(draft, { recursive: true });
      changeFiles(draft, new Map(), after);
      renameSync(draft, folder);
    });
}

export const filesAt = (folder: string) => readFiles(listFiles(folder));

export type PackedFiles = [name: string, base64: string, executable: boolean][];

export const pack = (files: SkillFiles): PackedFiles =>
  [...files].map(([name, { bytes, executable }]) => [name, bytes.toString('base64'), executable]);
export const unpack = (files: PackedFiles): SkillFiles =>
  new Map(files.map(([name, text, executable]) => [name, { bytes: Buffer.from(text, 'base64'), executable }]));

/** Removes a skill. What is in no version, such as a `.git`, stays. */
export function removeFiles(folder: string, files: SkillFiles): void {
  writeFiles(folder, files, new Map());
  removeEmptyFolders(join(folder, SKILL_FILE), folder);
}
