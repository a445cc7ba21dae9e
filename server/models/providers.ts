import { KnackError } from '../config/errors.ts';
import type { Api, ModelSettings } from '../config/schema.ts';
import type { Settings } from '../config/settings.ts';
import { validate } from '../config/validate.ts';
import { endpointSchema } from '../config/values.ts';
import type { Quirk } from '../store/facts.ts';
import { BUILTIN, BUILTIN_URL } from './builtin/provider.ts';

export interface Provider {
  title: string;
  baseUrl?: string;
  /** The variable that moves the endpoint. */
  urlEnv?: string;
  /** The path of an address that is given as a host alone. */
  path?: string;
  keyEnv: string;
  /** Another name for the key, which is read if only it is set. */
  otherKeyEnv?: string;
  /** The user's own server: it needs no key and costs nothing. */
  local?: boolean;
  /** Chat Completions, if absent. */
  api?: Api;
  /** The API at an address of the user's own, where that differs. */
  apiElsewhere?: Api;
  /** Known ahead, so that no request is spent on finding them out. */
  quirks?: Quirk[];
  /** The models that cache a prompt only when a Chat Completions request asks for it. */
  cachesOnRequest?: RegExp;
  /** What its list of models puts before each name. */
  listPrefix?: RegExp;
  hasNoList?: boolean;
}

/** With no provider chosen, the first whose variable is set is used, so new rows go after the old. */
export const PROVIDERS: Record<string, Provider> = {
  openai: {
    title: 'OpenAI',
    baseUrl: 'https://api.openai.com/v1',
    urlEnv: 'OPENAI_BASE_URL',
    keyEnv: 'OPENAI_API_KEY',
    api: 'responses',
    apiElsewhere: 'chat',
  },
  openrouter: {
    title: 'OpenRouter',
    baseUrl: 'https://openrouter.ai/api/v1',
    keyEnv: 'OPENROUTER_API_KEY',
    cachesOnRequest: /^~?anthropic\//,
  },
  ollama: {
    title: 'Ollama',
    baseUrl: 'http://127.0.0.1:11434/v1',
    urlEnv: 'OLLAMA_HOST',
    keyEnv: 'OLLAMA_API_KEY',
    local: true,
  },
  lmstudio: { title: 'LM Studio', baseUrl: 'http://127.0.0.1:1234/v1', keyEnv: 'LM_API_TOKEN', local: true },
  vllm: { title: 'vLLM', baseUrl: 'http://127.0.0.1:8000/v1', keyEnv: 'VLLM_API_KEY', local: true },
  llamacpp: { title: 'llama.cpp', baseUrl: 'http://127.0.0.1:8080/v1', keyEnv: 'LLAMA_API_KEY', local: true },
  anthropic: {
    title: 'Anthropic',
    baseUrl: 'https://api.anthropic.com/v1',
    urlEnv: 'ANTHROPIC_BASE_URL',
    path: '/v1',
    keyEnv: 'ANTHROPIC_API_KEY',
    api: 'messages',
  },
  gemini: {
    title: 'Google Gemini',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta/openai',
    keyEnv: 'GEMINI_API_KEY',
    quirks: ['signed_calls'],
    listPrefix: /^models\//,
  },
  deepseek: {
    title: 'DeepSeek',
    baseUrl: 'https://api.deepseek.com/v1',
    path: '/v1',
    keyEnv: 'DEEPSEEK_API_KEY',
    quirks: ['reasoning_on_every_reply'],
  },
  nous: { title: 'Nous Portal', baseUrl: 'https://inference-api.nousresearch.com/v1', keyEnv: 'NOUS_API_KEY' },
  azure: {
    title: 'Azure OpenAI',
    urlEnv: 'AZURE_OPENAI_ENDPOINT',
    path: '/openai/v1',
    keyEnv: 'AZURE_OPENAI_API_KEY',
    otherKeyEnv: 'AZURE_API_KEY',
    api: 'responses',
    // It lists what could be deployed, and a request names a deployment.
    hasNoList: true,
  },
  [BUILTIN]: { title: 'Built-in model', baseUrl: BUILTIN_URL, keyEnv: 'KNACK_BUILTIN_API_KEY', local: true },
  custom: { title: 'Another OpenAI-compatible server', keyEnv: 'KNACK_CUSTOM_API_KEY' },
};

export interface Endpoint {
  provider: string;
  api: Api;
  baseUrl: string;
  keyEnv: string;
  apiKey?: string;
  local: boolean;
  /** The provider's own hosted service, which needs a key and has known prices. */
  hosted: boolean;
}

export interface Route extends Endpoint {
  model: string;
  settings: ModelSettings;
}

export interface ModelChoice {
  provider: string;
  model: string;
  /** The user chose the provider too, so the choice outlasts a change of the default one. */
  pinned?: boolean;
}

const NO_MODEL =
  'No model is configured. Run `knack setup` in a terminal, or set KNACK_MODEL and OPENAI_API_KEY (and OPENAI_BASE_URL for another server).';

function chooseProvider({ config, env }: Settings): string | undefined {
  if (env.KNACK_PROVIDER) return env.KNACK_PROVIDER;
  if (env.KNACK_MODEL && env.OPENAI_BASE_URL) return 'openai';
  if (config.provider) return config.provider;
  const isSet = (variable?: string) => Boolean(variable && env[variable]);
  return Object.entries(PROVIDERS).find(([, { keyEnv, urlEnv }]) => isSet(keyEnv) || isSet(urlEnv))?.[0];
}

/** Ollama's variable is a host, with scheme and port optional. */
function ollamaUrl(host: string): string {
  if (host.includes('://')) return `${host.replace(/(\/v1)?\/*$/, '')}/v1`;
  return `http://${host}${/:\d+$/.test(host) ? '' : ':11434'}/v1`;
}

/** People paste the address of a host, or of one route. */
function baseOf(url: string, path = ''): string {
  const base = url.replace(/(\/chat\/completions|(?<=\/v1)\/(responses|messages))?\/*$/, '');
  return new URL(base).pathname === '/' ? base + path : base;
}

function keyVariable({ config, env }: Settings, provider: string): string {
  const { keyEnv = `${provider.toUpperCase().replace(/\W/g, '_')}_API_KEY`, otherKeyEnv } = PROVIDERS[provider] ?? {};
  return (
    config.providers[provider]?.key_env ?? (otherKeyEnv && env[otherKeyEnv] && !env[keyEnv] ? otherKeyEnv : keyEnv)
  );
}

export const knownProviders = ({ config }: Settings) => [
  ...new Set([PROVIDERS, config.providers].flatMap(Object.keys)),
];

/** Letter case does not count, and of two spellings the one in config.yaml wins. */
export function findProvider(settings: Settings, name: string): string | undefined {
  return knownProviders(settings).findLast((id) => id.toLowerCase() === name.toLowerCase());
}

export function resolveEndpoint(settings: Settings, name: string): Endpoint {
  const { config, env } = settings;
  const provider = findProvider(settings, name);
  if (!provider) {
    const where = env.KNACK_PROVIDER === name ? 'KNACK_PROVIDER' : '`provider` in config.yaml';
    throw new KnackError(
      'setup',
      `Unknown provider "${name}". Set ${where} to one of: ${knownProviders(settings).join(', ')}.`,
    );
  }
  const row = PROVIDERS[provider];
  const own = config.providers[provider];
  const moved = row?.urlEnv && env[row.urlEnv]?.trim();
  const url = moved
    ? validate(
        endpointSchema,
        provider === 'ollama' ? ollamaUrl(moved) : moved,
        (problem) => `${row.urlEnv}: ${problem}.`,
      )
    : (own?.base_url ?? row?.baseUrl);
  if (!url) {
    const variable = row?.urlEnv ? `${row.urlEnv}, or ` : '';
    throw new KnackError(
      'setup',
      `Set ${variable}providers.${provider}.base_url in config.yaml, or run \`knack setup\`.`,
    );
  }
  const baseUrl = baseOf(url, row?.path);
  const keyEnv = keyVariable(settings, provider);
  const local = row?.local ?? false;
  const apiKey = env[keyEnv]?.trim() || undefined;
  if (apiKey && !/^[\x20-\x7e]+$/.test(apiKey)) {
    throw new KnackError('setup', `${keyEnv} holds a character that no key has. Copy the key again.`);
  }
  const hosted = !local && baseUrl === row?.baseUrl;
  const api = own?.api ?? (moved || !hosted ? row?.apiElsewhere : undefined) ?? row?.api ?? 'chat';
  return { provider, api, baseUrl, keyEnv, apiKey, local, hosted };
}

export function assertHasKey<Checked extends Endpoint>(endpoint: Checked): Checked {
  const { provider, hosted, apiKey, keyEnv } = endpoint;
  if (hosted && !apiKey)
    throw new KnackError('setup', `${provider} needs a key. Run \`knack setup\` in a terminal, or set ${keyEnv}.`);
  return endpoint;
}

export function currentEndpoint(settings: Settings): Endpoint {
  const provider = chooseProvider(settings);
  if (!provider) throw new KnackError('setup', NO_MODEL);
  return assertHasKey(resolveEndpoint(settings, provider));
}

/** Undefined once the provider has been taken out of the settings. */
function pinnedEndpoint(settings: Settings, { provider, pinned }: ModelChoice): Endpoint | undefined {
  try {
    return pinned ? resolveEndpoint(settings, provider) : undefined;
  } catch {
    return undefined;
  }
}

/** Where model calls go. A session's own choice of model holds if it is pinned, or while the provider stays the same. */
export function resolveRoute(settings: Settings, choice?: ModelChoice): Route {
  const endpoint = (choice && pinnedEndpoint(settings, choice)) ?? currentEndpoint(settings);
  const chosen = choice?.provider === endpoint.provider ? choice.model : undefined;
  const model = chosen ?? (settings.env.KNACK_MODEL?.trim() || settings.config.model);
  if (!model) throw new KnackError('setup', NO_MODEL);
  return routeTo(settings, endpoint, model);
}

/** The settings under `PROVIDER:MODEL` lie over those under the model's name alone. */
export function routeTo({ config }: Settings, endpoint: Endpoint, model: string): Route {
  const under = (key: string) => (Object.hasOwn(config.models, key) ? config.models[key] : undefined);
  const settings = { ...under(model), ...under(`${endpoint.provider}:${model}`) };
  return { ...endpoint, api: settings.api ?? endpoint.api, model, settings };
}

/** The endpoint without any user name, password or query, for messages and stored keys. */
export function addressOf({ baseUrl }: Endpoint): string {
  const { protocol, host, pathname } = new URL(baseUrl);
  return `${protocol}//${host}${pathname}`;
}

export const routeKey = (route: Route) => `${addressOf(route)} ${route.model}`;

/** The variables that hold keys: those of the known providers, and those that the settings name. */
export function keyVariables(configured: Settings['config']['providers'] = {}): string[] {
  const named = Object.values(configured).flatMap(({ key_env }) => key_env ?? []);
  return [...Object.values(PROVIDERS).map(({ keyEnv }) => keyEnv), ...named];
}
