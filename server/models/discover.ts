import { valueAt } from '../config/validate.ts';
import { apiFetch } from './api-fetch.ts';
import { explainFailure } from './failures.ts';
import { records } from './fields.ts';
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

interface SizeSource {
  path: string;
  read(body: unknown, model: string): unknown;
}

/** A route that lists the models under the key `list`, each with its name and its size. */
function inListing(path: string, keys: Record<'list' | 'name' | 'size', string>): SizeSource {
  return {
    path,
    read(body, model) {
      const names = [model, `${model}:latest`];
      return records(valueAt(body, keys.list)).find((entry) => names.includes(String(entry[keys.name])))?.[keys.size];
    },
  };
}

const AS_VLLM = inListing('models', { list: 'data', name: 'id', size: 'max_model_len' });

/** Where each local server tells the context size that it is running with, which may be far below the model's. */
const LOADED_SIZE: Record<string, SizeSource> = {
  ollama: inListing('../api/ps', { list: 'models', name: 'name', size: 'context_length' }),
  llamacpp: { path: '../props', read: (body) => valueAt(body, 'default_generation_settings', 'n_ctx') },
  vllm: AS_VLLM,
  builtin: AS_VLLM,
  lmstudio: inListing('../api/v0/models', { list: 'data', name: 'id', size: 'loaded_context_length' }),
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
  return valueAt(await probe(route, '../props'), 'chat_template_caps', 'supports_tools') === false;
}
