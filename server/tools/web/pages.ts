import { counted } from '../../../protocol/plural.ts';
import { KnackError } from '../../config/errors.ts';
import { markUntrusted } from '../../policy/untrusted.ts';

const PAGE_CHARS = 20_000;
const MAX_LISTED_PAGES = 30;

export interface Document {
  /** Where the redirects ended. */
  url: URL;
  pages: string[];
}

/** Cuts at the best break in the second half of a page. */
export function pagesOf(text: string): string[] {
  const pages: string[] = [];
  for (let start = 0; start < text.length; ) {
    const most = text.slice(start, start + PAGE_CHARS).replace(/\p{Surrogate}$/u, '');
    const isLast = start + PAGE_CHARS >= text.length;
    const cut = ['\n#', '\n\n', '\n', ' '].map((mark) => most.lastIndexOf(mark) + 1).find((at) => at > PAGE_CHARS / 2);
    const page = isLast ? text.slice(start) : most.slice(0, cut);
    pages.push(page);
    start += page.length;
  }
  return pages;
}

function pagesWith(pages: string[], wanted: string): number[] {
  return pages.flatMap((page, index) => (page.toLowerCase().includes(wanted.toLowerCase()) ? index + 1 : []));
}

/** The page numbered `first`, or with `wanted` the first from there on that holds it. */
export function present({ url, pages }: Document, first: number, wanted?: string): string {
  const size = counted(pages.length, 'page');
  if (pages.length === 0) return `[${url.href} has no text. If it needs JavaScript, only a browser can read it.]`;
  if (first > pages.length) throw new KnackError('invalid', `${url.href} has only ${size}.`);
  const found = wanted ? pagesWith(pages, wanted) : [];
  const number = wanted ? (found.find((each) => each >= first) ?? found[0]) : first;
  if (!number) return `[${JSON.stringify(wanted)} is not in the ${size} of ${url.href}]`;

  const listed = found.slice(0, MAX_LISTED_PAGES).join(', ') + (found.length > MAX_LISTED_PAGES ? ' and more' : '');
  const footer = [
    `Page ${number} of ${pages.length}.`,
    ...(wanted ? [`Pages with ${JSON.stringify(wanted)}: ${listed}.`] : []),
    ...(number < pages.length ? [`For more, call web_fetch with page ${number + 1}, or with find.`] : []),
  ];
  const text = markUntrusted(url.href, pages[number - 1]?.trimEnd() ?? '');
  return pages.length > 1 ? `${text}\n[${footer.join(' ')}]` : text;
}
