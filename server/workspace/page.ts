export const PAGE_LINES = 2000;
export const PAGE_BYTES = 50 * 1024;
export const LINE_CHARS = 2000;
/** What a cut through an emoji leaves. */
const HALF_CHARACTER = /\p{Surrogate}$/u;

export interface Page {
  lines: string[];
  /** More lines follow. */
  more: boolean;
  clipped: boolean;
}

/** Lines from `first` on, in bounded memory however long the text or any line of it is. */
export async function readPage(chunks: AsyncIterable<string> | string[], first: number, limit: number): Promise<Page> {
  const page: Page = { lines: [], more: false, clipped: false };
  let number = 1;
  let bytes = 0;
  let line = '';
  let length = 0;

  function endLine(): void {
    if (number++ >= first) {
      const isLong = length > LINE_CHARS;
      const text = isLong
        ? `${line.slice(0, LINE_CHARS).replace(HALF_CHARACTER, '')}… [line clipped: ${length} characters]`
        : line.replace(/\r$/, '');
      page.lines.push(text);
      page.clipped ||= isLong;
      bytes += Buffer.byteLength(text) + 1;
    }
    line = '';
    length = 0;
  }

  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; ) {
      if (page.lines.length >= Math.min(limit, PAGE_LINES) || bytes >= PAGE_BYTES) return { ...page, more: true };
      const newline = chunk.indexOf('\n', start);
      const end = newline < 0 ? chunk.length : newline;
      if (number >= first && length <= LINE_CHARS) line += chunk.slice(start, end);
      length += end - start;
      if (newline >= 0) endLine();
      start = end + 1;
    }
  }
  if (length > 0) endLine();
  return page;
}
