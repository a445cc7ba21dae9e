import { KnackError } from '../config/errors.ts';
import { planServers, surroundingsOf } from '../runtime/mcp/plans.ts';
import { detailsOf, flawsOf, overviewOf, serverFacts, standing, summaryOf } from '../runtime/mcp/report.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { McpServers } from '../tools/mcp/servers.ts';
import { findProject } from '../workspace/project.ts';
import { atWorkbench } from './bench.ts';
import type { JsonFlag } from './report.ts';
import { stderr, stdout } from './terminal.ts';

/** Starts this folder's servers, or only the one of that name, for one piece of work. */
async function withServers<T>(
  runtime: Runtime,
  name: string | undefined,
  work: (servers: McpServers, problem: string | undefined) => T | Promise<T>,
): Promise<T> {
  const project = findProject(process.cwd());
  const place = { runtime, project, settings: await runtime.settingsFor(project) };
  const { plans, problem } = planServers(place);
  const wanted = plans.filter((plan) => name === undefined || plan.name.toLowerCase() === name.toLowerCase());
  if (name !== undefined && wanted.length === 0)
    throw new KnackError('not_found', `There is no MCP server "${name}". \`knack mcp\` lists them.`);
  return atWorkbench(runtime, 'knack mcp', async (bench) => {
    const servers = new McpServers(surroundingsOf(place, bench));
    try {
      servers.follow(wanted);
      await servers.started();
      return await work(servers, problem);
    } finally {
      await servers.close();
    }
  });
}

export function listServers(runtime: Runtime, { json }: JsonFlag): Promise<void> {
  return withServers(runtime, undefined, ({ all }, problem) => {
    if (json) stdout.json({ servers: all.map(serverFacts), problem: problem ?? null });
    else stdout.line(overviewOf(all, problem, 'knack '));
  });
}

export function showServer(runtime: Runtime, name: string, { json }: JsonFlag): Promise<void> {
  return withServers(runtime, name, (servers) => {
    if (json) stdout.json(serverFacts(servers.get(name)));
    else stdout.line(detailsOf(servers.get(name), 'knack '));
  });
}

export function logIn(runtime: Runtime, name: string, { json }: JsonFlag): Promise<void> {
  return withServers(runtime, name, async (servers) => {
    const server = servers.get(name);
    const { url, finished } = await server.logIn();
    stderr.line(`Open this page to log in:\n\n${url}\n`);
    await finished;
    if (json) stdout.json(serverFacts(server));
    else stdout.line(`Logged in. ${summaryOf(server, 'knack ')}`);
  });
}

export function logOut(runtime: Runtime, name: string, { json }: JsonFlag): Promise<void> {
  return withServers(runtime, name, (servers) => {
    const loggedOut = servers.get(name).logOut();
    if (json) stdout.json({ loggedOut });
    else stdout.line(`${loggedOut ? 'Logged out of' : 'There was no login to'} ${name}.`);
  });
}

/** For `knack doctor`: one finding for each server. Knack works without them, so none is a failure. */
export function checkServers(runtime: Runtime): Promise<{ status: 'ok' | 'warning'; detail: string }[]> {
  return withServers(runtime, undefined, ({ all }, problem) => [
    ...(problem ? [{ status: 'warning' as const, detail: problem }] : []),
    ...all.map((server) => {
      const flaws = flawsOf(server).map((flaw) => `It ${flaw}`);
      const isFine = ['ready', 'off'].includes(server.state) && flaws.length === 0;
      const detail = [server.name, standing(server, 'knack '), ...flaws].join(' ');
      return { status: isFine ? ('ok' as const) : ('warning' as const), detail };
    }),
  ]);
}
