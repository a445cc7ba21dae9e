import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { indirect } from './calls.ts';
import { openForTools } from './editor.ts';
import { createRig, put } from './rig.ts';

export const fetchPage = (url, more = {}) => indirect('web_fetch', { url, ...more });
export const searchWeb = (query, more = {}) => indirect('web_search', { query, ...more });

export const serve =
  (type, body, headers = {}, status = 200) =>
  (response) =>
    response.writeHead(status, { 'content-type': type, ...headers }).end(body);
export const html = (body) => serve('text/html', body);
export const json = (value, status = 200) => serve('application/json', JSON.stringify(value), {}, status);
export const redirect = (location) => (response) => response.writeHead(302, { location }).end();

/** A server on loopback. `pages` answers by path, and `seen` holds each request with its `body`. */
export async function startSite(pages = {}, certificate = undefined) {
  const seen = [];
  async function answer(incoming, response) {
    const { method, url, headers } = incoming;
    seen.push({ method, url, headers, body: Buffer.concat(await incoming.toArray()).toString() });
    (pages[url.replace(/\?.*/, '')] ?? serve('text/plain', 'No such page', {}, 404))(response);
  }
  const server = certificate ? createSecureServer(certificate, answer) : createServer(answer);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  const at = (host) => `${certificate ? 'https' : 'http'}://${host}:${port}`;
  return { server, pages, seen, port, at, host: `127.0.0.1:${port}`, url: at('127.0.0.1') };
}

/** Stands in for DNS, so that no name leaves the machine. Each is on loopback, except those that start with `unknown`. */
const resolver = (log) => `const dns = require('node:dns');
function find(name) {
  if (name !== '127.0.0.1') require('node:fs').appendFileSync(${JSON.stringify(log)}, name + '\\n');
  if (name.startsWith('unknown')) throw Object.assign(new Error('Not found'), { code: 'ENOTFOUND' });
  return '127.0.0.1';
}
const { lookup } = dns;
dns.lookup = (name, ...rest) => lookup(find(name), ...rest);
dns.promises.lookup = async (name) => [{ address: find(name), family: 4 }];`;

/** A session with `web` as that section of its settings. `lookups()` gives the names that it has looked up. */
export async function openWeb(web = {}, { mode = '', ...options } = {}) {
  const rig = await createRig({ config: JSON.stringify({ web }), ...options });
  const log = join(rig.root, 'lookups');
  rig.env.NODE_OPTIONS = `--require ${JSON.stringify(put(join(rig.root, 'resolver.cjs'), resolver(log)))}`;
  const lookups = () => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []);
  const configure = (next) => rig.configure(JSON.stringify({ web: next }));
  return { rig, lookups, configure, ...(await openForTools(rig, { mode })) };
}
