/** Front doors turn these into their own error codes. */
export type ErrorKind = 'invalid' | 'not_found' | 'busy' | 'setup' | 'failed';

/** A failure that the user or the model can act on. Its message names the cause and the remedy. */
export class KnackError extends Error {
  constructor(
    readonly kind: ErrorKind,
    message: string,
  ) {
    super(message);
  }
}

/** A full disk can stop any write, so its remedy is given here. Running out of file watchers has the same code. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const isDiskFull = /^(ENOSPC: no space left|EDQUOT)/.test(error.message);
  return isDiskFull ? `The disk is full (${error.message}). Free some space, and try again` : error.message;
}

export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}

export function isMissing(error: unknown): boolean {
  return codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR';
}
