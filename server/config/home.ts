import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { KnackError, messageOf } from './errors.ts';
import { DEFAULT_PROFILE, profileName } from './profile.ts';
import { exactTextOf, pathIn, readSaved, savedLike } from './saved-text.ts';

export type Environment = Record<string, string | undefined>;

export interface Home {
  root: string;
  profile: string;
  /** The default profile's home. It holds the other profiles, and what all of them share. */
  base: string;
  config: string;
  keys: string;
  database: string;
  locks: string;
  /** Command output that was too long for the model, in a folder per session. */
  output: string;
  /** What package managers and compilers keep from one sandboxed command to the next, in a folder per project. */
  caches: string;
  skills: string;
  /** MEMORY.md, USER.md and the notes that they overflow into. */
  memories: string;
  /** What is learned about each repository, in a folder per project. */
  projects: string;
  /** The logins to MCP servers, and the folder in which the user's own servers start. */
  mcp: string;
}

const MAX_SETTINGS_MIB = 1;

export function expandTilde(path: string): string {
  return path.replace(/^~(?=$|[/\\])/, () => homedir());
}

export const profilesFolder = (base: string) => join(base, 'profiles');

/** A folder in a home, for what Knack takes out of a project and must not lose. */
export const quarantineIn = (root: string, name: string) => join(root, 'quarantine', name);

export function findHome(env: Environment): Home {
  const base = resolve(expandTilde(env.KNACK_HOME || '~/.knack'));
  const profile = profileName(env.KNACK_PROFILE || DEFAULT_PROFILE);
  const root = profile === DEFAULT_PROFILE ? base : join(profilesFolder(base), profile);
  return {
    root,
    profile,
    base,
    config: pathIn(root, 'config.yaml'),
    keys: pathIn(root, '.env'),
    database: join(root, 'state.db'),
    locks: join(root, 'locks'),
    output: join(root, 'output'),
    caches: join(root, 'caches'),
    skills: join(root, 'skills'),
    memories: join(root, 'memories'),
    projects: join(root, 'projects'),
    mcp: join(root, 'mcp'),
  };
}

/** The plain text of a settings file; empty if there is none. */
export function readSettingsFile(path: string): string {
  try {
    return exactTextOf(readSaved(path, MAX_SETTINGS_MIB));
  } catch (error) {
    throw new KnackError('invalid', `Cannot read ${path}: ${messageOf(error)}, or remove it.`);
  }
}

/** The bytes to write so that a settings file holds this text, and keeps its form. */
export const inFormOfFile = (path: string, text: string) => savedLike(readSaved(path, MAX_SETTINGS_MIB), text);
