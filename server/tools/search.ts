import { dirname, resolve } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod/mini';
import { defineTool, described, type ToolContext } from '../agent/tool.ts';
import { KnackError } from '../config/errors.ts';
import { displayPath } from '../policy/paths.ts';
import type { Target } from '../policy/territory.ts';
import { statIfExists } from '../workspace/disk.ts';

const MAX_RESULTS = 100;
const MAX_LINE_CHARS = 300;

interface Hit {
  file: string;
  line?: number;
  text?: string;
}

async function ripgrep(args: string[], target: Target, { shell, signal }: ToolContext) {
  const stats = statIfExists(target.real);
  if (!stats) throw new KnackError('not_found', `${target.path} does not exist.`);
  // Opening a pipe or a device could block until the time limit.
  if (!stats.isFile() && !stats.isDirectory()) throw new KnackError('invalid', `${target.path} is not a regular file.`);
  const cwd = stats.isDirectory() ? target.real : dirname(target.real);
  return shell.ripgrep([...args, '--', target.real], cwd, signal);
}

/** Globs are matched here, because ripgrep's own would bring ignored files back in. */
function globMatcher(glob: string, folders: string[]): (file: string) => boolean {
  const [, negated, body = ''] = glob.match(/^(!?)(?:\.\/)?(.*)$/s) ?? [];
  // picomatch would read a folder such as `(shop)` as a group.
  const literal = body.replace(/(?<!\\)[()]/g, '[$&]');
  const matches = picomatch(body.includes('/') ? literal : `**/${literal}`, { dot: true, nocase: true });
  return (file) => folders.some((folder) => matches(displayPath(folder, file))) !== Boolean(negated);
}

function parseMatches(output: string): Hit[] {
  return [...output.matchAll(/^([^\0\n]+)\0(\d+):(.*)$/gm)].map(([, file = '', line, text = '']) => ({
    file: resolve(file),
    line: Number(line),
    text: text.replace(' [... omitted end of long line]', '… [line clipped]'),
  }));
}

export const search = defineTool({
  name: 'search',
  description: 'Search file contents by regex, or file names by glob. Skips git-ignored files.',
  input: z.object({
    pattern: z.string().check(z.minLength(1), z.maxLength(2000)),
    path: z.optional(z.string()),
    glob: z.optional(described(z.string().check(z.maxLength(500)), 'Only these files')),
    names: z.optional(described(z.boolean(), 'Match file names')),
  }),
  parallel: true,
  card: ({ pattern, path, names }, workspace) => ({
    title: `${names ? 'Find files' : 'Search for'} ${pattern}${path ? ` in ${workspace.display(path)}` : ''}`,
    kind: 'search',
    locations: path ? [{ path: workspace.absolute(path) }] : [],
  }),
  async run({ pattern, path = '.', glob, names }, context) {
    const { workspace, territory, permit } = context;
    const target = workspace.target(path);
    await permit({ kind: 'read', target });

    const byContent = [
      '--smart-case',
      '--crlf',
      '--line-number',
      '--with-filename',
      `--max-columns=${MAX_LINE_CHARS}`,
      '--max-columns-preview',
    ];
    const args = names ? ['--files'] : [...byContent, `--max-count=${MAX_RESULTS + 1}`, `--regexp=${pattern}`];
    const { output, cut } = await ripgrep(args, target, context);
    const found: Hit[] = names
      ? output
          .split('\0')
          .slice(0, -1)
          .map((file) => ({ file }))
      : parseMatches(output);

    const nameGlob = /[*?[{]/.test(pattern) ? pattern : `**/*${pattern}*`;
    const filters = [glob, names && nameGlob].flatMap((each) =>
      each ? globMatcher(each, [...new Set([target.real, workspace.project.workspace])]) : [],
    );
    const isSecret = (file: string) => !names && file !== target.real && territory.isSecret(file);
    const hits = found
      .filter(({ file }) => filters.every((matches) => matches(file)) && !isSecret(file))
      .sort((a, b) => Number(a.file > b.file) - Number(a.file < b.file));

    const lines = hits
      .slice(0, MAX_RESULTS)
      .map(
        ({ file, line, text }) => displayPath(workspace.project.workspace, file) + (line ? `:${line}: ${text}` : ''),
      );
    if (cut || hits.length > MAX_RESULTS) lines.push('[There are more. Narrow the pattern or the path.]');
    return { ok: true, output: lines.join('\n') || 'No matches.' };
  },
});
