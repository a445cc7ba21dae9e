import * as z from 'zod/mini';
import type { SessionLog } from '../../agent/log.ts';
import { defineTool, described, type ToolContext } from '../../agent/tool.ts';
import { KnackError } from '../../config/errors.ts';
import { shortened } from '../../config/shortened.ts';
import { withoutUnseen } from '../../policy/untrusted.ts';
import { TimeLimit } from './bounds.ts';
import { assertNoSecret, MAX_URL_CHARS, parseUrl } from './outgoing.ts';
import { type Document, pagesOf, present } from './pages.ts';

const MAX_KEPT = 8;
const MAX_TITLE_CHARS = 200;

/** Each session's latest documents, by URL, so that their pages fit together and cost one download. */
const kept = new WeakMap<SessionLog, Map<string, Document>>();

function keep(log: SessionLog, url: URL, document: Document): void {
  const others = [...(kept.get(log) ?? [])].filter(([href]) => href !== url.href);
  kept.set(log, new Map([[url.href, document], ...others.slice(0, MAX_KEPT - 1)]));
}

function keptAt(log: SessionLog, { href }: URL): Document | undefined {
  const documents = kept.get(log);
  return documents?.get(href) ?? [...(documents?.values() ?? [])].find(({ url }) => url.href === href);
}

async function load(given: URL, context: ToolContext): Promise<Document> {
  const [{ download }, { readInThread }] = await Promise.all([import('./download.ts'), import('./reader-thread.ts')]);
  const time = new TimeLimit(context.config.web, context.signal);
  const { url, ...body } = await download(given, context, time);
  const text = await time.spend(`Reading ${url.href}`, (signal) => readInThread({ ...body, href: url.href }, signal));
  if (text === undefined) throw new KnackError('invalid', `${url.href} is binary. Only HTML and text can be read.`);
  // Masked before it is cut, so that no page holds half of a secret.
  const document = { url, pages: pagesOf(context.secrets.mask(withoutUnseen(text)).trimEnd()) };
  keep(context.log, given, document);
  return document;
}

export const webFetch = defineTool({
  name: 'web_fetch',
  description:
    'Fetch a URL from the internet: read a web page, online documentation or a text file as Markdown. Runs no JavaScript.',
  input: z.object({
    url: z.string().check(z.trim(), z.minLength(1), z.maxLength(MAX_URL_CHARS)),
    page: z.optional(described(z.int().check(z.nonnegative()), 'Of a long text, from 1')),
    find: z.optional(described(z.string().check(z.trim(), z.maxLength(200)), 'Go to the page that holds this text')),
  }),
  parallel: true,
  card: ({ url, page = 1 }) => ({
    title: `Fetch ${shortened(url, MAX_TITLE_CHARS)}${page > 1 ? `, page ${page}` : ''}`,
    kind: 'fetch',
    locations: [],
  }),
  async run({ url: given, page, find }, context) {
    const url = parseUrl(given);
    assertNoSecret(`${given} ${url.href}`, context.secrets);
    const first = page || 1;
    const earlier = first > 1 || find ? keptAt(context.log, url) : undefined;
    return { ok: true, output: present(earlier ?? (await load(url, context)), first, find) };
  },
});
