import type { SessionLog } from '../../agent/log.ts';
import type { McpServer } from '../../tools/mcp/server.ts';
import type { McpServers } from '../../tools/mcp/servers.ts';
import { flawsOf, standing } from './report.ts';

const NAMES_CHARS = 120;

/** Tells the user and the model what has become of a session's servers, each thing once. */
export class McpNews {
  private warned = new Set<string>();
  private told = { text: '', era: [] as unknown[] };

  constructor(
    private readonly log: SessionLog,
    private readonly servers: McpServers,
  ) {}

  for(log: SessionLog): McpNews {
    return new McpNews(log, this.servers);
  }

  warnUser(problem: string | undefined): void {
    const warnings = this.servers.all.flatMap((server) => {
      const isFine = ['ready', 'off'].includes(server.state);
      const sentences = [...(isFine ? [] : [standing(server, '/')]), ...flawsOf(server)];
      return sentences.map((sentence) => `The MCP server ${server.name} ${sentence}`);
    });
    if (problem) warnings.push(problem);
    for (const text of warnings) if (!this.warned.has(text)) this.log.notice('warning', text);
    this.warned = new Set(warnings);
  }

  /** Names what lies behind `find_tool`, since a model does not look for what it has not heard of. */
  tellModel(): void {
    const { state } = this.log;
    const listed = new Set(state.prompt?.tools.map(({ name }) => name));
    const all = this.servers.tools();
    const tools = all.filter(({ spec }) => !listed.has(spec.name));
    const lines = this.servers.all.flatMap((server) =>
      lineFor(
        server,
        tools.filter((tool) => tool.server === server).map(({ operation }) => operation.name),
      ),
    );
    const gone = [...listed].filter((name) => name.startsWith('mcp__') && !all.some(({ spec }) => spec.name === name));
    const text = [
      ...(lines.length > 0 ? ['MCP servers behind find_tool:', ...lines] : []),
      ...(gone.length > 0 ? [`Not available now: ${gone.join(', ')}`] : []),
    ].join('\n');
    // A compaction or a rewind may have taken the last note away.
    const era = [state, state.transcript.lastCompaction];
    const isKnown = text === this.told.text && (!text || era.every((each, at) => each === this.told.era[at]));
    if (isKnown) return;
    this.told = { text, era };
    this.log.append({ type: 'note', text: text || 'The only MCP tools now are those in your own list.' });
  }
}

function lineFor({ name, state }: McpServer, tools: string[]): string[] {
  if (tools.length === 0 && state === 'starting') return [`${name}: still starting`];
  if (tools.length === 0) return state === 'needs_login' ? [`${name}: the user must log in first, with /mcp`] : [];
  // A name may be any text, and a note speaks for the editor.
  const names = tools.map((tool) => tool.replace(/[^\w-]/g, '_')).join(', ');
  const shown =
    names.length > NAMES_CHARS ? `${names.slice(0, Math.max(0, names.lastIndexOf(', ', NAMES_CHARS)))}, …` : names;
  return [`${name} (${tools.length}): ${shown}`];
}
