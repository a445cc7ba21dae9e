import { expect, test } from 'vitest';
import { indirect } from '../support/calls.ts';
import { configureServers, filesystem, openWithServers, smallServer } from '../support/mcp.ts';
import { call } from '../support/model.ts';
import { createRig } from '../support/rig.ts';

const find = (query) => call('find_tool', { query });
const described = (result) => result.match(/(?<=^\{"name":")[^"]+/gm) ?? [];

async function withRareTools() {
  const rig = await createRig({ files: { 'a.txt': 'text\n' } });
  configureServers(rig, { fs: filesystem(rig.cwd) });
  const session = await openWithServers(rig);
  await session.settled();
  return { rig, ...session };
}

test('find_tool describes the best few, one by its name, and names the rest', async () => {
  const { run } = await withRareTools();
  const queries = [
    'creating directories',
    'moveFile',
    'MCP__FS__READ_FILE',
    'file',
    'zebra',
    undefined,
    'x'.repeat(301),
  ];

  const turn = await run(...queries.map(find));

  const [inflected, camel, exact, broad, none, empty, long] = turn.results;
  expect([described(inflected)[0], described(camel)[0]]).toEqual(['mcp__fs__create_directory', 'mcp__fs__move_file']);
  expect(described(exact)).toEqual(['mcp__fs__read_file']);
  expect(described(broad)).toHaveLength(5);
  expect(none).toMatch(/^Other tools, which find_tool describes by name: .*mcp__fs__write_file/);
  expect(empty).toBe(none);
  expect(long).toContain('Wrong arguments for find_tool: query');
  expect(turn.approvals).toEqual([]);
});

test('find_tool describes fewer tools when their schemas are huge', async () => {
  const rig = await createRig();
  configureServers(rig, { wiki: smallServer(rig, 'wiki', ['wordy']).settings });
  const { run, settled } = await openWithServers(rig);
  await settled();
  const [found] = (await run(find('wiki'))).results;
  expect(described(found)).toEqual(['mcp__wiki__look']);
  expect(found).toContain('mcp__wiki__crash');
});

test('call_tool takes the forms that models send, shows the real tool, and explains a wrong call', async () => {
  const { rig, editor, run } = await withRareTools();
  const [name, path] = ['mcp__fs__read_text_file', rig.path('a.txt')];

  const turn = await run(
    indirect(name, { path }),
    indirect(name, JSON.stringify({ path })),
    call('call_tool', { name, path }),
    call(name, { path, head: null }),
    indirect('read', { path }),
    call('call_tool', { arguments: { path } }),
    indirect(name, '{"path'),
    indirect('call_tool'),
    indirect('nothing'),
  );

  expect(turn.results).toEqual([
    ...Array(4).fill('text'),
    expect.stringContaining('text'),
    ...Array(3).fill(expect.stringContaining('call_tool needs `name` from find_tool')),
    expect.stringMatching(/There is no tool "nothing".*find_tool/),
  ]);
  expect(turn.approvals[0].toolCall).toMatchObject({ title: 'fs/read_text_file', rawInput: { path } });
  expect(rig.model.requests.at(-1).messages[2].tool_calls[0].function.name).toBe('call_tool');
  expect((await (await rig.open()).load(editor.sessionId)).tools[0].title).toBe('fs/read_text_file');
});
