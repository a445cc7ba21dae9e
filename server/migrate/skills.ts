import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { findSkillFolders, listFiles, readFiles, writeFiles } from '../skills/folders.ts';
import { scanFiles } from '../skills/scan.ts';
import { parseSkill } from '../skills/skill.ts';
import type { SkillFiles } from '../store/skills.ts';
import type { Plan } from './plan.ts';

function readSkill(folder: string) {
  const listing = listFiles(folder);
  const files = readFiles(listing);
  return { ...parseSkill(files, { shelf: 'home', folder }, basename(folder)), files, leftOut: listing.leftOut };
}

function hashesByName(shelf: string): Map<string, string> {
  const hashes = new Map<string, string>();
  for (const { real } of findSkillFolders(shelf, false)) {
    try {
      const { name, hash } = readSkill(real);
      hashes.set(name, hash);
    } catch {
      // `knack skills` reports it.
    }
  }
  return hashes;
}

/** The first shelf with a name wins. `objection` says why the program itself would not count a skill as the user's. */
export function planSkills(
  plan: Plan,
  shelves: string[],
  objection: (name: string, files: SkillFiles) => string | undefined,
): void {
  const { skills } = plan.runtime.home;
  const own = hashesByName(skills);
  const seen = new Set<string>();
  for (const { path, real } of shelves.flatMap((shelf) => findSkillFolders(shelf, false))) {
    plan.attempt('skill', path, () => {
      const { name, hash, files, leftOut } = readSkill(real);
      if (seen.has(name)) return plan.leave('skill', path, `another skill is called ${name}`);
      seen.add(name);
      const reason = objection(name, files) ?? scanFiles(files, plan.secrets)[0];
      if (reason) return plan.leave('skill', name, reason);
      const folder = join(skills, name);
      if (own.has(name) || existsSync(folder)) plan.taken('skill', name, own.get(name) === hash);
      else plan.add('skill', name, () => writeFiles(folder, new Map(), files));
      for (const file of leftOut) plan.leave('skill', join(path, file), 'it is secret, linked or too large');
    });
  }
}
