import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { latch } from '../support/model.ts';
import { createRig } from '../support/rig.ts';
import { KEY, startServer, user } from '../support/serve.ts';

const CHAT = '/v1/chat/completions';
const failure = (status, code, words) => ({ status, error: { code, message: expect.stringContaining(words) } });

test('it does not start without a key, a model or a free port', async () => {
  const rig = await createRig();
  const refused = (words) => ({ code: 1, stdout: '', stderr: expect.stringContaining(words) });
  expect(await rig.knack(['serve', '--port', '0'])).toEqual(refused('KNACK_API_KEY is not set'));
  rig.env.KNACK_API_KEY = KEY;
  expect(await rig.knack(['serve', '--port', new URL(rig.model.url).port])).toEqual(refused('it is in use'));
  expect(await rig.knack(['serve', '--port', '70000'])).toEqual(refused('0 to 65535'));
  expect(await rig.knack(['serve', '--allow-origin', '*'])).toEqual(refused('Give one origin'));
  rig.env.KNACK_MODEL = undefined;
  expect(await rig.knack(['serve', '--port', '0'])).toEqual(refused('model'));
});

test('every request needs the key, a known Host, and no foreign Origin', async () => {
  const origin = 'http://localhost:3000';
  const { send, url, model } = await startServer({
    flags: ['--allow-origin', `${origin}/`, '--allow-host', 'Box.test'],
  });
  const body = JSON.stringify({ model: 'knack', messages: [user('Hi')] });
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/v1$/);
  for (const [headers, expected] of [
    [{ authorization: undefined }, failure(401, 'invalid_api_key', 'missing')],
    [{ authorization: `Bearer ${KEY}x` }, failure(401, 'invalid_api_key', 'wrong')],
    [{ host: 'localhost.example.test' }, failure(403, 'host_not_allowed', '--allow-host')],
    [{ origin: 'http://localhost:3001' }, failure(403, 'origin_not_allowed', '--allow-origin')],
    [{ origin: 'null' }, failure(403, 'origin_not_allowed', '"null"')],
  ]) {
    expect(await send('GET', '/v1/models', { headers })).toMatchObject(expected);
    const answer = await send('POST', CHAT, { headers, body });
    expect(answer).toMatchObject(expected);
    expect(answer.headers).not.toHaveProperty('access-control-allow-origin');
  }
  expect(model.requests).toEqual([]);

  for (const host of ['LOCALHOST:1234', 'box.test'])
    expect((await send('GET', '/v1/models', { headers: { host } })).status).toBe(200);
  const asking = { origin, authorization: undefined, 'access-control-request-headers': 'authorization,x-stainless-os' };
  expect(await send('OPTIONS', CHAT, { headers: asking })).toMatchObject({
    status: 204,
    headers: { 'access-control-allow-origin': origin, 'access-control-allow-headers': 'authorization,x-stainless-os' },
  });
  expect(await send('POST', CHAT, { headers: { origin }, body })).toMatchObject({
    status: 200,
    headers: { 'access-control-allow-origin': origin },
  });
});

test('a malformed request is told what is wrong with it, and the server goes on', async () => {
  const { send, ask, model } = await startServer();
  const messages = [user('Hi')];
  const picture = (url) => ({ messages: [user([{ type: 'image_url', image_url: { url } }])] });
  for (const [body, expected] of [
    ['{"messages": [', failure(400, 'invalid_json', 'not JSON')],
    [[], failure(400, 'invalid_request', 'expected object')],
    [{ model: 'knack' }, failure(400, 'invalid_request', 'messages')],
    [{ messages: [user('Hi'), { role: 'robot', content: 'x' }] }, failure(400, 'invalid_request', 'messages.1.role')],
    [{ messages: [user(7)] }, failure(400, 'invalid_request', 'messages.0.content')],
    [{ messages: [user(' ')] }, failure(400, 'invalid_request', 'no user message')],
    [{ messages: Array(5001).fill(user('Hi')) }, failure(400, 'invalid_request', '5000')],
    [{ messages: [user('word '.repeat(400_000))] }, failure(400, 'invalid_request', '1 MB')],
    [{ messages, n: 2 }, failure(400, 'invalid_request', 'n: expected 1')],
    [{ messages, model: 'gpt-4o' }, failure(404, 'model_not_found', 'Use "knack"')],
    [picture('file:///a.png'), failure(400, 'unsupported_content', 'messages.0.content.0')],
  ]) {
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    expect(await send('POST', CHAT, { body: text })).toMatchObject(expected);
  }
  expect(await send('GET', CHAT)).toMatchObject(failure(405, 'method_not_allowed', 'Use POST'));
  expect(await send('POST', '/chat/completions')).toMatchObject(failure(404, 'unknown_url', 'ends in /v1'));

  const huge = 'x'.repeat(17 * 1024 * 1024);
  await expect(ask([user(huge)])).rejects.toMatchObject({ status: 413, code: 'request_too_large' });
  const unannounced = await send('POST', CHAT, { headers: { 'transfer-encoding': 'chunked' }, body: huge });
  expect(unannounced).toMatchObject(failure(413, 'request_too_large', '16 MiB'));
  expect(model.requests).toEqual([]);
  expect((await send('POST', `${CHAT}/?x=1`, { body: `\uFEFF${JSON.stringify({ messages })}` })).status).toBe(200);
});

test('requests past the limit are refused at once, and a place comes free when a client leaves', async () => {
  const { send, ask, model, client } = await startServer({ flags: ['--concurrency', '2'] });
  const [rest, leaving] = [latch(), new AbortController()];
  const echo = ({ messages }) => ({ text: JSON.stringify(messages.at(-1)), hold: rest.opened });
  model.script(echo, echo);
  const staying = ask([user('One')]);
  ask([user('Two')], {}, { signal: leaving.signal }).catch(() => {});
  await expect.poll(() => model.requests).toHaveLength(2);

  const third = () => send('POST', CHAT, { body: JSON.stringify({ messages: [user('Three')] }) });
  expect(await third()).toMatchObject({ ...failure(429, 'rate_limit_exceeded', '2'), headers: { 'retry-after': '2' } });
  expect((await client.models.list()).data).toHaveLength(1);
  leaving.abort();
  await expect.poll(async () => (await third()).status).toBe(200);
  rest.open();
  expect((await staying).choices[0].message.content).toContain('One');
});

test('past 1,000 open connections a new one is dropped, and the server says so', async () => {
  const { url, ask, stop } = await startServer();
  const { hostname, port } = new URL(url);
  const sockets = [];
  while (sockets.length < 1000) {
    sockets.push(connect(Number(port), hostname));
    await once(sockets.at(-1), 'connect');
  }

  await expect(ask([user('Hi')], {}, { maxRetries: 0 })).rejects.toThrow('Connection error');

  await Promise.all(sockets.map((socket) => once(socket.end().resume(), 'close')));
  expect((await ask([user('Hi')])).choices[0].message.content).toBe('Done.');
  expect((await stop()).stderr).toContain('1,000 are open. Close those that are idle');
});
