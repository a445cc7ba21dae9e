import { type Stats, statSync } from 'node:fs';

/** What changed this recently could change again without its time showing it. */
const SETTLED_MS = 1000;

/** Stays the same only while the file or folder does. Undefined if it is too fresh to tell. */
export function settledStamp({ ino, size, ctimeMs }: Stats): string | undefined {
  return Date.now() - ctimeMs > SETTLED_MS ? `${ino} ${size} ${ctimeMs}` : undefined;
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
