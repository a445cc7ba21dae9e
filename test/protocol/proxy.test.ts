import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { TLSSocket } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { certificateFor } from '../support/certificate.ts';
import { createRig, put } from '../support/rig.ts';

/** Loopback is never proxied, so the model needs a name. This keeps that name off the network. */
const RESOLVER = `const dns = require('node:dns');
const { lookup } = dns;
dns.lookup = (_name, ...rest) => lookup('127.0.0.1', ...rest);`;

/** A rig whose model is called model.test, and a proxy that leads only there. */
async function rigWithProxy(scheme) {
  const rig = await createRig();
  const target = { host: '127.0.0.1', port: new URL(rig.model.url).port };
  const certificate = scheme === 'https' ? certificateFor('model.test') : undefined;
  const proxy = { host: '', seen: [], tunnel };

  function tunnel(socket) {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const secure = new TLSSocket(socket, { isServer: true, key: certificate.key, cert: certificate.cert });
    const upstream = connect(target).on('error', () => {});
    secure
      .on('error', () => {})
      .pipe(upstream)
      .pipe(secure);
  }
  const server = createServer((incoming, response) => {
    const { method, headers, url } = incoming;
    proxy.seen.push(incoming);
    const forward = request({ ...target, method, headers, path: new URL(url).pathname }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(forward.on('error', () => response.destroy()));
  });
  server.on('connect', (incoming, socket) => {
    proxy.seen.push(incoming);
    proxy.tunnel(socket.on('error', () => {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  proxy.host = `127.0.0.1:${server.address().port}`;

  Object.assign(rig.env, {
    OPENAI_BASE_URL: `${scheme}://model.test:${target.port}/v1`,
    NODE_OPTIONS: `--require ${JSON.stringify(put(join(rig.root, 'resolver.cjs'), RESOLVER))}`,
    NODE_EXTRA_CA_CERTS: certificate?.path,
  });
  return { rig, proxy };
}

test('plain requests go through http_proxy with its password, unless NO_PROXY names the host', async () => {
  const { rig, proxy } = await rigWithProxy('http');
  rig.env.http_proxy = `http://me:p%40ss@${proxy.host}`;
  const editor = await rig.open();

  expect((await editor.prompt('One')).text).toBe('Done.');
  expect((await editor.prompt('Two')).text).toBe('Done.');
  const chats = proxy.seen.filter(({ method }) => method === 'POST');
  expect(chats.map(({ url }) => url)).toEqual(Array(2).fill(`${rig.env.OPENAI_BASE_URL}/chat/completions`));
  expect(chats[1].headers['proxy-authorization']).toBe(`Basic ${btoa('me:p@ss')}`);

  await editor.kill();
  proxy.seen = [];
  rig.env.NO_PROXY = 'example.test, model.test';
  expect((await (await rig.open()).prompt('Three')).text).toBe('Done.');
  expect(proxy.seen).toEqual([]);
});

test('secure requests are tunnelled through HTTPS_PROXY, which never sees the key', async () => {
  const { rig, proxy } = await rigWithProxy('https');
  rig.env.HTTPS_PROXY = proxy.host;
  const editor = await rig.open();

  expect((await editor.prompt('One')).text).toBe('Done.');
  expect((await editor.prompt('Two')).text).toBe('Done.');

  expect(proxy.seen[0]).toMatchObject({ method: 'CONNECT', url: new URL(rig.env.OPENAI_BASE_URL).host });
  expect(proxy.seen[0].headers.authorization).toBeUndefined();
  expect(rig.model.requests[0].headers.authorization).toBe(`Bearer ${rig.env.OPENAI_API_KEY}`);
});

test('a proxy that refuses is named without its password, and one that hangs can be cancelled', async () => {
  const { rig, proxy } = await rigWithProxy('https');
  rig.env.HTTPS_PROXY = `http://me:secret@${proxy.host}`;
  proxy.tunnel = (socket) => socket.end('HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n');
  const editor = await rig.open();

  const { message } = await editor.prompt('One').catch((error) => error);
  expect.soft(message).toContain(`through the proxy ${proxy.host}`);
  expect(message).not.toContain('secret');

  proxy.seen = [];
  proxy.tunnel = () => {};
  const turn = editor.prompt('Two');
  await expect.poll(() => proxy.seen).not.toEqual([]);
  await editor.cancel();
  expect((await turn).stopReason).toBe('cancelled');
});
