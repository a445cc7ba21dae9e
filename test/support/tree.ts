import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';

/** Everything below a folder, by name: each file's mode and bytes, and with `times` when it was last written. */
export function treeOf(folder, { times = false, skip = () => false } = {}) {
  const describe = (name) => {
    const path = join(folder, name);
    const stats = lstatSync(path);
    const target = stats.isSymbolicLink() ? readlinkSync(path) : '';
    const content = stats.isFile() ? readFileSync(path, 'latin1') : target;
    return [name, `${stats.mode.toString(8)} ${times ? stats.mtimeMs : ''} ${content}`];
  };
  return Object.fromEntries(
    readdirSync(folder, { recursive: true })
      .filter((name) => !skip(name))
      .map(describe),
  );
}

export const workTreeOf = (folder) => treeOf(folder, { skip: (name) => /(^|\/)\.git(\/|$)/.test(name) });
