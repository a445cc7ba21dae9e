import * as z from 'zod/mini';
import { countUpTo, name } from './values.ts';

export type HookEvent = 'session_start' | 'before_tool' | 'after_tool' | 'turn_end';

/** Where a workspace's hook was trusted, and with what. */
export interface HookOrigin {
  repository: string;
  /** The folder that holds `.knack`, and the workspace, relative to the repository. */
  folder: string;
  workspace: string;
  scripts: string[];
}

export interface Hook {
  command: string;
  timeout_seconds: number;
  tools?: string[];
  files?: string[];
  /** Absent for the user's own. No file can set it. */
  origin?: HookOrigin;
}

const oneOrMore = (item: z.ZodMiniType<string, string>) =>
  z.optional(
    z.pipe(
      z.transform((value: unknown) => (typeof value === 'string' ? [value] : value)),
      z.array(item).check(z.minLength(1)),
    ),
  );

// A guard that can never match would be off in silence.
const tools = oneOrMore(
  name.check(
    z.regex(/^[\w*-]+$/, 'expected one name of a tool, with * as a wildcard; give several as a list'),
    z.refine((tool) => !/^(bash|terminal|exec)$/i.test(tool), 'the tool that runs commands is called shell'),
    z.refine((tool) => !/^call_tool$/i.test(tool), 'name the tool behind call_tool'),
  ),
);
const files = oneOrMore(name);
const common = { command: name, timeout_seconds: countUpTo(600, 30) };
const listOf = (hook: z.ZodMiniType<Hook>) => z._default(z.array(hook), []);

/** Its top-level keys of config.yaml. */
export const hookSettings = {
  hooks: z.prefault(
    z.strictObject({
      session_start: listOf(z.strictObject(common)),
      before_tool: listOf(z.strictObject({ ...common, tools })),
      after_tool: listOf(z.strictObject({ ...common, tools, files })),
      turn_end: listOf(z.strictObject({ ...common, files })),
    }),
    {},
  ),
};
