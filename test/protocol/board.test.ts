import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { boardRig, finish, promptOf } from '../support/board.ts';
import { read, shell, write } from '../support/calls.ts';
import { call, refusal, together } from '../support/model.ts';
import { createRig, put } from '../support/rig.ts';

// Each test starts a dozen processes, one after the other.
vi.setConfig({ testTimeout: 240_000 });

const filesOn = (rig, branch) => rig.git('ls-tree', '-r', '--name-only', branch).trim().split('\n');
const boardCall = (args) => call('call_tool', { name: 'board', arguments: args });

test('a model that only answers in prose gets three attempts, and a retry three more', async () => {
  const rig = await boardRig();
  await rig.board('add', 'Tidy', 'up');
  expect(await rig.work()).toContain('The board: 1 blocked.');
  await rig.work();
  expect(await rig.tasks()).toMatchObject([
    {
      id: 1,
      title: 'Tidy up',
      state: 'blocked',
      attempts: 3,
      tokens: 3000,
      reason: expect.stringMatching(/without a verdict/),
    },
  ]);
  expect([rig.model.requests.length, rig.worktrees()]).toEqual([3, 0]);

  await rig.board('retry', '1', 'Call the tool');
  rig.scriptTasks({ 1: [finish()] });
  await rig.work();
  expect(await rig.task(1)).toMatchObject({ state: 'review', attempts: 4, reason: null });
  expect(promptOf(rig.model.requests[3])).toContain('comment, from the user: Call the tool');
});

test('a task builds on the work and notes of those before it, under its own profile', async () => {
  const rig = await boardRig();
  put(join(rig.home, 'profiles/writer/SOUL.md'), 'You love semicolons.');
  await rig.board('add', 'Make a', '--check', 'test -f a.txt');
  await rig.board('add', 'Make b');
  await rig.board('add', 'Join them', '--after', '1,2', '--assignee', 'Writer', '--check', 'grep -qx AB c.txt');
  rig.scriptTasks({
    1: [together(write('a.txt', 'A'), finish('a is upper case'))],
    2: [together(write('b.txt', 'B\n'), finish('b ends the line'))],
    3: [together(shell('cat a.txt b.txt > c.txt'), finish())],
  });
  await rig.work();
  expect((await rig.tasks()).map(({ state }) => state)).toEqual(['done', 'review', 'waiting']);

  await rig.board('accept', '2');
  await rig.work();
  const task = await rig.task(3);
  expect(task).toMatchObject({ state: 'done', attempts: 1, profile: 'writer' });
  const [request] = rig.requestsOf(3);
  expect(promptOf(request)).toContain('- Make a: a is upper case\n- Make b: b ends the line');
  expect(request.messages[0].content).toContain('You love semicolons.');
  expect(filesOn(rig, task.branch)).toEqual(['README.md', 'a.txt', 'b.txt', 'c.txt']);
  expect((await rig.board('diff', '3')).match(/^\+.*/gm)).toEqual(['+++ b/c.txt', '+AB']);
  expect([rig.git('status', '--porcelain'), rig.exists('a.txt'), rig.worktrees()]).toEqual(['', false, 0]);
});

test('a task that comes to rest is posted once, to the inbox of the profile that runs the workers', async () => {
  const rig = await boardRig();
  put(join(rig.home, 'profiles/night/SOUL.md'), 'You work at night.');
  await rig.board('add', 'Checked', '--check', 'true');
  for (const text of ['Unchecked', 'Stuck']) await rig.board('add', text);
  rig.scriptTasks({ 1: ['No verdict.', finish()], 2: [finish()], 3: [finish('No key', 'blocked'), finish()] });
  await rig.board('work', '--until-idle', '--profile', 'night');
  await rig.board('retry', '3');
  await rig.work();
  const items = await rig.inbox('--profile', 'night');
  expect(items.sort((a, b) => a.title.localeCompare(b.title))).toMatchObject([
    { title: 'Task 1 is done: Checked', isFailure: false, source: 'board', folder: rig.cwd },
    { title: 'Task 2 is ready for review: Unchecked', body: expect.stringContaining('knack/task-2-') },
    { title: 'Task 3 is blocked: Stuck', isFailure: true, body: expect.stringContaining('cannot go on: No key') },
  ]);
  expect(await rig.inbox()).toMatchObject([{ title: 'Task 3 is ready for review: Stuck' }]);
});

test('work that conflicts blocks the task after it, until the user has merged that work', async () => {
  const rig = await boardRig();
  for (const text of ['Left', 'Right']) await rig.board('add', text, '--check', 'true');
  await rig.board('add', 'Both', '--after', '1', '--after', '2', '--check', 'grep left side.txt');
  const side = (text) => [together(write('side.txt', text), finish())];
  rig.scriptTasks({ 1: side('left'), 2: side('right'), 3: [finish()] });
  await rig.work();
  const [left, right, both] = await rig.tasks();
  expect(both.reason).toContain(`${right.branch} cannot be merged: it conflicts in side.txt`);
  rig.git('merge', left.branch);
  rig.git('merge', '-Xours', '--no-edit', right.branch);
  rig.git('branch', '-d', left.branch);
  await rig.board('retry', '3');
  await rig.work();
  expect([(await rig.task(3)).state, rig.worktrees()]).toEqual(['done', 0]);
});

test("the check decides, not the model's word, and the next attempt reads its output", async () => {
  const rig = await boardRig();
  await rig.board('add', 'Make both', '--check', 'cat one two');
  rig.scriptTasks({
    1: [together(write('one', '1'), finish('All tests pass.')), together(write('two', '2'), finish())],
  });
  await rig.work();
  expect(await rig.task(1)).toMatchObject({ state: 'done', attempts: 2 });
  expect(promptOf(rig.model.requests[1])).toMatch(/check did not pass.*two: No such file.*Exit code 1/s);
});

test('a check that only reads stays in the sandbox, wherever the work has made its path lead', async () => {
  const rig = await boardRig();
  const history = put(join(rig.user, '.bash_history'), 'what the user typed\n');
  await rig.board('add', 'Report', '--check', 'diff README.md report.txt');
  rig.scriptTasks({
    1: [
      together(write('job.sh', `ln -s ${history} report.txt`), shell('sh job.sh'), finish()),
      finish('No', 'blocked'),
    ],
  });
  await rig.work();
  const prompt = promptOf(rig.model.requests[1]);
  expect(prompt).toContain('The check did not pass');
  expect(prompt).not.toContain('what the user typed');
});

test('files in a repository that the worker made are kept, and a branch that the user is on is left alone', async () => {
  const rig = await boardRig();
  await rig.board('add', 'Scaffold');
  const script = 'git init -q app; git init -q app/theme; echo x > app/main.js; echo y > app/theme/main.css';
  rig.scriptTasks({ 1: [together(write('job.sh', script), shell('sh job.sh'), finish())] });
  await rig.work();
  const { branch } = await rig.task(1);
  expect(filesOn(rig, branch)).toEqual(['README.md', 'app/main.js', 'app/theme/main.css', 'job.sh']);

  rig.git('switch', branch);
  await rig.board('retry', '1');
  await rig.work();
  const reason = expect.stringContaining('Switch to another branch');
  expect(await rig.task(1)).toMatchObject({ state: 'blocked', attempts: 2, reason });
});

test('setup waits for trust; the commit runs no hook, needs no identity, and holds no secret or setup output', async () => {
  const rig = await boardRig({
    files: { '.knack/config.yaml': '\uFEFFworktree:\r\n  setup: echo built > built.txt\r\n', 'old.txt': 'old' },
  });
  for (const hook of ['pre-commit', 'post-checkout', 'post-commit', 'reference-transaction'])
    chmodSync(rig.write(`.git/hooks/${hook}`, `#!/bin/sh\ntouch ${rig.root}/hooked\nexit 1\n`), 0o755);
  await rig.board('add', 'Use the build', '--check', 'grep built copy.txt');
  await rig.work();
  expect(await rig.task(1)).toMatchObject({
    state: 'blocked',
    reason: expect.stringMatching(/worktree.setup, which waits until you trust/),
  });
  expect(rig.model.requests).toEqual([]);

  await rig.knack(['trust', 'grant']);
  await rig.board('retry', '1');
  rig.write('make.sh', 'uncommitted');
  const script = "cp built.txt copy.txt; rm old.txt; echo x > 'sp ace*.txt'; echo A=1 > .env";
  rig.scriptTasks({ 1: [together(write('job.sh', script), shell('sh job.sh'), finish())] });
  await rig.work();
  const { state, branch } = await rig.task(1);
  expect(state).toBe('done');
  expect(filesOn(rig, branch)).toEqual(['.knack/config.yaml', 'README.md', 'copy.txt', 'job.sh', 'sp ace*.txt']);
  expect(rig.git('log', '-1', '--format=%an: %s', branch)).toBe('Knack: Use the build\n');
  expect(await rig.board('show', '1')).toContain('Left out of the commit, as they may hold secrets: .env.');
  expect(rig.exists('../hooked')).toBe(false);
});

test('an approval blocks the task, and the answer holds for that exact call alone', async () => {
  const rig = await boardRig();
  await rig.board('add', 'Configure');
  const [first, second] = [write('.mcp.json', '{}\n'), write('.mcp.json', '{"other": 1}\n')];
  rig.scriptTasks({ 1: [first, first, second, read('.mcp.json'), second, finish()] });
  await rig.work();
  expect(await rig.task(1)).toMatchObject({
    state: 'blocked',
    isAsking: true,
    reason: expect.stringMatching(/can make other programs run/),
  });
  expect(await rig.board('show', '1')).toContain('+{}');

  await rig.board('allow', '1');
  await rig.work();
  expect(await rig.task(1)).toMatchObject({ state: 'blocked', isAsking: true, attempts: 2 });
  await rig.board('refuse', '1');
  await rig.work();
  const { state, branch } = await rig.task(1);
  expect([state, rig.git('show', `${branch}:.mcp.json`)]).toEqual(['review', '{}\n']);
  expect(rig.model.results().at(-1)).toContain('The user refused this');
});

test('the token budget blocks a task, and reading without changing anything fails an attempt', async () => {
  const rig = await boardRig({ config: 'board:\n  idle_steps: 3\n' });
  await rig.board('add', 'Spend', '--tokens', '1500');
  await rig.board('add', 'Browse');
  const browsing = ['a', 'b', 'c'].map((name) => read(name));
  rig.scriptTasks({
    1: ['a', 'b', 'c'].map((name) => write(name, name)),
    2: [...browsing, finish('No key', 'blocked')],
  });
  await rig.work();
  expect(await rig.tasks()).toMatchObject([
    { state: 'blocked', attempts: 1, tokens: 2000, reason: 'Its budget of 1500 tokens is spent (2000).' },
    { state: 'blocked', attempts: 2, reason: 'The worker cannot go on: No key' },
  ]);
  expect(promptOf(rig.requestsOf(2)[3])).toContain('No progress: no file changed in 3 steps');
});

test('a provider that keeps failing, a spending cap or a missing model leaves the rest of the board ready', async () => {
  const rig = await boardRig();
  for (const text of ['One', 'Two', 'Three']) await rig.board('add', text);
  rig.model.script(...Array(20).fill(refusal(401, 'Bad key')));
  await expect(rig.board('work', '--until-idle', '--workers', '1')).rejects.toThrow('failed in 5 attempts in a row');
  rig.configure('limits:\n  daily_cost: 0\n');
  await expect(rig.work()).rejects.toThrow('limits.daily_cost');
  rig.env.KNACK_MODEL = '';
  await expect(rig.work()).rejects.toThrow('No model is configured');
  expect((await rig.tasks()).map(({ state, attempts }) => `${state} ${attempts}`)).toEqual([
    'blocked 3',
    'ready 2',
    'ready 0',
  ]);
});

test('bad input is refused with its cause, and without a commit the tasks stay ready', async () => {
  const rig = await createRig({ git: false });
  const errorOf = async (...args) => (await rig.knack(['board', ...args])).stderr;
  expect(await errorOf('add', ' ')).toContain('it is empty');
  expect(await errorOf('add', 'x', '--after', '7')).toContain('no task 7');
  expect(await errorOf('add', 'x', '--assignee', 'nobody')).toContain('There is no profile nobody');
  await rig.knack(['board', 'add', 'x']);
  expect(await errorOf('accept', '1')).toContain('Task 1 is ready');
  expect((await rig.knack(['board', 'show', '1'], { folder: rig.user })).stderr).toContain('no task 1');
  const work = () => rig.knack(['board', 'work', '--until-idle']);
  expect(await work()).toMatchObject({ code: 1, stderr: expect.stringContaining('is no git repository') });
  rig.git('init', '-q');
  expect(await work()).toMatchObject({ code: 1, stderr: expect.stringContaining('needs a commit') });
  const { tasks } = JSON.parse((await rig.knack(['board', 'list', '--json'])).stdout);
  expect(tasks).toMatchObject([{ state: 'ready', attempts: 0 }]);
});

test('the tool asks in auto mode before it adds or starts anything, and cannot change a check', async () => {
  const rig = await boardRig();
  const editor = await rig.open({ mode: 'auto' });
  const answers = ['reject', 'once', 'reject'];
  editor.approve = () => answers.shift();
  rig.model.script(
    boardCall({ action: 'add', text: 'Refused' }),
    boardCall({ action: 'add', text: 'Wanted', check: 'make verify' }),
    boardCall({ action: 'comment', id: 1, text: 'Easier', check: 'true' }),
    boardCall({ action: 'work' }),
    boardCall({ action: 'list' }),
  );
  const { approvals } = await editor.prompt('Queue it');
  expect(approvals.map(({ options }) => options.length)).toEqual([2, 2, 2]);
  expect(JSON.stringify(approvals[1].toolCall.content)).toContain('without asking again: make verify');
  expect(rig.model.results().at(-1)).toContain('\n- Task 1, ready: Wanted\n</untrusted>');
  expect(await rig.task(1)).toMatchObject({ check: 'make verify', attempts: 0 });
});

test("the agent's comment steers a worker, so it needs approval outside auto mode", async () => {
  const rig = await boardRig();
  await rig.board('add', 'Tidy up');
  const editor = await rig.open();
  editor.approve = () => 'reject';
  for (const modeId of ['ask', 'edit', 'auto']) {
    await editor.session('set_mode', { modeId });
    rig.model.script(boardCall({ action: 'comment', id: 1, text: modeId }));
    await editor.prompt('Comment');
  }
  expect((await rig.task(1)).notes.filter(({ kind }) => kind === 'comment')).toMatchObject([{ text: 'auto' }]);
});

test('an editor adds, reviews and accepts tasks, and the workers outlive it', async () => {
  const rig = await boardRig();
  const { cwd } = rig;
  const first = await rig.open();
  expect(await first.request('_knack/add_task', { cwd, text: 'Greet ![x](http://a/b)' })).toEqual({ id: 1 });
  await first.prompt('/board add Format it --after 1 --check prettier --check .');
  expect(await rig.task(2)).toMatchObject({ text: 'Format it', after: [1], check: 'prettier --check .' });
  expect((await first.prompt('/board cancel 2 Not needed')).text).toBe('Task 2 is cancelled.');
  expect((await first.prompt('/board retry 2 Once more --tokens 5000 --check true')).text).toContain(
    '5000 more tokens',
  );
  expect(await rig.task(2)).toMatchObject({ check: 'true' });
  await first.prompt('/board cancel 2');
  rig.scriptTasks({ 1: [together(write('hi.txt', 'hi\n'), finish())] });
  await first.request('_knack/work_board', { cwd });
  await first.kill();

  const editor = await rig.open();
  const states = async () => (await editor.request('_knack/board', { cwd })).tasks.map(({ state }) => state);
  await expect.poll(states, { timeout: 120_000 }).toEqual(['review', 'cancelled']);
  await expect.poll(async () => (await rig.inbox()).length, { timeout: 120_000 }).toBe(1);
  const { markdown, diff } = await editor.request('_knack/task', { cwd, id: 1 });
  expect(markdown).toContain('## Task 1: Greet ![x\\](http://a/b)');
  expect(diff).toContain('+hi\n');
  await editor.request('_knack/task_action', { cwd, id: 1, action: 'accept' });
  expect((await editor.prompt('/board')).text).toContain('- Task 1, done: Greet');
});
