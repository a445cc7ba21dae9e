import type { Environment } from '../config/home.ts';

/** A proxy cannot reach a server on the user's own machine. OLLAMA_HOST is often 0.0.0.0. */
const LOOPBACK = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/;

/** The proxy for a URL, reading the variables as curl does: a name in NO_PROXY also covers its subdomains. */
export function proxyFor(url: URL, env: Environment): string | undefined {
  if (LOOPBACK.test(url.hostname)) return undefined;
  const variable = (name: string) => env[name] || env[name.toUpperCase()];
  const isSecure = url.protocol === 'https:';
  const proxy = variable(isSecure ? 'https_proxy' : 'http_proxy');
  if (!proxy) return undefined;
  const names = [url.hostname, `${url.hostname}:${url.port || (isSecure ? 443 : 80)}`];
  const isExempt = (entry: string) =>
    entry === '*' || names.some((name) => `.${name}`.endsWith(`.${entry.replace(/^\*?\./, '')}`));
  const exemptions =
    variable('no_proxy')
      ?.toLowerCase()
      .split(/[\s,]+/) ?? [];
  if (exemptions.some(isExempt)) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}
