import { lstatSync, type Stats, statSync } from 'node:fs';

/** What changed this recently could change again without its time showing it. */
const SETTLED_MS = 1000;

/** Of a link itself. Undefined for whatever cannot be looked at. */
export function statsAt(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
}

/** Changes when the file or folder does, as far as the clock of its disk can tell. */
export const stampOf = ({ ino, size, ctimeMs }: Stats) => `${ino} ${size} ${ctimeMs}`;

/** Stays the same only while the file or folder does. Undefined if it is too fresh to tell. */
export function settledStamp(stats: Stats): string | undefined {
  return Date.now() - stats.ctimeMs > SETTLED_MS ? stampOf(stats) : undefined;
}

/** The same for several paths, which may be missing. */
export function settledStampOf(paths: string[]): string | undefined {
  try {
    const stamps = paths.map((path) => {
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats ? settledStamp(stats) : 'missing';
    });
    return stamps.includes(undefined) ? undefined : stamps.join();
  } catch {
    return undefined;
  }
}
