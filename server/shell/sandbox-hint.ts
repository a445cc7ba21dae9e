const NO_NETWORK =
  /ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|network is unreachable|resolve (host|proxy)|name resolution|dial tcp|connection refused|(failed to|could ?n.t) connect|fetch failed|failed to download/i;
/** Node's recursive `mkdir` reports a read-only parent as ENOENT. */
const NO_ACCESS =
  /read-only file system|EROFS|EACCES|EPERM|EBUSY|permission denied|not permitted|resource busy|docker daemon|unsupported file type|no such file or directory, mkdir/i;
/** A pipeline into `tail` succeeds whatever happened before it, so these count with any exit code. */
const TELLTALE = /EAI_AGAIN|ENETUNREACH|EROFS|: (read-only file system|network is unreachable)|could not resolve host/i;

/** What to tell the model if a confined command's output looks as if the sandbox got in its way. */
export function sandboxHint(output: string, hasNetwork: boolean, hasFailed: boolean, place = 'sandbox'): string {
  if (!hasFailed && !TELLTALE.test(output)) return '';
  const again = (need: string) => `run this again with needs: "${need}", and the user is asked.`;
  if (!hasNetwork && NO_NETWORK.test(output))
    return `[The ${place} has no network, not even to a background job. If that is needed, ${again('network')}]`;
  if (!NO_ACCESS.test(output)) return '';
  const bounds = 'hides secrets, and allows writes only to the workspace and $TMPDIR, not to git hooks or config';
  const lasting = 'For a cache that every run writes, suggest that they add its folder to sandbox.writable.';
  return `[The ${place} ${bounds}. If more is needed, ${again('host')} ${lasting}]`;
}
