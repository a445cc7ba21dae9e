import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Home } from '../config/home.ts';

export const erase = (path: string) => rmSync(path, { recursive: true, force: true, maxRetries: 5 });

/** For a lock that holds across all profiles. */
export const withSharedLocks = (home: Home): Home => ({ ...home, locks: join(home.base, 'locks') });
