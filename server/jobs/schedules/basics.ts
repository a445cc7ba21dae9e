// The little that an editor's process needs before it knows that there are schedules.
import type { Home } from '../../config/home.ts';
import { pathIn } from '../../config/saved-text.ts';

/** The clock is polled: a timer set for the due time would miss it after sleep, or when the clock is set. */
export const TICK_MS = 2000;

export const schedulesPath = (home: Home) => pathIn(home.root, 'schedules.yaml');
