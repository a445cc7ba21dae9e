// Plain copies of the user's text that an undo takes away. The journal alone will not do for that: a redo can
// conflict, and the cap can drop it.
import { basename, dirname, join, relative } from 'node:path';
import { type Home, quarantineIn } from '../config/home.ts';
import { isInside } from '../policy/paths.ts';
import { writeWhole } from './disk.ts';
import type { Restoration } from './restore.ts';
import { hashOf } from './text.ts';

/** Returns the folder of the copies, which is laid out like `root`; undefined if nothing is displaced. */
export function keepDisplaced(home: Home, root: string, files: Restoration[]): string | undefined {
  const folder = quarantineIn(home.root, `undo-${new Date().toISOString().replaceAll(':', '-')}`);
  const copies = files.flatMap(({ path, current, isForced, unseenBytes }) => {
    const name = isInside(root, path) ? relative(root, path) : join(hashOf(dirname(path)).slice(0, 8), basename(path));
    return [
      ...(isForced && current ? [{ name, bytes: current.bytes }] : []),
      ...(unseenBytes ? [{ name: `${name}.on-disk`, bytes: unseenBytes }] : []),
    ];
  });
  for (const { name, bytes } of copies) writeWhole(join(folder, name), bytes, 0o600);
  return copies.length > 0 ? folder : undefined;
}
