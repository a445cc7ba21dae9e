// Installed dependencies are in no commit, so a second checkout links to them.
import { copyFileSync, existsSync, mkdirSync, readdirSync, readlinkSync, symlinkSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { isInside, realPath } from '../policy/paths.ts';
import type { Project } from './project.ts';

const FOLDERS = ['node_modules', '.venv', 'venv', 'vendor'];
/** Test runners and bundlers write to these, and make them anew. */
const CACHES = /^\.(cache|tmp|vite.*)$/;

/** Returns the folders that it made in `root`. */
export function lendDependencies({ repository, workspace }: Project, root: string): string[] {
  const copyOf = (path: string) => (isInside(repository, path) ? join(root, relative(repository, path)) : path);

  /** One by one: `npm ci` would empty the user's folder through a link to all of it. */
  function lendPackages(source: string, copy: string): void {
    mkdirSync(copy);
    for (const entry of readdirSync(source, { withFileTypes: true })) {
      const from = join(source, entry.name);
      const to = join(copy, entry.name);
      // A monorepo's own packages are links, which must lead to the code under test.
      if (entry.isSymbolicLink()) symlinkSync(copyOf(resolve(source, readlinkSync(from))), to, 'junction');
      else if (entry.isFile()) copyFileSync(from, to);
      else if (/^(@|\.bin$)/.test(entry.name)) lendPackages(from, to);
      else if (!CACHES.test(entry.name)) symlinkSync(from, to, 'junction');
    }
  }

  const sources = new Set(FOLDERS.flatMap((name) => [join(repository, name), join(workspace, name)]));
  return [...sources].flatMap((source) => {
    const copy = copyOf(source);
    if (!existsSync(source) || !existsSync(dirname(copy)) || existsSync(copy)) return [];
    if (source.endsWith('node_modules')) lendPackages(realPath(source), copy);
    else symlinkSync(source, copy, 'junction');
    return copy;
  });
}
