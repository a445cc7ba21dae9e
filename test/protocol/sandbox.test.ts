import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findSandbox } from '../../server/shell/sandbox.ts';
import { shell } from '../support/calls.ts';
import { openForTools } from '../support/editor.ts';
import { call } from '../support/model.ts';
import { createRig, put, scratchFolder } from '../support/rig.ts';
import { treeOf } from '../support/tree.ts';

const succeeded = expect.stringContaining('[Exit code 0]');

async function auto(setting) {
  const rig = await createRig(setting);
  const { editor, run } = await openForTools(rig, { mode: 'auto' });
  editor.approve = () => 'reject';
  /** Runs each script through `sh`, so that the policy cannot see into it and only the sandbox is tested. */
  async function attempt(...scripts) {
    const { approvals, results } = await run(...scripts.map((script) => shell(`sh -ec '${script}'`)));
    expect(approvals).toEqual([]);
    return results;
  }
  return { rig, editor, run, attempt };
}

/** A server of the test's own, on a loopback port or a socket file, and a command that calls it. */
async function listener(socketPath) {
  const server = createServer((_request, response) => response.end('reached'));
  await once(socketPath ? server.listen(socketPath) : server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const where = JSON.stringify(socketPath ? { socketPath } : { host: '127.0.0.1', port: server.address().port });
  return `node -e 'http.get(${where}, (reply) => reply.pipe(process.stdout))'`;
}

test('the workspace, a private temporary folder and added paths are writable, and nothing else', async () => {
  const { rig, attempt } = await auto({ config: 'sandbox:\n  writable: [~/shared]\n' });
  const mine = put(join(rig.user, 'mine'), 'mine');
  mkdirSync(join(rig.user, 'shared'));
  symlinkSync(rig.user, rig.path('out'));
  const name = `${rig.root}-probe`;

  const allowed = await attempt(
    'echo a > a',
    'touch ~/shared/b',
    `echo kept > ${name}`,
    `grep kept ${name}`,
    'git add a',
  );
  const blocked = await attempt(
    'echo x > ~/mine',
    'echo x > out/mine',
    'touch ../beside',
    'ln ~/mine hard',
    'mount -o remount,rw ~',
    'node -e "fs.mkdirSync(process.argv[1], { recursive: true })" ~/new/cache',
  );

  expect(allowed).toEqual(allowed.map(() => succeeded));
  expect(blocked).not.toContainEqual(succeeded);
  expect(blocked[0]).toMatch(/Read-only file system[\s\S]*needs: "host"/);
  expect(blocked.at(-1)).toMatch(/mkdir[\s\S]*needs: "host"/);
  expect([rig.read('a'), rig.read(mine), rig.exists(name), rig.exists('../beside')]).toEqual([
    'a\n',
    'mine',
    false,
    false,
  ]);
  expect(await attempt('grep -c "^Cap[EPB].*0000000000000000$" /proc/self/status')).toEqual(['3\n[Exit code 0]']);
});

test('git hooks and config, .knack and skill folders cannot be changed, moved or replaced', async () => {
  const guarded = [
    '.knack/config.yaml',
    '.agents/skills/a/SKILL.md',
    'app/.claude/skills/b/SKILL.md',
    '.mcp.json',
    '.husky/_/pre-commit',
  ];
  const { rig, attempt } = await auto({ files: Object.fromEntries(guarded.map((name) => [name, '# x\n'])) });
  rig.git('config', 'core.hooksPath', '.husky/_');
  rig.git('init', '-q', 'nested');
  const before = treeOf(rig.cwd);

  const results = await attempt(
    ...[...guarded, '.git/config', '.git/hooks/pre-commit', 'nested/.git/config'].map((name) => `echo x >> ${name}`),
    ...['.git', '.git/hooks', '.git/config', '.agents', '.knack', 'nested/.git'].map(
      (name) => `mv -T ${name} ${name}2`,
    ),
    'git config core.fsmonitor x',
  );

  expect(results).not.toContainEqual(succeeded);
  expect(treeOf(rig.cwd)).toEqual(before);
});

test('nor can they be planted where they are missing, by a command or a job', async () => {
  const { rig, run, attempt } = await auto({ files: { 'real/skills/a/SKILL.md': 'x' } });
  symlinkSync('real', rig.path('.claude'));
  const before = treeOf(rig.cwd);

  const [planted] = await attempt(
    'mkdir .knack; mkfifo .knack/pipe; echo x > .knack/config.yaml; echo x > .git/commondir; rm .claude; ln -s /tmp .agents',
  );
  const { results } = await run(
    shell('sh -c "touch .agents/skills/x .knack/x .claude/skills/x"; sleep 60', { background: true }),
    call('job', { id: 1, stop: true }),
  );

  expect(planted).toMatch(/\.git\/commondir, \.knack, \.agents, \.claude: read-only in the sandbox.*moved to/);
  expect(results.join().match(/Read-only file system/g)).toHaveLength(3);
  expect(treeOf(rig.cwd)).toEqual(before);
});

test('what the user makes beside a job stays, with a notice', async () => {
  const { rig, run } = await auto();
  await run(shell('sleep 60; touch late', { background: true }));
  for (const name of ['.mcp.json', '.knack/config.yaml']) rig.write(name, '{}');
  expect((await run(call('job', { id: 1, stop: true }))).text).toContain(
    '.mcp.json appeared while a sandboxed command ran',
  );
  expect([rig.read('.mcp.json'), rig.read('.knack/config.yaml')]).toEqual(['{}', '{}']);
});

test('git works around a tracked secret file and in a worktree, and undo leaves what the sandbox could not write', async () => {
  const rig = await createRig({ files: { '.env.test': '# concealed\n', 'app/a': 'a\n', other: 'o\n' } });
  utimesSync(rig.path('.env.test'), 1e9, 1e9);
  rig.commit();
  rig.git('worktree', 'add', '-q', '../tree');
  const runIn = async (folder, command) => {
    const { editor, run } = await openForTools(rig, { mode: 'auto', folder: rig.path(folder) });
    return { editor, turn: run(shell(`sh -ec '${command}'`)) };
  };
  const commit =
    'echo b > app/a; git diff --stat; git -c user.name=a -c user.email=a@example.com commit -qam b; ! cat .env.test';
  for (const [folder, command] of [
    ['.', commit],
    ['../tree', 'git log -1'],
  ])
    expect((await (await runIn(folder, command)).turn).results).toEqual([succeeded]);
  expect(rig.git('show', '--name-only', '--format=')).toBe('app/a\n');

  const { editor, turn } = await runIn('app', 'echo c > a; until grep -q mine ../other; do sleep 0.05; done');
  await expect.poll(() => rig.read('app/a')).toBe('c\n');
  rig.write('other', 'mine\n');
  await turn;
  await editor.prompt('/undo');
  expect([rig.read('app/a'), rig.read('other')]).toEqual(['b\n', 'mine\n']);
});

test("credentials, secret files and Knack's home are hidden, however they are reached", async () => {
  const inHome = [
    '.ssh/id_work',
    '.aws/credentials',
    '.netrc',
    '.knack/.env',
    '.knack/SOUL.md',
    '.knack/output/other/a.log',
  ];
  const inProject = ['.env', 'apps/web/.env.local', 'deploy/server.pem', '.npmrc'];
  const open = {
    '.env.example': 'open',
    'test/key.pem': 'open',
    'apps/.npmrc': 'open=true',
    '.env.d/pyvenv.cfg': '',
    '.env.d/lib/ca.pem': 'open',
  };
  const { rig, attempt } = await auto({ files: open, config: 'sandbox:\n  readable: [test]\n' });
  await attempt('true');
  for (const name of inHome) put(join(rig.user, name), '# concealed');
  for (const name of inProject) rig.write(name, '_auth concealed');
  symlinkSync(join(rig.user, '.ssh'), rig.path('keys'));

  const results = await attempt(
    ...[...inHome.map((name) => `~/${name}`), ...inProject, 'keys/id_work', '~/.knack/state.db'].map(
      (path) => `cat ${path}`,
    ),
    ...[
      'ln .env plain',
      'mv .env plain',
      'echo x > .env',
      'mv deploy moved; touch moved/CACHEDIR.TAG; false',
      'cat moved/server.pem',
    ],
  );

  expect(results).not.toContainEqual(succeeded);
  expect(results.join()).not.toContain('concealed');
  expect(await attempt(`cat ${Object.keys(open).join(' ')}`)).toEqual([succeeded]);
  expect(rig.read('.env')).toBe('_auth concealed');
});

test('there is no network and no socket; a command that needs more asks, and "always" remembers just that', async () => {
  const { rig, editor, run } = await auto();
  const [tcp, unix] = [await listener(), await listener(join(rig.user, 'agent.sock'))];
  const blocked = await run(shell(tcp), shell(unix), shell(tcp, { needs: 'network' }));
  expect(blocked.results).toEqual([
    expect.stringMatching(/ECONNREFUSED[\s\S]*needs: "network"/),
    expect.stringContaining('[Exit code 1]'),
    expect.stringContaining('user refused'),
  ]);

  editor.approve = () => 'always';
  const [{ toolCall, options }] = (await run(shell(tcp, { needs: 'network' }))).approvals;
  expect(JSON.stringify(toolCall.content)).toContain('it needs the network');
  expect(options[1].name).toBe('Always allow this exact command with network in this project');

  const later = await openForTools(rig);
  expect(await later.run(shell(tcp), shell(`${tcp} `.repeat(2)))).toMatchObject({
    approvals: [],
    results: ['reached\n[Exit code 0]', expect.stringContaining('ECONNREFUSED')],
  });
  const withNetwork = await later.run(
    shell(`sh -c 'touch ~/x'`, { needs: 'network' }),
    shell(unix, { needs: 'network' }),
  );
  expect(withNetwork.results).not.toContainEqual(succeeded);
});

test('leaving the sandbox asks, even for a command that is always allowed inside it', async () => {
  const { rig, editor, run } = await auto({
    config: 'permissions:\n  allow: [touch]\n',
    files: { '.env': 'PORT=80\n' },
  });
  editor.approve = () => 'once';
  const { approvals, results } = await run(
    shell('touch ~/x', { needs: 'host' }),
    shell('cat .env'),
    shell('grep -r PORT .'),
  );
  expect(approvals.map(({ options }) => options[1].name)).toEqual([
    'Always allow exactly "touch ~/x" outside the sandbox in this project',
    'Always allow exactly "cat .env" outside the sandbox in this project',
  ]);
  expect([rig.exists(join(rig.user, 'x')), results[1]]).toEqual([true, 'PORT=80\n[Exit code 0]']);
  expect(results[2]).not.toContain('PORT=80');
});

test('what a command leaves behind ends with it, and its output is whole', async () => {
  const { rig, run } = await auto();
  const { results } = await run(
    shell("setsid sh -c 'sleep 0.3; touch late' & seq 3000; echo end > /dev/stderr; exit 7"),
    shell('sleep 0.6'),
  );
  expect(results[0]).toMatch(/^1\n[\s\S]*\n3000\nend\n\[Exit code 7\]$/);
  expect(rig.exists('late')).toBe(false);
});

test('where bubblewrap is missing, the remedy is its package', async () => {
  await expect(findSandbox({ PATH: scratchFolder() }, scratchFolder())).rejects.toThrow(/apt install bubblewrap/);
});

test('where it does not work, Knack says so and asks, and doctor gives the remedy', async () => {
  const rig = await createRig();
  chmodSync(put(join(rig.root, 'bin/bwrap'), '#!/bin/sh\necho "no namespaces" >&2; exit 1'), 0o755);
  rig.env.PATH = `${join(rig.root, 'bin')}:${rig.env.PATH}`;
  const remedy = /does not work here \(no namespaces\).*user namespaces/;
  const { run } = await openForTools(rig, { mode: 'auto' });

  const { approvals, text } = await run(shell('echo a > a'));

  expect(text).toContain('There is no sandbox');
  expect(JSON.stringify(approvals[0].toolCall.content)).toMatch(remedy);
  expect(rig.read('a')).toBe('a\n');
  expect((await rig.knack(['doctor'])).stdout).toMatch(new RegExp(`warning +sandbox .*${remedy.source}`));
  rig.model.script(shell('echo b > b'));
  await rig.knack(['-p', 'go', '--mode', 'auto']);
  expect(rig.exists('b')).toBe(false);
});

test('a workspace that is the whole home gets no sandbox', async () => {
  const rig = await createRig();
  const { run } = await openForTools(rig, { mode: 'auto', folder: rig.user });
  expect(JSON.stringify((await run(shell('touch a'))).approvals)).toContain('your whole home folder');
});

test('an npm project installs, runs its scripts and passes its tests, with a private cache', async () => {
  const { rig, run } = await auto({
    fixture: 'cart',
    files: { 'vendor/package.json': '{"name": "left", "version": "1.0.0"}', 'vendor/index.js': 'module.exports = 1;' },
  });
  put(join(rig.user, '.npmrc'), '//registry.example.com/:_authToken=unused\n');
  const { approvals, results } = await run(
    shell('npm pack ./vendor && npm install --offline --no-audit ./left-1.0.0.tgz'),
    shell('rm -rf node_modules && npm ci --offline --no-audit && node -p "require(\'left\')"'),
    shell("sed -i 's/item.price/& * item.quantity/' src/cart.js && npm test"),
    shell('git add . && git -c user.name=a -c user.email=a@example.com commit -m Fix'),
  );
  expect([approvals, results]).toEqual([[], [succeeded, succeeded, expect.stringContaining('pass 2'), succeeded]]);
  expect(readdirSync(rig.user).sort()).toEqual(['.knack', '.npmrc']);
}, 180_000);

test('a Go project builds and passes its tests, and its cache lasts to the next session', async () => {
  const { rig, run } = await auto({ fixture: 'greeter' });
  const goTest = shell('go test ./...', { timeout: 400 });
  expect((await run(goTest)).results).toEqual([expect.stringMatching(/^ok\s+example\.com\/greeter\s+[\d.]+s/)]);
  expect((await (await openForTools(rig)).run(goTest)).results).toEqual([expect.stringContaining('(cached)')]);
  expect(readdirSync(rig.user)).toEqual(['.knack']);
  rmSync(join(rig.home, 'caches'), { recursive: true });
}, 480_000);

test("from a subfolder, a test runner's cache at the root is refused with a remedy that keeps the sandbox", async () => {
  const rig = await createRig({ files: { 'packages/app/a.js': '', 'node_modules/.cache/old': '' } });
  const editor = await rig.open({ folder: rig.path('packages/app'), mode: 'auto' });
  async function write(path) {
    rig.model.script(shell(`sh -c 'touch ../../${path}'`));
    await editor.prompt('Test');
    return rig.model.results().at(-1);
  }

  expect(await write('node_modules/.cache/new')).toContain('add its folder to sandbox.writable');
  rig.configure('sandbox: { writable: [../../node_modules/.cache] }');
  expect(await write('node_modules/.cache/new')).toEqual(succeeded);
  expect(await write('node_modules/other')).not.toEqual(succeeded);
});
