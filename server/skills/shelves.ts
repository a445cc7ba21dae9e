import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { messageOf } from '../config/errors.ts';
import { findInjection } from '../policy/injection.ts';
import { isInside } from '../policy/paths.ts';
import { settledStampOf } from '../policy/stamp.ts';
import { hashOfFiles, type SkillFiles, type SkillStore } from '../store/skills.ts';
import { type FoundFolder, filesAt, findSkillFolders, type Listing, listFiles, readFiles } from './folders.ts';
import { isShared, parseSkill, type Shelf, SKILL_FILE, type Skill, skillFileIn, textIn, tidyName } from './skill.ts';

export interface ShelfPlace {
  shelf: Shelf;
  root: string;
}

export interface Problem {
  path: string;
  message: string;
}

function nameOf(files: SkillFiles, path: string): string {
  try {
    return parseSkill(files, { shelf: 'home', folder: path }, basename(path)).name;
  } catch {
    return tidyName(basename(path));
  }
}

/** Reads the skill folders, again only where a file has changed, and records each change by hand as a version. */
export class Shelves {
  private cache = new Map<string, { stamp: string; result: Skill | Problem }>();

  constructor(
    readonly places: ShelfPlace[],
    private readonly repository: string,
    private readonly store: SkillStore,
  ) {}

  /** Changes when a skill is put on a shelf or taken off, and when any process records a version. */
  get stamp(): string | undefined {
    const roots = settledStampOf(this.places.map(({ root }) => root));
    return roots && `${roots} ${this.store.lastVersion}`;
  }

  /** Whether its files are as they were at the last reading. */
  isCurrent({ folder }: Skill): boolean {
    try {
      return listFiles(folder).stamp === this.cache.get(folder)?.stamp;
    } catch {
      return false; // The next reading reports it.
    }
  }

  /** In the order of the shelves. A folder that several lead to counts once. */
  read(): { skills: Skill[]; problems: Problem[] } {
    const cache: typeof this.cache = new Map();
    for (const { shelf, root } of this.places) {
      const stray = join(root, SKILL_FILE);
      if (existsSync(stray))
        cache.set(stray, { stamp: '', result: { path: stray, message: 'Move it into a folder of its own.' } });
      for (const found of findSkillFolders(root, false)) {
        const isForeign =
          isShared({ shelf }) && this.places.some((own) => !isShared(own) && isInside(own.root, found.real));
        if (!cache.has(found.real) && !isForeign) cache.set(found.real, this.load(shelf, found));
      }
    }
    this.cache = cache;
    const results = [...cache.values()].map(({ result }) => result);
    return { skills: results.filter((each) => 'name' in each), problems: results.filter((each) => 'message' in each) };
  }

  private load(shelf: Shelf, found: FoundFolder): { stamp: string; result: Skill | Problem } {
    let stamp = '';
    try {
      const listing = listFiles(found.real);
      const known = this.cache.get(found.real);
      stamp = listing.stamp;
      if (known?.stamp === stamp) return known;
      return { stamp, result: this.interpret(shelf, found, listing, this.record(found, listing)) };
    } catch (error) {
      return { stamp, result: { path: join(found.path, SKILL_FILE), message: messageOf(error) } };
    }
  }

  /** A broken edit is a version too, so that it can be rolled back. */
  private record({ path, real }: FoundFolder, listing: Listing): SkillFiles {
    const isRecorded = (files: SkillFiles) => this.store.versions(real).at(-1)?.hash === hashOfFiles(files);
    const seen = readFiles(listing);
    if (isRecorded(seen)) return seen;
    // Another process may be half way through writing it.
    return this.store.exclusively(() => {
      const files = filesAt(real);
      const reason = this.store.versions(real).length > 0 ? 'Edited by hand' : 'Found on disk';
      if (!isRecorded(files))
        this.store.addVersion(real, nameOf(files, path), files, { author: 'person', reason, origin: 'disk' });
      return files;
    });
  }

  private interpret(shelf: Shelf, { path, real }: FoundFolder, listing: Listing, files: SkillFiles): Skill {
    const skill = parseSkill(files, { shelf, folder: real }, basename(path));
    const finding = findInjection(textIn(files, skillFileIn(files.keys()) ?? '') ?? '');
    const suspicion = finding && `Line ${finding.line} looks like ${finding.sign}.`;
    if (suspicion && isShared(skill))
      throw new Error(`${suspicion} Check the file, and reword that line if it is harmless.`);
    if (suspicion) skill.warnings.push(suspicion);
    if (listing.leftOut.length > 0)
      skill.warnings.push(
        `Left out of its versions, as secret, linked or too large: ${listing.leftOut.slice(0, 5).join(', ')}.`,
      );
    const outside = listing.files.find((file) => !isInside(this.repository, file.real));
    return { ...skill, outsideLink: isShared(skill) ? outside?.real : undefined };
  }
}
