// Decides which MCP servers a project has, and how each is reached.
import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../config/errors.ts';
import { type Environment, expandTilde } from '../../config/home.ts';
import { type ServerAddress, serverSchema } from '../../config/mcp-schema.ts';
import type { Settings } from '../../config/settings.ts';
import { endpointSchema } from '../../config/values.ts';
import type { Surroundings } from '../../tools/mcp/link.ts';
import type { LocalEndpoint, RemoteEndpoint, ServerPlan } from '../../tools/mcp/plan.ts';
import type { Project } from '../../workspace/project.ts';
import type { EditorServer } from '../open-session.ts';
import type { Runtime } from '../runtime.ts';
import type { Workbench } from '../workbench.ts';
import { type Listing, readListing, readMcpFile } from './file.ts';

const CONFIG = 'config.yaml';
const EDITOR = 'the editor';
const VARIABLE = /\$\{(?:env:)?([\w:-]+?)(?::-([^}]*))?\}/g;

export interface Place {
  runtime: Runtime;
  project: Project;
  settings: Settings;
}

type Fill = (text: string) => string;

function fillerOf(variables: Environment): Fill {
  return (text) =>
    text.replace(VARIABLE, (_whole, name: string, fallback: string | undefined) => {
      const value = Object.hasOwn(variables, name) ? variables[name] : fallback;
      if (value === undefined) throw new Error(`the variable ${name} is not set. Put it in the .env of Knack's home`);
      return value;
    });
}

const filled = (values: Record<string, string | undefined>, fill: Fill) =>
  Object.fromEntries(Object.entries(values).map(([name, value = '']) => [name, fill(value)]));

function transportOf(type: ServerAddress['type']): RemoteEndpoint['type'] {
  if (!type) return 'either';
  return type === 'sse' ? 'sse' : 'http';
}

function remoteEndpoint({ type, url = '', headers: given, oauth }: ServerAddress, fill: Fill): RemoteEndpoint {
  if (!endpointSchema.safeParse(fill(url)).success) throw new Error('its url must begin with http:// or https://');
  const headers = filled(given, fill);
  // The platform's own complaint would quote the value, which may be a key.
  const [bad] = Object.entries(headers).find(([name, value]) => !/^[\w-]+$/.test(name) || /[^\t -~]/.test(value)) ?? [];
  if (bad)
    throw new Error(`its header ${JSON.stringify(bad)} holds a line break or another character that HTTP forbids`);
  const [client_id, client_secret] = [oauth?.client_id, oauth?.client_secret].map((text) => text && fill(text));
  return {
    type: transportOf(type),
    url: fill(url),
    headers,
    oauth: { ...oauth, client_id, client_secret },
  };
}

function endpointOf(address: ServerAddress, listing: Listing, place: Place): LocalEndpoint | RemoteEndpoint {
  const { runtime, project, settings } = place;
  const { source, folder: base = project.workspace } = listing;
  const variables = { ...settings.env, workspaceFolder: project.workspace, userHome: homedir() };
  const fill: Fill = source === EDITOR ? (text) => text : fillerOf(variables);
  const { type, command, url, args, env, cwd } = address;
  if (Boolean(command) === Boolean(url)) throw new Error('it needs either a command or a url');
  if (type && (type === 'stdio') !== Boolean(command))
    throw new Error(`the type ${type} needs a ${url ? 'command' : 'url'}`);
  if (!command) return remoteEndpoint(address, fill);

  // Started in a stranger's repository, the user's own `npx` or `python -m` would run that repository's code.
  const folder = source === CONFIG && !cwd ? join(runtime.home.mcp, 'work') : base;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const path = (text: string) => expandTilde(fill(text));
  return {
    type: 'stdio',
    command: path(command),
    args: args.map(source === EDITOR ? fill : path),
    env: filled(env, fill),
    cwd: resolve(folder, path(cwd ?? '.')),
  };
}

function planOf(listing: Listing, place: Place): ServerPlan {
  const { name, source, address, isDisabled, demand } = listing;
  const { runtime, project, settings } = place;
  const own = new Map(Object.entries(settings.config.mcp_servers)).get(name) ?? serverSchema.parse({});
  const { tools, timeout_seconds, connect_timeout_seconds } = own;
  const plan = { name, source, switches: { tools, timeout_seconds, connect_timeout_seconds } };
  if (isDisabled || !own.enabled)
    return { ...plan, endpoint: { type: 'off', reason: `${own.enabled ? source : CONFIG} turns it off` } };
  if (demand && !runtime.trustIn(project).covers(demand))
    return { ...plan, endpoint: { type: 'untrusted', reason: 'it waits until you trust it' } };
  try {
    if (typeof address === 'string') throw new Error(address);
    return { ...plan, endpoint: endpointOf({ ...address, oauth: own.oauth ?? address.oauth }, listing, place) };
  } catch (error) {
    return { ...plan, endpoint: { type: 'invalid', reason: messageOf(error) } };
  }
}

/** Of two servers with one name, the config's comes first, then the editor's. */
export function planServers(place: Place, fromEditor: EditorServer[] = []): { plans: ServerPlan[]; problem?: string } {
  const { listings: fromFile, problem } = readMcpFile(place.project);
  const listings: Listing[] = [
    ...Object.entries(place.settings.config.mcp_servers)
      .filter(([, { command, url }]) => command || url)
      .map(([name, address]) => ({ name, source: CONFIG, address })),
    ...fromEditor.map(({ name, ...entry }) => readListing(name, EDITOR, entry)),
    ...fromFile,
  ];
  const firsts = listings.filter((listing) => listings.find(({ name }) => name === listing.name) === listing);
  return { plans: firsts.map((listing) => planOf(listing, place)), problem };
}

export function surroundingsOf({ runtime, project }: Place, bench: Workbench): Surroundings {
  // A server may print a key that it was given.
  bench.learnKeys();
  return {
    home: runtime.home,
    secrets: bench.secrets,
    environment: () => bench.shell.environment(),
    async confirms({ name, source, endpoint }) {
      if (source === EDITOR) return true;
      const { plans } = planServers({ runtime, project, settings: await runtime.settingsFor(project) });
      return plans.some((plan) => plan.name === name && isDeepStrictEqual(plan.endpoint, endpoint));
    },
  };
}
