import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { utimesSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { boardRig, finish } from '../support/board.ts';
import { read, shell, write } from '../support/calls.ts';
import { openForTools } from '../support/editor.ts';
import { call } from '../support/model.ts';
import { hasPrinted, matching, ok, openAt, settingsFor, until } from '../support/place-rig.ts';
import { processesWith, startPodman, startSshd } from '../support/places.ts';
import { createRig, put } from '../support/rig.ts';
import { skillCall } from '../support/skills.ts';
import { delegate, scriptTeam } from '../support/subagents.ts';

vi.setConfig({ testTimeout: 120_000, hookTimeout: 120_000 });

let podman;
let sshd;
beforeAll(async () => {
  podman = startPodman();
  sshd = await startSshd();
});
afterAll(() => {
  sshd?.stop();
  podman?.stop();
});

const job = (args) => call('job', args);
/** Prints the name of the place. */
const WHERE =
  'if [ ! -e /usr/bin ]; then echo container; elif [ "$SSH_CONNECTION" ]; then echo ssh; ' +
  'elif [ "$KNACK_SANDBOX" ]; then echo sandbox; else echo local; fi';

const open = (place, options = {}) => openAt({ podman, sshd }, place, options);

const isCleared = (mark) =>
  expect.poll(() => [...processesWith(mark), ...podman.containers()], { timeout: 60_000, interval: 250 }).toEqual([]);

/** A command that ignores requests to end, and can be found by its mark. It prints `name` once it runs. */
const stubborn = (mark, name) => `sh -c 'trap "" TERM; echo ${name}; while :; do sleep 1; done' ${mark} | cat`;

describe.each(['local', 'sandbox', 'container', 'ssh'])('with place: %s', (place) => {
  test('commands run there, see what the file tools see, report faithfully, and are undone', async () => {
    const token = 'tok-0123456789abcdef';
    const files = { 'a.txt': 'old\n', 'gone.txt': 'gone\n', 'sub dir, "x"/b.txt': token };
    const { rig, editor, run } = await open(place, { files, env: { MY_TOKEN: token } });
    const { results, approvals } = await run(
      write('new.txt', 'from the tool\n'),
      shell(`${WHERE}; cat ${rig.path('new.txt')}; echo "é'$MY_TOKEN" >&2; cat; echo new > a.txt; rm gone.txt; exit 3`),
      shell("pwd; cat b.txt; sh -c 'kill -INT $$; echo deaf' || :", { cwd: 'sub dir, "x"' }),
      read('a.txt'),
    );

    expect(results.slice(1)).toEqual([
      `${place}\nfrom the tool\né'\n[Exit code 3]`,
      ok(`${rig.path('sub dir, "x"')}\n[masked:MY_TOKEN]`),
      expect.stringContaining('new'),
    ]);
    expect(approvals).toHaveLength(['local', 'ssh'].includes(place) ? 2 : 0);
    expect(rig.exists('gone.txt')).toBe(false);
    const told = { local: /needed\.$/, sandbox: /in a sandbox/, container: /container of localhost/, ssh: /on box/ };
    expect(rig.model.requests[0].messages[0].content).toMatch(told[place]);

    await editor.prompt('/undo');
    expect(rig.git('status', '--short')).toBe('');
    expect((await run(shell('cat a.txt gone.txt new.txt'))).results).toEqual(matching(/^old\ngone\n.*No such file/));
  });

  test('output is live, jobs share files too, and a stop, timeout or cancel ends the processes', async () => {
    const { rig, editor, run } = await open(place, { via: 'Zed' });
    const mark = randomUUID();
    const { results } = await run(
      shell(`${until('go')}; echo made > made; echo went`, { background: true }),
      write('go', 'go\n'),
      job({ id: 1, wait: 60 }),
      read('made'),
      shell(stubborn(mark, 'serving'), { background: true }),
      job({ id: 2, stop: true }),
      shell(stubborn(mark, 'slow'), { timeout: 1 }),
    );
    expect(results).toEqual(matching(/job 1/, /./, /^went\n\[Exit code 0/, /made/, /job 2/, /Stopped/, /Timed out/));

    const turn = run(shell(`echo half > half; ${stubborn(mark, 'waiting')}`));
    await hasPrinted(editor, 'waiting');
    await editor.cancel();
    expect((await turn).stopReason).toBe('cancelled');
    expect(rig.read('half')).toBe('half\n');
    await isCleared(mark);
  });

  test.each([
    ['the session is closed', (editor) => editor.session('close')],
    ['Knack is killed', (editor) => editor.kill()],
  ])('nothing is left when %s', async (_, end) => {
    const { editor, run } = await open(place, { via: 'Zed' });
    const mark = randomUUID();
    const turn = run(shell(stubborn(mark, 'job'), { background: true }), shell(stubborn(mark, 'running')));
    turn.catch(() => {});
    await hasPrinted(editor, 'running');
    expect(processesWith(mark)).not.toEqual([]);
    await end(editor);
    await isCleared(mark);
  });

  test("a skill's check and script, and a subagent in a worktree, run there too", async () => {
    const { rig, editor, run } = await open(place, { files: { 'a.txt': 'a\n' } });
    const skill = {
      description: 'Tell where commands run.',
      files: [{ path: 'where.sh', content: WHERE }],
      run: 'sh where.sh',
      checks: [`sh where.sh | grep -x ${place}`],
    };
    const { results } = await run(skillCall('create', 'where', skill), skillCall('apply', 'where'));
    expect(results).toEqual([expect.stringContaining('Its checks pass'), ok(place)]);

    scriptTeam(rig.model, [delegate({ task: 'Look', worktree: true })], { Look: [shell(`{ ${WHERE}; } >> a.txt`)] });
    await editor.prompt('Go');
    expect(rig.read('a.txt')).toBe(`a\n${place}\n`);
  });

  test("a task's setup, work and check, and a schedule that edits, run there too", async () => {
    const rig = await boardRig({ files: { 'work.sh': `{ cat prepared; ${WHERE}; } > made` } });
    const settings = { worktree: { setup: `{ ${WHERE}; } > prepared` }, permissions: { allow: ['sh work.sh'] } };
    rig.configure(settingsFor({ podman, sshd }, rig, place, settings));
    rig.model.script(shell('sh work.sh'), finish(), shell('sh work.sh'), 'Made.');
    await rig.board('add', 'Make it', '--check', `test -s made && { ${WHERE}; } | grep -x ${place}`);
    await rig.work();
    expect(await rig.tasks()).toMatchObject([{ state: 'done' }]);
    await rig.knack(['cron', 'add', 'make', '--every', '1h', '--mode', 'edit', 'Make it']);
    expect(await rig.knack(['cron', 'run', 'make'])).toMatchObject({ code: 0 });

    const branches = rig.git('branch', '--list', 'knack/*', '--format=%(refname)').trim().split('\n');
    const work = branches.map((name) => [
      rig.git('diff', '--name-only', 'HEAD', name),
      rig.git('show', `${name}:made`),
    ]);
    expect(work).toEqual(Array(2).fill(['made\n', `${place}\n${place}\n`]));
    expect([rig.worktrees(), rig.git('status', '--short'), podman.containers()]).toEqual([0, '', []]);
  });
});

test('place: sandbox confines what is approved in ask mode too', async () => {
  const { results, approvals } = await (await open('sandbox', { mode: 'ask' })).run(shell(WHERE));
  expect([results, approvals.length]).toEqual([[ok('sandbox')], 1]);
});

describe('a container', () => {
  test('has the bounds of the sandbox, no capabilities, and limits', async () => {
    const files = { 'key.pem': 'tracked secret', '.knack/notes': '', '.agents/skills/x/notes': '', 'a.txt': 'a' };
    const settings = { container: { memory_megabytes: 64, processes: 40 } };
    const { rig, editor, run } = await open('container', { files, settings });
    // git reads a file that is as young as its index.
    utimesSync(rig.path('key.pem'), 1000, 1000);
    rig.git('update-index', '--refresh');
    const server = createServer();
    await once(server.listen(rig.path('service.sock')), 'listening');
    onTestFinished(() => void server.close());
    rig.write('a,b/.env', 'hush');
    rig.write('sub/.ssh/config', 'hush');
    put(join(rig.user, '.gitconfig'), '[user]\nname = Test\nemail = test@example.com\n');
    editor.approve = () => 'reject';
    const forbidden = ['/bin/x', '.git/hooks/x', '.git/config', '.knack/x', '.agents/skills/x/y', 'sub/.ssh/x'];
    rig.write(
      'probe.sh',
      `for path in ${forbidden.join(' ')}; do (echo >> $path) 2>/dev/null && echo wrote $path; done
      cat key.pem a,b/.env sub/.ssh/config ${rig.user}/.gitconfig ${rig.home}/config.yaml 2>/dev/null
      [ -S service.sock ] && echo socket
      grep -c '^Cap[EPB].*0000000000000000$' /proc/self/status; ls /sys/class/net
      cd /sys/fs/cgroup; cat memory.max pids.max memory/memory.limit_in_bytes pids/pids.max 2>/dev/null; echo t > /tmp/t`,
    );
    const { results, approvals } = await run(
      shell('sh probe.sh'),
      shell('cat /tmp/t > a.txt && git commit -qam Change && git show --format=%an --name-only'),
      shell("sh -c 'echo {} > .mcp.json'"),
    );
    expect(approvals).toEqual([]);
    expect(results).toEqual([ok('3\nlo\n67108864\n40'), ok('Test\n\na.txt'), expect.stringContaining('was moved to')]);
    expect(rig.exists('.mcp.json')).toBe(false);
  });

  test('asks as the mode says, and gets the network or is left only with approval', async () => {
    const { editor, run } = await open('container', { mode: 'ask' });
    editor.approve = () => 'always';
    const { results, approvals } = await run(
      shell('ls'),
      shell('sh -c "ls /sys/class/net | wc -l"', { needs: 'network' }),
      shell(WHERE, { needs: 'host' }),
      shell(WHERE),
    );
    expect(results).toEqual([ok(''), ok('2'), ok('local'), ok('container')]);
    expect(approvals.map((each) => JSON.stringify(each))).toEqual(
      matching(/needs the network/, /on this machine with all your rights/, /runs in the container/),
    );
    expect((await editor.prompt('/audit')).text).toContain('in the container with network');
  });

  test("gets the user's proxy, which may hold a password, only by shell.pass_env", async () => {
    const env = { http_proxy: 'http://127.0.0.1:1', HTTPS_PROXY: 'http://127.0.0.1:2' };
    const { run } = await open('container', { env, settings: { shell: { pass_env: ['HTTPS_PROXY'] } } });
    expect((await run(shell('echo "$http_proxy,$HTTPS_PROXY"'))).results).toEqual([ok(',http://127.0.0.1:2')]);
  });

  test('needs no bash', async () => {
    const { run } = await open('container', { settings: { container: { image: podman.bare } } });
    expect((await run(shell(WHERE))).results).toEqual([ok('container')]);
  });
});

test.each([
  ['container', { container: { image: 'localhost/missing:1' } }, /does not start.*pull localhost\/missing:1/s],
  ['container', { container: { engine: 'no-such-engine' } }, /no-such-engine was not found/],
  ['container', { container: { engine: 'true' } }, /loses exit codes/],
  ['container', { container: { image: undefined } }, /set container\.image/],
  ['ssh', { ssh: { host: 'stranger' } }, /Cannot reach stranger.*Host key verification failed/s],
  ['ssh', { ssh: { host: 'keyless' } }, /Permission denied.*without a prompt/s],
])('an unusable %s runs nothing here, and doctor says why: %j', async (place, settings, cause) => {
  const { rig, run } = await open(place, { settings });
  expect((await run(shell('touch ran'))).results).toEqual(matching(cause));
  expect(rig.exists('ran')).toBe(false);
  rig.model.script(call('ready', {}));
  expect(await rig.knack(['doctor'])).toMatchObject({ code: 1, stderr: expect.stringMatching(cause) });
});

test("a workspace's place waits for trust, and the model and doctor hear of the change", async () => {
  const rig = await createRig();
  rig.write('.knack/config.yaml', settingsFor({ podman, sshd }, rig, 'container'));
  const { editor, run } = await openForTools(rig);
  expect((await run(shell(WHERE))).results).toEqual([ok('local')]);

  await editor.prompt('/trust grant');
  expect((await run(shell(WHERE))).results).toEqual([ok('container')]);
  expect(JSON.stringify(rig.model.requests.at(-1).messages).match(/in a new container/g)).toHaveLength(1);
  rig.model.script(call('ready', {}));
  expect((await rig.knack(['doctor'])).stdout).toMatch(/^ok +place +commands run in a container of localhost/m);
});

test.each([
  ['waits for trust', 'place: container', /sets place, which waits/],
  ['has a mistake', 'place: contianer', /were not loaded/],
])("a task does not run here because the workspace's place %s", async (_, yaml, cause) => {
  const rig = await boardRig({ files: { '.knack/config.yaml': yaml } });
  await rig.board('add', 'Make it');
  await rig.work();
  expect(await rig.board('show', '1')).toMatch(cause);
  expect([(await rig.tasks())[0].state, rig.model.requests]).toEqual(['blocked', []]);
});

test("a task in a container borrows the checkout's packages, but not its secrets", async () => {
  const files = { '.gitignore': 'node_modules\n.env\n', 'node_modules/p/index.js': 'lent\n', '.env': 'hush' };
  const rig = await boardRig({ files });
  rig.configure(settingsFor({ podman, sshd }, rig, 'container'));
  rig.write('work.sh', `cat node_modules/p/index.js ${rig.path('.env')} > seen; echo x > node_modules/p/index.js`);
  rig.commit();
  rig.model.script(shell('sh work.sh'), finish());
  await rig.board('add', 'Look');
  await rig.work();
  const [{ branch }] = await rig.tasks();
  expect([rig.git('show', `${branch}:seen`), rig.read('node_modules/p/index.js')]).toEqual(['lent\n', 'lent\n']);
});
