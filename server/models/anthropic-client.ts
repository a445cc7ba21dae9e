import { Anthropic, APIError as AnthropicError } from '@anthropic-ai/sdk';
import { APIError } from 'openai';
import { isRecord } from '../config/validate.ts';
import { apiFetch } from './api-fetch.ts';
import { LONGEST_TIMER_MS, withoutHeadersIn } from './http.ts';
import type { Endpoint } from './providers.ts';

export function anthropicClient({ provider, baseUrl, apiKey, hosted }: Endpoint): Anthropic {
  return new Anthropic({
    baseURL: baseUrl.replace(/\/v1$/, ''),
    // Without a key of its own, the SDK would look for the user's Anthropic login.
    apiKey: apiKey ?? 'unused',
    defaultHeaders: {
      ...(provider !== 'anthropic' && {
        ...withoutHeadersIn('ANTHROPIC_CUSTOM_HEADERS'),
        Authorization: `Bearer ${apiKey}`,
      }),
      // The SDK sends a bearer token, and some other servers know only the older header.
      ...(apiKey ? !hosted && { 'x-api-key': apiKey } : { Authorization: null }),
    },
    fetch: apiFetch,
    maxRetries: 0,
    timeout: LONGEST_TIMER_MS,
    logLevel: 'off',
    openTelemetry: false,
  });
}

/** Throws a refusal in the form of OpenAI's SDK, so that one function explains the failures of every API. */
export function rethrowAsOpenAi(error: unknown): never {
  if (!(error instanceof AnthropicError) || error.status === undefined) throw error;
  const body: unknown = error.error;
  const reason = isRecord(body) && isRecord(body.error) ? body.error : body;
  throw new APIError(
    error.status,
    isRecord(reason) ? reason : undefined,
    error.message.replace(/^\d+ /, ''),
    error.headers,
  );
}
