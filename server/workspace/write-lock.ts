import { setTimeout as sleep } from 'node:timers/promises';
import { KnackError } from '../config/errors.ts';
import type { Home } from '../config/home.ts';
import { pathKey } from '../policy/paths.ts';
import { tryLock } from '../store/lock.ts';
import { withFileLock } from './disk.ts';
import { hashOf } from './text.ts';

const PATIENCE_MS = 30_000;
const MAX_PAUSE_MS = 25;

/** Keeps every other session of the home from writing the file between `work`'s look at it and its write. */
export function withWriteLock<T>(home: Home, real: string, work: () => Promise<T>): Promise<T> {
  // Paths share 256 locks, since a lock's file is never removed.
  const name = `write-${hashOf(pathKey(real)).slice(0, 2)}`;
  return withFileLock(real, async () => {
    const deadline = Date.now() + PATIENCE_MS;
    while (Date.now() < deadline) {
      const lock = tryLock(home, name);
      if (lock) return work().finally(() => lock.release());
      await sleep(Math.random() * MAX_PAUSE_MS);
    }
    throw new KnackError('busy', `Another window is busy writing, so ${real} was not written. Try again.`);
  });
}
