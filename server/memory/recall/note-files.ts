// Which files hold notes for a project, and how each is cut into passages.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../config/errors.ts';
import type { Home } from '../../config/home.ts';
import { NOT_TEXT, proseOf, readSaved } from '../../config/saved-text.ts';
import { findInjection } from '../../policy/injection.ts';
import { readableEntries, realPath } from '../../policy/paths.ts';
import { stampOf } from '../../policy/stamp.ts';
import type { Territory } from '../../policy/territory.ts';
import type { Project } from '../../workspace/project.ts';
import { piecesOf } from './passage.ts';

const MAX_MIB = 2;
const MARKDOWN = /\.md$/i;
const MEMORIES = /^(memory|user)\.md$/i;

export interface NoteOwner {
  home: Home;
  project: Project;
  ownFolder: string;
  territory: Territory;
}

export interface NoteFile {
  /** Who may see it. */
  scope: string;
  path: string;
  /** Changes when the file does. */
  stamp: string;
  at: number;
  isWorkspaces: boolean;
}

/** Worktrees share what Knack has learned, and each has its own checkout of the workspace's notes. */
export const scopesOf = ({ key, workspace }: Project) => ({
  everywhere: '',
  project: `project ${key}`,
  workspace: `workspace ${workspace}`,
});

const pathsIn = (folder: string, pattern: RegExp) =>
  readableEntries(folder).flatMap(({ name }) => (pattern.test(name) ? join(folder, name) : []));

const notesUnder = (folder: string, subfolder: RegExp) => [
  ...pathsIn(folder, MEMORIES),
  ...pathsIn(folder, subfolder).flatMap((each) => pathsIn(each, MARKDOWN)),
];

export function findNoteFiles({ home, project, ownFolder, territory }: NoteOwner): NoteFile[] {
  const scopes = scopesOf(project);
  const describe = (scope: string) => (path: string) => {
    try {
      const isWorkspaces = scope === scopes.workspace;
      if (isWorkspaces && territory.readConcern({ path, real: realPath(path) })) return [];
      const stats = statSync(path);
      return stats.isFile() ? { scope, path, stamp: stampOf(stats), at: Math.round(stats.mtimeMs), isWorkspaces } : [];
    } catch {
      return []; // A link to nothing, or a file that has just gone.
    }
  };
  return [
    ...notesUnder(home.memories, /^notes$/).flatMap(describe(scopes.everywhere)),
    ...notesUnder(ownFolder, /^notes$/).flatMap(describe(scopes.project)),
    ...notesUnder(project.workspace, /^memory$/i).flatMap(describe(scopes.workspace)),
  ];
}

/** Each piece of a section repeats its heading, which often says what it is about. */
function sectionsOf(markdown: string): string[] {
  return markdown.split(/^(?=#{1,6} )/m).flatMap((section) => {
    const heading = section.match(/^#{1,6} .{0,120}/)?.[0] ?? '';
    const pieces = piecesOf(section.slice(heading.length));
    return pieces.length > 0 ? pieces.map((piece) => `${heading}\n${piece.trim()}`) : heading;
  });
}

/** The passages of a file, or why it is left out. */
export function readNotes(file: NoteFile, mask: (text: string) => string): { passages: string[]; problem?: string } {
  let text: string;
  try {
    const plain = proseOf(readSaved(file.path, MAX_MIB) ?? Buffer.alloc(0));
    if (plain === undefined) return { passages: [], problem: NOT_TEXT };
    text = mask(plain);
  } catch (error) {
    return { passages: [], problem: messageOf(error) };
  }
  const finding = file.isWorkspaces ? findInjection(text) : undefined;
  if (finding) return { passages: [], problem: `line ${finding.line} holds ${finding.sign}` };
  const entries = text.split(/^§[ \t]*$/m);
  const passages = file.isWorkspaces
    ? entries.flatMap(sectionsOf)
    : entries.filter((entry) => !findInjection(entry)).flatMap(piecesOf);
  return { passages: passages.map((passage) => passage.trim()).filter(Boolean) };
}
