import { type APIError, OpenAI } from 'openai';
import { isRecord } from '../config/validate.ts';
import { apiFetch } from './api-fetch.ts';
import { LONGEST_TIMER_MS, withoutHeadersIn } from './http.ts';
import type { Endpoint } from './providers.ts';

type BuiltRequest = Awaited<ReturnType<OpenAI['buildRequest']>>;

class CompatibleClient extends OpenAI {
  private readonly heads = new Map<string, BuiltRequest>();

  /** Each step posts to the same address with the same headers, so the SDK works those out once. */
  override async buildRequest(options: Parameters<OpenAI['buildRequest']>[0]): Promise<BuiltRequest> {
    const { method, path, body, signal } = options;
    if (method !== 'post') return super.buildRequest(options);
    const head = this.heads.get(path) ?? (await super.buildRequest({ ...options, body: {}, signal: undefined }));
    this.heads.set(path, head);
    return { ...head, req: { ...head.req, body: JSON.stringify(body), signal } };
  }

  /** Knack keeps its own time limits, so a request needs neither the SDK's timer nor a second signal. */
  override fetchWithTimeout(url: string | URL | Request, init: RequestInit = {}): Promise<Response> {
    return apiFetch(url, { ...init, method: init.method?.toUpperCase() });
  }

  /** The SDK keeps only the `error` field of a body, and Mistral, Gemini and vLLM put the reason elsewhere. */
  protected override makeStatusError(
    status: number,
    body: object,
    message: string | undefined,
    headers: Headers,
  ): APIError {
    const first: unknown = Array.isArray(body) ? body[0] : body;
    return super.makeStatusError(status, isRecord(first) && first.error ? first : { error: first }, message, headers);
  }
}

export function openAiClient({ provider, baseUrl, apiKey }: Endpoint): OpenAI {
  return new CompatibleClient({
    baseURL: baseUrl,
    apiKey: apiKey ?? 'unused',
    defaultHeaders: {
      ...(provider !== 'openai' && { ...withoutHeadersIn('OPENAI_CUSTOM_HEADERS'), Authorization: `Bearer ${apiKey}` }),
      ...(!apiKey && { Authorization: null }),
    },
    // The SDK reads these from the environment, and they are OpenAI's alone.
    ...(provider === 'openai' ? {} : { organization: null, project: null, adminAPIKey: null }),
    fetch: apiFetch,
    maxRetries: 0,
    timeout: LONGEST_TIMER_MS,
    logLevel: 'off',
  });
}
