// Ways to hand Knack too much through each of its doors. Each gives a function of the process's variables, which
// returns what Knack said, after checking that the process went on, and after letting it exit by itself.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { startLsp } from './lsp.ts';
import { createRig, KNACK, put } from './rig.ts';
import { startServer, user } from './serve.ts';

export const MIB = 1024 * 1024;
export const letters = (length) => 'x'.repeat(length);
export const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
export const objects = (count) => `[${'{},'.repeat(count)}{}]`;
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Writes for as long as the other side reads. */
export function pour(stream, piece, first = '') {
  function* endless() {
    yield first;
    for (const block = piece.repeat(Math.ceil(65536 / piece.length)); ; ) yield block;
  }
  Readable.from(endless()).pipe(stream.on('error', () => {}));
}

async function leave({ process: child, exited }) {
  child.stdin.end();
  expect((await exited)[0]).toBe(0);
}

/** `files` are named from the folder that holds `project` and `user/.knack`. */
async function rigWith(env, files = () => ({})) {
  const rig = await createRig({ env });
  for (const [name, content] of Object.entries(await files(rig))) put(join(rig.root, name), content);
  return rig;
}

export const inSession =
  (act, files = undefined) =>
  async (env) => {
    const rig = await rigWith(env, files);
    const editor = await rig.open({ mode: 'edit' });
    const said = await act(editor, rig).catch((error) => error.message);
    expect((await editor.prompt('Are you there?')).text).toContain('Done.');
    await leave(editor);
    return said;
  };

export const asFrame = (params) =>
  inSession(async (editor) => {
    editor.send(`{"jsonrpc":"2.0","id":"big","method":"session/list","params":{"_meta":${params()}}}\n`);
    const answer = () => editor.frames.find(({ id }) => id === 'big');
    await expect.poll(answer).toBeDefined();
    return answer().error?.message;
  });

export const asPrompt = (content) => inSession(async (editor) => (await editor.prompt(content())).text);

export const asFiles = (files) => inSession(async (editor) => (await editor.prompt('Hello')).text, files);

/** What the user and the model were told after this reply of the model's. */
export const asReply = (reply, files = undefined) =>
  inSession(async (editor, rig) => {
    rig.model.script(reply(rig));
    const turn = await editor.prompt('Go');
    return [turn.stopReason, turn.text.slice(-1000), ...rig.model.results()].join('\n');
  }, files);

export const inCommand = (args, files) => async (env) => {
  const rig = await rigWith(env, files);
  const { stdout, stderr } = await rig.knack(args);
  return stdout + stderr;
};

export const endlessInput = (args, piece) => async (env) => {
  const rig = await rigWith(env);
  const child = spawn(KNACK[0], [KNACK[1], ...args], { cwd: rig.cwd, env: rig.env, stdio: ['pipe', 'ignore', 'pipe'] });
  pour(child.stdin, piece);
  const [said, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
  expect(code).toBe(1);
  return said;
};

export const inLsp = (act) => async (env) => {
  const client = await startLsp(await rigWith(env, () => ({ 'project/a.js': 'let a;\n', 'project/b.js': 'let b;\n' })));
  client.open('a.js');
  const said = await act(client).catch((error) => error.message);
  client.open('b.js');
  expect(await client.actions('b.js', 'let b;')).not.toEqual([]);
  await leave(client);
  return said;
};

export const asRequest = (body) => async (env) => {
  const server = await startServer({ env });
  const { status, error } = await server.send('POST', '/v1/chat/completions', { body: body() });
  expect((await server.ask([user('Are you there?')])).choices[0].message.content).toBe('Done.');
  await server.stop();
  return `${status} ${error?.message}`;
};
