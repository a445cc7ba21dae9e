import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROVIDERS } from '../../server/models/providers.ts';
import { call } from '../support/model.ts';
import { createRig, put } from '../support/rig.ts';

const UNSET = { OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined, KNACK_MODEL: undefined };
const READY = call('ready', {});
const saved = (rig, name) => readFileSync(join(rig.home, name), 'utf8');
const custom = (rig) => ['setup', '--base-url', rig.model.url, '--model', 'test-model', '--key-stdin'];

/** Setup looks for local servers, so each is moved to the test's own, where only the `running` one answers. */
function moveLocalServers(rig, running) {
  const lines = ['ollama', 'lmstudio', 'vllm', 'llamacpp'].map(
    (name) => `  ${name}:\n    base_url: ${rig.model.url}${name === running ? '' : '/absent'}\n`,
  );
  return rig.configure(`providers:\n${lines.join('')}`);
}

test('what the shell gave is tested and saved, and the printed settings start an editor with no variables', async () => {
  const rig = await createRig();
  moveLocalServers(rig);
  rig.model.script(READY, 'Hello from the editor.');

  const { stdout, stderr, code } = await rig.knack(['setup']);

  expect({ stderr, code }).toEqual({ stderr: '', code: 0 });
  expect(stdout).toMatch(/OPENAI_API_KEY is set.*answers and calls tools.*Zed:.*JetBrains:/s);
  expect(stdout + saved(rig, 'config.yaml')).not.toContain('test-key');
  expect(statSync(join(rig.home, '.env')).mode & 0o777).toBe(0o600);
  const [zed, jetbrains] = stdout.match(/^\{$.*?^\}$/gms).map((text) => JSON.parse(text).agent_servers.Knack);
  expect(zed).toEqual({ type: 'custom', ...jetbrains });
  expect(zed.args).toEqual([expect.any(String), 'acp']);

  Object.assign(rig.env, UNSET, zed.env);
  const editor = await rig.open({ command: [zed.command, zed.args[0]] });
  expect((await editor.prompt('Hi')).text).toBe('Hello from the editor.');
  expect(rig.model.requests[1].headers.authorization).toBe('Bearer test-key-0123456789');
});

test('a running local server is found, and its only model is taken', async () => {
  const rig = await createRig({ env: UNSET });
  moveLocalServers(rig, 'vllm');
  expect(await rig.knack(['setup'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Choose a model.*other-model, test-model/s),
  });
  rig.model.pages['/v1/models'] = { data: [{ id: 'only' }] };

  const { stdout, code } = await rig.knack(['setup']);

  expect(code).toBe(0);
  expect(stdout).toMatch(/Found vLLM: running at .* with 1 model.*without calling the test tool/s);
  expect(saved(rig, 'config.yaml')).toContain('provider: vllm\nmodel: only\n');
  expect(existsSync(join(rig.home, '.env'))).toBe(false);
});

test('a choice that fails its test saves nothing', async () => {
  const rig = await createRig({ env: UNSET });
  rig.model.script({ status: 401, body: { error: { message: 'sk-wrong is no key' } } });

  const { stderr, code } = await rig.knack(custom(rig), { input: 'sk-wrong\n' });

  expect(code).toBe(1);
  expect(stderr).toMatch(/\[key\] is no key.*Nothing was saved/s);
  expect(['config.yaml', '.env'].filter((name) => existsSync(join(rig.home, name)))).toEqual([]);
});

test.each([
  ['settings', '# Mine\nmodel: old # the cheap one\nlimits:\n  # Enough\n  steps: 7\n'],
  ['only comments', '# Mine\n# model: old\n'],
  ['an emptied section', '# Mine\nproviders:\n  # custom: gone\nmode: edit\n'],
  ['BOM and CRLF', '\ufeff# Mine\r\nmode: edit # Trusted\r\n'],
])('a config with %s keeps its comments, and .env its other lines', async (_name, config) => {
  const rig = await createRig({ env: UNSET, config });
  put(join(rig.home, '.env'), '# Keys\r\nexport KNACK_CUSTOM_API_KEY=old\r\nOTHER=kept\r\n');

  expect(await rig.knack(custom(rig), { input: 'sk-a#b$c\r\n' })).toMatchObject({ code: 0, stderr: '' });

  for (const comment of config.match(/#[^\r\n]*/g)) expect(saved(rig, 'config.yaml')).toContain(comment);
  expect(saved(rig, '.env')).toBe("# Keys\r\nOTHER=kept\r\nKNACK_CUSTOM_API_KEY='sk-a#b$c'\r\n");
  expect(statSync(join(rig.home, '.env')).mode & 0o777).toBe(0o600);
  await rig.knack(['-p', 'Hi']);
  expect(rig.model.requests[1]).toMatchObject({ model: 'test-model', headers: { authorization: 'Bearer sk-a#b$c' } });
});

test("a provider of the user's own gets its new address, whatever the case of its name", async () => {
  const rig = await createRig({ env: UNSET });
  rig.configure(`providers:\n  MyBox:\n    base_url: ${rig.model.url}/absent\n`);

  expect((await rig.knack([...custom(rig), '--provider', 'mybox'])).code).toBe(0);

  expect(saved(rig, 'config.yaml')).toContain(`  MyBox:\n    base_url: ${rig.model.url}\nprovider: MyBox\n`);
});

test('an entry of config.yaml that is spelled like a known provider is that provider', async () => {
  const rig = await createRig({ env: UNSET });
  rig.configure(`providers:\n  DeepSeek:\n    base_url: ${rig.model.url}/absent\n`);

  expect(await rig.knack([...custom(rig), '--provider', 'DeepSeek'])).toMatchObject({ code: 0 });

  expect(saved(rig, 'config.yaml')).toContain(`  DeepSeek:\n    base_url: ${rig.model.url}\nprovider: DeepSeek\n`);
  expect((await rig.knack(['setup', '--provider', 'none'])).stderr.match(/deepseek/gi)).toEqual(['DeepSeek']);
});

test("Azure's address may come from its variable, and is saved", async () => {
  const rig = await createRig({ env: { ...UNSET, AZURE_OPENAI_API_KEY: 'key-of-azure' } });
  const { origin } = new URL(rig.model.url);
  rig.env.AZURE_OPENAI_ENDPOINT = origin;
  rig.model.script(READY);

  expect(await rig.knack(['setup', '--provider', 'azure', '--model', 'mine'])).toMatchObject({ code: 0, stderr: '' });

  expect(saved(rig, 'config.yaml')).toContain(`base_url: ${origin}/openai/v1`);
});

test('the help names every provider', async () => {
  const { stdout } = await (await createRig()).knack(['setup', '--help']);

  expect(stdout.match(/\w+/g)).toEqual(expect.arrayContaining(Object.keys(PROVIDERS)));
});

test('a variable that wins over the saved choice is pointed out, and another home reaches the editor', async () => {
  const rig = await createRig({ env: { ...UNSET, KNACK_PROVIDER: 'mistyped', KNACK_HOME: '~/elsewhere' } });

  const { stdout, stderr, code } = await rig.knack(custom(rig));

  expect(code).toBe(0);
  expect(stderr).toMatch(/KNACK_PROVIDER .* wins over the saved choice/);
  expect(stdout).toContain(`"KNACK_HOME": ${JSON.stringify(join(rig.user, 'elsewhere'))}`);
});

test('what is missing or wrong is named by its flag, before any call', async () => {
  const rig = await createRig({ env: UNSET });
  moveLocalServers(rig);

  for (const [args, message, input] of [
    [['setup'], 'Found no key and no local model server. Without a terminal, use: knack setup --provider'],
    [['setup'], 'With no account and no server, use: knack setup --provider builtin'],
    [['setup', '--provider', 'olama'], 'Give --provider one of openai, openrouter, ollama'],
    [['setup', '--provider', 'custom'], 'Add --base-url'],
    [['setup', '--provider', 'openai'], 'Set OPENAI_API_KEY, or pass --key-stdin'],
    [['setup', '--base-url', 'nowhere'], '--base-url: expected a URL'],
    [custom(rig), 'Copy it again', 'sk-one\nsk-two'],
  ])
    expect(await rig.knack(args, { input })).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(message) });
  expect(rig.model.requests).toEqual([]);
});

test('`model` lists the models, and saves one that is listed or forced', async () => {
  const rig = await createRig({ env: { KNACK_MODEL: undefined }, config: 'model: test-model # Mine\n' });

  expect((await rig.knack(['model'])).stdout).toBe('* test-model\n  other-model\n');
  expect(await rig.knack(['model', 'typo'])).toMatchObject({ code: 1, stderr: expect.stringContaining('--force') });
  expect(await rig.knack(['model', 'other-model'])).toMatchObject({ code: 0, stderr: '' });
  expect(JSON.parse((await rig.knack(['model', '--json'])).stdout)).toEqual({
    provider: 'openai',
    model: 'other-model',
    models: ['other-model', 'test-model'],
  });

  rig.env.KNACK_MODEL = 'test-model';
  expect((await rig.knack(['model', '1.5', '--force'])).stderr).toContain('wins over the saved choice');
  expect(saved(rig, 'config.yaml')).toBe('model: "1.5" # Mine\nprovider: openai\n');
});
