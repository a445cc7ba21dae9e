import * as z from 'zod/mini';
import { count, countUpTo, name, names, on } from './values.ts';

/** YAML reads `PORT: 8080` as a number. */
const text = z.pipe(z.union([z.string(), z.number(), z.boolean()], 'expected text'), z.transform(String));
const texts = z._default(z.record(name, text), {});

/** How a server is reached. `.mcp.json` and editors say the same in nearly the same words. */
export const addressShape = {
  type: z.optional(z.enum(['stdio', 'http', 'streamable-http', 'sse'])),
  command: z.optional(name),
  args: z._default(z.array(text), []),
  env: texts,
  cwd: z.optional(name),
  url: z.optional(name),
  headers: texts,
};

export const port = count.check(z.maximum(65_535));

const oauth = z.strictObject({
  client_id: z.optional(text),
  client_secret: z.optional(text),
  scope: z.optional(name),
  callback_port: z.optional(port),
});

/** Without `command` and `url`, it holds the switches for a server that the editor or `.mcp.json` names. */
export const serverSchema = z.strictObject({
  ...addressShape,
  oauth: z.optional(oauth),
  enabled: on,
  timeout_seconds: countUpTo(86_400, 120),
  connect_timeout_seconds: countUpTo(86_400, 60),
  tools: z.prefault(
    z.strictObject({
      include: z.optional(z.array(name)),
      exclude: names,
      allow: names,
      direct: z.optional(z.array(name)),
    }),
    {},
  ),
});

export type ServerSettings = z.infer<typeof serverSchema>;
export type ServerAddress = Pick<ServerSettings, keyof typeof addressShape | 'oauth'>;

/** Its top-level keys of config.yaml. */
export const mcpSettings = { mcp_servers: z._default(z.record(name, serverSchema), {}) };
