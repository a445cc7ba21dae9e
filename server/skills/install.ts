import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { KnackError, messageOf } from '../config/errors.ts';
import { expandTilde } from '../config/home.ts';
import type { Secrets } from '../policy/masking.ts';
import { isInside, realPath } from '../policy/paths.ts';
import type { SkillFiles } from '../store/skills.ts';
import type { Git } from '../workspace/git.ts';
import { findSkillFolders, listFiles, readFiles } from './folders.ts';
import { scanFiles } from './scan.ts';
import { dependenciesOf, parseSkill, type Skill } from './skill.ts';

const GIT_URL = /^(https?|ssh|git|file):\/\/|^[\w.-]+@[\w.-]+:/;
const SHELVES = ['', join('.agents', 'skills'), join('.claude', 'skills')];

export interface Offer {
  skill: Skill;
  files: SkillFiles;
  /** What the scan found. A skill with any is not installed. */
  findings: string[];
  leftOut: string[];
}

export interface Source {
  /** The folder, or the URL with the commit. */
  origin: string;
  /** Each comes after those that it needs. */
  offers: Offer[];
  problems: string[];
}

function readSource(root: string, name: string, secrets: Secrets): Omit<Source, 'origin'> {
  const folders = SHELVES.flatMap((shelf) => findSkillFolders(join(root, shelf))).filter(({ real }) =>
    isInside(root, real),
  );
  const offers: Offer[] = [];
  const problems: string[] = [];
  for (const real of new Set(folders.map((folder) => folder.real))) {
    try {
      const listing = listFiles(real);
      const files = readFiles({ ...listing, files: listing.files.filter((file) => isInside(root, file.real)) });
      const skill = parseSkill(files, { shelf: 'home', folder: real }, real === root ? name : basename(real));
      if (!offers.some((offer) => offer.skill.name === skill.name))
        offers.push({ skill, files, findings: scanFiles(files, secrets), leftOut: listing.leftOut });
    } catch (error) {
      problems.push(`${basename(real)}: ${messageOf(error)}`);
    }
  }
  return {
    offers: withDependencies(
      offers,
      offers.map(({ skill }) => skill.name),
    ),
    problems,
  };
}

/** The offers of these names, each after those that it needs. */
export function withDependencies(offers: Offer[], names: string[], taken = new Set<string>()): Offer[] {
  return names.flatMap((name) => {
    const offer = offers.find(({ skill }) => skill.name === name);
    if (!offer || taken.has(name)) return [];
    return [...withDependencies(offers, dependenciesOf(offer.skill), taken.add(name)), offer];
  });
}

/** Reads the skills in a folder, or in a git repository at `URL` or `URL#ref`. Nothing of theirs is run. */
export async function openSource(given: string, git: Git | undefined, secrets: Secrets): Promise<Source> {
  if (!GIT_URL.test(given)) {
    const folder = realPath(resolve(expandTilde(given)));
    if (!existsSync(folder)) throw new KnackError('not_found', `${given} is neither a folder nor a git URL.`);
    return { origin: folder, ...readSource(folder, basename(folder), secrets) };
  }
  if (!git) throw new KnackError('failed', 'Installing from a URL needs git. Install it, or download the folder.');
  const [url = '', ref = 'HEAD'] = given.split('#');
  const shown = url.replace(/(?<=^https?:\/\/)[^/@]*@/, '');
  const clone = realPath(mkdtempSync(join(tmpdir(), 'knack-skill-')));
  try {
    const fetcher = git.with([], { GIT_ALLOW_PROTOCOL: 'https:http:ssh:git:file' });
    await fetcher.run(clone, ['init', '--quiet']);
    await fetcher.run(clone, ['fetch', '--quiet', '--depth=1', '--', url, ref]).catch((error: unknown) => {
      throw new KnackError('failed', `Cannot fetch ${shown}: ${messageOf(error).replaceAll(url, shown)}`);
    });
    await fetcher.run(clone, ['-c', 'core.autocrlf=false', 'checkout', '--quiet', 'FETCH_HEAD']);
    const commit = (await fetcher.run(clone, ['rev-parse', 'HEAD'])).toString().trim();
    return { origin: `${shown}#${commit}`, ...readSource(clone, basename(url, '.git'), secrets) };
  } finally {
    rmSync(clone, { recursive: true, force: true });
  }
}
