// One entry of schedules.yaml.
import { isAbsolute } from 'node:path';
import * as z from 'zod/mini';
import { KnackError } from '../../config/errors.ts';
import { expandTilde } from '../../config/home.ts';
import { validate } from '../../config/validate.ts';
import { count } from '../../config/values.ts';
import { type Timing, timingOf } from './timing.ts';

export const MAX_PROMPT_CHARS = 20_000;
/** `ask` is missing because nobody is there to ask. */
export const RUN_MODES = ['plan', 'edit', 'auto'] as const;

const BUDGET = { tokens: 300_000, cost: 1, steps: 50, minutes: 30 };
const HEARTBEAT_BUDGET = { tokens: 50_000, cost: 0.1, steps: 10, minutes: 10 };

const line = z.string().check(z.trim(), z.minLength(1), z.maxLength(200));
/** `every: 30` is a number to YAML, and deserves the advice on how to write a time. */
const time = z.optional(z.pipe(z.coerce.string(), line));

const entrySchema = z.strictObject({
  at: time,
  every: time,
  cron: time,
  timezone: z.optional(line),
  folder: z.pipe(z.string(), z.transform(expandTilde)).check(z.refine(isAbsolute, 'expected an absolute path')),
  prompt: z.optional(z.string().check(z.trim(), z.minLength(1), z.maxLength(MAX_PROMPT_CHARS))),
  heartbeat: z.optional(z.boolean()),
  mode: z._default(z.pipe(z.string().check(z.toLowerCase()), z.enum(RUN_MODES)), 'plan'),
  model: z.optional(line),
  max_tokens: z.optional(count),
  max_cost: z.optional(z.number().check(z.positive())),
  max_steps: z.optional(count),
  max_minutes: z.optional(z.number().check(z.positive(), z.maximum(1440))),
  paused: z._default(z.boolean(), false),
});

/** As it is written in the file. */
export type Entry = z.input<typeof entrySchema>;

export interface Schedule {
  name: string;
  timing: Timing;
  timezone: string | undefined;
  folder: string;
  /** A heartbeat has none: it reads HEARTBEAT.md. */
  prompt: string | undefined;
  mode: (typeof RUN_MODES)[number];
  model: string | undefined;
  /** For each run. */
  budget: typeof BUDGET;
  isPaused: boolean;
}

/** In lower case, since it names a lock file and a branch. */
export function scheduleName(given: string): string {
  const name = given.toLowerCase();
  if (/^[a-z0-9][a-z0-9_-]{0,63}$/.test(name)) return name;
  throw new KnackError(
    'invalid',
    'a name has up to 64 letters, digits, "-" and "_", and starts with a letter or digit',
  );
}

/** Throws a phrase that says what is wrong. */
export function scheduleOf(name: string, value: unknown): Schedule {
  const entry = validate(entrySchema, value, (problems) => problems);
  const { timezone, folder, prompt, heartbeat, mode, model, paused } = entry;
  if (Boolean(heartbeat) === Boolean(prompt))
    throw new KnackError('invalid', 'it needs either a prompt or `heartbeat: true`');
  const usual = heartbeat ? HEARTBEAT_BUDGET : BUDGET;
  return {
    name: scheduleName(name),
    timing: timingOf(entry),
    timezone,
    folder,
    prompt,
    mode,
    model,
    isPaused: paused,
    budget: {
      tokens: entry.max_tokens ?? usual.tokens,
      cost: entry.max_cost ?? usual.cost,
      steps: entry.max_steps ?? usual.steps,
      minutes: entry.max_minutes ?? usual.minutes,
    },
  };
}
