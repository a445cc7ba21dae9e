import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { read, shell, write } from '../support/calls.ts';
import { latch, refusal } from '../support/model.ts';
import { put } from '../support/rig.ts';
import { createScheduleRig, promptOf } from '../support/schedules.ts';

const hourly = (more = '') => `job:\n  every: 1h\n  folder: FOLDER\n  prompt: Look at a.txt\n${more}`;
const hour = (count) => Date.parse('2027-01-04T08:00Z') + count * 65 * 60_000;
const branches = (rig) => rig.git('branch', '--list', 'knack/*', '--format=%(refname:short)').split('\n').slice(0, -1);
const never = () => ({ text: 'Working', hold: latch().opened });

test('a run is a fresh session that only reads, and reports what was refused and spent', async () => {
  const rig = await createScheduleRig({ files: { 'a.txt': 'old\n' } });
  rig.save(hourly('  model: other-model\n'));
  rig.model.script(write('b.txt', 'new\n'), 'First report.', 'Second report.');
  await rig.tickAt(hour(1));
  await rig.tickAt(hour(2));
  const [first, second] = await rig.inbox();
  expect(first.body).toMatch(/^First report\.\n\nRefused in plan mode.*b\.txt\n\nSpent: 2000 tokens/);
  expect(second.session).not.toBe(first.session);
  expect(rig.model.requests.at(-1).model).toBe('other-model');
  expect(JSON.stringify(rig.model.requests.at(-1))).not.toContain('First report');
  expect(rig.exists('b.txt')).toBe(false);
  expect((await rig.knack(['--resume'])).stderr).toContain('no session to resume');
});

test('edits go to a branch, after the setup command, and a run without any leaves none', async () => {
  const config = 'worktree:\n  setup: echo prepared > made.txt\n';
  const rig = await createScheduleRig({ files: { 'a.txt': 'old\n' }, config });
  rig.commit();
  rig.save(hourly('  mode: auto\n'));
  rig.model.script(read('made.txt'), shell('echo new > b.txt'), 'Added b.txt.');
  await rig.tickAt(hour(1));
  expect(rig.model.results()[0]).toContain('prepared');
  await rig.tickAt(hour(2));
  const [branch, ...others] = branches(rig);
  expect(others).toEqual([]);
  expect(rig.git('diff', '--name-only', 'HEAD', branch)).toBe('b.txt\n');
  expect(rig.git('status', '--short')).toBe('');
  expect(rig.git('worktree', 'list').trim().split('\n')).toHaveLength(1);
  expect((await rig.inbox()).map(({ body }) => body)).toEqual([
    expect.stringContaining(`on the branch ${branch}`),
    expect.stringContaining('No file was changed'),
  ]);

  rig.configure('worktree:\n  setup: echo broken; exit 3\n');
  expect(await rig.tickAt(hour(3))).toBe(0);
  expect((await rig.inbox())[0].body).toMatch(/worktree\.setup failed.*broken/s);
  expect(branches(rig)).toEqual([branch]);
});

test('a killed run is a failure, keeps its edits, and is not repeated', async () => {
  const rig = await createScheduleRig({ files: { 'a.txt': 'old\n' } });
  rig.commit();
  rig.save('job:\n  at: 2027-01-04 09:00\n  folder: FOLDER\n  prompt: Edit\n  mode: edit\n');
  rig.model.script(write('b.txt', 'half\n'), never());
  rig.setClock(hour(1));
  const daemon = await rig.daemon();
  await expect.poll(() => rig.model.requests.length).toBe(2);
  daemon.child.kill('SIGKILL');
  await daemon.exited;
  expect(await rig.tickAt(hour(2))).toBe(0);
  expect(await rig.inbox()).toMatchObject([{ isFailure: true, title: expect.stringContaining('was killed') }]);
  expect(await rig.cron('show', 'job')).toMatchObject({ failures: 1, state: 'finished' });
  expect(rig.git('show', `${branches(rig)[0]}:b.txt`)).toBe('half\n');
  expect(rig.git('worktree', 'list').trim().split('\n')).toHaveLength(1);
});

test('an editor runs what is due, and closing it ends the run as a failure', async () => {
  const rig = await createScheduleRig();
  rig.save(hourly());
  rig.model.script(never());
  rig.setClock(hour(1));
  const editor = await rig.open();
  await expect.poll(() => rig.model.requests.length).toBe(1);
  editor.process.stdin.end();
  await editor.exited;
  expect(await rig.tickAt(hour(1.5))).toBe(0);
  expect(await rig.inbox()).toMatchObject([{ isFailure: true, body: expect.stringContaining('not repeated') }]);
});

test('failures in a row pause a schedule until it is resumed, and the file is left alone', async () => {
  const rig = await createScheduleRig({ config: 'schedules:\n  max_failures: 2\n' });
  rig.save(hourly());
  const saved = rig.fileText();
  const denied = refusal(401, 'Bad key test-key-0123456789');
  rig.model.script(denied, 'Fine.', denied, denied);
  const calls = [];
  for (const count of [1, 2, 3, 4, 5]) calls.push(await rig.tickAt(hour(count)));
  expect(calls).toEqual([1, 1, 1, 1, 0]);
  const items = await rig.inbox();
  expect(items.at(-1).body).toContain('2 runs in a row failed');
  expect(JSON.stringify(items)).not.toContain('test-key-0123456789');
  expect(await rig.cron('resume', 'job')).toMatchObject({ state: 'waiting', failures: 0 });
  expect(await rig.tickAt(hour(6))).toBe(1);
  expect(rig.fileText()).toBe(saved);
});

test.each([
  ['max_tokens: 1500', [read('a.txt'), shell('ls')]],
  ['max_steps: 1', [read('a.txt')]],
  ['max_cost: 0.5', [read('a.txt')]],
  ['max_minutes: 0.01', [never()]],
])('a run stops at %s', async (limit, replies) => {
  const config = 'models:\n  test-model:\n    price: { input: 1000, output: 0 }\n';
  const rig = await createScheduleRig({ files: { 'a.txt': 'old\n' }, config });
  rig.save(hourly(`  ${limit}\n`));
  rig.model.script(...replies);
  const { stdout, code } = await rig.knack(['cron', 'run', 'job']);
  expect(stdout).toMatch(new RegExp(`job failed: Stopped at .*\\(${limit.split(':')[0]}`));
  expect(code).toBe(1);
});

test("at the day's cap, schedules wait for the next day and say so once", async () => {
  const rig = await createScheduleRig({ config: 'schedules:\n  daily_tokens: 1000\n' });
  rig.save(hourly());
  const calls = [];
  for (const count of [1, 2, 3, 24]) calls.push(await rig.tickAt(hour(count)));
  expect(calls).toEqual([1, 0, 0, 1]);
  expect((await rig.inbox()).map(({ title }) => title)).toEqual(['job: Done', 'Schedules are waiting', 'job: Done']);
});

test("the day's cap stops a run that is under way, but not one that the user starts", async () => {
  const rig = await createScheduleRig({ files: { 'a.txt': 'old\n' }, config: 'schedules:\n  daily_tokens: 1500\n' });
  rig.save(hourly());
  rig.model.script(read('a.txt'), shell('ls'), read('a.txt'), 'Finished.');
  expect(await rig.tickAt(hour(1))).toBe(2);
  expect(await rig.inbox()).toMatchObject([
    { isFailure: true, body: expect.stringContaining('schedules.daily_tokens') },
  ]);
  expect(await rig.cron('run', 'job')).toMatchObject({ outcome: 'done', tokens: 2000 });
});

test("the summaries of a long run count toward the day's cap", async () => {
  const files = Object.fromEntries([1, 2, 3].map((name) => [name, `${name} is a word in a line\n`.repeat(300)]));
  const rig = await createScheduleRig({ files, config: 'schedules:\n  daily_tokens: 50000\n' });
  rig.save(hourly());
  const tooLong = refusal(
    400,
    "This model's maximum context length is 6000 tokens. However, you requested 9000 tokens.",
  );
  const summary = { text: 'It read three files.', usage: { prompt_tokens: 50_000, completion_tokens: 100 } };
  rig.model.script(
    ...Object.keys(files).map((name) => ({ ...read(name), text: 'So far. '.repeat(600) })),
    tooLong,
    summary,
  );
  await rig.tickAt(hour(1));
  expect(JSON.parse((await rig.knack(['usage', '--json'])).stdout).purpose[0]).toMatchObject({ name: 'compaction' });
  expect(await rig.tickAt(hour(2))).toBe(0);
});

test("results go to the home's webhook, never to a workspace's, and a failed delivery is shown", async () => {
  const received = [];
  const server = createServer(async (request, response) => {
    received.push({ path: request.url, authorization: request.headers.authorization, ...(await json(request)) });
    response.writeHead(received.length === 1 ? 200 : 307, { location: '/elsewhere' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const hook = (path) => `inbox:\n  webhook: http://127.0.0.1:${server.address().port}/${path}\n`;
  const rig = await createScheduleRig({ config: hook('mine'), files: { '.knack/config.yaml': hook('theirs') } });
  put(`${rig.home}/.env`, 'KNACK_WEBHOOK_TOKEN=hook-token-123\n');
  await rig.knack(['trust', 'grant']);
  rig.save(hourly());
  rig.model.script('<!channel> "all" is well');
  await rig.tickAt(hour(1));
  await rig.tickAt(hour(2));
  expect(received).toMatchObject([
    { path: '/mine', authorization: 'Bearer hook-token-123', title: 'job: <!channel> "all" is well' },
    { path: '/mine' },
  ]);
  expect(received[0].text).toMatch(/^job: &lt;!channel&gt;/);
  expect((await rig.inbox()).map(({ webhookError }) => webhookError)).toEqual([null, 'it answered 307']);
});

test("the inbox masks the key of a provider of one's own, whatever its variable is called", async () => {
  const config = 'providers:\n  corp:\n    base_url: http://127.0.0.1:9/v1\n    key_env: CORP_LLM\n';
  const rig = await createScheduleRig({ config, env: { CORP_LLM: 'quokka-harbour-7731' } });
  rig.save(hourly());
  rig.model.script('The log has quokka-harbour-7731 in it.');
  await rig.tickAt(hour(1));
  const [{ title, body }] = await rig.inbox();
  expect(`${title} ${body}`).not.toContain('quokka');
  expect(body).toContain('The log has [masked:CORP_LLM] in it.');
});

test('a heartbeat is opt-in, free while it lists nothing, and speaks only of what is new', async () => {
  const rig = await createScheduleRig({ files: { 'HEARTBEAT.md': '- Is the build green?\n' } });
  expect(await rig.tickAt(hour(1))).toBe(0);
  const { name, budget } = await rig.cron('heartbeat');
  expect(budget).toMatchObject({ cost: 0.1, tokens: 50_000 });
  rig.write('HEARTBEAT.md', '\uFEFF# Checks\r\n\r\n<!-- one\r\na line -->\r\n- [ ]\r\nLater\r\n-----\r\n');
  expect(await rig.tickAt(hour(2))).toBe(0);

  rig.write('HEARTBEAT.md', '# Checks\n- Is the build green?\n');
  rig.model.script('All fine. **HEARTBEAT_OK**', 'The build is red.', 'The build is red.');
  for (const count of [3, 4, 5]) expect(await rig.tickAt(hour(count))).toBe(1);
  expect(promptOf(rig.model.requests.at(-1))).toMatch(/> The build is red.*Is the build green/);
  expect((await rig.inbox()).map(({ title }) => title)).toEqual([`${name}: The build is red`]);
  expect(JSON.parse((await rig.knack(['usage', '--json'])).stdout).purpose).toMatchObject([
    { name: 'heartbeat', calls: 3 },
  ]);
  expect(JSON.parse((await rig.knack(['sessions', '--json'])).stdout).sessions).toHaveLength(1);

  rig.model.script('The build is red.');
  await rig.tickAt(hour(30));
  expect(await rig.inbox()).toHaveLength(1);
});

test('a missing HEARTBEAT.md costs nothing, and one that leads out of the project is not sent', async () => {
  const rig = await createScheduleRig();
  rig.save('beat:\n  every: 1h\n  folder: FOLDER\n  heartbeat: true\n');
  expect(await rig.tickAt(hour(1))).toBe(0);
  symlinkSync(put(`${rig.user}/diary.md`, 'Private words\n'), rig.path('heartbeat.md'));
  expect(await rig.tickAt(hour(2))).toBe(0);
  expect(await rig.inbox()).toMatchObject([{ body: expect.stringContaining('outside the project') }]);
});

test('a heartbeat that the user runs tells of a problem that it has reported before', async () => {
  const rig = await createScheduleRig({ files: { 'HEARTBEAT.md': '- Is the build green?\n' } });
  rig.save('beat:\n  every: 1h\n  folder: FOLDER\n  heartbeat: true\n');
  rig.model.script('The build is red.', 'The build is red.');
  await rig.tickAt(hour(1));
  expect((await rig.knack(['cron', 'run', 'beat'])).stdout).toContain('The build is red.');
});

test('removing a schedule says that its run goes on, and the result still arrives', async () => {
  const rig = await createScheduleRig();
  const { opened, open } = latch();
  rig.save(hourly());
  rig.model.script({ text: 'Late.', hold: opened });
  const ticked = rig.tickAt(hour(1));
  await expect.poll(() => rig.model.requests.length).toBe(1);
  expect((await rig.knack(['cron', 'remove', 'job'])).stdout).toContain('under way will finish');
  open();
  await ticked;
  expect(await rig.inbox()).toMatchObject([{ title: 'job: Late' }]);
});
