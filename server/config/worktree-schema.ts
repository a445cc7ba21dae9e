import * as z from 'zod/mini';
import { countUpTo, name } from './values.ts';

export const worktreeSettings = {
  worktree: z.prefault(
    z.strictObject({
      /** Prepares a fresh worktree, such as `npm ci`. */
      setup: z.optional(name),
      /** For the setup command, and for a task's check. */
      timeout_seconds: countUpTo(86_400, 900),
    }),
    {},
  ),
};
