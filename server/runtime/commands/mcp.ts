import { until } from '../../code/waiting.ts';
import { KnackError, messageOf } from '../../config/errors.ts';
import type { McpServer } from '../../tools/mcp/server.ts';
import { codeSpan, plainProse } from '../markdown.ts';
import { detailsOf, NO_SERVERS, overviewOf, standing, summaryOf } from '../mcp/report.ts';
import type { CommandContext } from './table.ts';

const USAGE = 'Send `/mcp` to look, or `/mcp show`, `restart`, `login` or `logout` with the name of a server.';

type Action = (server: McpServer, context: CommandContext) => Promise<string>;

/** The login goes on after the reply, so the chat stays free while the user is in the browser. */
const logIn: Action = async (server, { session, signal }) => {
  const { url, finished } = await until(signal, server.logIn());
  const tell = (severity: 'info' | 'warning', text: string) => session.log.announce({ type: 'notice', severity, text });
  finished.then(
    () => tell('info', `You are logged in. The MCP server ${server.name} ${standing(server, '/')}`),
    (error) => tell('warning', `The login to the MCP server ${server.name} failed. ${server.mask(messageOf(error))}`),
  );
  return `Open this page to log in to ${codeSpan(server.name)}:\n\n<${url}>`;
};

const ACTIONS = new Map<string, Action>([
  ['show', async (server) => detailsOf(server, '/')],
  ['restart', (server, { signal }) => until(signal, server.restart()).then(() => summaryOf(server, '/'))],
  ['login', logIn],
  [
    'logout',
    async (server) => `${server.logOut() ? 'Logged out of' : 'There was no login to'} ${codeSpan(server.name)}.`,
  ],
]);

export async function mcpCommand(argument: string, context: CommandContext): Promise<string> {
  const { mcp, signal } = context;
  const [, verb = '', name = ''] = argument.match(/^(\S*)\s*(.*)$/s) ?? [];
  const action = ACTIONS.get(verb.toLowerCase());
  if (!/^(list)?$/i.test(verb) && !(action && name)) return USAGE;
  await mcp.prepare(signal);
  if (!mcp.servers) return NO_SERVERS;
  if (!action) return overviewOf(mcp.servers.all, mcp.problem, '/');
  try {
    return await action(mcp.servers.get(name), context);
  } catch (error) {
    if (signal.aborted) return 'Cancelled.';
    if (error instanceof KnackError) return plainProse(error.message);
    throw error;
  }
}
