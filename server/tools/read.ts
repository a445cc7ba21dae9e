import { createReadStream, readdirSync } from 'node:fs';
import * as z from 'zod/mini';
import { defineTool, described } from '../agent/tool.ts';
import { KnackError } from '../config/errors.ts';
import { MAX_EDIT_BYTES, statIfExists } from '../workspace/disk.ts';
import { PAGE_LINES, type Page, readPage } from '../workspace/page.ts';
import { isText } from '../workspace/snapshot.ts';
import { toPlain } from '../workspace/text.ts';
import { titlePath } from './title-path.ts';

const MAX_FOLDER_ENTRIES = 500;
const OUTLINE_CHARS = 6000;

function listFolder(path: string): string {
  const names = readdirSync(path, { withFileTypes: true }).map(
    (entry) => entry.name + (entry.isDirectory() ? '/' : ''),
  );
  const more = names.length > MAX_FOLDER_ENTRIES ? [`[${names.length - MAX_FOLDER_ENTRIES} more; use search]`] : [];
  return [...names.sort().slice(0, MAX_FOLDER_ENTRIES), ...more].join('\n') || '[Empty folder]';
}

function present({ lines, more }: Page, first: number, name: string): string {
  const text = toPlain(lines.join('\n'));
  if (text.includes('\0')) throw new KnackError('invalid', `${name} is binary or UTF-16, not UTF-8 text.`);
  if (lines.length === 0) return first > 1 ? `[${name} has fewer than ${first} lines]` : '[Empty file]';
  const last = first + lines.length - 1;
  return more ? `${text}\n[Lines ${first}-${last}. More follow: read with offset ${last + 1}.]` : text;
}

/** A page with a clipped line counts as unseen, or a write could drop the rest of that line. */
function lastSeenLine({ lines, more, clipped }: Page, first: number): number {
  if (clipped) return 0;
  return more ? first + lines.length - 1 : Infinity;
}

/** A file that takes more than a page gets a map with its beginning, so that the model can go straight to a part. */
async function outlineIfLarge(path: string, text: string): Promise<string> {
  if (!(await readPage([text], 1, PAGE_LINES)).more) return '';
  const { outlineOf } = await import('../code/outline.ts');
  const outline = await outlineOf(path, text, OUTLINE_CHARS);
  return outline ? `\n[Outline of the whole file, by line:]\n${outline}` : '';
}

export const read = defineTool({
  name: 'read',
  description: 'Read a text file, or list a folder.',
  input: z.object({
    path: z.string().check(z.minLength(1)),
    offset: z.optional(described(z.int().check(z.nonnegative()), 'First line, from 1')),
    limit: z.optional(z.int().check(z.positive())),
  }),
  parallel: true,
  card: ({ path, offset }, workspace) => ({
    title: `Read ${titlePath(workspace, path)}`,
    kind: 'read',
    locations: [{ path: workspace.absolute(path), line: offset }],
  }),
  async run({ path, offset, limit = PAGE_LINES }, { workspace, permit, signal }) {
    const target = workspace.target(path);
    const name = workspace.display(path);
    const first = offset || 1;
    await permit({ kind: 'read', target });

    const stats = statIfExists(target.real);
    if (stats?.isDirectory()) return { ok: true, output: listFolder(target.real) };
    if (stats?.isFile() && stats.size > MAX_EDIT_BYTES) {
      const page = await readPage(createReadStream(target.real, { encoding: 'utf8', signal }), first, limit);
      return { ok: true, output: present(page, first, name) };
    }

    const { text, bytes } = await workspace.snapshot(target, signal);
    if (text === null) throw new KnackError('not_found', `${name} does not exist. Find files with search.`);
    const page = await readPage([text], first, limit);
    const output = present(page, first, name);
    workspace.seen.record(target.real, text, first, lastSeenLine(page, first));
    const warning =
      bytes && !isText(bytes)
        ? '\n[Not valid UTF-8: some characters are shown as \uFFFD, and it cannot be edited.]'
        : '';
    const outline = first === 1 && page.more ? await outlineIfLarge(target.path, text) : '';
    return { ok: true, output: output + warning + outline };
  },
});
