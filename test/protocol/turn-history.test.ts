import { expect, test } from 'vitest';
import { read, shell } from '../support/calls.ts';
import { ZED } from '../support/editor.ts';
import { call, latch, refusal, together } from '../support/model.ts';
import { createRig } from '../support/rig.ts';

const files = { 'a.txt': 'alpha\n', 'b.txt': 'beta\n', 'c.txt': 'gamma\n' };

test('the first request is under 1,500 tokens, with schemas that strict servers take', async () => {
  const rig = await createRig();
  await (await rig.open()).prompt('Hi');

  const [{ messages, tools }] = rig.model.requests;
  expect(JSON.stringify({ messages, tools }).length / 4).toBeLessThan(1500);
  expect(JSON.stringify(tools)).not.toMatch(/"(const|additionalProperties|anyOf|\$schema|\$ref)"/);
  for (const tool of tools) expect(tool.function.name).toMatch(/^[a-z]\w*$/);
});

test('reads of one reply run at the same time, answer in order, and wait for a write before them', async () => {
  const rig = await createRig({ files });
  const editor = await rig.open({ capabilities: ZED, mode: 'edit' });
  const lastWasAsked = latch();
  editor.readFile = async (path) => {
    // Run one by one, the first read would wait here for ever.
    if (path.endsWith('c.txt')) lastWasAsked.open();
    await lastWasAsked.opened;
    return rig.read(path);
  };
  const edit = call('edit', { path: 'a.txt', old_string: 'alpha', new_string: 'omega' });
  rig.model.script(together(read('a.txt'), read('b.txt'), read('c.txt'), edit, read('a.txt')));

  await editor.prompt('Read');

  expect(rig.model.results()).toEqual(
    ['alpha', 'beta', 'gamma', 'a.txt', 'omega'].map((word) => expect.stringContaining(word)),
  );
});

test('after a cancel during a tool every call has a result, and the old task is closed', async () => {
  const rig = await createRig({ files });
  const editor = await rig.open();
  rig.model.script(together(call('shell', { command: 'touch started; sleep 60' }), read('a.txt')));
  const turn = editor.prompt('Work');
  await expect.poll(() => rig.exists('started')).toBe(true);
  await editor.cancel();
  expect((await turn).stopReason).toBe('cancelled');

  await editor.prompt('hi');

  expect(rig.model.requests[1].messages.slice(3)).toMatchObject([
    { role: 'tool', content: expect.stringContaining('Cancelled') },
    { role: 'tool', content: expect.stringContaining('Not run') },
    { role: 'assistant', content: expect.stringContaining('will not resume') },
    { role: 'user', content: 'hi' },
  ]);
});

test('the model is told once that the user has switched branch, and not of its own switch', async () => {
  const rig = await createRig({ files: { 'a.txt': 'a\n' } });
  rig.git('checkout', '-qb', 'trunk');
  rig.commit();
  const editor = await rig.open({ mode: 'edit' });
  const lastMessage = () => rig.model.requests.at(-1).messages.at(-1).content;
  rig.model.script(shell('git checkout -qb own'));
  await editor.prompt('one');
  await editor.prompt('two');
  expect(lastMessage()).toBe('two');

  rig.git('checkout', '-q', 'trunk');
  await editor.prompt('three');
  expect(lastMessage()).toMatch(/^three\n<note>\nThe user has switched the git branch from "own" to "trunk"/);
  await editor.prompt('four');
  expect(lastMessage()).toBe('four');
});

test('the prompt only grows, under one system message, whatever happens in the session', async () => {
  const rig = await createRig({ files: { ...files, 'AGENTS.md': 'Be brief.', 'pkg/AGENTS.md': 'Use tabs.' } });
  rig.write('pkg/d.txt', 'delta\n');
  const first = await rig.open();
  const thinking = { ...read('pkg/d.txt'), deltas: [{ reasoning_content: 'Hmm.' }] };
  rig.model.script(read('a.txt'), thinking, refusal(503, 'Busy'), 'Read.', refusal(400, 'No'));
  await first.prompt('One');
  await first.session('set_mode', { modeId: 'plan' });
  rig.write('AGENTS.md', 'Be thorough.');
  await expect(first.prompt('Two')).rejects.toThrow('No');
  rig.model.script(...Array(5).fill(read('b.txt')), { text: 'So far', hold: latch().opened });
  await first.prompt('Three');
  const killed = first.prompt('Four').catch(() => {});
  await expect.poll(() => first.since().text).toContain('So far');
  await first.kill();
  await killed;
  const second = rig.start();
  await second.initialize();
  await second.load(first.sessionId);
  await second.prompt('Five');

  const sent = rig.model.requests.map(({ tools, messages }) => [tools, ...messages].map((x) => JSON.stringify(x)));
  for (const [index, earlier] of sent.slice(0, -1).entries()) {
    expect(sent[index + 1].slice(0, earlier.length)).toEqual(earlier);
  }
  expect(sent.at(-1).join()).toMatch(/Be brief.*Use tabs.*Be thorough.*no progress.*Five/s);
  expect(rig.model.requests.at(-1).messages.filter(({ role }) => role === 'system')).toHaveLength(1);
});
