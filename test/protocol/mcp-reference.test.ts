import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { indirect } from '../support/calls.ts';
import { configureServers, EVERYTHING, filesystem, openWithServers, serveEverything } from '../support/mcp.ts';
import { call } from '../support/model.ts';
import { createRig } from '../support/rig.ts';

const LONG = 'mcp__all__trigger-long-running-operation';
const lastMessage = ({ model }) =>
  JSON.stringify(model.requests.at(-1).messages.findLast(({ role }) => role === 'user'));

test('server-everything on stdio: tools, resources, prompts, and only the environment that it was given', async () => {
  const rig = await createRig({ env: { TRACKER_TOKEN: 'tok-4f9a8b7c6d5e', UNRELATED: 'private' } });
  configureServers(rig, { all: { ...EVERYTHING, env: { GIVEN: `\${TRACKER_TOKEN}`, PORT: 8080 } } });
  const { run, say, settled, offered, commands } = await openWithServers(rig);
  expect(await settled()).toMatch(/`all` \(from config.yaml\) is ready, with \d+ tools and 4 prompts\.\n/);

  const found = await run(call('find_tool', { query: 'sum of numbers' }));
  const { messages, tools } = rig.model.requests[0];
  expect(offered()).toEqual([]);
  expect(messages[1].content).toMatch(/behind find_tool:\nall \(\d+\): echo, /);
  expect(JSON.stringify([messages, tools.map((tool) => tool.function)]).length / 4).toBeLessThan(1500);
  expect(JSON.parse(found.results[0].split('\n')[0])).toMatchObject({
    name: 'mcp__all__get-sum',
    parameters: { required: ['a', 'b'] },
  });
  expect(found.results[0]).toContain('The MCP server all says of itself');

  const turn = await run(
    indirect('mcp__all__get-sum', { a: '2', b: 3 }),
    indirect('mcp__all__get-env'),
    indirect('mcp__all__get-tiny-image'),
    indirect('mcp__all__list_resources'),
    indirect('mcp__all__read_resource', { uri: 'demo://resource/dynamic/text/7' }),
    indirect('mcp__all__get-sum', { a: 'one', b: 3 }),
    indirect('mcp__all__get-sum', { a: 1 }),
  );
  const [sum, env, image, list, resource, wrong, missing] = turn.results;
  expect(sum).toContain('is 5');
  expect(Object.keys(JSON.parse(env)).sort()).toEqual(['GIVEN', 'HOME', 'PATH', 'PORT', 'TERM', 'USERPROFILE']);
  expect(JSON.parse(env)).toMatchObject({ GIVEN: '[masked:TRACKER_TOKEN]', PORT: '8080' });
  expect(readFileSync(image.match(/saved as (.*\.png)\]/)[1], 'latin1')).toMatch(/^.PNG/);
  expect(list).toMatch(/architecture\.md.*dynamic\/text\/\{resourceId\}/s);
  expect(resource).toContain('Resource 7');
  expect([wrong, missing]).toEqual([expect.stringContaining('expected number'), expect.stringContaining('needs b.')]);
  expect(turn.tools[0]).toMatchObject({ title: 'all/get-sum', status: 'completed' });
  expect(turn.tools[5].status).toBe('failed');

  expect(commands()).toContainEqual(
    expect.objectContaining({ name: 'all.args-prompt', input: { hint: 'city [state]' } }),
  );
  await say('/all.args-prompt "Santa Fe" New Mexico');
  expect(lastMessage(rig)).toContain('weather in Santa Fe, New Mexico?');
  await say('/ALL.args-prompt state=Texas El Paso');
  expect(lastMessage(rig)).toContain('weather in El Paso, Texas?');
  await say('/all.resource-prompt Text 3');
  expect(lastMessage(rig)).toContain('Resource 3');
  await say('/all.simple-prompt and be brief');
  expect(lastMessage(rig)).toMatch(/and be brief.*simple prompt/);
  await say('/index.ts is broken');
  expect(lastMessage(rig)).toContain('/index.ts is broken');
  await expect(say('/all.args-prompt')).rejects.toThrow('needs city. Send: /all.args-prompt city [state]');
});

test.each([
  ['streamableHttp', 'http'],
  ['sse', 'sse'],
])('server-everything on %s, from the editor: progress, death in a call, and return', async (transport, type) => {
  const rig = await createRig();
  const server = await serveEverything(transport);
  configureServers(rig, { untyped: { url: server.url } });
  const { editor, run, settled } = await openWithServers(rig, [{ type, name: 'all', url: server.url, headers: [] }]);
  expect(await settled()).toMatch(/`untyped` \(from config.yaml\) is ready.*`all` \(from the editor\) is ready/s);

  const from = editor.frames.length;
  const dying = run(indirect(LONG, { duration: 600, steps: 3000 }));
  await expect.poll(() => JSON.stringify(editor.since(from).tools)).toContain('1/3000');
  await server.stop();
  expect((await dying).results[0]).toContain('The MCP server all stopped during the call, which may have partly run');

  expect((await run(indirect('mcp__all__echo', { message: '' }))).results[0]).toMatch(/not available.*ECONNREFUSED/);
  await serveEverything(transport, server.port);
  expect((await run(indirect('mcp__all__echo', { message: 'hé ✓' }))).results).toEqual(['Echo: hé ✓']);
});

test('server-filesystem: approvals, plan mode, switches, and undo of what it wrote', async () => {
  const rig = await createRig({ files: { 'a.txt': 'old\n' } });
  rig.commit();
  const server = filesystem(`\${workspaceFolder}`);
  configureServers(rig, { fs: { ...server, tools: { exclude: ['move_*'], allow: ['list_*'] } } });
  const { editor, run, say, settled, offered } = await openWithServers(rig);
  await settled();
  const path = rig.path('a.txt');
  const [read, write] = [
    indirect('mcp__fs__read_text_file', { path }),
    indirect('mcp__fs__write_file', { path, content: 'new\n' }),
  ];

  editor.approve = () => 'reject';
  await editor.session('set_mode', { modeId: 'auto' });
  const refused = await run(
    write,
    indirect('mcp__fs__move_file'),
    indirect('mcp__fs__list_directory', { path: rig.cwd }),
  );
  expect(refused.results).toEqual([
    expect.stringContaining('user refused'),
    expect.stringContaining('There is no tool'),
    expect.stringContaining('[FILE] a.txt'),
  ]);
  expect(refused.approvals).toHaveLength(1);
  expect(JSON.stringify(refused.approvals[0].toolCall.content)).toContain('a.txt');
  expect(refused.approvals[0].options[1].name).toBe('Always allow the MCP tool fs/write_file in this project');
  expect([rig.read('a.txt'), offered()]).toEqual(['old\n', []]);

  editor.approve = () => 'always';
  expect((await run(write, write)).approvals).toHaveLength(1);
  expect(rig.read('a.txt')).toBe('new\n');
  await say('/undo');
  expect(rig.read('a.txt')).toBe('old\n');
  expect(await say('/audit')).toContain('**approved** service `fs/write_file`');

  await editor.session('set_mode', { modeId: 'plan' });
  expect((await run(write, read)).results).toEqual([expect.stringContaining('Refused: plan mode'), 'old']);
  expect(await say('/mcp show fs')).toMatch(/`list_directory`: read-only, runs without asking.*`move_file`: off/s);
});
