import { type ErrorKind, KnackError, messageOf } from '../../config/errors.ts';
import { ModelFailure } from '../../models/failures.ts';

const TYPES: Record<number, string> = { 401: 'authentication_error', 403: 'permission_error', 429: 'rate_limit_error' };

/** A failure in the shape that OpenAI's clients read. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly param: string | null = null,
  ) {
    super(message);
  }

  get body() {
    const { message, status, param, code } = this;
    const type = TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'server_error');
    return { error: { message, type, param, code } };
  }
}

/** What a client sent, as an error may repeat it. */
export const quoted = (text: string) => JSON.stringify(text.slice(0, 100));

const BY_KIND: Record<ErrorKind, [status: number, code: string]> = {
  invalid: [400, 'invalid_request'],
  not_found: [404, 'not_found'],
  busy: [409, 'busy'],
  setup: [503, 'not_set_up'],
  failed: [500, 'failed'],
};

export function asApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  // The provider's own status would mislead: its 401 says nothing of the client's key.
  if (error instanceof ModelFailure) return new ApiError(502, 'provider_error', error.message);
  return new ApiError(...BY_KIND[error instanceof KnackError ? error.kind : 'failed'], messageOf(error));
}
