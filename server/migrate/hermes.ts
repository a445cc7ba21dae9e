import { createHash } from 'node:crypto';
import { join, resolve } from 'node:path';
import { expandTilde } from '../config/home.ts';
import type { Api } from '../config/schema.ts';
import { parse } from '../config/yaml.ts';
import { EntryFile } from '../memory/entry-file.ts';
import { PROVIDERS } from '../models/providers.ts';
import type { SkillFiles } from '../store/skills.ts';
import { planSessions } from './hermes-sessions.ts';
import { Keys, NO_LOGINS } from './keys.ts';
import type { Plan } from './plan.ts';
import { planMemory, planSoul } from './prose.ts';
import { planSchedules, type Translation } from './schedules.ts';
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
  readFields,
  readText,
  readVariables,
  textOf,
  textsOf,
} from './source.ts';

const APIS: Record<string, Api> = {
  chat_completions: 'chat',
  codex_responses: 'responses',
  anthropic_messages: 'messages',
};
const SETTINGS = [
  '_config_version',
  'model',
  'providers',
  'custom_providers',
  'fallback_providers',
  'fallback_model',
  'mcp_servers',
  'command_allowlist',
  'approvals',
  'skills',
  'timezone',
];
const PROVIDER_KEYS = ['name', 'base_url', 'api', 'url', 'api_key', 'key_env', 'api_mode', 'transport'];
const SERVER_KEYS = [
  'command',
  'args',
  'env',
  'cwd',
  'url',
  'headers',
  'transport',
  'auth',
  'enabled',
  'timeout',
  'connect_timeout',
  'tools',
];
const HANDLED = /^(config\.yaml|\.env|soul\.md|memories|skills|cron|state\.db.*)$/i;
const REASONS: [RegExp, string][] = [
  [/^(auth\.json|mcp-tokens|.*oauth.*)$/, NO_LOGINS],
  [/^profiles$/, 'each profile is a home of its own: name one with --from'],
  [/^(hooks|plugins|scripts)$/, 'it is code for Hermes'],
];

function planModels(plan: Plan, config: Fields, settings: SettingsImport): void {
  const declare = (name: string, fields: Fields) => {
    const url = textOf(fields.base_url ?? fields.api ?? fields.url);
    const variable = textOf(fields.key_env);
    const api =
      APIS[
        textOf(fields.api_mode ?? fields.transport) ??
          (name === 'anthropic' ? 'anthropic_messages' : 'chat_completions')
      ];
    if (url) settings.provider({ name, url, api, key: textOf(fields.api_key) ?? (variable && `\${${variable}}`) });
    else plan.leave('model', `provider ${name}`, 'it has no base_url');
    leaveSettings(plan, `provider ${name}: `, fields, [...PROVIDER_KEYS, 'provider', 'default', 'model']);
  };
  for (const [name, fields] of Object.entries(fieldsOf(config.providers))) declare(name, fieldsOf(fields));
  for (const fields of listOf(config.custom_providers).map(fieldsOf)) declare(textOf(fields.name) ?? 'unnamed', fields);
  const named = (fields: Fields, suffix = '') => {
    const [model, url, given = 'auto'] = [fields.default ?? fields.model, fields.base_url, fields.provider].map(textOf);
    if (!model) return [];
    const host = url?.match(/^https:\/\/([^/]+)/)?.[1];
    // Hermes also writes down the address of a hosted provider.
    const usual = Object.entries(PROVIDERS).find(([, { baseUrl }]) => host && baseUrl?.startsWith(`https://${host}/`));
    if (usual || !url || /^custom:|codex|copilot|oauth/.test(given)) {
      const provider = usual?.[0] ?? (given === 'auto' ? 'openrouter' : given);
      const key = textOf(fields.api_key);
      const keyEnv = PROVIDERS[provider]?.keyEnv;
      if (key && keyEnv) settings.keys.literal(keyEnv, settings.keys.expand(key));
      leaveSettings(plan, `model ${model}: `, fields, [
        'provider',
        'default',
        'model',
        'base_url',
        keyEnv ? 'api_key' : '',
      ]);
      return [{ provider, model }];
    }
    const provider = (given === 'auto' ? 'custom' : given) + suffix;
    declare(provider, fields);
    return [{ provider, model }];
  };
  const [main] = named(typeof config.model === 'string' ? { model: config.model } : fieldsOf(config.model));
  const fallbacks = [...listOf(config.fallback_providers), ...listOf(config.fallback_model)];
  settings.models(
    main,
    fallbacks.flatMap((each, index) => named(fieldsOf(each), `-fallback-${index + 1}`)),
  );
}

function planServers(plan: Plan, config: Fields, settings: SettingsImport): void {
  for (const [name, value] of Object.entries(fieldsOf(config.mcp_servers))) {
    const server = fieldsOf(value);
    settings.server(name, server, {
      type: server.transport === 'sse' ? 'sse' : undefined,
      enabled: /^(false|no|off|0)$/i.test(String(server.enabled)) ? false : undefined,
      timeout_seconds: server.timeout,
      connect_timeout_seconds: server.connect_timeout,
      tools: toolFilterOf(server),
    });
    leaveSettings(plan, `mcp_servers.${name}.`, server, SERVER_KEYS);
  }
}

/** In Hermes, `include` wins. */
function toolFilterOf(server: Fields) {
  const include = textsOf(dig(server, 'tools', 'include'));
  if (include.length > 0) return { include };
  const exclude = textsOf(dig(server, 'tools', 'exclude'));
  return exclude.length > 0 ? { exclude } : undefined;
}

/** Knack's rule `WORDS` covers both `WORDS` and `WORDS *`, so Hermes must allow both. */
function planRules(plan: Plan, config: Fields, settings: SettingsImport): void {
  const denied = textsOf(dig(config, 'approvals', 'deny'));
  const isPlain = (glob: string) => /^[\w./][\w./:=@* -]*$/.test(glob);
  for (const glob of denied) {
    if (isPlain(glob)) settings.rule('deny', glob.replace(/ \*$/, ''), 'Knack matches it word by word');
    else plan.leave('rule', `deny ${glob}`, 'Knack matches words, not patterns. Restate it in permissions.deny');
  }
  const allowed = new Set(textsOf(config.command_allowlist));
  const allowsAlone = (words: string) =>
    [...allowed].some((glob) => glob === words || (glob.endsWith('*') && words.startsWith(glob.slice(0, -1))));
  // A deny rule was an exception, and Knack's reading of it may be narrower.
  const isExcepted = (words: string) =>
    denied.some(
      (rule) =>
        !isPlain(rule) ||
        /^[^ ]*\*/.test(rule) ||
        rule.toLowerCase().split(' ')[0] === words.toLowerCase().split(' ')[0],
    );
  for (const glob of allowed) {
    if (allowed.has(`${glob} *`)) continue; // The two are one rule.
    const words = glob.match(/^([\w./][\w./:=@-]*(?: [\w./:=@-]+)*)(?: |(?<=\w))\*$/)?.[1];
    const leave = (reason: string) => plan.leave('rule', `allow ${glob}`, reason);
    if (!words) leave("Knack's rules are first words with any arguments, so none says only this");
    else if (isExcepted(words)) leave('a deny rule may limit it, so alone it could allow more');
    else if (!allowsAlone(words))
      leave(`Knack would also allow \`${words}\` alone. To accept that, add \`- ${words}\` to permissions.allow`);
    else settings.rule('allow', words);
  }
  leaveSettings(plan, 'approvals.', config.approvals, ['deny']);
}

/** As Hermes computes it for `.bundled_manifest`: Python sorts paths part by part. */
function stockHash(files: SkillFiles): string {
  const hash = createHash('md5');
  const order = (name: string) => name.replaceAll('/', '\0');
  for (const [name, { bytes }] of [...files].sort(([a], [b]) => (order(a) < order(b) ? -1 : 1)))
    hash.update(join(name)).update(bytes);
  return hash.digest('hex');
}

function planOwnSkills(plan: Plan, config: Fields): void {
  const manifest = join(plan.source, 'skills', '.bundled_manifest');
  const stock = new Set(plan.attempt('skill', manifest, () => readText(manifest).split('\n')));
  const disabled = textsOf(dig(config, 'skills', 'disabled'));
  const shelves = ['skills', ...textsOf(dig(config, 'skills', 'external_dirs'))];
  planSkills(
    plan,
    shelves.map((shelf) => resolve(plan.source, expandTilde(shelf))),
    (name, files) => {
      if (disabled.includes(name)) return 'it is disabled in Hermes';
      return stock.has(name) || stock.has(`${name}:${stockHash(files)}`)
        ? 'it came with Hermes, and is unchanged'
        : undefined;
    },
  );
  leaveRest(plan, join(plan.source, 'skills'), /^(?!\.archive$)/, [[/./, 'these skills were retired']]);
  leaveSettings(plan, 'skills.', config.skills, ['disabled', 'external_dirs']);
}

function timingOf({ kind, run_at, minutes, expr }: Fields) {
  if (kind === 'interval') return { every: `${minutes}m` };
  return kind === 'once' ? { at: textOf(run_at) } : { cron: textOf(expr) };
}

function translateJob(job: Fields, timezone: string | undefined): Translation {
  if (job.script || job.no_agent) return 'it runs a script, and a schedule runs only a prompt';
  if (job.state === 'completed') return 'it has finished';
  const skills = textsOf(job.skills ?? job.skill).map((name) => `Use the skill ${name}.`);
  return {
    entry: {
      ...timingOf(fieldsOf(job.schedule)),
      timezone,
      folder: textOf(job.workdir),
      prompt: [...skills, textOf(job.prompt)].join('\n').trim(),
    },
    losses: [
      job.model && 'model',
      job.deliver && job.deliver !== 'local' && 'delivery to a chat',
      dig(job, 'schedule', 'kind') !== 'once' && dig(job, 'repeat', 'times') && 'limit on runs',
      textsOf(job.context_from).length > 0 && 'context from other jobs',
    ],
  };
}

export function planHermes(plan: Plan): void {
  const { source } = plan;
  const keys = new Keys(plan, readVariables(plan));
  const configPath = join(source, 'config.yaml');
  const jobsPath = join(source, 'cron', 'jobs.json');
  plan.secrets.learnFiles([configPath, join(source, 'auth.json'), join(source, '.anthropic_oauth.json')]);
  plan.attempt('key', 'mcp-tokens', () => plan.secrets.learnFolder(join(source, 'mcp-tokens')));
  const asYaml = (text: string) => parse(text, { merge: true, uniqueKeys: false, logLevel: 'error' });
  const config = plan.attempt('other', configPath, () => readFields(configPath, asYaml)) ?? {};
  const settings = new SettingsImport(plan, keys);
  planModels(plan, config, settings);
  planServers(plan, config, settings);
  planRules(plan, config, settings);
  keys.finish();

  const isStock = (text: string) =>
    /^(You are Hermes Agent, .*investigations\.|# Hermes Agent Persona\s+<!--[^>]*-->)$/.test(text);
  planSoul(plan, pathIn(source, 'SOUL.md'), isStock);
  for (const target of ['user', 'memory'] as const) {
    const path = pathIn(join(source, 'memories'), `${target.toUpperCase()}.md`);
    planMemory(plan, target, path, () => new EntryFile(path).texts);
  }
  planOwnSkills(plan, config);
  // Hermes also reads a bare list.
  const asJobs = (text: string) => JSON.parse(text.trimStart().startsWith('[') ? `{"jobs":${text}}` : text);
  const jobs = plan.attempt('schedule', jobsPath, () => readFields(jobsPath, asJobs).jobs);
  planSchedules(plan, listOf(jobs), (job) => translateJob(job, textOf(config.timezone)));
  planSessions(plan);
  leaveSettings(plan, '', config, SETTINGS);
  leaveRest(plan, join(source, 'memories'), /^(memory|user)\.md(\.lock)?$/i, []);
  leaveRest(plan, join(source, 'cron'), /^(jobs\.json|\..*)$/, []);
  leaveRest(plan, source, HANDLED, REASONS);
}
