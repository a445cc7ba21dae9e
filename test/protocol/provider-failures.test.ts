import { expect, test } from 'vitest';
import { latch, refusal } from '../support/model.ts';
import { createRig } from '../support/rig.ts';

/** A reply of exactly these events. */
const events =
  (...chunks) =>
  (_request, wire) => {
    for (const chunk of chunks) wire.send(chunk);
    wire.response.end();
  };
const body = (type, content) => (_request, wire) => {
  wire.response.writeHead(200, { 'content-type': type }).end(content);
};
const says = (content) => ({ choices: [{ delta: { content } }] });

test('every field of a chunk is optional, and usage is read past the finish reason', async () => {
  const rig = await createRig();
  const editor = await rig.open();
  const stop = { choices: [{ finish_reason: 'stop' }] };
  const odd = [{}, { choices: null, usage: {} }, { choices: [{ delta: null }], usage: { prompt_tokens: null } }];
  rig.model.script(events(...odd, says('Hi'), stop, { choices: [], usage: { prompt_tokens: 777 } }, ...odd, '[DONE]'));
  const turn = await editor.prompt('Hi');
  expect(turn.text).toBe('Hi');
  expect(turn.of('usage_update')).toMatchObject([{ used: 777 }]);

  const whole = JSON.stringify({ choices: [{ message: { content: 'Hi' }, finish_reason: 'stop' }] });
  for (const reply of [events(says('Hi'), '[DONE]'), events(says('Hi'), stop), body('application/json', whole)]) {
    rig.model.script(reply);
    expect(await editor.prompt('Hi')).toMatchObject({ stopReason: 'end_turn', text: 'Hi' });
  }
});

test('a failure that another try cannot cure ends the turn at once, with the reason and a remedy', async () => {
  const rig = await createRig();
  const editor = await rig.open();
  const failures = [
    [events(says('Par'), { error: { message: 'the engine died' } }), /the engine died/],
    [events({ error: 'plain words' }, '[DONE]'), /plain words/],
    [body('application/json', '{"error":{"message":"not streamed"}}'), /not streamed/],
    [body('text/html', '<html>Welcome</html>'), /web page.*\/v1/],
    [refusal(429, 'You exceeded your current quota'), /out of credit/],
    [refusal(402, 'Payment required'), /out of credit/],
    [refusal(429, 'Slow down', { 'retry-after': '172800' }), /Slow down.*wait of/],
    [refusal(429, 'Slow down', { 'retry-after': new Date(Date.now() + 864e5).toUTCString() }), /wait of/],
    [refusal(401, `Bad key ${rig.env.OPENAI_API_KEY}`), /Bad key \[key\].*OPENAI_API_KEY/],
    [refusal(404, 'No such model'), /No such model.*knack model/],
    [{ status: 400, body: [{ error: { message: 'in a list' } }] }, /in a list/],
    [{ status: 422, body: { detail: 'in a detail' } }, /in a detail/],
    [{ status: 307, body: {}, headers: { location: `${rig.model.url}/chat/completions` } }, /redirect/],
  ];

  for (const [index, [reply, words]] of failures.entries()) {
    rig.model.script(reply);
    expect.soft(await editor.prompt('Hi').catch(({ message }) => message)).toMatch(words);
    expect(rig.model.requests, String(words)).toHaveLength(index + 1);
  }
  expect((await editor.prompt('Hi')).text).toBe('Done.');
});

test('a server that switches protocols is tried again, and not waited for', async () => {
  const rig = await createRig();
  const editor = await rig.open();
  const upgrade = 'HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n';
  rig.model.script((_request, wire) => {
    wire.response.socket.write(upgrade);
    return new Promise(() => {});
  });
  expect((await editor.prompt('Hi')).text).toMatch(/closed without an answer.*Done\.$/s);
});

test('an address without its /v1 is told so', async () => {
  const rig = await createRig();
  rig.env.OPENAI_BASE_URL = new URL(rig.model.url).origin;
  rig.model.script(refusal(404, 'Not found'));
  expect(await rig.knack(['-p', 'Hi'])).toMatchObject({ code: 1, stderr: expect.stringContaining('ends in /v1') });
});

test('a failing server is tried three more times, each announced, and no more', async () => {
  const rig = await createRig();
  const editor = await rig.open();
  rig.model.script(...[429, 500, 502, 503, 503].map((status) => refusal(status, `Busy ${status}`)));

  await expect(editor.prompt('Hi')).rejects.toThrow(/Busy 503/);

  expect(rig.model.requests).toHaveLength(4);
  expect(editor.since().text).toMatch(/Busy 429.*retry 1 of 3.*Busy 500.*retry 2 of 3.*Busy 502.*retry 3 of 3/s);
});

test('a reply that breaks off is tried again, and nothing of it runs or reaches the history', async () => {
  const rig = await createRig();
  const editor = await rig.open({ mode: 'edit' });
  const write = { id: 'x', function: { name: 'write', arguments: '{"path":"a.txt","content":"x"}' } };
  const broken = [
    events(says('Lost words'), { choices: [{ delta: { tool_calls: [write] } }] }),
    events(says('Lost words'), '{"choices":[{"del'),
    events(says('Lost words'), { error: { message: 'Upstream', code: 502 } }),
    (_request, wire) => void wire.response.destroy(),
    { text: [] },
  ];

  for (const reply of broken) {
    rig.model.script(reply);
    expect((await editor.prompt('Hi')).text).toMatch(/retry 1 of 3.*Done\.$/s);
  }
  expect(rig.exists('a.txt')).toBe(false);
  expect(JSON.stringify(rig.model.requests.at(-1).messages)).not.toContain('Lost words');
});

test('cancel ends the wait before a retry, and a stream in progress', async () => {
  const rig = await createRig();
  const editor = await rig.open();
  rig.model.script(refusal(429, 'Slow down', { 'retry-after': '60' }), { text: 'So far', hold: latch().opened });

  for (const shown of ['Trying again in 60 s', 'So far']) {
    const turn = editor.prompt('Hi');
    await expect.poll(() => editor.since().text).toContain(shown);
    await editor.cancel();
    expect((await turn).stopReason).toBe('cancelled');
  }
  await expect.poll(() => rig.model.requests.map(({ closed }) => closed)).toEqual([true, true]);
});

test('a rejected parameter is swapped or dropped, and that is remembered for the model', async () => {
  const limit = '    max_output_tokens: 500\n';
  const rig = await createRig({ config: `models:\n  test-model:\n${limit}  other-model:\n${limit}` });
  const optional = ({ model, messages, tools, stream, headers, closed, ...rest }) => Object.keys(rest).sort();
  const tokens = refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.");
  const extra = (name) => ({ status: 422, body: { detail: [{ type: 'extra_forbidden', loc: ['body', name] }] } });
  rig.model.script(tokens, 'Done.', 'Done.', extra('stream_options'), tokens, extra('max_completion_tokens'));

  expect((await (await rig.open()).prompt('Hi')).text).toBe('Done.');
  const later = await rig.open();
  await later.prompt('Hi');
  await later.prompt('/model other-model');
  expect((await later.prompt('Hi')).text).toBe('Done.');

  expect(rig.model.requests.map(optional)).toEqual([
    ['max_tokens', 'stream_options'],
    ['max_completion_tokens', 'stream_options'],
    ['max_completion_tokens', 'stream_options'],
    ['max_tokens', 'stream_options'],
    ['max_tokens'],
    ['max_completion_tokens'],
    [],
  ]);
});

test('a change to the request that cured nothing is not kept', async () => {
  const rig = await createRig();
  const editor = await rig.open();
  rig.model.script(refusal(400, 'Bad stream_options'), refusal(400, 'Something else'));

  await expect(editor.prompt('Hi')).rejects.toThrow(/Something else/);
  await editor.prompt('Hi');

  expect(rig.model.requests[2].stream_options).toEqual({ include_usage: true });
});

test('a model without vision gets a note in place of an image', async () => {
  const rig = await createRig();
  const editor = await rig.open();
  rig.model.script(refusal(400, 'image input is not supported'));

  const turn = await editor.prompt([{ type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgo=' }]);

  expect(turn.text).toMatch(/does not take these images.*Done/s);
  expect(rig.model.requests[1].messages[1].content).toContain('cannot see images');
});

test('a prompt that Ollama cuts in silence is reported, with the loaded size and the fix', async () => {
  const rig = await createRig({ env: { KNACK_PROVIDER: 'ollama' } });
  rig.configure(`providers:\n  ollama:\n    base_url: ${rig.model.url}\n`);
  const editor = await rig.open();
  // Only the first request loads the model, so the window cannot be known before it.
  rig.model.script(() => {
    rig.model.pages['/api/ps'] = { models: [{ name: 'test-model:latest', context_length: 4096 }] };
    return { text: 'Eh?', usage: { prompt_tokens: 4096, completion_tokens: 2 } };
  });

  const long = await editor.prompt('word '.repeat(7000));

  expect(long.of('usage_update')).toMatchObject([{ size: 4096 }]);
  expect(long.text).toMatch(/cut the prompt.*4096.*OLLAMA_CONTEXT_LENGTH/s);
  expect(rig.model.requests[0].headers.authorization).toBeUndefined();
});
