import * as z from 'zod/mini';
import { countUpTo, name, on } from './values.ts';

const extension = z.pipe(
  name,
  z.transform((given) => given.replace(/^\*?\./, '').toLowerCase()),
);

export const BUILT_IN_SERVERS = ['typescript', 'python', 'go'] as const;

const serverSettings = z.strictObject({
  enabled: on,
  command: z.optional(name),
  args: z.optional(z.array(z.string())),
  extensions: z.optional(z.array(extension)),
  /** What the server calls the language, if that is not the name of this entry. */
  language_id: z.optional(name),
  initialization_options: z.optional(z.record(z.string(), z.unknown())),
  /** The answers to `workspace/configuration`, by section. */
  settings: z.optional(z.record(z.string(), z.unknown())),
});

const servers = z.record(name, serverSettings).check(
  z.superRefine((entries, context) => {
    for (const [key, { enabled, command, extensions }] of Object.entries(entries)) {
      if (!enabled || BUILT_IN_SERVERS.some((known) => known === key) || (command && extensions?.length)) continue;
      const message = `expected command and extensions, since it is not one of ${BUILT_IN_SERVERS.join(', ')}`;
      context.addIssue({ code: 'custom', path: [key], message });
    }
  }),
);

/** Its top-level keys of config.yaml. */
export const codeSettings = {
  code: z.prefault(
    z.strictObject({
      language_servers: on,
      diagnostics: on,
      wait_seconds: countUpTo(120, 15),
      sandbox: on,
      servers: z._default(servers, {}),
    }),
    {},
  ),
};

export type ServerSettings = z.infer<typeof serverSettings>;
