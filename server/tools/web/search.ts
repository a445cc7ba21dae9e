import * as z from 'zod/mini';
import { defineTool, described, type Tool } from '../../agent/tool.ts';
import type { Settings } from '../../config/settings.ts';
import { shortened } from '../../config/shortened.ts';
import type { WebConfig } from '../../config/web-schema.ts';
import { isBlocked } from '../../policy/judge-site.ts';
import { markUntrusted } from '../../policy/untrusted.ts';
import { askEngine, configuredEngine } from './ask-engine.ts';
import { TimeLimit } from './bounds.ts';
import type { Hit } from './engines.ts';
import { assertNoSecret, defectOf } from './outgoing.ts';

const DEFAULT_RESULTS = 8;
/** Brave and Tavily take no more than these. */
const MAX_RESULTS = 20;
const MAX_QUERY_CHARS = 400;
const MAX_TITLE_CHARS = 200;
const MAX_SNIPPET_CHARS = 600;

const line = (text: string, most: number) => shortened(text.replace(/\s+/g, ' ').trim(), most);

function isFetchable({ url }: Hit, web: WebConfig): boolean {
  return URL.canParse(url) && !defectOf(new URL(url)) && !isBlocked(new URL(url), web);
}

const describe = ({ title, url, snippet }: Hit, index: number) =>
  `${index + 1}. ${line(title, MAX_TITLE_CHARS)}\n${new URL(url).href}\n${line(snippet, MAX_SNIPPET_CHARS)}`.trim();

export function webSearch(settings: Settings): Tool {
  const { web } = settings.config;
  return defineTool({
    name: 'web_search',
    description: web.search.engine
      ? 'Search the web (the internet). Gives titles, URLs and snippets; web_fetch reads a result.'
      : 'Search the web (the internet). Not set up: the user must first set web.search.engine in config.yaml.',
    input: z.object({
      query: z.string().check(z.trim(), z.minLength(1), z.maxLength(MAX_QUERY_CHARS)),
      count: z.optional(described(z.int().check(z.positive()), `Results, up to ${MAX_RESULTS}`)),
    }),
    // Not parallel: small plans allow one search a second.
    card: ({ query }) => ({
      title: `Search the web for ${line(query, MAX_QUERY_CHARS)}`,
      kind: 'fetch',
      locations: [],
    }),
    async run({ query, count: wanted = DEFAULT_RESULTS }, { permit, secrets, signal }) {
      const engine = configuredEngine(settings);
      assertNoSecret(query, secrets);
      await permit({
        kind: 'service',
        subject: `${engine.title}: ${query}`,
        judge: () => ({ decision: 'allow', basis: 'web.search.engine' }),
      });
      const count = Math.min(wanted, MAX_RESULTS);
      const { hits, trouble } = await new TimeLimit(web, signal).spend(`Searching with ${engine.title}`, (bounded) =>
        askEngine(engine, { query, count }, web, bounded),
      );

      const shown = hits.filter((hit) => isFetchable(hit, web)).slice(0, count);
      if (shown.length > 0) return { ok: true, output: markUntrusted(engine.title, shown.map(describe).join('\n\n')) };
      if (!trouble) return { ok: true, output: 'No results.' };
      const failures = markUntrusted(engine.title, line(trouble, MAX_SNIPPET_CHARS));
      return { ok: false, output: `No results, and some of the sources of ${engine.title} failed:\n${failures}` };
    },
  });
}
