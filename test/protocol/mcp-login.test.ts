import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { indirect } from '../support/calls.ts';
import { configureServers, openWithServers } from '../support/mcp.ts';
import { startGuardedServer } from '../support/mcp-oauth.ts';
import { createRig, KNACK, put } from '../support/rig.ts';

const WHOAMI = indirect('mcp__hub__whoami');
const LOGGED_IN = ['You are Bearer [masked:MCP_ACCESS_TOKEN]'];
const pageIn = (text) => text.match(/http:\S+authorize[^\s>]+/)?.[0];

async function guarded(settings = {}) {
  const [rig, world] = await Promise.all([createRig(), startGuardedServer()]);
  configureServers(rig, { hub: { url: world.url, ...settings } });
  return { rig, world };
}

/** Runs `knack mcp login`, and follows its link as a browser would. */
async function logInFromTerminal(rig) {
  const child = spawn(KNACK[0], [KNACK[1], 'mcp', 'login', 'hub'], { cwd: rig.cwd, env: rig.env });
  onTestFinished(() => child.kill());
  const closed = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (data) => {
      output += data;
    });
  }
  await expect.poll(() => pageIn(output)).toBeDefined();
  await fetch(pageIn(output));
  const [code] = await closed;
  return { code, output };
}

test('/mcp login: the login is private, is renewed, outlasts the process, and can be ended', async () => {
  const { rig, world } = await guarded({ headers: { 'X-Team': 'blue' } });
  const { editor, run, say, settled } = await openWithServers(rig);
  expect(await settled()).toContain('needs a login. Use /mcp login hub');
  expect(world.seen.login).toEqual([]);

  const page = new URL(pageIn(await say('/mcp login hub')));
  expect((await fetch(`${page.searchParams.get('redirect_uri')}?code=x&state=other`)).status).toBe(400);
  expect(await (await fetch(page)).text()).toContain('Knack is logged in');
  await expect.poll(() => editor.since().text).toContain('You are logged in. The MCP server hub is ready');
  expect((await run(WHOAMI)).results).toEqual(LOGGED_IN);
  const logins = join(rig.home, 'mcp/logins');
  expect(readdirSync(logins).map((name) => statSync(join(logins, name)).mode & 0o777)).toEqual([0o600]);

  world.accessTokens.clear();
  expect((await run(WHOAMI)).results).toEqual(LOGGED_IN);
  world.accessTokens.clear();
  expect((await rig.knack(['mcp'])).stdout).toContain('is ready');
  expect((await run(WHOAMI)).results).toEqual(LOGGED_IN);
  expect(world.clients.size).toBe(1);
  expect(world.seen.server.every((headers) => headers['x-team'] === 'blue')).toBe(true);
  expect(world.seen.login.some((headers) => headers['x-team'])).toBe(false);

  expect(await say('/mcp logout hub')).toContain('Logged out');
  expect([await settled(), readdirSync(logins)]).toEqual([expect.stringContaining('needs a login'), []]);
});

test('a login in the terminal reaches an open session, and a revoked one is asked for again', async () => {
  const { rig, world } = await guarded();
  const { run, settled } = await openWithServers(rig);
  await settled();

  world.userAgrees = false;
  expect(await logInFromTerminal(rig)).toEqual({ code: 1, output: expect.stringContaining('refused: access_denied') });
  world.userAgrees = true;
  expect(await logInFromTerminal(rig)).toEqual({ code: 0, output: expect.stringContaining('is ready, with 1 tool.') });
  await settled();
  expect((await run(WHOAMI)).results).toEqual(LOGGED_IN);

  world.accessTokens.clear();
  world.refreshTokens.clear();
  const turn = await run(WHOAMI);
  expect(turn.results[0]).toContain('it needs a login');
  expect(turn.text).toContain('Use /mcp login hub');
  expect(world.clients.size).toBe(2);
});

test('a client that was registered by hand logs in on its own port', async () => {
  const holder = createServer().listen(0, '127.0.0.1');
  await once(holder, 'listening');
  const { port } = holder.address();
  const { rig, world } = await guarded({ oauth: { client_id: 'ours', callback_port: port } });
  world.clients.set('ours', [`http://127.0.0.1:${port}/callback`]);
  expect((await rig.knack(['mcp', 'login', 'hub'])).stderr).toContain('change oauth.callback_port');
  await once(holder.close(), 'close');

  expect((await logInFromTerminal(rig)).code).toBe(0);

  expect([...world.clients.keys()]).toEqual(['ours']);
  expect((await rig.knack(['mcp', 'logout', 'hub', '--json'])).stdout).toBe('{"loggedOut":true}\n');
});

test('a key in a header is sent and masked, and a session that the server forgot is opened again', async () => {
  const { rig, world } = await guarded({ headers: { Authorization: `Bearer \${HUB}` } });
  world.accessTokens.add('right-0123456789');
  put(join(rig.home, '.env'), 'HUB=wrong-0123456789\n');
  const { run, settled } = await openWithServers(rig);
  expect(await settled()).toContain('it refused with HTTP 401. Check its key');

  put(join(rig.home, '.env'), 'HUB=right-0123456789\n');
  await settled();
  world.sessions.clear();

  expect((await run(WHOAMI)).results).toEqual(['You are Bearer [masked:Authorization]']);
  expect([world.calls, world.seen.login]).toEqual([1, []]);
});

test('a remote server is reached through the proxy, and gets no login without https', async () => {
  const { rig, world } = await guarded();
  rig.env.http_proxy = new URL(world.url).origin;
  configureServers(rig, { hub: { url: 'http://hub.invalid/mcp' } });

  expect((await rig.knack(['mcp', 'login', 'hub'])).stderr).toContain('A login needs https');
  expect(world.seen.server.map(({ host }) => host)).toEqual(['hub.invalid']);
});
