import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { ZED } from '../support/editor.ts';
import { call, latch } from '../support/model.ts';
import { createRig, scratchFolder } from '../support/rig.ts';

const texts = ({ messages }) => messages.slice(1).map(({ content }) => content);
const currentValues = ({ configOptions }) => configOptions.map(({ id, currentValue }) => [id, currentValue]);

test('load replays everything before it replies, and the model gets the same history', async () => {
  const rig = await createRig({ files: { 'a.txt': 'old\n' } });
  const first = await rig.open({ capabilities: ZED, mode: 'edit' });
  rig.model.script(
    {
      deltas: [{ reasoning_content: 'Hm.' }],
      ...call('edit', { path: 'a.txt', old_string: 'old', new_string: 'new' }),
    },
    call('shell', { command: 'cat a.txt' }),
    'Changed.',
  );
  await first.prompt('Change it');
  await first.kill();

  const second = rig.start();
  await second.initialize(ZED);
  const replay = await second.load(first.sessionId);

  expect(replay).toMatchObject({ text: 'Changed.', thoughts: 'Hm.', modes: { currentModeId: 'edit' } });
  expect(replay.of('user_message_chunk')).toMatchObject([{ content: { text: 'Change it' } }]);
  expect(replay.tools).toMatchObject([
    { status: 'completed', content: [{ type: 'diff', oldText: 'old\n', newText: 'new\n' }] },
    { status: 'completed', title: 'cat a.txt', _meta: { terminal_exit: { exit_code: 0 } } },
  ]);
  const before = rig.model.requests.at(-1).messages;
  await second.prompt('Thanks');
  expect(rig.model.requests.at(-1).messages.slice(0, before.length)).toEqual(before);
});

test('resume replays nothing, and a closed session must be opened again', async () => {
  const rig = await createRig();
  const editor = await rig.open();
  await editor.prompt('one');
  await editor.session('close');
  await expect(editor.prompt('two')).rejects.toThrow(/not open/);

  const from = editor.frames.length;
  await editor.session('resume', { cwd: rig.cwd, mcpServers: [] });
  expect(editor.since(from).text).toBe('');
  await editor.prompt('two');
  expect(texts(rig.model.requests.at(-1))).toEqual(['one', 'Done.', 'two']);
  await expect(editor.session('load', { cwd: scratchFolder(), mcpServers: [] })).rejects.toThrow(/belongs to/);
});

test('a resumed session has its last mode, model and effort, also past a rewind', async () => {
  const rig = await createRig();
  const editor = await rig.open({ mode: 'edit' });
  await editor.prompt('one');
  const chosen = { mode: 'plan', model: 'other-model', effort: 'high' };
  for (const [configId, value] of Object.entries(chosen))
    await editor.session('set_config_option', { configId, value });
  await editor.prompt('/rewind 1 both confirm');
  await editor.session('close');

  const resumed = await editor.session('resume', { cwd: rig.cwd, mcpServers: [] });
  expect(currentValues(resumed)).toEqual(Object.entries(chosen));
  await editor.prompt('two');
  expect(rig.model.requests.at(-1)).toMatchObject({ model: 'other-model', reasoning_effort: 'high' });
  expect(JSON.stringify(texts(rig.model.requests.at(-1)))).not.toMatch(/\bone\b/);
});

test('sessions are listed newest first, by folder and in pages, until they are deleted', async () => {
  const rig = await createRig();
  const editor = await rig.open();
  await editor.prompt('The   first\none');
  const oldest = editor.sessionId;
  for (let count = 0; count < 50; count++) await editor.newSession();
  await editor.newSession(scratchFolder());

  const page = await editor.request('session/list', { cwd: rig.cwd });
  expect(page.sessions).toHaveLength(50);
  const rest = await editor.request('session/list', { cwd: rig.cwd, cursor: page.nextCursor });
  expect(rest).toEqual({
    sessions: [{ sessionId: oldest, cwd: rig.cwd, title: 'The first one', updatedAt: expect.any(String) }],
  });

  const other = rig.start();
  expect((await other.request('session/list')).sessions).toEqual(rest.sessions);
  await other.session('delete', { sessionId: oldest });
  expect((await other.request('session/list')).sessions).toEqual([]);
  await expect(editor.prompt('hi', oldest)).rejects.toMatchObject({ code: -32002 });
});

test('several sessions run at once, and cancelling one leaves the other alone', async () => {
  const rig = await createRig();
  const editor = await rig.open();
  const first = editor.sessionId;
  const { sessionId: second } = await editor.newSession();
  const { opened, open } = latch();
  const echo = ({ messages }) => ({ text: `You said ${messages.at(-1).content}`, hold: opened });
  rig.model.script(echo, echo);

  const turns = [editor.prompt('A', first), editor.prompt('B', second)];
  await expect.poll(() => [first, second].map((id) => editor.since(0, id).text)).toEqual(['You said A', 'You said B']);
  await expect(editor.prompt('C', first)).rejects.toMatchObject({ data: { kind: 'busy' } });
  await editor.cancel();
  expect((await turns[1]).stopReason).toBe('cancelled');
  open();
  expect((await turns[0]).stopReason).toBe('end_turn');
});

test('one process holds a turn: another may read, is told "busy", and takes over from a dead one', async () => {
  const rig = await createRig();
  const holder = await rig.open();
  rig.model.script({ text: 'Working', hold: latch().opened });
  holder.prompt('Start').catch(() => {});
  await expect.poll(() => holder.since().text).toBe('Working');

  const other = rig.start();
  await other.initialize();
  expect((await other.load(holder.sessionId)).of('user_message_chunk')).toHaveLength(1);
  await expect(other.prompt('Me too')).rejects.toThrow(/busy in another window/);
  await expect(other.session('delete')).rejects.toThrow(/busy in another window/);

  await holder.kill();
  expect((await other.prompt('Me too')).stopReason).toBe('end_turn');
  expect(texts(rig.model.requests.at(-1))).toEqual(['Start', expect.stringContaining('interrupted'), 'Me too']);
});

test('mode and model are config options, and each change is announced', async () => {
  const rig = await createRig();
  const editor = rig.start();
  await editor.initialize();
  const opened = await editor.newSession();
  expect(opened.modes.availableModes.map(({ id }) => id)).toEqual(['plan', 'ask', 'edit', 'auto']);
  expect(currentValues(opened)).toEqual([
    ['mode', 'ask'],
    ['model', 'test-model'],
    ['effort', 'default'],
  ]);
  await editor.prompt('one');

  await editor.session('set_config_option', { configId: 'mode', value: 'plan' });
  const changed = await editor.session('set_config_option', { configId: 'model', value: 'other-model' });
  await editor.prompt('two');

  expect(Object.fromEntries(currentValues(changed))).toEqual({ mode: 'plan', model: 'other-model', effort: 'default' });
  expect(editor.since().of('current_mode_update')).toMatchObject([{ currentModeId: 'plan' }]);
  expect(rig.model.requests.map(({ model }) => model)).toEqual(['test-model', 'other-model']);
  expect(JSON.stringify(rig.model.requests[1].messages.at(-1))).toContain('Mode: plan');
});

test('slash commands are answered without the model, and a path is no command', async () => {
  const rig = await createRig();
  const editor = await rig.open();
  expect((await editor.prompt('/help')).text).toContain('`/context`');
  expect((await editor.prompt('/MODE edit')).of('current_mode_update')).toMatchObject([{ currentModeId: 'edit' }]);
  expect((await editor.prompt('/mode wild')).text).toContain('There is no mode `wild`');
  expect((await editor.prompt('/model')).text).toContain('- `other-model`');
  expect((await editor.prompt('/usage')).text).toContain('This session: $0');
  expect(rig.model.requests).toEqual([]);

  await editor.prompt('/usr/bin is slow');
  expect(texts(rig.model.requests[0])).toEqual(['/usr/bin is slow']);
});

test('once a long turn is over, state.db itself holds it, without its write-ahead log', async () => {
  const rig = await createRig({ files: { 'a.txt': 'a\n'.repeat(30) } });
  const editor = await rig.open();
  rig.model.script(
    ...Array.from({ length: 28 }, (_, index) => call('read', { path: 'a.txt', offset: index + 1 })),
    'Quokka.',
  );
  // A checkpoint within the turn, after the warm-up or SQLite's own, would leave too little for one after it.
  await expect.poll(() => existsSync(join(rig.home, 'skills'))).toBe(true);
  const database = new Sqlite(join(rig.home, 'state.db'));
  database.pragma('wal_checkpoint(TRUNCATE)');
  database.close();
  await editor.prompt('Read it');
  await expect.poll(() => readFileSync(join(rig.home, 'state.db')).includes('Quokka.')).toBe(true);
});
