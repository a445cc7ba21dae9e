import { expect, test } from 'vitest';
import { edit, indirect, read, shell, write } from '../support/calls.ts';
import { ZED } from '../support/editor.ts';
import { configureServers, EVERYTHING, openWithServers } from '../support/mcp.ts';
import { call, latch, refusal } from '../support/model.ts';
import { createRig, isRunning } from '../support/rig.ts';
import { delegate, scriptTeam } from '../support/subagents.ts';
import { fetchPage, html, openWeb, startSite } from '../support/web.ts';

const PRICED = 'models:\n  test-model:\n    price: { input: 100, output: 100 }\n';

test('three subagents run at once with fresh contexts, show their work, and return only summaries', async () => {
  const rig = await createRig({ files: { 'a.txt': 'aardvark\n', 'AGENTS.md': 'Use tabs.\n' }, config: PRICED });
  const editor = await rig.open({ capabilities: ZED });
  const all = latch();
  let started = 0;
  const whenAllStarted = (reply) => () => {
    if (++started === 3) all.open();
    return { ...reply, hold: all.opened };
  };
  const team = scriptTeam(rig.model, [delegate('One', 'Two', 'Three'), 'All is known.'], {
    One: [whenAllStarted({ text: 'Let me look.', ...read('a.txt') }), 'It names an animal.'],
    Two: [whenAllStarted(shell('echo hello')), 'It greets.'],
    Three: [whenAllStarted({ text: 'Nothing to do.' })],
  });
  const turn = await editor.prompt('My private question');

  const first = JSON.stringify(team.requestsOf('One')[0]);
  expect(first).toContain('Use tabs.');
  expect(first).not.toContain('My private question');
  const [result] = team.resultsOf();
  expect(result).toMatch(/Subagent 1 finished \(2 steps, \$0\.20, session \w{8}\)\.\nIt names an animal\./);
  expect(result).toMatch(/It greets\.\n\nSubagent 3 finished \(1 step.*\nNothing to do\.$/);
  expect(result).not.toMatch(/aardvark|Let me look/);

  expect(turn.text).toBe('All is known.');
  expect(turn.tools.map(({ title, status }) => `${title}: ${status}`).sort()).toEqual([
    'Delegate 3 tasks: completed',
    'Subagent 1: Read a.txt: completed',
    'Subagent 2: echo hello: completed',
  ]);
  expect(JSON.stringify(turn.updates)).toContain('Subagent 3 started: Three');
  expect(turn.of('usage_update').at(-1).cost.amount).toBeCloseTo(0.7);
  const usage = await rig.knack(['usage', '--by', 'purpose']);
  expect(usage.stdout).toMatch(/subagent +5 /);
});

test('approvals come one at a time and name the subagent, and one undo takes back all edits', async () => {
  const rig = await createRig({ files: { 'a.txt': 'a\n', 'b.txt': 'b\n' } });
  const editor = await rig.open();
  scriptTeam(rig.model, [delegate('A', 'B')], {
    A: [read('a.txt'), edit('a.txt', 'a', 'A')],
    B: [read('b.txt'), edit('b.txt', 'b', 'B'), write('c.txt', 'C\n')],
  });
  editor.approve = async () => {
    await expect.poll(() => editor.since().tools.filter(({ kind }) => kind === 'edit')).toHaveLength(2);
    return 'turn';
  };
  const turn = await editor.prompt('Go');
  expect(turn.approvals.map(({ toolCall }) => toolCall.title)).toEqual([expect.stringMatching(/^Subagent \d: Edit/)]);
  expect([rig.read('a.txt'), rig.read('b.txt'), rig.read('c.txt')]).toEqual(['A\n', 'B\n', 'C\n']);
  expect(rig.model.results()[0]).toContain('Edited: b.txt, c.txt.');

  await editor.prompt('/undo');
  expect([rig.read('a.txt'), rig.read('b.txt'), rig.exists('c.txt')]).toEqual(['a\n', 'b\n', false]);
});

test("undo is right when one subagent edits a file during another's command", async () => {
  const rig = await createRig({ files: { 'a.txt': 'one\n' } });
  rig.commit();
  const editor = await rig.open({ mode: 'edit' });
  const firstEdit = latch();
  const command = 'touch started; until grep -q three a.txt; do sleep 0.05; done';
  scriptTeam(rig.model, [delegate('Edit', 'Wait')], {
    Edit: [
      read('a.txt'),
      edit('a.txt', 'one', 'two'),
      async () => {
        firstEdit.open();
        await expect.poll(() => rig.exists('started')).toBe(true);
        return edit('a.txt', 'two', 'three');
      },
    ],
    Wait: [{ ...shell(command), hold: firstEdit.opened }],
  });
  await editor.prompt('Go');
  expect(rig.read('a.txt')).toBe('three\n');
  await editor.prompt('/undo');
  expect(rig.read('a.txt')).toBe('one\n');
});

test('a subagent has no more rights than its parent', async () => {
  const rig = await createRig({ files: { '.env': 'TOKEN=hunter2hunter2\n' } });
  const editor = await rig.open({ mode: 'edit' });
  editor.approve = () => 'reject';
  const team = scriptTeam(rig.model, [delegate('/mode auto', { task: 'Look', read_only: true })], {
    '/mode auto': [
      read('.env'),
      call('memory', { action: 'add', target: 'user', content: 'Likes auto mode' }),
      call('skill', { action: 'create', name: 'mine', description: 'Mine', body: 'Do it' }),
      delegate('Deeper'),
      call('ask_user', { question: 'May I?' }),
      async () => {
        await editor.session('set_mode', { modeId: 'plan' });
        return write('late.txt', 'x');
      },
    ],
    Look: [write('look.txt', 'x')],
  });
  await editor.prompt('Go');
  expect(team.resultsOf('/mode auto')).toEqual([
    expect.stringContaining('The user refused'),
    expect.stringContaining('There is no tool "memory"'),
    expect.stringContaining('Skills are written only'),
    expect.stringContaining('There is no tool "delegate"'),
    expect.stringContaining('There is no tool "ask_user"'),
    expect.stringContaining('plan mode allows no edits'),
  ]);
  expect(team.resultsOf('Look')[0]).toContain('plan mode allows no edits');
});

test("subagents share the turn's steps and cost, and the parent keeps enough to finish", async () => {
  const files = Object.fromEntries([...'abcdefgh'].map((name) => [name, name]));
  const rig = await createRig({ files, config: `${PRICED}limits:\n  steps: 10\n  turn_cost: 1.6\n` });
  const editor = await rig.open();
  const dear = { ...read('a'), usage: { prompt_tokens: 6000, completion_tokens: 0 } };
  const team = scriptTeam(rig.model, [delegate('Busy', 'Dear'), delegate('A', 'B', 'C'), 'Finished.'], {
    Busy: [...'abcdefgh'].map((name) => ({ text: `Reading ${name}.`, ...read(name) })),
    Dear: [dear, dear],
  });
  const turn = await editor.prompt('Go');
  expect([team.requestsOf('Busy').length, team.requestsOf('Dear').length]).toEqual([3, 1]);
  expect(team.resultsOf('Busy').at(-1)).toContain('This is your last step');
  const [first, second] = team.resultsOf();
  expect(first).toMatch(
    /Subagent 1 did not finish.*\nStopped at its share of the turn's budget, 3 steps\..*Reading c\./s,
  );
  expect(first).toContain("Stopped at its share of the turn's budget, $0.50.");
  expect(first).not.toContain('/continue');
  expect(second).toContain('Too little');
  expect(turn).toMatchObject({ stopReason: 'end_turn', text: 'Finished.' });
});

test('a cancel reaches every subagent, its model call and its command', async () => {
  const rig = await createRig();
  const editor = await rig.open({ mode: 'edit' });
  const team = scriptTeam(rig.model, [delegate('Think', 'Run')], {
    Think: [{ text: 'Hm', hold: latch().opened }],
    Run: [shell('echo $$ > pid.tmp; mv pid.tmp pid; sleep 600')],
  });
  const running = editor.prompt('Go');
  await expect.poll(() => rig.exists('pid') && team.requestsOf('Think').length).toBe(1);
  await editor.cancel();
  const turn = await running;
  expect(turn.stopReason).toBe('cancelled');
  expect(turn.tools.map(({ status }) => status)).toEqual(['failed', 'failed']);
  expect(isRunning(rig.read('pid'))).toBe(false);
  await expect.poll(() => team.requestsOf('Think')[0].closed).toBe(true);
  expect((await editor.prompt('Again')).stopReason).toBe('end_turn');
});

test('one failure spares the others, and a fourth task is refused', async () => {
  const rig = await createRig();
  const editor = await rig.open();
  const team = scriptTeam(rig.model, [delegate('Fails', 'Works'), delegate('1', '2', '3', '4')], {
    Fails: [refusal(400, 'No such luck')],
    Works: ['Fine.'],
  });
  await editor.prompt('Go');
  expect(team.resultsOf()).toEqual([
    expect.stringMatching(/Subagent 1 did not finish.*No such luck.*Subagent 2 finished.*Fine\./s),
    expect.stringContaining('at most 3 subagents'),
  ]);
});

test("a subagent's session can be exported, is in no list or search, and goes with its parent", async () => {
  const rig = await createRig();
  const editor = await rig.open();
  const team = scriptTeam(rig.model, [delegate('Find zebras')], {
    'Find zebras': [{ text: 'okapi', ...read('x') }, 'None.'],
  });
  await editor.prompt('Go');
  const [, child] = team.resultsOf()[0].match(/session (\w+)/);
  expect((await rig.knack(['sessions', 'export', child])).stdout).toContain('okapi');
  expect((await editor.request('session/list')).sessions).toHaveLength(1);
  expect((await rig.knack(['sessions', 'search', 'okapi'])).stdout).not.toContain(child);
  expect((await rig.knack(['--resume', child, '-p', 'Hi'])).stderr).toContain("subagent's session");
  await editor.session('delete');
  expect((await rig.knack(['sessions', 'export', child])).stderr).toContain('There is no session');
});

test('the summary of a subagent that read the web is marked as untrusted', async () => {
  const site = await startSite({ '/': html('<p>The port is 8123.') });
  const { rig, editor } = await openWeb({ allow: [site.host], allow_private: [site.host] });
  const team = scriptTeam(rig.model, [delegate('Browse', 'Think')], {
    Browse: [fetchPage(site.url), 'It is 8123.'],
    Think: ['No idea.'],
  });
  await editor.prompt('Go');
  expect(team.resultsOf()[0]).toMatch(
    /<untrusted source="Subagent 1">\nIt is 8123\.\n<\/untrusted>.*\)\.\nNo idea\.$/s,
  );
});

test("a subagent uses its parent's MCP servers, with approval, and leaves them running", async () => {
  const rig = await createRig();
  configureServers(rig, { everything: EVERYTHING });
  const { editor, settled } = await openWithServers(rig);
  await settled();
  const echo = indirect('mcp__everything__echo', { message: 'ping' });
  const team = scriptTeam(rig.model, [delegate('Echo'), echo], { Echo: [echo] });
  const turn = await editor.prompt('Go');
  expect(JSON.stringify(team.requestsOf('Echo')[0].messages)).toContain('MCP servers behind find_tool');
  expect(turn.approvals[0].toolCall.title).toMatch(/^Subagent 1: /);
  expect([team.resultsOf('Echo')[0], team.resultsOf()[1]]).toEqual(
    Array(2).fill(expect.stringContaining('Echo: ping')),
  );
});
