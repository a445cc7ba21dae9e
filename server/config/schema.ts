import * as z from 'zod/mini';
import { boardSettings } from './board-schema.ts';
import { codeSettings } from './code-schema.ts';
import { hookSettings } from './hooks-schema.ts';
import { mcpSettings } from './mcp-schema.ts';
import { placeSettings } from './place-schema.ts';
import { scheduleSettings } from './schedules-schema.ts';
import { count, countUpTo, dollars, endpointSchema, name, names, on, oneOf } from './values.ts';
import { webSettings } from './web-schema.ts';
import { worktreeSettings } from './worktree-schema.ts';

export const MODES = ['plan', 'ask', 'edit', 'auto'] as const;
export type Mode = (typeof MODES)[number];
export const modeSchema = oneOf(MODES);

export const EFFORTS = ['default', 'none', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];
export const effortSchema = oneOf(EFFORTS);

const apiSchema = oneOf(['chat', 'responses', 'messages']);
export type Api = z.infer<typeof apiSchema>;

const providerSettings = z.strictObject({
  api: z.optional(apiSchema),
  base_url: z.optional(endpointSchema),
  key_env: z.optional(name),
});

const modelSettings = z.strictObject({
  api: z.optional(apiSchema),
  effort: z.optional(effortSchema),
  context_window: z.optional(count),
  max_output_tokens: z.optional(count),
  tools: z.optional(z.enum(['native', 'text'])),
  /** US dollars per million tokens. */
  price: z.optional(
    z.strictObject({
      input: dollars,
      output: dollars,
      cached_input: z.optional(dollars),
      cache_write: z.optional(dollars),
    }),
  ),
});

export const configSchema = z.strictObject({
  /** In a subfolder's file: whether the file at the repository's root applies too. */
  inherit: z.optional(z.boolean()),
  provider: z.optional(name),
  model: z.optional(name),
  effort: z._default(effortSchema, 'default'),
  fallback: names,
  cheap_model: z.optional(name),
  mode: z._default(modeSchema, 'ask'),
  providers: z._default(z.record(name, providerSettings), {}),
  models: z._default(z.record(name, modelSettings), {}),
  limits: z.prefault(
    z.strictObject({
      steps: z._default(count, 100),
      turn_cost: z._default(dollars, 5),
      daily_cost: z.optional(dollars),
      monthly_cost: z.optional(dollars),
      idle_seconds: countUpTo(86_400, 900),
      instruction_chars: z._default(count, 48_000),
    }),
    {},
  ),
  shell: z.prefault(
    z.strictObject({
      timeout_seconds: countUpTo(86_400, 120),
      pass_env: names,
    }),
    {},
  ),
  permissions: z.prefault(z.strictObject({ allow: names, deny: names }), {}),
  sandbox: z.prefault(z.strictObject({ writable: names, readable: names }), {}),
  learning: z.prefault(
    z.strictObject({
      memory: on,
      recall: on,
      recipes: on,
      guides: on,
      watch_saves: on,
      write_approval: z._default(z.boolean(), false),
      /** The older name of `cheap_model`. */
      model: z.optional(name),
      daily_reviews: z._default(z.int().check(z.nonnegative()), 20),
      daily_cost: z._default(dollars, 0.5),
      max_guides: z._default(count, 50),
    }),
    {},
  ),
  ...placeSettings,
  ...mcpSettings,
  ...codeSettings,
  ...hookSettings,
  ...boardSettings,
  ...webSettings,
  ...worktreeSettings,
  ...scheduleSettings,
  undo: z.prefault(z.strictObject({ max_megabytes: z._default(count, 200) }), {}),
});

export type Config = z.infer<typeof configSchema>;
export type ModelSettings = z.infer<typeof modelSettings>;
