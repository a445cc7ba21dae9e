import * as z from 'zod/mini';
import { count, countUpTo, oneOf } from './values.ts';

export const MAX_WORKERS = 16;

export const boardSettings = {
  board: z.prefault(
    z.strictObject({
      workers: countUpTo(MAX_WORKERS, 2),
      mode: z._default(oneOf(['edit', 'auto']), 'auto'),
      /** The budget of a new task, over all its attempts. */
      tokens: z._default(count, 1_000_000),
      /** An attempt fails after this many steps in which no file changed. */
      idle_steps: z._default(count, 40),
      /** A claim expires after this long without a heartbeat. */
      lease_seconds: z._default(count.check(z.minimum(3)), 120),
    }),
    {},
  ),
};
