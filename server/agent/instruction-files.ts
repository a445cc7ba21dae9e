// Where instruction files lie, in the order in which the model reads them.

import { dirname, join } from 'node:path';
import { visibleNamesIn } from '../config/listing.ts';
import { isInside } from '../policy/paths.ts';

const IDENTITY_NAMES = ['soul.md', 'identity.md'];
const RULE_NAMES = [
  'agents.md',
  'agents.override.md',
  '.hermes.md',
  'hermes.md',
  'claude.md',
  'claude.local.md',
  'tools.md',
  '.cursorrules',
];
/** `docs/tools.md` and `docs/identity.md` are ordinary pages, so below the workspace only these count. */
const NESTED_NAMES = ['agents.md', 'agents.override.md', 'claude.md', '.cursorrules'];
/** As OpenClaw keeps them. */
const MEMORY_NAMES = ['user.md', 'memory.md'];
const CURSOR_RULES = join('.cursor', 'rules');

/** The files with these names, in any letter case. */
function named(folder: string, wanted: string[], entries = visibleNamesIn(folder)): string[] {
  return wanted
    .flatMap((name) => entries.filter((entry) => entry.toLowerCase() === name))
    .map((name) => join(folder, name));
}

function cursorRules(folder: string, depth = 0): string[] {
  return visibleNamesIn(folder).flatMap((name) => {
    if (/\.mdc?$/i.test(name)) return join(folder, name);
    return depth < 3 ? cursorRules(join(folder, name), depth + 1) : [];
  });
}

function rulesIn(folder: string, names: string[]): string[] {
  const entries = visibleNamesIn(folder);
  return [
    ...named(folder, names, entries),
    ...(entries.includes('.claude') ? named(join(folder, '.claude'), ['claude.md']) : []),
    ...(entries.includes('.cursor') ? cursorRules(join(folder, CURSOR_RULES)) : []),
  ];
}

/** The folders from `root` down to `folder`. */
export function foldersDownTo(root: string, folder: string): string[] {
  if (!isInside(root, folder)) return [];
  return isInside(folder, root) ? [root] : [...foldersDownTo(root, dirname(folder)), folder];
}

export const homeFiles = (home: string) => named(home, ['soul.md']);

export function workspaceFiles(folders: string[], nested: string[]): string[] {
  return [
    ...folders.flatMap((folder) => named(folder, IDENTITY_NAMES)),
    ...folders.flatMap((folder) => rulesIn(folder, RULE_NAMES)),
    ...nested.flatMap((folder) => rulesIn(folder, NESTED_NAMES)),
  ];
}

export const memoryFiles = (folders: string[]) => folders.flatMap((folder) => named(folder, MEMORY_NAMES));

export const isCursorRule = (path: string) => path.includes(CURSOR_RULES);

/** Whether a watcher on an instruction folder needs to look at this entry of it. */
export function mayHoldInstructions(relativePath: string): boolean {
  const path = relativePath.toLowerCase().replaceAll('\\', '/');
  return (
    ['', '.claude', '.claude/claude.md', '.cursor', '.cursor/rules', ...IDENTITY_NAMES, ...RULE_NAMES].includes(path) ||
    MEMORY_NAMES.includes(path) ||
    path.startsWith('.cursor/rules/')
  );
}
