// Getting the built-in model. test/live/builtin-model.test.ts installs the real engine and runs a model.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { ENGINE_VERSION } from '../../server/models/builtin/folder.ts';
import { serve, startHub } from '../support/hub.ts';
import { KNACK_CLIENT, knackCalls, notificationsOf } from '../support/knack-client.ts';
import { createRig, KNACK, put } from '../support/rig.ts';

const NAME = 'acme/tiny-GGUF/tiny-Q4_K_M.gguf';
const gguf = (size = 2_000_000) => Buffer.concat([Buffer.from('GGUF'), randomBytes(size - 4)]);
const setup = (model) => ['setup', '--provider', 'builtin', '--model', model];
const hangAfter = (count) => (response, rest) => response.write(rest.subarray(0, count));
const breakAfter = (count) => (response, rest) => response.write(rest.subarray(0, count), () => response.socket.end());
const refuse = (response) => response.writeHead(503).end();

/** An empty folder passes for the engine until a model is run. */
async function prepare({ files = { [NAME]: gguf() }, hasEngine = true, env = {} } = {}) {
  const hub = await startHub(files);
  const unset = { OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined, KNACK_MODEL: undefined };
  const rig = await createRig({ env: { ...unset, HF_ENDPOINT: hub.url, ...env } });
  const folder = join(rig.home, 'builtin');
  if (hasEngine) mkdirSync(join(folder, `engine-${ENGINE_VERSION}`), { recursive: true });
  const isDownloaded = (name) => readFileSync(join(folder, 'models', name)).equals(files[name]);
  async function openEditor() {
    const editor = rig.start();
    await editor.initialize(KNACK_CLIENT);
    return { editor, knack: knackCalls(editor) };
  }
  return { rig, hub, folder, isDownloaded, openEditor };
}

test('setup offers the built-in model first to someone who has no other, with its size, and asks no hub', async () => {
  const { rig, hub, folder, openEditor } = await prepare({ hasEngine: false });
  const absent = ['ollama', 'lmstudio', 'vllm', 'llamacpp'].map((name) => [name, { base_url: `${rig.model.url}/no` }]);
  rig.configure(JSON.stringify({ providers: Object.fromEntries(absent) }));

  const { providers } = await (await openEditor()).knack('providers');

  expect(providers[0]).toEqual({
    provider: 'builtin',
    title: 'Built-in model (no account; a download of 2.8 GB)',
    asksForAddress: false,
    key: 'none',
    suggestedModel: expect.stringMatching(/\.gguf$/),
  });
  expect(hub.asked).toEqual([]);
  expect(existsSync(folder)).toBe(false);
});

test('an editor learns the size, downloads with progress, and needs the hub no more', async () => {
  const { hub, isDownloaded, openEditor } = await prepare({ env: { HF_TOKEN: 'hf_mine' } });
  const { editor, knack } = await openEditor();

  const plan = await knack('plan_download', { model: 'acme/tiny-GGUF' });
  expect(plan).toEqual({ model: NAME, missing: expect.stringContaining(`${NAME} (2 MB)`) });
  expect(hub.downloads).toEqual([]);
  expect(await knack('download', plan)).toEqual({ model: NAME });

  expect(isDownloaded(NAME)).toBe(true);
  const progress = notificationsOf(editor, 'download_progress').map(({ bytes }) => bytes);
  expect([progress[0], progress.at(-1)]).toEqual([0, 2e6].map((received) => ({ received, total: 2e6 })));
  expect(new Set(hub.asked.splice(0).map(({ authorization }) => authorization))).toEqual(new Set(['Bearer hf_mine']));
  expect(hub.downloads).toEqual([{ name: NAME, from: 0, authorization: undefined }]);
  expect(await knack('plan_download', { model: 'hf:Acme/Tiny-GGUF:q4_k_m' })).toEqual({ model: NAME });
  expect(await knack('models', { provider: 'builtin' })).toEqual({ models: [NAME] });
  expect(hub.asked).toEqual([]);
});

test('a download keeps a second window out, can be cancelled, and continues where it stopped', async () => {
  const { rig, hub, isDownloaded, openEditor } = await prepare();
  const { editor, knack } = await openEditor();
  const missing = async () => (await knack('plan_download', { model: NAME })).missing;
  hub.faults.push(hangAfter(1_500_000));

  editor.send({ jsonrpc: '2.0', id: 'get', method: '_knack/download', params: { model: NAME } });
  await expect.poll(missing).toContain('500 kB left of 2 MB');
  expect((await rig.knack(setup(NAME))).stderr).toContain('Another window is downloading');
  editor.send({ jsonrpc: '2.0', method: '$/cancel_request', params: { requestId: 'get' } });

  await expect.poll(() => editor.frames.find(({ id }) => id === 'get')?.error.message).toContain('Cancelled');
  expect(await knack('models', { provider: 'builtin' })).toEqual({ models: [] });
  await knack('download', { model: NAME });
  expect(hub.downloads.at(-1).from).toBeGreaterThan(1_499_000);
  expect(isDownloaded(NAME)).toBe(true);
});

test('in a terminal, Ctrl-C ends a download, and a model that does not run is not saved', async () => {
  const { rig, hub, isDownloaded } = await prepare();
  hub.faults.push(hangAfter(1000));
  const child = spawn(KNACK[0], [KNACK[1], ...setup(NAME)], { cwd: rig.cwd, env: rig.env });
  const ended = Promise.all([text(child.stderr), once(child, 'exit')]);
  await expect.poll(() => hub.downloads).toHaveLength(1);
  child.kill('SIGINT');
  expect(await ended).toEqual([expect.stringContaining('Cancelled. The next setup continues'), [1, null]]);

  const { stdout, stderr, code } = await rig.knack(setup(NAME));

  expect(stdout).toMatch(/This downloads .*2 MB.*Downloading the model: 0%.*100%, 2 MB of 2 MB.*Testing/s);
  expect(isDownloaded(NAME)).toBe(true);
  expect(stderr).toMatch(/could not start its engine.*Delete .*engine.*Nothing was saved/s);
  expect(code).toBe(1);
  expect(existsSync(join(rig.home, 'config.yaml'))).toBe(false);
});

test('a broken connection is taken up again, also by a server that ignores the range', async () => {
  const { hub, isDownloaded, openEditor } = await prepare();
  const whole = (response) => response.writeHead(200).end(hub.files[NAME]);
  hub.faults.push(breakAfter(1_000_000), whole);

  await (await openEditor()).knack('download', { model: NAME });

  expect(hub.downloads.map(({ from }) => from > 0)).toEqual([false, true]);
  expect(isDownloaded(NAME)).toBe(true);
});

test('a server that keeps failing is given up, and a damaged file is never used', async () => {
  const { hub, folder, isDownloaded, openEditor } = await prepare();
  const { knack } = await openEditor();
  const download = () => knack('download', { model: NAME });

  hub.faults.push(refuse, refuse, refuse, (response, rest) => response.end(gguf(rest.length)));
  await expect(download()).rejects.toThrow(/stopped: .* status 503.*run setup again/);
  await expect(download()).rejects.toThrow('arrived damaged');

  expect(readdirSync(join(folder, 'models/acme/tiny-GGUF'))).toEqual([]);
  await download();
  expect(isDownloaded(NAME)).toBe(true);
});

test('a split model is there only when all its parts are', async () => {
  const parts = [1, 2].map((part) => `acme/big/Q8_0/big-Q8_0-0000${part}-of-00002.gguf`);
  const { hub, isDownloaded, openEditor } = await prepare({ files: { [parts[0]]: gguf(), [parts[1]]: gguf() } });
  const { knack } = await openEditor();
  hub.faults.push(undefined, (response) => response.writeHead(404).end());

  await expect(knack('download', { model: 'acme/big:Q8_0' })).rejects.toThrow('status 404');
  expect(await knack('models', { provider: 'builtin' })).toEqual({ models: [] });
  expect(await knack('download', { model: 'acme/big:Q8_0' })).toEqual({ model: parts[0] });

  expect(hub.downloads.map(({ name }) => name)).toEqual([parts[0], parts[1], parts[1]]);
  expect(parts.map(isDownloaded)).toEqual([true, true]);
});

test('a wrong name is refused before anything is installed', async () => {
  const files = { [NAME]: gguf(10), 'acme/plain/model.safetensors': gguf(10) };
  const { rig, folder, openEditor } = await prepare({ files, hasEngine: false });
  const { knack } = await openEditor();
  rig.write('page.gguf', '<html>');

  for (const [model, message] of [
    ['tiny', 'names no GGUF file and no model on Hugging Face'],
    ['acme/tiny-GGUF/../../other.gguf', 'names no GGUF file'],
    ['acme/absent', 'For a private or gated model'],
    ['acme/plain', 'holds no GGUF model'],
    ['acme/tiny-GGUF:Q2_K', 'has no Q2_K file. Give acme/tiny-GGUF/FILE with one of: tiny-Q4_K_M.gguf'],
    ['./absent.gguf', 'Cannot read the model'],
    [rig.cwd, 'Cannot read the model'],
    ['page.gguf', 'is not a GGUF file'],
  ])
    await expect(knack('download', { model })).rejects.toThrow(message);
  expect(existsSync(folder)).toBe(false);
});

test("a failed install gives npm's reason, leaves nothing, and comes before the model's download", async () => {
  const asked = [];
  const registry = await serve(({ url }, response) => {
    asked.push(url);
    response.writeHead(404).end('{}');
  });
  const { rig, hub, folder } = await prepare({ hasEngine: false, env: { npm_config_registry: registry } });

  const { stdout, stderr, code } = await rig.knack(setup(NAME));

  expect(stdout).toMatch(/\(2 MB\) and the engine, node-llama-cpp \(about \d+ MB/);
  expect(stderr).toMatch(/engine could not be installed.*404/s);
  expect(code).toBe(1);
  expect(asked.join()).toContain('node-llama-cpp');
  expect([readdirSync(folder), hub.downloads]).toEqual([[], []]);
});

test('a chat downloads nothing, and says how to get what is missing', async () => {
  const { rig, hub } = await prepare({ env: { KNACK_PROVIDER: 'builtin', KNACK_MODEL: NAME } });

  const { stderr, code } = await rig.knack(['-p', 'Hi']);

  expect(stderr).toContain(`${NAME} is not downloaded. Run \`knack setup --provider builtin --model "${NAME}"\``);
  expect(code).toBe(1);
  expect(hub.asked).toEqual([]);
});

test('/model takes the path of a file as it is pasted, and stays with its model if the path leads to none', async () => {
  const rig = await createRig({ files: { 'My Models/tiny one.gguf': gguf(8) } });
  mkdirSync(join(rig.home, 'builtin', `engine-${ENGINE_VERSION}`), { recursive: true });
  const editor = await rig.open();
  const choose = async (name) => (await editor.prompt(`/model ${name}`)).text;
  const path = rig.path('My Models/tiny one.gguf');

  expect(await choose('builtin:./My Models/absent.gguf')).toContain('Cannot read the model');
  expect(await choose('builtin:acme/tiny-GGUF')).toContain('is not downloaded');
  expect(await choose('the fast one')).toContain('Send `/model` to list');
  expect((await editor.prompt('Hi')).text).toBe('Done.');
  for (const name of [`builtin:${path}`, `builtin:"${path}"`, './My Models/tiny one.gguf'])
    expect(await choose(name)).toContain(`now uses \`${path}\` from builtin`);
});

test('doctor warns of a built-in fallback until it is downloaded', async () => {
  const rig = await createRig({ config: `fallback: ["builtin:${NAME}"]` });
  const provider = async () => (await rig.knack(['doctor'])).stdout.match(/^\w+ +provider .*/m)[0];
  expect(await provider()).toMatch(/^warning.*is not downloaded\. Run `knack setup --provider builtin/);

  mkdirSync(join(rig.home, 'builtin', `engine-${ENGINE_VERSION}`), { recursive: true });
  put(join(rig.home, 'builtin/models', NAME), gguf(8));
  expect(await provider()).toMatch(/^ok/);
});

test('the built worker loads an engine that is an ES module and awaits at its top, as node-llama-cpp does', async () => {
  const { rig, folder } = await prepare({ env: { KNACK_PROVIDER: 'builtin', KNACK_MODEL: NAME } });
  const engine = join(folder, `engine-${ENGINE_VERSION}`, 'node_modules/node-llama-cpp');
  put(join(folder, 'models', NAME), gguf(8));
  put(join(engine, 'package.json'), '{"type": "module"}');
  put(join(engine, 'index.js'), 'await 0; export function getLlama() { throw new Error("the engine was called"); }');

  expect((await rig.knack(['-p', 'Hi'])).stderr).toContain('the engine was called');
});
