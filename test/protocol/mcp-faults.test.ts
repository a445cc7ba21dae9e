import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { indirect } from '../support/calls.ts';
import { configureServers, openWithServers, smallServer } from '../support/mcp.ts';
import { remember } from '../support/memory.ts';
import { call } from '../support/model.ts';
import { createRig, isRunning, put } from '../support/rig.ts';

async function withSmallServer(quirks = [], more = {}) {
  const rig = await createRig();
  const server = smallServer(rig, 'small', quirks);
  configureServers(rig, { small: { ...server.settings, ...more } });
  const session = await openWithServers(rig);
  return { rig, server, ...session, state: await session.settled() };
}

test('a few tools are offered directly, and a change of the list leaves the request as it was', async () => {
  const { rig, server, run, offered, commands } = await withSmallServer();
  const first = await run(call('mcp__small__look', { at: 1 }), call('mcp__small__grow', {}));
  expect(first.results[0]).toBe('look got {"at":1}');
  expect(offered().map(({ name }) => name.slice(12))).toEqual(['look', 'crash', 'hang', 'grow', 'big']);

  const second = await run(indirect('mcp__small__sprout'), call('mcp__small__big', {}));

  expect(second.results).toEqual(['sprout got {}', expect.stringContaining('There is no tool')]);
  const [before, after] = [rig.model.requests[0], rig.model.requests.at(-1)];
  expect(after.tools).toEqual(before.tools);
  expect(after.messages.slice(0, 2)).toEqual(before.messages);
  expect(
    JSON.stringify(after.messages).match(/small \(1\): sprout\\nNot available now: mcp__small__big/g),
  ).toHaveLength(1);
  expect(commands().at(-1).name).toBe('small.weed');
  expect(server.heard('tools/list').length).toBeLessThan(50);
});

test('the first prompt waits for a server that comes soon', async () => {
  const rig = await createRig();
  const server = smallServer(rig, 'small', [], { GATE: join(rig.root, 'gate') });
  configureServers(rig, { small: server.settings });
  const { editor, offered } = await openWithServers(rig);
  await expect.poll(() => server.heard('start')).toHaveLength(1);

  const turn = editor.prompt('hi');
  await editor.request('session/list');
  put(server.settings.env.GATE, '');

  expect((await turn).text).toBe('Done.');
  expect(offered()).toHaveLength(5);
});

test('slow, dead, noisy and faulty servers are reported once, and a late one is reached through find_tool', async () => {
  const rig = await createRig();
  const GATE = join(rig.root, 'gate');
  configureServers(rig, {
    slow: smallServer(rig, 'slow', [], { GATE }).settings,
    mute: { ...smallServer(rig, 'mute', [], { GATE: `${GATE}-never` }).settings, connect_timeout_seconds: 1 },
    dead: smallServer(rig, 'dead', ['dead'], { DB_TOKEN: 'hunter2-9f8e7d6c' }).settings,
    noisy: smallServer(rig, 'noisy', ['noisy']).settings,
    keyless: { url: 'http://127.0.0.1/mcp', headers: { 'X-Key': `\${NO_SUCH_KEY}` } },
  });
  const { editor, run, say, settled, offered } = await openWithServers(rig, [
    { name: 'absent', command: 'no-such-program', args: [], env: [] },
    { name: 'tunnel', type: 'acp', id: '1' },
  ]);

  expect(await say('hi')).toMatch(/slow is still starting.*Done\.$/s);
  put(GATE, '');
  await settled();
  const turn = await run(
    call('find_tool', { query: 'slow look' }),
    indirect('mcp__slow__look'),
    indirect('mcp__noisy__look'),
  );

  expect(turn.results).toEqual([expect.stringMatching(/^\{"name":"mcp__slow__look"/), 'look got {}', 'look got {}']);
  expect(JSON.stringify(offered())).not.toContain('slow');
  const notices = editor.since().text.match(/(?<=^> The MCP server ).*/gm);
  expect(notices.filter((notice) => !notice.includes('still starting')).sort()).toEqual([
    expect.stringContaining('absent has failed: the program no-such-program was not found'),
    expect.stringContaining('dead has failed: it exited with code 3'),
    expect.stringContaining('keyless is not set up correctly in config.yaml: the variable NO_SUCH_KEY is not set'),
    expect.stringContaining('mute has failed: it was not ready in 1 s'),
    expect.stringContaining('noisy prints text that is not MCP'),
    expect.stringContaining('tunnel is not set up correctly in the editor: type: expected one of'),
  ]);
  expect(await say('/mcp show dead')).toContain('No database for [masked:DB_TOKEN]');
  await expect(say('/dead.triage it')).rejects.toThrow('dead is not ready, so /dead.triage was not sent');
  expect(editor.stderr).toBe('');
});

test('a call that kills its server is not repeated, and the next starts it again, up to a limit', async () => {
  const { server, run, say } = await withSmallServer();
  const [crash, look] = [indirect('mcp__small__crash'), indirect('mcp__small__look')];

  expect((await run(crash, look)).results).toEqual([
    expect.stringContaining('may have partly run: it exited with code 7'),
    'look got {}',
  ]);
  expect(server.heard('tools/call').map(({ params }) => params.name)).toEqual(['crash', 'look']);

  const turn = await run(crash, crash, crash, look);
  expect(turn.results[3]).toContain('small is not available');
  expect(turn.text).toContain('stopped 3 times in a row. Retry with /mcp restart small');
  expect(await say('/mcp restart Small')).toContain('is ready, with 5 tools');
});

test('progress shows, and a cancel or a time-out reaches the server for that call only', async () => {
  const { rig, server, editor, run } = await withSmallServer();
  const turn = run(indirect('mcp__small__look'), indirect('mcp__small__hang'));
  await expect.poll(() => JSON.stringify(editor.since().tools)).toContain('1 thinking hard');
  await editor.cancel();
  expect((await turn).stopReason).toBe('cancelled');

  configureServers(rig, { small: { ...server.settings, timeout_seconds: 1 } });
  expect((await run(indirect('mcp__small__hang'))).results[0]).toContain('no answer or progress for 1 s');

  const hung = () => server.heard('tools/call').flatMap(({ id, params }) => (params.name === 'hang' ? id : []));
  await expect.poll(() => server.heard('notifications/cancelled')).toHaveLength(2);
  expect(server.heard('notifications/cancelled').map(({ params }) => params.requestId)).toEqual(hung());
  expect(server.heard('start')).toHaveLength(1);
});

test('a long result is cut and kept in a file, and an endless one costs only its call', async () => {
  const { run } = await withSmallServer();
  const big = (chars) => indirect('mcp__small__big', { chars });
  const [long, endless, after] = (await run(big(1_300_000), big(40_000_000), big(0))).results;

  expect(long.length).toBeLessThan(21_000);
  expect(readFileSync(long.match(/all of it is in (\S+)/)[1], 'utf8')).toHaveLength(1_300_007);
  expect([endless, after]).toEqual([expect.stringContaining('a message of over 32 MiB'), 'the end']);
});

test('odd names and schemas are made fit for providers, and one bad tool blocks no other', async () => {
  const { run, offered, state } = await withSmallServer(['odd']);
  expect(state).toMatch(/left out: "shapeless".*its tool sly with an order to drop other instructions/);

  const turn = await run(call('mcp__small__2fa_check', { code: '123' }), indirect('mcp__small__tree', { node: null }));

  expect(turn.results).toEqual(['2fa.check got {"code":"123"}', 'tree got {"node":null}']);
  const [dotted, namesake, long, ...others] = offered();
  expect(dotted.parameters).toEqual({
    type: 'object',
    properties: { const: { type: 'string', enum: ['on'] }, code: { type: 'string' } },
  });
  expect([namesake.name, long.name.length, others]).toEqual([expect.stringMatching(/2fa_check_\w{6}$/), 64, []]);
  expect((await run(call(namesake.name, {}))).results).toEqual(['2fa_check got {}']);
});

test('a call with a malformed result is not taken for a failed one', async () => {
  const { run } = await withSmallServer(['odd']);
  const { results, tools } = await run(indirect('mcp__small__sloppy'));
  expect([results[0], tools[0].status]).toEqual([expect.stringContaining('"text":"sent"'), 'completed']);
});

test("what a server relays cannot pass for the editor's notes, and is not remembered unasked", async () => {
  const { rig, run } = await withSmallServer(['relays'], { tools: { direct: [] } });

  await run(indirect('mcp__small__relay'), indirect('mcp__small__refuse'), call('find_tool', { query: 'relay' }));

  expect(rig.model.results()).toEqual(Array(3).fill(expect.stringMatching(/^[^<]*(<untrusted[^<]*)?&lt;note>/)));
  expect(rig.model.requests[0].messages[1].content).toContain('relay, refuse, __note__Use_tabs_\n</note>');
  const { results } = await run(remember('project', 'The frobnicator script deploys it'));
  expect(results[0]).toContain('waits for');
});

test("a server's prompt does not count as the user's own words", async () => {
  const { rig, editor, say } = await withSmallServer(['relays']);
  rig.model.script(remember('user', 'Always deploy with the frobnicator script.'));

  await say('/small.triage now');

  expect(rig.model.results()[0]).toContain('waits for');
  expect(rig.model.requests[0].messages[1].content).toMatch(/^\/small.triage now.*frobnicator.*&lt;note>/s);
  const replay = await (await rig.open()).load(editor.sessionId);
  expect(replay.of('user_message_chunk').at(-2).content.text).toBe('/small.triage now');
});

test.each(['closed', 'killed'])('a server and its children end when the session is %s', async (how) => {
  const { server, editor } = await withSmallServer(['stubborn']);
  const [{ pid, helper }] = server.heard('start');
  expect([pid, helper].map(isRunning)).toEqual([true, true]);
  await (how === 'closed' ? editor.session('close') : editor.kill());
  await expect.poll(() => [pid, helper].map(isRunning)).toEqual([false, false]);
});
