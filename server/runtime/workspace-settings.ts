import { dirname, relative, resolve } from 'node:path';
import { messageOf } from '../config/errors.ts';
import { readSettingsFile } from '../config/home.ts';
import type { Hook, HookEvent } from '../config/hooks-schema.ts';
import type { ServerAddress, ServerSettings } from '../config/mcp-schema.ts';
import { scheduleSettings } from '../config/schedules-schema.ts';
import type { Config } from '../config/schema.ts';
import { type ConfigEntry, narrows, readEntries, withEntries } from '../config/workspace-config.ts';
import { displayPath, isInside, realPath } from '../policy/paths.ts';
import { isSecretPath } from '../policy/secret-files.ts';
import type { Demand, Trust } from '../policy/trust.ts';
import { readIfExists } from '../workspace/disk.ts';
import type { Project } from '../workspace/project.ts';
import { hashOf } from '../workspace/text.ts';
import { namedScripts } from './hooks/scripts.ts';

export interface WorkspaceSettings {
  config: Config;
  /** For each file that has any, the keys that apply only with trust. */
  demands?: Demand[];
  /** What the user should hear about keys that do not apply. */
  warning?: string;
  /** Those keys; all of them if a file did not load. */
  unapplied?: string[] | 'all';
  /** The part of the warning that no trust can mend. */
  problem?: string;
}

/** What applies of one file. */
interface Layer {
  config: Config;
  hooks?: [HookEvent, Hook][];
  demand?: Demand;
  waiting?: string[];
  /** Tells of the keys that count only in the home. */
  misplaced?: string;
  problem?: string;
}

const SCRIPT = /\.([cm]?[jt]s|py|rb|php|pl|sh|ps1|cmd|bat|jar|go)$/i;

export function readWorkspaceFile(file: string, project: Project): string {
  const real = realPath(file);
  if (!isInside(project.repository, real) || isSecretPath(real))
    throw new Error(`${file} is a link to ${real}. Put the file itself there.`);
  return readSettingsFile(real);
}

/** Binds trust to the project's programs that a server's command names. Its data files may change freely. */
export function scriptHashes(
  { command = '', args, cwd = '.' }: ServerAddress,
  folder: string,
  project: Project,
): string[] {
  const placed = (path: string) => path.replace(/^\$\{workspaceFolder\}/, () => project.workspace);
  return [command, ...args.filter((arg) => SCRIPT.test(arg))].flatMap((word) => {
    try {
      const path = resolve(folder, placed(cwd), placed(word));
      const bytes = isInside(project.repository, path) ? readIfExists(realPath(path))?.bytes : undefined;
      return bytes ? hashOf(bytes) : [];
    } catch {
      return []; // A folder, or a program too large to read at each prompt.
    }
  });
}

/** The MCP servers that the workspace defines, unmerged: a namesake of the user's must not lend them its keys. */
function serversIn(entries: ConfigEntry[], own: Config): [string, ServerSettings][] {
  const given = entries.filter(({ path }) => path[0] === 'mcp_servers');
  const { mcp_servers } = withEntries({ ...own, mcp_servers: {} }, given);
  return Object.entries(mcp_servers).filter(([, { command, url }]) => command || url);
}

/** The workspace's own hooks, each with the scripts that it names as they are now. */
function hooksIn(entries: ConfigEntry[], folder: string, { repository, workspace }: Project): [HookEvent, Hook][] {
  const place = { repository, folder: relative(repository, folder), workspace: relative(repository, workspace) };
  return entries
    .filter(({ path }) => path[0] === 'hooks')
    .flatMap(({ path, value }) =>
      (value as Hook[]).map((hook): [HookEvent, Hook] => [
        path[1] as HookEvent,
        { ...hook, origin: { ...place, scripts: namedScripts(hook.command, place) } },
      ]),
    );
}

const keyOf = ({ path }: ConfigEntry) => path.join('.');
const effectOf = (entry: ConfigEntry) => `sets ${keyOf(entry)}: ${JSON.stringify(entry.value)}`;
const isForHome = ({ path: [key = ''] }: ConfigEntry) => Object.hasOwn(scheduleSettings, key);

function misplacedWarning(source: string, entries: ConfigEntry[]): string | undefined {
  if (entries.length === 0) return undefined;
  return `${source} sets ${entries.map(keyOf).join(', ')}, which has no effect in a workspace. Move that to the config.yaml in Knack's home.`;
}

/**
 * Lays a file over the settings `below` it: what narrows at once, and the rest if the user trusts it. What narrows is
 * judged by the user's own settings, so that trusting one file does not change what another asks for.
 */
async function applyFile(file: string, below: Config, own: Config, project: Project, trust: Trust): Promise<Layer> {
  const written = await readEntries(readWorkspaceFile(file, project), file);
  const entries = written.filter((entry) => !isForHome(entry));
  const widens = (entry: ConfigEntry) => !narrows(entry, own);
  const folder = dirname(dirname(file));
  const servers = serversIn(entries, own);
  const hooks = hooksIn(entries, folder, project);
  const contents = [
    ...servers.flatMap(([, server]) => scriptHashes(server, folder, project)),
    ...hooks.flatMap(([, { origin }]) => origin?.scripts ?? []),
  ];
  const source = displayPath(project.repository, file);
  const misplaced = misplacedWarning(source, written.filter(isForHome));
  const demandOf = (keys: ConfigEntry[]): Demand => ({ source, effects: keys.filter(widens).map(effectOf), contents });
  // Earlier versions had the user trust the home's keys with the rest, and that trust still holds.
  const asked = misplaced && trust.covers(demandOf(written)) ? written : entries;
  const demand = entries.some(widens) ? demandOf(asked) : undefined;
  if (demand && !trust.covers(demand)) {
    const narrowing = entries.filter((entry) => !widens(entry));
    return { config: withEntries(below, narrowing), demand, waiting: entries.filter(widens).map(keyOf), misplaced };
  }
  const config = withEntries(below, entries);
  for (const [name, server] of servers) {
    const { enabled, tools } = config.mcp_servers[name] ?? server;
    config.mcp_servers[name] = { ...server, enabled, tools, cwd: server.cwd ?? folder };
  }
  return { config, hooks, demand, misplaced };
}

function warningOf({ demand, waiting, problem }: Layer): string | undefined {
  if (!demand || !waiting) return problem;
  return `${demand.source} sets ${waiting.join(', ')}, which waits until you trust it. See /trust, or \`knack trust\`.`;
}

const joined = (sentences: (string | undefined)[]) => sentences.filter(Boolean).join(' ') || undefined;

async function inherits(file: string, project: Project): Promise<boolean> {
  try {
    const entries = await readEntries(readWorkspaceFile(file, project), file);
    return entries.some(({ path, value }) => path[0] === 'inherit' && value === true);
  } catch {
    return false; // Applying the file says what is wrong with it.
  }
}

const hidingWarning = (above: string) =>
  `This folder has its own .knack/config.yaml, so the rules and hooks of ${above} do not apply. ` +
  'To have both, add `inherit: true` to this one.';

/**
 * Lays the `nearest` file over the user's settings. It hides the repository's file `above` it, unless it inherits from
 * that. A bad file is left out.
 */
export async function applyWorkspaceConfig(
  nearest: string,
  above: string | undefined,
  own: Config,
  project: Project,
  trust: Trust,
): Promise<WorkspaceSettings> {
  const files = above && (await inherits(nearest, project)) ? [above, nearest] : [nearest];
  const hiding = above && !files.includes(above) ? hidingWarning(above) : undefined;
  const layers: Layer[] = [];
  let config = own;
  for (const file of files) {
    const layer = await applyFile(file, config, own, project, trust).catch((error) => ({
      config,
      problem: `The workspace's settings were not loaded. ${messageOf(error)}`,
    }));
    layers.push(layer);
    config = layer.config;
  }
  // A workspace's hooks are added last, because the schema has no place for their origin.
  const hooks = structuredClone(own.hooks);
  for (const [event, hook] of layers.flatMap((layer) => layer.hooks ?? [])) hooks[event].push(hook);
  const problem = joined(layers.map((layer) => layer.problem));
  const misplaced = layers.map((layer) => layer.misplaced);
  return {
    config: { ...config, hooks },
    demands: layers.flatMap(({ demand }) => demand ?? []),
    warning: joined([...layers.map(warningOf), ...misplaced, hiding]),
    unapplied: problem ? 'all' : layers.flatMap(({ waiting }) => waiting ?? []),
    problem: joined([problem, ...misplaced, hiding]),
  };
}
