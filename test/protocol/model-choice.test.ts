import { join } from 'node:path';
import { expect, test } from 'vitest';
import { read } from '../support/calls.ts';
import { quirkyProject, REQUEST, review, STUMBLE, work } from '../support/learning.ts';
import { anthropicError } from '../support/messages-api.ts';
import { call, refusal } from '../support/model.ts';
import { optionIn, reload, rigWithProviders, setOption, usageRows } from '../support/providers.ts';
import { createRig, put } from '../support/rig.ts';
import { delegate } from '../support/subagents.ts';

const READ = call('read', { path: 'a.txt' });
const DOWN = refusal(503, 'Down for repairs');
const routes = ({ model }) => model.requests.map(({ path, model }) => `${path.split('/').at(-1)} ${model}`);

test('the model changes across APIs and providers, and each gets only its own reasoning and key', async () => {
  const rig = await rigWithProviders({ provider: 'openai', model: 'gpt', fallback: ['anthropic:claude'] });
  const editor = await rig.open();
  rig.model.script(
    ...[{ thought: 'Of gpt.', ...READ }, 'One.'],
    ...[{ thought: 'Of claude.', ...READ }, 'Two.'],
    ...[{ deltas: [{ reasoning_content: 'Of deepseek.' }], ...READ }, 'Three.'],
  );
  await editor.prompt('one');
  const picker = optionIn(await setOption(editor, 'model', 'anthropic:claude'), 'model');
  await setOption(editor, 'effort', 'high');
  await editor.prompt('two');
  expect((await editor.prompt('/model DeepSeek:v4')).text).toContain('`v4` from deepseek');

  const again = await reload(rig, editor);
  await again.prompt('three');
  for (const name of ['gemini:pro', 'flash', 'anthropic:claude', 'gpt']) {
    await again.prompt(`/model ${name}`);
    await again.prompt('next');
  }

  expect(picker).toMatchObject({
    currentValue: 'anthropic:claude',
    options: [{ value: 'anthropic:claude' }, { value: 'gpt' }],
  });
  expect(['model', 'effort'].map((id) => optionIn(again.loaded, id).currentValue)).toEqual(['deepseek:v4', 'high']);
  const [deepseek, pro, flash, claude, gpt] = rig.model.requests.slice(-5);
  const seen = [deepseek, pro, flash, claude, gpt].map((request) => {
    const text = JSON.stringify(request);
    return [request.model, ...new Set(text.match(/key-of-\w+|Of \w+/g).sort()), text.match(/alpha/g).length].join(', ');
  });
  expect(seen).toEqual([
    'v4, Of deepseek, key-of-deepseek, 3',
    'pro, key-of-gemini, 3',
    'flash, key-of-gemini, 3',
    'claude, Of claude, key-of-anthropic, 3',
    'gpt, Of gpt, key-of-openai, 3',
  ]);
  const replies = (request) => request.messages.filter(({ role }) => role === 'assistant');
  expect(replies(deepseek).map(({ reasoning_content }) => reasoning_content)).toEqual(['', '', '', '', 'Of deepseek.']);
  expect(replies(pro)[0].tool_calls[0].extra_content.google.thought_signature).toBe('skip_thought_signature_validator');
  expect(pro.reasoning_effort).toBe('high');
});

test('each provider makes a tool call over its own API', async () => {
  const chat = ['openrouter', 'nous', 'gemini', 'deepseek', 'ollama', 'lmstudio', 'vllm', 'llamacpp', 'custom'];
  const names = [...chat, 'openai', 'azure', 'anthropic'];
  const rig = await rigWithProviders({});
  const providers = Object.fromEntries([...chat, 'azure'].map((name) => [name, { base_url: rig.model.url }]));
  rig.set({ provider: 'nous', model: 'm', providers });
  const editor = await rig.open();
  for (const name of names) {
    await setOption(editor, 'model', `${name}:${name}`);
    rig.model.script(READ);
    expect((await editor.prompt('Read it')).tools).toMatchObject([{ status: 'completed' }]);
  }

  expect([...new Set(routes(rig))]).toEqual([
    ...chat.map((name) => `completions ${name}`),
    ...['responses openai', 'responses azure', 'messages anthropic'],
  ]);
});

test("another provider's models are listed on request, and one that is not set up is refused", async () => {
  const rig = await createRig({ env: { GEMINI_API_KEY: 'key-of-gemini' } });
  rig.configure(`providers: {gemini: {base_url: "${rig.model.url}/google"}}`);
  rig.model.pages['/v1/google/models'] = { data: [{ id: 'models/flash' }] };
  const editor = await rig.open();

  expect((await editor.prompt('/model')).text).toContain('`/model gemini:`');
  const listed = await editor.prompt('/model gemini:');
  expect(listed.text).toContain('- `gemini:flash`');
  expect(optionIn(listed.of('config_option_update')[0], 'model').options).toContainEqual({
    value: 'gemini:flash',
    name: 'gemini:flash',
  });
  expect((await editor.prompt('/model anthropic:claude')).text).toContain('anthropic needs a key');
  await expect(setOption(editor, 'effort', 'huge')).rejects.toThrow('"low"');
  await editor.prompt('/model qwen3:14b');
  await editor.prompt('Hi');
  expect(routes(rig)).toEqual(['completions qwen3:14b']);
});

test('a fallback takes over in mid-turn, visibly and with its own usage rows, and only for that turn', async () => {
  const rig = await rigWithProviders({
    ...{ provider: 'openai', model: 'gpt-5', effort: 'medium' },
    fallback: ['gpt-5', 'azure:gpt-5', 'nous:hermes', 'anthropic:claude-haiku-4-5'],
  });
  const editor = await rig.open();
  const halfReply = (_request, wire) => {
    wire.delta({ content: 'Half a thought' });
    wire.send({ error: { message: 'No credit', code: 402 } });
    wire.response.end();
  };
  rig.model.script(
    ...[{ thought: 'Look.', ...READ }, DOWN, DOWN, halfReply],
    ...[
      anthropicError(400, 'adaptive thinking is not supported on this model'),
      call('search', { pattern: 'a' }),
      'Alpha.',
    ],
  );

  const turn = await editor.prompt('What is in a.txt?');
  await editor.prompt('Thanks');

  expect(turn.text).toMatch(
    /azure:gpt-5 is skipped.*gpt-5 failed, so nous:hermes takes over.*Down for repairs.*nous:hermes failed, so anthropic:claude-haiku-4-5 takes over.*Alpha\.$/s,
  );
  expect(turn.of('usage_update').at(-1).size).toBe(200_000);
  expect(JSON.stringify(rig.model.requests.at(-1))).not.toContain('Half a thought');
  expect(usageRows(rig).map(({ provider, input }) => `${provider}${input ? '' : ' free'}`)).toEqual([
    ...['openai', 'openai free', 'openai free', 'nous'],
    ...['anthropic free', 'anthropic', 'anthropic', 'openai'],
  ]);
});

test('when every model fails the error names them all, and an overflow is no reason to fall back', async () => {
  const rig = await rigWithProviders({ provider: 'nous', model: 'one', fallback: ['two'] });
  const editor = await rig.open();
  rig.model.script(
    refusal(429, 'Slow down', { 'retry-after': '30' }),
    refusal(404, 'No such model'),
    refusal(400, 'prompt is too long: 1400 tokens > 1000 maximum'),
  );

  await expect(editor.prompt('Hi')).rejects.toThrow(/Every model failed: one, two.*No such model/);
  await expect(editor.prompt('Hi')).rejects.toThrow('larger context window');
  expect(rig.model.requests.map(({ model }) => model)).toEqual(['one', 'two', 'one']);
});

test('a fallback with a smaller window gets a conversation that fits it', async () => {
  const rig = await rigWithProviders(
    { provider: 'nous', model: 'large', fallback: ['small'], models: { small: { context_window: 4000 } } },
    { files: { 'a.txt': 'alpha beta\n'.repeat(1500) } },
  );
  rig.model.script(READ, refusal(402, 'No credit'));

  expect((await (await rig.open()).prompt('Read it')).text).toMatch(/small takes over.*Compacted.*Done\./s);
  expect(JSON.stringify(rig.model.requests.at(-1).messages).length).toBeLessThan(4000 * 4);
});

test('a refactoring falls back too', async () => {
  const rig = await rigWithProviders(
    { provider: 'nous', model: 'one', fallback: ['anthropic:two'] },
    { files: { 'a.js': 'let a = 1;\n' } },
  );
  const editor = await rig.open({ mode: 'edit' });
  rig.model.script(refusal(402, 'No credit'), '```js\nconst a = 1;\n```');
  await editor.prompt([
    { type: 'text', text: '/refactor use const' },
    { type: 'resource', resource: { uri: `file://${rig.path('a.js')}`, text: 'let a = 1;\n' } },
  ]);

  expect(rig.read('a.js')).toBe('const a = 1;\n');
});

test("the cheap model of another provider writes summaries, without the session's effort or a write to the cache", async () => {
  const rig = await rigWithProviders({
    provider: 'nous',
    model: 'large',
    effort: 'max',
    cheap_model: 'anthropic:claude-haiku-4-5',
  });
  const editor = await rig.open();
  rig.model.script('word '.repeat(3000), 'word '.repeat(3000), 'They spoke of words.');
  await editor.prompt('one');
  await editor.prompt('two');

  expect((await editor.prompt('/compact')).text).toContain('They spoke of words.');
  expect(JSON.stringify(rig.model.requests.at(-1))).not.toMatch(/"thinking"|"effort"|cache_control/);
  expect(usageRows(rig).at(-1)).toMatchObject({
    provider: 'anthropic',
    model: 'claude-haiku-4-5',
    purpose: 'compaction',
  });
});

test('the cheap model of another provider reviews work', async () => {
  const rig = await quirkyProject();
  await work(rig, REQUEST, ...STUMBLE);
  rig.configure(`cheap_model: mine:small\nproviders: {mine: {base_url: "${rig.model.url}", api: responses}}`);

  expect((await review(rig, { action: 'none' })).state).toBe('nothing');
  expect(routes(rig).at(-1)).toBe('responses small');
});

test.each([
  ['ANTHROPIC_BASE_URL', 'ANTHROPIC_API_KEY', '', '/v1/messages'],
  ['AZURE_OPENAI_ENDPOINT', 'AZURE_OPENAI_API_KEY', '/', '/openai/v1/responses'],
  ['OPENAI_BASE_URL', 'OPENAI_API_KEY', '/v1', '/v1/chat/completions'],
])('%s, %s and KNACK_MODEL are enough', async (urlEnv, keyEnv, suffix, path) => {
  const rig = await createRig({ env: { OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined } });
  Object.assign(rig.env, { [urlEnv]: new URL(rig.model.url).origin + suffix, [keyEnv]: 'the-key' });

  expect(await rig.knack(['-p', 'Hi'])).toMatchObject({ code: 0, stdout: 'Done.\n' });
  expect(rig.model.requests).toMatchObject([{ path, headers: { authorization: 'Bearer the-key' } }]);
});

test('the terminal names a model of another provider, for one turn or as the default', async () => {
  const rig = await rigWithProviders({ provider: 'nous', model: 'hermes' });
  await rig.knack(['-p', 'Hi', '--model', 'openrouter:anthropic/claude']);
  expect((await rig.knack(['model', 'anthropic:', '--list'])).stdout).toBe('  other-model\n  test-model\n');
  expect((await rig.knack(['model', 'anthropic:test-model'])).stdout).toContain('test-model from anthropic');
  await rig.knack(['-p', 'Hi']);

  expect(routes(rig)).toEqual(['completions anthropic/claude', 'messages test-model']);
  expect(rig.model.requests[0].cache_control).toEqual({ type: 'ephemeral' });
});

test("Gemini's thinking counts as output, and its answer to a bad key is explained", async () => {
  const rig = await rigWithProviders({ provider: 'gemini', model: 'gemini-2.5-pro' });
  const editor = await rig.open();
  rig.model.script(
    { text: 'Hello.', usage: { prompt_tokens: 1000, completion_tokens: 10, total_tokens: 1500 } },
    { status: 400, body: [{ error: { message: 'API key not valid. Please pass a valid API key.' } }] },
  );
  await editor.prompt('Hi');

  await expect(editor.prompt('Hi')).rejects.toThrow('Check GEMINI_API_KEY');
  expect(usageRows(rig)[0]).toMatchObject({ output: 500, cost: expect.closeTo(0.00625, 6) });
});

test('setup tries Anthropic through Messages, and the doctor names a fallback that could not take over', async () => {
  const rig = await createRig({
    env: { OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined, KNACK_MODEL: undefined },
    config: 'fallback: [gemini:pro]',
  });
  rig.model.script(call('ready', {}), call('ready', {}));
  const flags = [
    '--provider',
    'anthropic',
    '--model',
    'claude',
    '--base-url',
    new URL(rig.model.url).origin,
    '--key-stdin',
  ];

  expect((await rig.knack(['setup', ...flags], { input: 'the-key' })).stdout).toContain('It answers and calls tools.');
  expect((await rig.knack(['doctor'])).stdout).toMatch(
    /warning +provider .*gemini:pro cannot be used: gemini needs a key/,
  );
  expect(routes(rig)).toEqual(['messages claude', 'messages claude']);
});

test.each(['chat', 'responses', 'messages'])("an SDK's own headers go to no other provider: %s", async (api) => {
  const headers = 'Authorization: Bearer private-token\nX-Team: private-team';
  const env = { OPENAI_CUSTOM_HEADERS: headers, ANTHROPIC_CUSTOM_HEADERS: headers };
  const rig = await rigWithProviders({ provider: 'nous', model: 'm', models: { m: { api } } }, { env });
  const editor = await rig.open();
  await editor.prompt('one');
  await setOption(editor, 'model', `${api === 'messages' ? 'anthropic' : 'openai'}:m`);
  await editor.prompt('two');

  const [other, own] = rig.model.requests.map((request) => request.headers);
  expect(JSON.stringify(other)).not.toContain('private');
  expect(other.authorization).toBe('Bearer key-of-nous');
  expect(own).toMatchObject({ authorization: 'Bearer private-token', 'x-team': 'private-team' });
});

test("Gemini's quota for a minute is waited for, and that for a day is not", async () => {
  const rig = await rigWithProviders({ provider: 'gemini', model: 'm' });
  const editor = await rig.open();
  const message = 'You exceeded your current quota.\nPlease retry in 1.25s.';
  const spent = (quotaId) => ({
    status: 429,
    body: [{ error: { message, details: [{ violations: [{ quotaId }] }] } }],
  });
  rig.model.script(spent('GenerateRequestsPerMinutePerProject'), 'Through.', spent('GenerateRequestsPerDayPerProject'));

  expect((await editor.prompt('one')).text).toMatch(/again in 2 s.*Through\./s);
  await expect(editor.prompt('two')).rejects.toThrow('out of credit');
});

test.each([
  ['gemini', 'Budget 0 is invalid. This model only works in thinking mode.'],
  ['openrouter', 'Reasoning is mandatory for this endpoint and cannot be disabled.'],
])('a model of %s that must think runs at low effort for none', async (provider, words) => {
  const rig = await rigWithProviders({ provider, model: 'm', effort: 'none' });
  rig.model.script(refusal(400, words));

  expect((await (await rig.open()).prompt('Hi')).text).toContain('so it runs at low');
});

test('a refusal that OpenRouter passes on is read, so stale reasoning is given up', async () => {
  const rig = await rigWithProviders({ provider: 'openrouter', model: 'anthropic/claude' });
  const editor = await rig.open();
  const passedOn = (words) => {
    const raw = JSON.stringify(anthropicError(400, words).body);
    return { status: 400, body: { error: { message: 'Provider returned error', code: 400, metadata: { raw } } } };
  };
  rig.model.script(
    { text: 'One.', deltas: [{ reasoning_details: [{ type: 'reasoning.text', text: 'Old.', signature: 's' }] }] },
    passedOn('messages.1.content.0: Invalid `signature` in `thinking` block'),
    'Two.',
    passedOn('Something else is wrong'),
  );
  await editor.prompt('one');

  expect((await editor.prompt('two')).text).toBe('Two.');
  expect(rig.model.requests[2].messages[2]).not.toHaveProperty('reasoning_details');
  await expect(editor.prompt('three')).rejects.toThrow('Something else is wrong');
});

test.each(['anthropic', 'openai'])("a subagent has the session's model and effort at %s", async (provider) => {
  const rig = await rigWithProviders({ provider: 'nous', model: 'usual' });
  const editor = await rig.open();
  await setOption(editor, 'model', `${provider}:chosen`);
  await setOption(editor, 'effort', 'high');
  rig.model.script({ thought: 'Hand over.', ...delegate('Read a.txt') }, { thought: 'Look.', ...READ }, 'Alpha.');
  await editor.prompt('Use a subagent');

  expect(usageRows(rig).map(({ purpose }) => purpose)).toEqual(['chat', 'subagent', 'subagent', 'chat']);
  for (const { model, reasoning, output_config } of rig.model.requests)
    expect([model, (reasoning ?? output_config).effort]).toEqual(['chosen', 'high']);
});

test('Gemini is offered no object without properties, and reaches rare tools with JSON as text', async () => {
  const rig = await rigWithProviders({ provider: 'gemini', model: 'gemini-2.5-pro' });
  rig.model.script(call('call_tool', { name: 'delegate', arguments: '{"tasks": [{"task": "Count"}]}' }), 'Seven.');
  await (await rig.open()).prompt('Use a subagent');

  const parameters = rig.model.requests[0].tools.flatMap((tool) => Object.values(tool.function.parameters.properties));
  expect(parameters.filter(({ type, properties }) => type === 'object' && !properties)).toEqual([]);
  expect(rig.model.results()[0]).toContain('Seven.');
});

test("a provider's bare name is taken as a model, and the user hears how to reach the provider", async () => {
  const editor = await (await createRig()).open();
  expect((await editor.prompt('/model llamacpp')).text).toMatch(/uses `llamacpp` from openai.*`\/model llamacpp:`/);
});

test('each step of a long turn has the same headers and its own body, and a changed key applies from the next turn', async () => {
  const rig = await createRig({ files: { 'a.txt': 'line\n'.repeat(30) }, env: { OPENAI_API_KEY: undefined } });
  const saveKey = (key) => put(join(rig.home, '.env'), `OPENAI_API_KEY=${key}\n`);
  saveKey('first-key');
  const editor = await rig.open();
  rig.model.script(...Array.from({ length: 14 }, (_, index) => read('a.txt', { limit: index + 1 })));
  await editor.prompt('Read on');
  const steps = rig.model.requests.length;
  saveKey('second-key');
  await editor.prompt('Again');

  const heads = rig.model.requests.map(({ headers: { 'content-length': _length, ...others } }) => others);
  expect(heads.pop()).toEqual({ ...heads[0], authorization: 'Bearer second-key' });
  expect(heads).toEqual(Array(steps).fill({ ...heads[0], authorization: 'Bearer first-key' }));
  expect(new Set(rig.model.requests.map(({ messages }) => messages.length)).size).toBe(steps + 1);
  // Node warns there from a signal's eleventh listener on.
  expect(editor.stderr).toBe('');
  expect(steps).toBeGreaterThan(10);
});
