import { cpSync, existsSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { isInside } from '../../policy/paths.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Workbench } from '../../runtime/workbench.ts';
import { findSkillFolders, listFiles, readFiles, writeFiles } from '../../skills/folders.ts';
import { isShared } from '../../skills/skill.ts';
import type { Standing } from '../../store/skills.ts';
import { findProject, folderNameOf } from '../../workspace/project.ts';

const MEMORY_FILES = /^((memory|user)\.md|notes)$/i;

/** A copy of the user's memory and skills as they were when the batch started. Taking it writes nothing to them. */
export class Learned {
  isEmpty = true;
  /** By the folder of the copy, or for a workspace's skill by its own. */
  private readonly standings = new Map<string, Standing>();

  constructor(
    private readonly origin: Workbench,
    private readonly folder: string,
  ) {}

  take({ home, store }: Runtime): void {
    const { library } = this.origin.skills;
    this.copyMemory(home.memories, 'memories');
    this.copyMemory(dirname(library.rootOf('project')), 'project');
    const standings = store.skills.standings();
    for (const place of library.places) {
      for (const { path, real } of findSkillFolders(place.root, false)) {
        const shelf = join(this.folder, place.shelf === 'home' ? 'skills' : 'project/skills');
        const copy = isShared(place) ? real : join(shelf, relative(place.root, path));
        if (!isShared(place)) writeFiles(copy, new Map(), readFiles(listFiles(real)));
        this.standings.set(copy, standings.get(real) ?? {});
        this.isEmpty = false;
      }
    }
  }

  /** `root` is the run's checkout. */
  lend({ home, store }: Runtime, root: string): void {
    const project = join(home.projects, folderNameOf(findProject(root)));
    const moves: [string, string][] = [
      [join(this.folder, 'memories'), home.memories],
      [join(this.folder, 'skills'), home.skills],
      [join(this.folder, 'project'), project],
    ];
    for (const [from, to] of moves) if (existsSync(from)) cpSync(from, to, { recursive: true });
    moves.push([this.origin.workspace.project.repository, root]);
    for (const [folder, standing] of this.standings) {
      const [from, to] = moves.find(([each]) => isInside(each, folder)) ?? [];
      if (from && to) store.skills.setStanding(join(to, relative(from, folder)), standing);
    }
  }

  /** The repository's own skills come with its files, and are put out of use. */
  withhold({ store }: Runtime, root: string): void {
    const { places, project } = this.origin.skills.library;
    for (const place of places.filter(isShared))
      for (const { real } of findSkillFolders(join(root, relative(project.repository, place.root)), false))
        store.skills.setStanding(real, { isArchived: true });
  }

  private copyMemory(from: string, name: string): void {
    if (!existsSync(from)) return;
    const filter = (path: string) => {
      const isWanted = existsSync(path) && (dirname(path) !== from || MEMORY_FILES.test(basename(path)));
      if (isWanted && path !== from) this.isEmpty = false;
      return isWanted;
    };
    cpSync(from, join(this.folder, name), { recursive: true, dereference: true, filter });
  }
}
