import * as z from 'zod/mini';
import { counted } from '../../protocol/plural.ts';
import { defineTool, described, type Tool, type ToolContext } from '../agent/tool.ts';
import type { LanguageServers } from '../code/servers.ts';
import { type Located, SymbolInquiry } from '../code/symbols.ts';
import { KnackError } from '../config/errors.ts';
import type { ToolCard } from '../store/events.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { listLocated, MAX_LISTED } from './located.ts';
import { nameFiles, writeAll } from './write-all.ts';

const identifier = () =>
  z.string().check(
    z.trim(),
    z.maxLength(200),
    z.refine((name) => /^#?[\p{ID_Start}_$][\p{ID_Continue}$]*$/u.test(name), 'expected one bare name, such as total'),
  );

const place = z.object({
  path: described(z.string().check(z.minLength(1)), 'A file that uses or declares the symbol'),
  symbol: described(identifier(), 'Its bare name'),
  line: z.optional(described(z.int().check(z.positive()), 'Where the file has several symbols of that name')),
  occurrence: z.optional(described(z.int().check(z.positive()), 'Where the line has several, from 1')),
});
type Place = z.infer<typeof place>;

const cardFor = (title: string, kind: ToolCard['kind'], { path, line }: Place, workspace: Workspace): ToolCard => ({
  title,
  kind,
  locations: [{ path: workspace.absolute(path), line }],
});

/** The tools that ask a language server. */
export function symbolTools(servers: LanguageServers): Tool[] {
  async function inquire<T>(input: Place, context: ToolContext, work: (inquiry: SymbolInquiry) => Promise<T>) {
    const target = context.workspace.target(input.path);
    await context.permit({ kind: 'read', target });
    return SymbolInquiry.run({ ...input, path: target.real }, servers, context.signal, work);
  }

  const lookUp = (name: string, description: string, find: (inquiry: SymbolInquiry) => Promise<Located[]>) =>
    defineTool({
      name,
      description,
      input: place,
      parallel: true,
      card: (input, workspace) => cardFor(`Find the ${name} of ${input.symbol}`, 'search', input, workspace),
      run: (input, context) =>
        inquire(input, context, async (inquiry) => {
          const found = await find(inquiry);
          const more = found.length > MAX_LISTED ? [`[${found.length - MAX_LISTED} more lines]`] : [];
          const remark = inquiry.ambiguity ? [`[This is for the first. ${inquiry.ambiguity}]`] : [];
          return { ok: true, output: [...listLocated(found, context), ...more, ...remark].join('\n') || 'None.' };
        }),
    });

  const rename = defineTool({
    name: 'rename',
    description: 'Rename a symbol (variable, function, class, field) in all files, through the language server.',
    input: z.extend(place, { new_name: identifier() }),
    card: (input, workspace) => cardFor(`Rename ${input.symbol} to ${input.new_name}`, 'edit', input, workspace),
    async run(input, context) {
      const { symbol, new_name } = input;
      if (symbol === new_name) throw new KnackError('invalid', 'That rename would change nothing.');
      const { files, places, leftIn } = await inquire(input, context, (inquiry) => inquiry.rename(new_name));
      const total = `${counted(places, 'place')} in ${counted(files.length, 'file')}`;
      const diffs = await writeAll(files, `${symbol} becomes ${new_name} at ${total}.`, context);
      const changed = files.map(({ path }) => path);
      const left = leftIn.length > 0 ? `\nThe word ${symbol} is still in ${nameFiles(leftIn, context)}.` : '';
      return { ok: true, output: `Renamed ${total}: ${nameFiles(changed, context)}.${left}`, diffs };
    },
  });

  return [
    lookUp('definition', 'Go to where a symbol is defined or declared, through the language server.', (inquiry) =>
      inquiry.definitions(),
    ),
    lookUp('references', 'Find the usages and callers of a symbol, through the language server.', (inquiry) =>
      inquiry.references(),
    ),
    rename,
  ];
}
