import { relative, sep } from 'node:path';
import { isInside } from '../policy/paths.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** From a subfolder, the rest of the repository is shown as `../`: a sidebar cuts a full path off before its file's name. */
export function titlePath(workspace: Workspace, given: string): string {
  const { project } = workspace;
  const shown = workspace.display(given);
  return shown === workspace.absolute(given) && isInside(project.repository, shown)
    ? relative(project.workspace, shown).replaceAll(sep, '/') || '.'
    : shown;
}
