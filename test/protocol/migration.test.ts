import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { moving } from '../support/migration.ts';
import { recall } from '../support/recall.ts';
import { put } from '../support/rig.ts';
import { treeOf } from '../support/tree.ts';

test.each(['hermes', 'openclaw'])(
  '%s: previews, brings the home over once, and leaves the source alone',
  async (peer) => {
    const { rig, source, read, migrate, config } = await moving(peer);
    const before = treeOf(source, { times: true });
    expect((await rig.knack(['migrate', peer])).stdout).toMatch(/To bring over.*Left behind.*Nothing was changed/s);
    expect(existsSync(rig.home)).toBe(false);

    const first = await migrate('--yes');
    expect(first).toMatchObject({ code: 0, stderr: '' });
    expect(read('SOUL.md')).toBe('Answer drily, and in few words.\n');
    expect(read('memories/USER.md')).toBe('Prefers tabs.');
    expect(read('memories/MEMORY.md')).toMatch(/called heron\.\n§\n.*Tuesdays/);
    expect(read('skills/ship-shop/SKILL.md')).toContain('Tag the commit');
    expect(parse(read('schedules.yaml'))['morning-todos']).toMatchObject({ cron: '0 9 * * 1-5', paused: true });
    expect(config().model).toBe('shop-model');
    expect(config().permissions.allow).toEqual([peer === 'hermes' ? 'docker' : '/usr/bin/uptime']);
    expect(config().mcp_servers.tracker.env.TRACKER_TOKEN).toMatch(/^\$\{\w+\}$/);
    expect(JSON.stringify(treeOf(rig.home)) + first.stdout).not.toContain('made-up-');

    const snapshot = () => treeOf(rig.home, { times: true, skip: (name) => name.startsWith('state.db') });
    rmSync(join(rig.home, 'skills/ship-shop'), { recursive: true });
    const after = snapshot();
    expect((await migrate('--yes')).having('imported')).toBe('');
    expect(snapshot()).toEqual(after);

    await migrate('--yes', '--keys');
    expect(read('.env')).toContain(`${config().providers[config().provider].key_env}='made-up-key-0123456789'`);
    expect(treeOf(source, { times: true })).toEqual(before);
    expect((await recall(rig, await rig.open(), 'proxy caps'))[0]).toContain('one megabyte');
  },
);

test('what Knack has stays, and memory beyond the limit is found by recall', async () => {
  const entries = Array.from({ length: 80 }, (_, n) => `Service number ${n} is watched by the team kestrel${n}x.`);
  const files = { 'memories/MEMORY.md': `\uFEFF${entries.join('\r\n§\r\n')}` };
  const { rig, read, migrate, config } = await moving('hermes', files, {
    config: '# Mine\nmodel: own\npermissions: { allow: [make] }\n',
  });
  put(join(rig.home, 'SOUL.md'), 'Mine.');
  put(join(rig.home, 'memories/MEMORY.md'), 'My own fact.');
  expect((await migrate('--yes')).having('left')).toContain('SOUL.md: Knack has its own');
  expect(read('SOUL.md')).toBe('Mine.');
  expect(config()).toMatchObject({ model: 'own', permissions: { allow: ['make', 'docker'] } });
  expect(read('memories/MEMORY.md')).toMatch(/^My own fact\.\n§\nService number 0 /);
  expect(read('memories/MEMORY.md').length).toBeLessThanOrEqual(2200);
  expect((await recall(rig, await rig.open(), 'kestrel79x'))[0]).toContain('Service number 79');
});

test('malformed parts are named, the rest comes, and OAuth tokens never do', async () => {
  const jobs = [
    { name: 'bad', prompt: 'x', schedule: { kind: 'cron', expr: 'soon' } },
    { name: 'good', prompt: 'x', schedule: { kind: 'interval', minutes: 5 } },
  ];
  const { read, migrate } = await moving('hermes', {
    'config.yaml': 'model: [',
    'state.db': 'This is no database at all.',
    'skills/broken/SKILL.md': 'No front matter',
    'cron/jobs.json': JSON.stringify({ jobs }),
    '.env': 'ANTHROPIC_API_KEY=sk-ant-oat01-made-up\nDEEPSEEK_API_KEY=made-up-123\n',
  });
  const { code, stderr, having } = await migrate('--yes', '--keys');
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /config\.yaml: it is malformed.*broken: It has no front.*bad: cron.*state\.db: file is not a/s,
  );
  expect(having('left')).toContain('ANTHROPIC_API_KEY: OAuth');
  expect(read('.env')).toBe("DEEPSEEK_API_KEY='made-up-123'\n");
  expect(Object.keys(parse(read('schedules.yaml')))).toEqual(['good']);
});

test('a session in the write-ahead log comes without what was undone, and can be resumed', async () => {
  const { rig, source, migrate } = await moving('hermes');
  const database = new Sqlite(join(source, 'state.db'));
  onTestFinished(() => database.close());
  const add = database.prepare(
    "INSERT INTO messages (session_id, role, content, timestamp, active) SELECT id, 'user', ?, 2e9, ? FROM sessions",
  );
  add.run('\0json:[{"type":"text","text":"See the pelican"}]', 1);
  add.run('An undone walrus', 0);
  await migrate('--yes');
  const [id] = (await rig.knack(['sessions', 'search', 'pelican', '--json'])).stdout.match(/[\da-f-]{36}/);
  const own = new Sqlite(join(rig.home, 'state.db'));
  own.prepare('UPDATE sessions SET cwd = ?').run(rig.cwd);
  own.close();
  expect(await rig.knack(['-p', 'Go on', '--resume', id])).toMatchObject({ code: 0 });
  const history = JSON.stringify(rig.model.requests.at(-1).messages);
  expect(history).toMatch(/avatar upload.*one megabyte.*pelican/);
  expect(history).not.toContain('walrus');
});

test("OpenClaw's earlier files are read, and no rule is widened", async () => {
  const allowlist = [
    { pattern: 'rg' },
    { pattern: '/opt/**/tool' },
    { pattern: '/bin/cp', argPattern: '^safe$' },
    { pattern: '/bin/rm', source: 'allow-always' },
    { pattern: '/usr/bin/env' },
  ];
  const job = {
    name: 'links',
    schedule: { kind: 'every', everyMs: 7_200_000 },
    payload: { kind: 'systemEvent', text: 'Check' },
  };
  const { source, read, migrate, config } = await moving('openclaw', {
    'openclaw.json': "{ agents: { $include: './agents.json5' }, /* mine */ }",
    'agents.json5': "{ defaults: { model: 'openrouter/acme/big' } }",
    'exec-approvals.json': JSON.stringify({ agents: { main: { allowlist }, ops: { allowlist: [{ pattern: 'rm' }] } } }),
    'cron/jobs.json': JSON.stringify({ jobs: [job] }),
  });
  rmSync(join(source, 'state'), { recursive: true });
  await migrate('--yes');
  expect(config()).toEqual({ provider: 'openrouter', model: 'acme/big', permissions: { allow: ['rg'] } });
  expect(parse(read('schedules.yaml')).links).toMatchObject({ every: '120m', paused: true });
});

test('a Hermes rule comes only if Hermes allows its words both alone and with arguments', async () => {
  const command_allowlist = [
    'cargo test *',
    'make',
    'make *',
    'go vet*',
    'npm *',
    'npm test *',
    'just ship',
    'bin/*',
    'git*',
  ];
  const { migrate, config } = await moving('hermes', {
    'config.yaml': JSON.stringify({ command_allowlist, approvals: { deny: ['git push *'] } }),
  });
  expect((await migrate('--yes')).having('left')).toMatch(/allow cargo test \*: .*add `- cargo test` to permissions/);
  expect(config().permissions).toEqual({ allow: ['make', 'go vet', 'npm test'], deny: ['git push'] });
});

test.each(['{ tools: ', "{ tools: { deny: ['exec'] } }", '{ tools: { exec: { strictInlineEval: true } } }'])(
  'no rule of OpenClaw comes under the settings %s',
  async (text) => {
    const { migrate } = await moving('openclaw', { 'openclaw.json': text });
    expect((await migrate()).having('left')).toContain('allow /usr/bin/uptime');
  },
);

test('no secret comes unasked, wherever it stands, and no OAuth token comes at all', async () => {
  const mcp_servers = {
    local: {
      command: 'bridge',
      args: [
        'https://a.example/sse?k=hush1',
        'https://a.example/hush2aaaaaaaaaaaaaaaaaaaaa/mcp',
        'git+ssh://git@a.example/x',
      ],
      env: { DB_PASSWORD: 73737373, DSN: 'postgres://u:hush3@h/db', COOKIE: 'hush4', LINK: 'Host=h;Password=hush5' },
    },
    remote: {
      url: `https://a.example/mcp?team=\${TEAM}&k=hush6`,
      headers: { Authorization: 'token gho_hushlogin1', Accept: 'application/json' },
    },
  };
  const model = { default: 'm', base_url: `https://a.example/\${GATE_KEY}/v1` };
  const job = { name: 'mail', prompt: 'The password is hush7777', schedule: { kind: 'interval', minutes: 5 } };
  const { rig, source, read, migrate, config } = await moving('hermes', {
    'config.yaml': JSON.stringify({ model, mcp_servers }),
    '.env': 'GATE_KEY=hush88888',
    'mcp-tokens/remote.json': '{"access_token": "hushlogin2"}',
    'SOUL.md': 'My password is hush9999',
    'memories/MEMORY.md': 'Send hushlogin2 or ya29.hushlogin3\n§\nAsk for application/json',
    'skills/call/SKILL.md': '---\nname: call\ndescription: Call.\n---\nSend Bearer hushlogin4aaaaaaaaaa',
    'cron/jobs.json': JSON.stringify({ jobs: [job] }),
  });
  const database = new Sqlite(join(source, 'state.db'));
  database.exec("UPDATE messages SET content = 'DB_PASSWORD=hush0000 eyJhbGc.eyJzdWI.hushlogin5'").close();
  const { stdout, code } = await migrate('--yes');
  const files = () => readdirSync(rig.home, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  const everything = () =>
    files()
      .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1'))
      .join();
  expect(code).toBe(0);
  expect((everything() + stdout).match(/hush\w+|73737373/g)).toBeNull();
  expect(config().mcp_servers.local.args[2]).toBe('git+ssh://git@a.example/x');
  expect(read('memories/MEMORY.md')).toBe('Ask for application/json');
  await migrate('--yes', '--keys');
  expect(read('.env')).toContain("MCP_LOCAL_DSN='postgres://u:hush3@h/db'");
  expect(everything().match(/hushlogin\w+/g)).toBeNull();
});

test('nothing is written through a link into the source', async () => {
  const { rig, source } = await moving('hermes', {}, { config: '# Mine' });
  symlinkSync(join(source, 'memories'), join(rig.home, 'memories'), 'junction');
  expect((await rig.knack(['migrate', 'hermes', '--yes'])).stderr).toContain('memories leads into');
});

test('the details of providers and the output of jobs are listed, and a bare list of jobs is read', async () => {
  const { read, migrate } = await moving('hermes', {
    'config.yaml': JSON.stringify({
      model: { provider: 'deepseek', default: 'm', api_key: 'made-up-456', context_length: 9000 },
      providers: { gate: { base_url: 'https://a.example/v1', key_cmd: 'pass gate' }, idle: {} },
    }),
    'cron/jobs.json': '\uFEFF[{"name": "bare", "prompt": "x", "schedule": {"kind": "interval", "minutes": 5}}]\r\n',
    'cron/output/bare/1.md': 'Done',
  });
  const { having } = await migrate('--yes', '--keys');
  expect(having('left')).toMatch(/gate: key_cmd.*provider idle.*m: context_length.*cron.output/s);
  expect(read('.env')).toContain("DEEPSEEK_API_KEY='made-up-456'");
  expect(read('schedules.yaml')).toContain('bare:');
});

test('Markdown is split alike whatever its spaces and line ends', async () => {
  const { read, migrate } = await moving('openclaw', {
    'workspace/MEMORY.md': '## Hosts \r-\u00A0heron\r\n-\tegret\r',
  });
  await migrate('--yes');
  expect(read('memories/MEMORY.md')).toBe('Hosts: heron\n§\nHosts: egret');
});

test('setup names the command when it sees a home', async () => {
  const { rig } = await moving('hermes');
  expect((await rig.knack(['setup'])).stdout).toContain('`knack migrate hermes`');
  expect((await rig.knack(['migrate', 'openclaw'])).stderr).toContain('Found no home of OpenClaw');
});
