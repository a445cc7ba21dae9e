import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { expandTilde } from '../config/home.ts';
import { namesIn } from '../config/listing.ts';
import type { Api } from '../config/schema.ts';
import { Keys, NO_LOGINS } from './keys.ts';
import { readConfig } from './openclaw-config.ts';
import { planApprovals, planJobs } from './openclaw-state.ts';
import { isStock } from './openclaw-stock.ts';
import type { Plan } from './plan.ts';
import { entriesOfMarkdown, planMemory, planNote, planSoul } from './prose.ts';
import { SettingsImport } from './settings.ts';
import { planSkills } from './skills.ts';
import {
  dig,
  type Fields,
  fieldsOf,
  leaveRest,
  leaveSettings,
  listOf,
  pathIn,
  readText,
  readVariables,
  textOf,
  textsOf,
} from './source.ts';

const APIS: Record<string, Api> = {
  'openai-completions': 'chat',
  ollama: 'chat',
  'openai-responses': 'responses',
  'anthropic-messages': 'messages',
};
const SERVER_KEYS = ['command', 'args', 'env', 'cwd', 'url', 'headers', 'transport', 'auth', 'enabled', 'toolFilter'];
const HANDLED = /^((openclaw|clawdbot|moltbot)\.json|\.env|workspace|skills|cron|state|exec-approvals\.json)$/;
const REASONS: [RegExp, string][] = [
  [/^credentials$/, NO_LOGINS],
  [/^agents$/, "OpenClaw's sessions and stored logins are not imported"],
  [/^workspace-/, 'only the default agent is imported'],
];
const WORKSPACE_REASONS: [RegExp, string][] = [
  [/^(agents|tools|identity)\.md$/i, 'Knack reads it where it is, when you work in that folder'],
  [/^heartbeat\.md$/i, '`knack cron heartbeat` in that folder switches it on'],
  [/./, 'it stays in the workspace'],
];

/** A secret is a literal, a `${VARIABLE}`, or a reference to where it is kept. */
const secretOf = (value: unknown) => (dig(value, 'source') === 'env' ? `\${${dig(value, 'id')}}` : textOf(value));

function planModels(plan: Plan, config: Fields, choice: unknown, settings: SettingsImport): void {
  for (const [name, value] of Object.entries(fieldsOf(dig(config, 'models', 'providers')))) {
    const { baseUrl, api, apiKey } = fieldsOf(value);
    const given = textOf(baseUrl);
    const key = secretOf(apiKey);
    if (apiKey && !key) plan.leave('key', name, 'it is kept in a file or comes from a command');
    const url = api === 'ollama' ? given?.replace(/(\/v1)?\/*$/, '/v1') : given;
    if (url) settings.provider({ name, url, api: APIS[textOf(api) ?? 'openai-completions'], key });
    else plan.leave('model', `provider ${name}`, 'it has no baseUrl');
    leaveSettings(plan, `models.providers.${name}.`, value, ['baseUrl', 'api', 'apiKey']);
  }
  const aliases = Object.entries(fieldsOf(dig(config, 'agents', 'defaults', 'models')));
  const named = (given: string) => {
    const name = aliases.find(([, each]) => dig(each, 'alias') === given)?.[0] ?? given;
    const [, provider = 'unknown', model = name] = name.match(/^([^/]+)\/(.+)/) ?? [];
    return { provider, model };
  };
  const main = textOf(dig(choice, 'primary') ?? choice);
  settings.models(main ? named(main) : undefined, textsOf(dig(choice, 'fallbacks')).map(named));
}

function planServers(plan: Plan, config: Fields, settings: SettingsImport): void {
  for (const [name, value] of Object.entries(fieldsOf(dig(config, 'mcp', 'servers')))) {
    const server = fieldsOf(value);
    settings.server(name, server, {
      type: server.transport === 'sse' ? 'sse' : undefined,
      enabled: server.enabled === false ? false : undefined,
      tools: server.toolFilter,
    });
    leaveSettings(plan, `mcp.servers.${name}.`, server, SERVER_KEYS);
  }
}

function planWorkspace(plan: Plan, workspace: string): void {
  planSoul(plan, pathIn(workspace, 'SOUL.md'), (text) => entriesOfMarkdown(text).every(isStock));
  for (const target of ['user', 'memory'] as const) {
    const path = pathIn(workspace, `${target.toUpperCase()}.md`);
    planMemory(plan, target, path, () => entriesOfMarkdown(readText(path)).filter((entry) => !isStock(entry)));
  }
  const notes = pathIn(workspace, 'memory');
  for (const name of plan.attempt('memory', notes, () => namesIn(notes)) ?? [])
    if (/\.md$/i.test(name)) planNote(plan, join(notes, name), name);
  leaveRest(plan, notes, /\.md$/i, [[/./, 'only the Markdown files directly in memory/ are notes']]);
  leaveRest(plan, workspace, /^((soul|user|memory)\.md|memory|skills|\.agents|\.git)$/i, WORKSPACE_REASONS);
}

export function planOpenClaw(plan: Plan): void {
  const { source } = plan;
  const config = readConfig(plan);
  const inline = Object.entries({ ...fieldsOf(config.env), ...fieldsOf(dig(config, 'env', 'vars')) });
  const variables = Object.fromEntries(
    inline.flatMap(([name, value]) => (typeof value === 'string' ? [[name, value]] : [])),
  );
  const keys = new Keys(plan, { ...variables, ...readVariables(plan) });
  const { defaults, list, entries } = fieldsOf(config.agents);
  const agents: Fields[] = [
    ...listOf(list).map(fieldsOf),
    ...Object.entries(fieldsOf(entries)).map(([id, each]) => ({ ...fieldsOf(each), id })),
  ];
  const chosen = agents.find((each) => each.default) ?? agents.find(({ id }) => id === 'main') ?? agents[0];
  const agent = { ...fieldsOf(defaults), ...chosen };
  const id = textOf(agent.id) ?? 'main';
  const folderAt = (path: string) => resolve(source, expandTilde(keys.expand(path)));
  const workspace = folderAt(textOf(agent.workspace) ?? 'workspace');
  for (const folder of ['credentials', join('agents', id, 'agent')])
    plan.attempt('key', folder, () => plan.secrets.learnFolder(join(source, folder)));

  const settings = new SettingsImport(plan, keys);
  planModels(plan, config, agent.model, settings);
  planServers(plan, config, settings);
  planApprovals(plan, config, agent, settings);
  keys.finish();
  planWorkspace(plan, workspace);
  const shelves = [
    join(workspace, 'skills'),
    join(workspace, '.agents', 'skills'),
    join(homedir(), '.agents', 'skills'),
    join(source, 'skills'),
    join(source, 'agents', id, 'agent', 'workshop-skills'),
    ...textsOf(dig(config, 'skills', 'load', 'extraDirs')).map(folderAt),
  ];
  planSkills(plan, shelves, (name) =>
    dig(config, 'skills', 'entries', name, 'enabled') === false ? 'it is disabled in OpenClaw' : undefined,
  );
  planJobs(plan, id, workspace);

  for (const other of agents.filter((each) => each !== chosen))
    plan.leave('other', `agent ${other.id}`, 'only the default agent is imported');
  leaveSettings(plan, 'agents.defaults.', defaults, ['model', 'workspace']);
  leaveSettings(plan, `agent ${id}: `, chosen, ['id', 'default', 'model', 'workspace']);
  leaveSettings(plan, 'models.', config.models, ['providers']);
  leaveSettings(plan, 'mcp.', config.mcp, ['servers']);
  leaveSettings(plan, 'skills.load.', dig(config, 'skills', 'load'), ['extraDirs']);
  leaveSettings(plan, 'skills.', config.skills, ['load']);
  leaveSettings(plan, '', config, ['meta', 'wizard', '$schema', 'agents', 'models', 'mcp', 'env', 'skills']);
  leaveRest(plan, join(source, 'cron'), /^jobs\.json$/, []);
  leaveRest(plan, join(source, 'state'), /-(wal|shm)$/, [[/^openclaw\.sqlite$/, 'only its jobs and allow rules come']]);
  leaveRest(plan, source, HANDLED, REASONS);
}
