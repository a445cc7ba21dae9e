import { isRecord } from '../config/validate.ts';
import { apiFetch } from './api-fetch.ts';
import { explainFailure } from './failures.ts';
import { openAiClient } from './openai-client.ts';
import { type Endpoint, PROVIDERS, type Route } from './providers.ts';

const PROBE_TIMEOUT_MS = 1500;

async function listedBy(endpoint: Endpoint, signal: AbortSignal): Promise<{ id: unknown }[]> {
  if (endpoint.api !== 'messages') return (await openAiClient(endpoint).models.list({ signal })).data;
  const { anthropicClient, rethrowAsOpenAi } = await import('./anthropic-client.ts');
  return (await anthropicClient(endpoint).models.list({ limit: 1000 }, { signal }).catch(rethrowAsOpenAi)).data;
}

export async function listModels(endpoint: Endpoint, timeoutMs = 10_000): Promise<string[]> {
  const { hasNoList, listPrefix = /^/ } = PROVIDERS[endpoint.provider] ?? {};
  if (hasNoList) return [];
  try {
    const listed = await listedBy(endpoint, AbortSignal.timeout(timeoutMs));
    return listed.flatMap(({ id }) => (typeof id === 'string' ? id.replace(listPrefix, '') : [])).sort();
  } catch (error) {
    throw explainFailure(error, endpoint);
  }
}

const field = (value: unknown, key: string) => (isRecord(value) ? value[key] : undefined);

function entryFor(list: unknown, key: string, model: string): unknown {
  return Array.isArray(list)
    ? list.find((item) => [model, `${model}:latest`].includes(String(field(item, key))))
    : undefined;
}

/** Where each local server tells the context size that it is running with, which may be far below the model's. */
const LOADED_SIZE: Record<string, { path: string; read(body: unknown, model: string): unknown }> = {
  ollama: {
    path: '../api/ps',
    read: (body, model) => field(entryFor(field(body, 'models'), 'name', model), 'context_length'),
  },
  llamacpp: { path: '../props', read: (body) => field(field(body, 'default_generation_settings'), 'n_ctx') },
  vllm: { path: 'models', read: (body, model) => field(entryFor(field(body, 'data'), 'id', model), 'max_model_len') },
  builtin: {
    path: 'models',
    read: (body, model) => field(entryFor(field(body, 'data'), 'id', model), 'max_model_len'),
  },
  lmstudio: {
    path: '../api/v0/models',
    read: (body, model) => field(entryFor(field(body, 'data'), 'id', model), 'loaded_context_length'),
  },
};

async function probe({ baseUrl, apiKey }: Endpoint, path: string): Promise<unknown> {
  try {
    const headers = apiKey ? { authorization: `Bearer ${apiKey}` } : undefined;
    const response = await apiFetch(new URL(path, `${baseUrl}/`), {
      headers,
      signal: AbortSignal.timeout(PROBE_TIMEOUT_MS),
    });
    return await response.json();
  } catch {
    return undefined; // Older versions of these servers lack the route.
  }
}

export async function loadedContextSize(route: Route, server = route.provider): Promise<number | undefined> {
  const source = LOADED_SIZE[server];
  const size = source?.read(await probe(route, source.path), route.model);
  return typeof size === 'number' && Number.isInteger(size) && size > 0 ? size : undefined;
}

/** llama.cpp drops the tool list without a word when the model's chat template has no place for it. */
export async function ignoresTools(route: Route): Promise<boolean> {
  if (route.provider !== 'llamacpp') return false;
  return field(field(await probe(route, '../props'), 'chat_template_caps'), 'supports_tools') === false;
}
