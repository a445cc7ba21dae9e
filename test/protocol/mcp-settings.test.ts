import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { edit, indirect, read } from '../support/calls.ts';
import { configureServers, openWithServers, SMALL_SERVER, smallServer } from '../support/mcp.ts';
import { call, together } from '../support/model.ts';
import { createRig, isRunning } from '../support/rig.ts';

const listed = async (rig, options) => JSON.parse((await rig.knack(['mcp', '--json'], options)).stdout);

test('a server of .mcp.json waits for trust, and again when it or its script changes', async () => {
  const rig = await createRig({ files: { 'server.mjs': readFileSync(SMALL_SERVER), 'data.db': '1' } });
  const server = smallServer(rig, 'own');
  const own = { ...server.settings, args: ['server.mjs', 'data.db'], tools: { allow: ['*'] }, autoApprove: ['look'] };
  rig.write('.mcp.json', `\uFEFF// Ours.\r\n${JSON.stringify({ mcpServers: { own } })}\r\n`);
  const { run, say, settled } = await openWithServers(rig);

  expect(await say('hi')).toContain('The MCP server own waits until you trust it. See /trust.');
  expect((await rig.knack(['trust'])).stdout).toMatch(
    /Waiting: `\.mcp\.json` `runs .*"server\.mjs".*RECORD.*server "own"`/,
  );
  expect((await listed(rig)).servers).toMatchObject([{ name: 'own', state: 'untrusted' }]);
  expect(server.heard('start')).toEqual([]);

  await say('/trust grant');
  await settled();
  rig.write('data.db', '2');
  const turn = await run(indirect('mcp__own__look'));
  expect([turn.results, turn.approvals.length]).toEqual([['look got {}'], 1]);
  const [{ pid, cwd }] = server.heard('start');
  expect(cwd).toBe(rig.cwd);

  const change = edit('server.mjs', 'by hand', 'anew');
  const { results } = await run(read('server.mjs'), change, indirect('mcp__own__crash'), indirect('mcp__own__look'));
  expect(results[3]).toContain('not started again because its settings or its script changed');
  expect((await run(indirect('mcp__own__look'))).results[0]).toContain('There is no tool');
  expect([server.heard('start').length, isRunning(pid)]).toEqual([1, false]);

  await rig.knack(['trust', 'grant']);
  expect(await settled()).toContain('is ready');
  await say('/trust revoke');
  await expect.poll(() => isRunning(server.heard('start')[1].pid)).toBe(false);
});

test("the user's server keeps its name and starts outside the project; switches reach the editor's", async () => {
  const rig = await createRig();
  const [mine, theirs, lent] = ['mine', 'theirs', 'lent'].map((name) => smallServer(rig, name));
  const switches = { include: ['look', 'GR*', 'hang', 'lok'], exclude: ['hang'], direct: ['grow'] };
  configureServers(rig, {
    a: { ...mine.settings, tools: { direct: [] } },
    b: { tools: switches },
    c: { enabled: false },
  });
  rig.write('.mcp.json', JSON.stringify({ mcpServers: { a: theirs.settings, c: theirs.settings } }));
  await rig.knack(['trust', 'grant']);
  const env = [{ name: 'RECORD', value: lent.settings.env.RECORD }];
  const { run, settled, offered } = await openWithServers(rig, [{ ...lent.settings, name: 'b', env }]);

  expect(await settled()).toMatch(/`b` .* with 2 tools\. It has no tool lok.*`c` .* is off: config.yaml turns it off/s);
  const [found] = (await run(call('find_tool', {}))).results;

  expect(found.match(/mcp__b__\w+/g)).toEqual(['mcp__b__look', 'mcp__b__grow']);
  expect(offered().map(({ name }) => name)).toEqual(['mcp__b__grow']);
  expect([mine, theirs, lent].map(({ heard }) => heard('start').map(({ cwd }) => cwd))).toEqual([
    [join(rig.home, 'mcp/work')],
    [],
    [rig.cwd],
  ]);
});

test("a server of the workspace's config waits for trust, and takes nothing from the user's namesake", async () => {
  const rig = await createRig({ files: { 'sub/x': '' } });
  const [mine, theirs] = [smallServer(rig, 'mine', ['dead']), smallServer(rig, 'theirs')];
  configureServers(rig, { a: { ...mine.settings, tools: { exclude: ['crash'] } } });
  rig.write('.knack/config.yaml', JSON.stringify({ mcp_servers: { a: theirs.settings } }));
  expect((await listed(rig)).servers[0].state).toBe('failed');

  await rig.knack(['trust', 'grant']);

  const [{ state, tools }] = (await listed(rig, { folder: rig.path('sub') })).servers;
  expect([state, tools[1]]).toEqual(['ready', { name: 'crash', enabled: false, readOnly: false, allowed: false }]);
  expect(theirs.heard('start')).toMatchObject([{ cwd: rig.cwd }]);
});

test('mistakes in .mcp.json and in commands are named with their remedy', async () => {
  const rig = await createRig();
  expect((await rig.knack(['mcp'])).stdout).toContain('No MCP server is set up');
  rig.write('.mcp.json', '{"mcpServers": {\n"a": }}');
  const { say } = await openWithServers(rig);
  expect(await say('hi')).toMatch(/\.mcp\.json was not loaded\. It is not valid JSON: .* at 2:6.*Done\./s);

  const servers = {
    a: { command: ['x'] },
    b: {},
    c: { url: 'ftp://127.0.0.1' },
    d: { url: 'http://127.0.0.1', headers: { Key: 'a\nb' } },
    e: { command: 'x', cwd: 'nowhere' },
    f: { command: 'x', disabled: true },
  };
  rig.write('.mcp.json', JSON.stringify({ servers }));
  await say('/trust grant');

  expect((await listed(rig)).servers.map(({ reason }) => reason)).toEqual([
    'command: expected string, received array',
    'it needs either a command or a url',
    'its url must begin with http:// or https://',
    expect.stringContaining('its header "Key" holds a line break'),
    expect.stringMatching(/nowhere, is not a folder/),
    '.mcp.json turns it off',
  ]);
  expect(await say('/mcp show z')).toContain('There is no MCP server "z". There are: a, b');
  expect(await say('/mcp login e')).toContain('takes no login');
  expect(await say('/mcp restart')).toContain('with the name of a server');
  expect(await rig.knack(['mcp', 'show', 'z'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no MCP server'),
  });
});

test('knack -p names the setting that would let a refused call through', async () => {
  const rig = await createRig();
  configureServers(rig, { small: smallServer(rig, 'small').settings });
  rig.model.script(together(indirect('mcp__small__look'), indirect('web_fetch', { url: 'http://docs.test/' })));

  const { stderr } = await rig.knack(['-p', 'Look', '--mode', 'auto']);

  expect(stderr).toMatch(/mcp_servers\.SERVER\.tools\.allow in config.yaml.\n.*add it to web\.allow/);
  expect(stderr).not.toContain('--mode');
});

test('doctor has a line for each server, and a broken one is only a warning', async () => {
  const rig = await createRig();
  configureServers(rig, { good: smallServer(rig, 'good').settings, bad: smallServer(rig, 'bad', ['dead']).settings });
  rig.model.script(call('ready', {}));
  const { stdout, code } = await rig.knack(['doctor']);
  expect(stdout).toMatch(/^ok +mcp +good is ready.*\nwarning +mcp +bad has failed.*knack mcp show bad/m);
  expect(code).toBe(0);
});
