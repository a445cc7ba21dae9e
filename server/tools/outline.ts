import * as z from 'zod/mini';
import { defineTool, described } from '../agent/tool.ts';
import { outlineOf } from '../code/outline.ts';
import { KnackError } from '../config/errors.ts';
import { titlePath } from './title-path.ts';

const MAX_CHARS = 20_000;

export const outline = defineTool({
  name: 'outline',
  description: "List a file's classes, functions, types or headings with their lines, without reading it.",
  input: z.object({
    path: z.string().check(z.minLength(1)),
    offset: z.optional(described(z.int().check(z.nonnegative()), 'First line, from 1')),
  }),
  parallel: true,
  card: ({ path }, workspace) => ({
    title: `Outline ${titlePath(workspace, path)}`,
    kind: 'read',
    locations: [{ path: workspace.absolute(path) }],
  }),
  async run({ path, offset }, { workspace, permit, signal }) {
    const target = workspace.target(path);
    const name = workspace.display(path);
    await permit({ kind: 'read', target });
    const { text } = await workspace.snapshot(target, signal);
    if (text === null) throw new KnackError('not_found', `${name} does not exist. Find files with search.`);
    const output = await outlineOf(target.path, text, MAX_CHARS, offset);
    if (output !== undefined) return { ok: true, output: output || 'No declarations.' };
    const scope = 'JavaScript, TypeScript, Python, Go, Rust, Java and Markdown files of up to 1 MiB';
    throw new KnackError('invalid', `Only ${scope} have an outline. Use read or search.`);
  },
});
