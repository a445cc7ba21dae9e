import * as z from 'zod/mini';
import { count, name, names, oneOf } from './values.ts';

/** The program that is given such a word must not take it for an option. */
const operand = (example: string) => name.check(z.regex(/^[^-\s]\S*$/, `expected one word, such as ${example}`));

const container = z.strictObject({
  engine: z.optional(name),
  image: z.optional(operand('node:22')),
  memory_megabytes: z._default(count.check(z.minimum(16)), 4096),
  processes: z._default(count.check(z.minimum(16)), 1024),
  args: names,
});

const ssh = z.strictObject({
  host: z.optional(operand('build-box or me@example.com')),
  folder: z._default(name, '~/.cache/knack'),
  exclude: z._default(z.array(name.check(z.regex(/^[^/\\*?[]+$/, 'expected a plain name, such as build'))), []),
  unattended: z._default(z.boolean(), false),
  args: names,
});

export type ContainerSettings = z.infer<typeof container>;
export type SshSettings = z.infer<typeof ssh>;

/** Its top-level keys of config.yaml. Without `place`, commands run in the sandbox in auto mode, and else locally. */
export const placeSettings = {
  place: z.optional(oneOf(['local', 'sandbox', 'container', 'ssh'])),
  container: z.prefault(container, {}),
  ssh: z.prefault(ssh, {}),
};
