// Words for the state of MCP servers: for `/mcp`, `knack mcp`, `knack doctor` and notices.
import { counted } from '../../../protocol/plural.ts';
import { operationsOf } from '../../tools/mcp/operations.ts';
import { isSwitchedOn, matches } from '../../tools/mcp/plan.ts';
import { PromptCommand } from '../../tools/mcp/prompts.ts';
import type { McpServer, ServerState } from '../../tools/mcp/server.ts';
import { isInUse } from '../../tools/mcp/servers.ts';
import { codeBlock, codeSpan, plainProse } from '../markdown.ts';

/** How the user gives commands where they read this. */
export type Prefix = '/' | 'knack ';

export const NO_SERVERS =
  "No MCP server is set up. Add one under `mcp_servers` in config.yaml, or to the workspace's `.mcp.json`; docs/mcp.md shows how.";

function toolsOf(server: McpServer) {
  return operationsOf(server.catalogue).map((operation) => ({
    name: operation.name,
    enabled: isInUse(server, operation),
    readOnly: operation.isReadOnly,
    allowed: matches(server.plan.switches.tools.allow, operation.name),
  }));
}

/** One sentence or two, to follow the server's name. */
export function standing(server: McpServer, prefix: Prefix): string {
  const { name, reason, plan, catalogue } = server;
  const offers = [
    counted(toolsOf(server).filter(({ enabled }) => enabled).length, 'tool'),
    ...(catalogue.prompts.length > 0 ? [counted(catalogue.prompts.length, 'prompt')] : []),
  ];
  const sentences: Record<ServerState, string> = {
    ready: `is ready, with ${offers.join(' and ')}.`,
    starting: 'is still starting. Its tools can be found once it is ready.',
    stopped: `has stopped: ${reason}. The next call starts it again.`,
    failed: `has failed: ${reason}. ${prefix === '/' ? `Retry with /mcp restart ${name}, or see` : 'See'} ${prefix}mcp show ${name}.`,
    needs_login: `needs a login. Use ${prefix}mcp login ${name}.`,
    untrusted: `waits until you trust it. See ${prefix}trust.`,
    invalid: `is not set up correctly in ${plan.source}: ${reason}.`,
    off: `is off: ${reason}.`,
  };
  return sentences[server.state];
}

/** What is amiss although the server may run. Each follows the server's name. */
export function flawsOf(server: McpServer): string[] {
  const { catalogue, plan, isNoisy, state } = server;
  const operations = operationsOf(catalogue);
  const suspects = operations.filter((each) => !isInUse(server, each) && isSwitchedOn(plan.switches, each.name));
  const { include = [], exclude, allow, direct = [] } = plan.switches.tools;
  const idle = [...include, ...exclude, ...allow, ...direct].filter(
    (pattern) =>
      state === 'ready' && !pattern.includes('*') && !operations.some(({ name }) => matches([pattern], name)),
  );
  return [
    ...catalogue.problems,
    ...suspects.map(
      ({ name, sign }) => `describes its tool ${name} with ${sign}, so that is left out unless tools.include names it`,
    ),
    ...(idle.length > 0 ? [`has no tool ${idle.join(' or ')}, which config.yaml names`] : []),
    ...(isNoisy ? ['prints text that is not MCP on its standard output, which is ignored'] : []),
  ].map((flaw) => `${server.mask(flaw)}.`);
}

export function serverFacts(server: McpServer) {
  const { name, state, reason, plan, catalogue, log } = server;
  const prompts = catalogue.prompts.map((prompt) => `/${new PromptCommand(server, prompt).name}`);
  return { name, source: plan.source, state, reason, problems: flawsOf(server), tools: toolsOf(server), prompts, log };
}

/** Markdown. */
export function summaryOf(server: McpServer, prefix: Prefix): string {
  const sentences = [standing(server, prefix), ...flawsOf(server).map((flaw) => `It ${flaw}`)];
  return `${codeSpan(server.name)} ${plainProse(`(from ${server.plan.source}) ${sentences.join(' ')}`)}`;
}

/** Markdown. */
export function detailsOf(server: McpServer, prefix: Prefix): string {
  const { tools, prompts, log } = serverFacts(server);
  const lines = tools.map(({ name, enabled, readOnly, allowed }) => {
    const marks = enabled ? [readOnly && 'read-only', allowed && 'runs without asking'].filter(Boolean) : ['off'];
    return `- ${codeSpan(name)}${marks.length > 0 ? `: ${marks.join(', ')}` : ''}`;
  });
  return [
    summaryOf(server, prefix),
    lines.join('\n'),
    prompts.length > 0 && `Prompts: ${prompts.map(codeSpan).join(', ')}`,
    log && `It last printed:\n${codeBlock(log)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** Markdown. */
export function overviewOf(servers: McpServer[], problem: string | undefined, prefix: Prefix): string {
  const lines = servers.map((server) => `- ${summaryOf(server, prefix)}`);
  const more = lines.length > 0 && `\`${prefix}mcp show NAME\` lists a server's tools, and what it last printed.`;
  return [problem && plainProse(problem), lines.join('\n'), more].filter(Boolean).join('\n\n') || NO_SERVERS;
}
