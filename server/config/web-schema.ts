import * as z from 'zod/mini';
import { parseSitePattern } from './site-pattern.ts';
import { countUpTo, endpointSchema, name, on, oneOf } from './values.ts';

const isRange = (entry: string) => z.union([z.cidrv4(), z.cidrv6()]).safeParse(entry).success;

const site = name.check(
  z.refine(
    (entry) => parseSitePattern(entry) !== undefined || isRange(entry),
    'expected a host without a path, such as example.com, localhost:3000 or [::1], or a range such as 10.0.0.0/8',
  ),
);
const sites = z._default(z.array(site), []);

const search = z.strictObject({
  engine: z.optional(oneOf(['searxng', 'brave', 'tavily'])),
  base_url: z.optional(endpointSchema),
});

const web = z.strictObject({
  enabled: on,
  allow: sites,
  block: sites,
  allow_private: sites,
  proxy_resolves: z._default(z.boolean(), false),
  timeout_seconds: countUpTo(600, 30),
  max_megabytes: countUpTo(50, 5),
  search: z.prefault(search, {}),
});

export type WebConfig = z.infer<typeof web>;

/** Its top-level keys of config.yaml. */
export const webSettings = { web: z.prefault(web, {}) };
