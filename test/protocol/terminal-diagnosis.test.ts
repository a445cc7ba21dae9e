import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../support/model.ts';
import { createRig, put } from '../support/rig.ts';

const UNSET = { OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined, KNACK_MODEL: undefined };

async function doctor(rig) {
  const { stdout, ...rest } = await rig.knack(['doctor', '--json']);
  const { ok, checks } = JSON.parse(stdout);
  return {
    ...rest,
    ok,
    ...Object.fromEntries(checks.map(({ layer, status, detail }) => [layer, `${status}: ${detail}`])),
  };
}

test('doctor passes each layer of a working setup, and shows no key', async () => {
  const rig = await createRig();
  rig.model.script(call('ready', {}));

  const { stdout, stderr, code } = await rig.knack(['doctor']);

  expect({ stderr, code }).toEqual({ stderr: '', code: 0 });
  expect(stdout.match(/(?<=^ok +)\w+/gm)).toEqual([
    'runtime',
    'storage',
    'search',
    'shell',
    'sandbox',
    'config',
    'provider',
    'model',
    'place',
  ]);
  expect(stdout).toMatch(/key from OPENAI_API_KEY.*price is unknown/s);
  expect(stdout).not.toContain('test-key');
});

test('doctor warns of a model that calls no tools or has a small window, and fails on a refused key', async () => {
  const rig = await createRig({ env: UNSET });
  rig.configure(`provider: vllm\nmodel: small\nproviders:\n  vllm:\n    base_url: ${rig.model.url}\n`);
  rig.model.pages['/v1/models'] = { data: [{ id: 'small', max_model_len: 4096 }] };
  rig.model.script('Ready!', call('ready', {}), { status: 401, body: { error: { message: 'no' } } });

  expect(await doctor(rig)).toMatchObject({ code: 0, ok: true, model: expect.stringMatching(/^warning.*only chat/) });
  expect(await doctor(rig)).toMatchObject({ code: 0, model: expect.stringMatching(/^warning.*only 4096 tokens/) });
  expect(await doctor(rig)).toMatchObject({
    code: 1,
    ok: false,
    model: expect.stringMatching(/^failed.*VLLM_API_KEY/),
  });
});

test('doctor names the lowest broken layer, and skips what rests on it', async () => {
  const rig = await createRig({ config: 'modle: x\n' });
  expect(await doctor(rig)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Mend this first (config)'),
    provider: expect.stringMatching(/^skipped/),
    model: expect.stringMatching(/^skipped/),
  });

  rig.configure('');
  put(join(rig.home, 'state.db'), 'Not a database. '.repeat(100));
  expect(await doctor(rig)).toMatchObject({
    code: 1,
    storage: expect.stringMatching(/^failed.*state\.db.*aside/),
    model: expect.stringMatching(/^skipped/),
  });
});

test('with no model configured, every door says what to do', async () => {
  const rig = await createRig({ env: UNSET });
  const advice = /No model is configured\. Run `knack setup`.*KNACK_MODEL and OPENAI_API_KEY/;

  for (const args of [[], ['-p', 'Hi'], ['-p', 'Hi', '--json'], ['model'], ['doctor']])
    expect(await rig.knack(args)).toMatchObject({ code: 1, stderr: expect.stringMatching(advice) });
  await expect(rig.open()).rejects.toThrow(advice);
  for (const args of [['sessions'], ['usage']]) expect((await rig.knack(args)).code).toBe(0);
});

test('a bad config names the file, the key and the remedy', async () => {
  const rig = await createRig();

  for (const [config, message] of [
    ['limits:\n  step: 5\n', /limits\.step: unknown key\. Correct or remove/],
    ['limits:\n  daily_cost: $5\n', /limits\.daily_cost: expected number.*Correct or remove/],
    ['mode: yolo\n', /mode: .*plan.*auto.*Correct or remove/],
    ['providers:\n  custom:\n    base_url: nowhere\n', /providers\.custom\.base_url: expected a URL such as/],
    ['limits:\n\tsteps: 5\n', /not valid YAML.*line 2.*Correct that line/],
    ['model: a\nmodel: b\n', /not valid YAML.*unique.*line 2/],
    [Buffer.from('model: café\n', 'latin1'), /Save it as UTF-8/],
  ]) {
    const path = rig.configure(config);
    const { stdout, stderr, code } = await rig.knack(['-p', 'Hi']);
    expect({ stdout, code }).toEqual({ stdout: '', code: 1 });
    expect(stderr).toContain(path);
    expect(stderr).toMatch(message);
  }
});

test('config and .env are read with a BOM and CRLF, and a blank variable hides nothing', async () => {
  const rig = await createRig({
    env: { ...UNSET, OPENAI_API_KEY: '' },
    config: '\ufeffmodel: other-model\r\nlimits:\r\n',
  });
  put(
    join(rig.home, '.env'),
    `\ufeffOPENAI_API_KEY=sk-saved\r\nKNACK_MODEL=\r\nOPENAI_BASE_URL="${rig.model.url}"\r\n`,
  );

  expect(await rig.knack(['-p', 'Hi'])).toEqual({ code: 0, stdout: 'Done.\n', stderr: '' });
  expect(rig.model.requests[0]).toMatchObject({ model: 'other-model', headers: { authorization: 'Bearer sk-saved' } });
  expect((await rig.knack(['model'])).stdout).toBe('* other-model\n  test-model\n');
});
