// How the checkout and its copy on an SSH host are kept in step.
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { shell } from '../support/calls.ts';
import { openForTools } from '../support/editor.ts';
import { hasPrinted, matching, ok, openAt, until } from '../support/place-rig.ts';
import { startSshd } from '../support/places.ts';
import { put } from '../support/rig.ts';
import { skillCall } from '../support/skills.ts';

vi.setConfig({ testTimeout: 120_000, hookTimeout: 120_000 });

let sshd;
beforeAll(async () => {
  sshd = await startSshd();
});
afterAll(() => sshd?.stop());

const open = (options) => openAt({ sshd }, 'ssh', options);
const unattended = { ssh: { unattended: true } };

test('secrets, history and packages are not sent, and git reads here', async () => {
  put(join(sshd.home, 'chatty'), '');
  onTestFinished(() => rmSync(join(sshd.home, 'chatty')));
  const names = ['.env', 'k/id_rsa', '.knack/x', 'node_modules/p/i.js', 'target/CACHEDIR.TAG', 'big/x', "k/-it's $é"];
  const files = Object.fromEntries(names.map((name) => [name, 'text']));
  const { rig, run, remote } = await open({
    files,
    settings: { ssh: { unattended: true, exclude: ['big'] } },
  });
  symlinkSync('.env', rig.path('link'));
  const { results, approvals } = await run(
    shell('git log --format=%s'),
    shell('git commit -am x'),
    shell(`test "${rig.cwd}/k" -ef k`),
    shell('git status --short big && ls big'),
  );
  expect(approvals).toEqual([]);
  expect(results).toEqual([
    ok('Work'),
    expect.stringMatching(/not a git repository.*needs: "host"/s),
    expect.stringContaining('[Exit code 0]'),
    expect.stringMatching(/^x\n.*all of it ran on the user's machine, not on box/s),
  ]);
  expect(readdirSync(remote(''), { recursive: true }).sort()).toEqual(['k', "k/-it's $é", 'link']);
  expect(existsSync(remote('link'))).toBe(false);
});

test('new, binary and executable files come back, and undo takes them away', async () => {
  const { rig, editor, run } = await open({ files: { 'was/file': 'x', dir: 'y' }, settings: unattended });
  await run(
    shell(`rm -r was dir; echo z > was; mkdir -p dir/deep; printf '\\0\\377' > dir/deep/bin; chmod +x dir/deep/bin`),
  );
  expect([rig.read('was'), rig.read('dir/deep/bin', 'hex')]).toEqual(['z\n', '00ff']);
  expect(statSync(rig.path('dir/deep/bin')).mode & 0o100).toBe(0o100);

  await run(shell('mkdir -p out/a; echo o > out/a/o; : > empty; echo more >> was'));
  expect(rig.read('empty')).toBe('');
  await editor.prompt('/undo');
  expect([rig.exists('out/a/o'), rig.exists('empty'), rig.read('was')]).toEqual([false, false, 'z\n']);
});

test('nothing comes back into a guarded path, or through a link', async () => {
  const { rig, run, remote } = await open({ files: { '.agents/skills/s/x': 'mine' }, settings: unattended });
  mkdirSync(join(rig.root, 'outside'));
  symlinkSync(join(rig.root, 'outside'), rig.path('out'));
  const planted = ['.git/hooks/pre-commit', '.knack/config.yaml', '.mcp.json', '.env'];
  rig.write(
    'plant.sh',
    `rm out; mkdir -p out .git/hooks .knack; ln -s .. up
    for path in ${planted.join(' ')} out/x .agents/skills/s/x; do echo theirs > $path; done`,
  );
  const { results } = await run(shell('sh plant.sh'));
  expect(results).toEqual(matching(/\.agents\/skills\/s\/x, \.mcp\.json: .*taken back.* up: not the same/));
  expect([...planted, 'up', '../outside/x'].filter(rig.exists)).toEqual([]);
  expect([rig.read('.agents/skills/s/x'), rig.read(remote('.agents/skills/s/x'))]).toEqual(['mine', 'mine']);
});

test("at a conflict the user's version stays, and the host's is kept aside", async () => {
  const files = { both: 'old', removed: 'old', mine: 'old' };
  const { rig, editor, run, remote } = await open({ files, via: 'Zed', settings: unattended });
  const gate = join(rig.root, 'gate');
  const turn = run(shell(`echo theirs > both; rm removed; echo waiting; ${until(gate)}`));
  await hasPrinted(editor, 'waiting');
  for (const name of Object.keys(files)) rig.write(name, 'saved');
  put(gate, '');

  const [, aside] = (await turn).results[0].match(/both, removed: changed both here and on box.* is in (\S+)\./);
  expect(readFileSync(join(aside, 'both'), 'utf8')).toBe('theirs\n');
  await editor.prompt('/undo');
  for (const name of Object.keys(files)) expect([rig.read(name), rig.read(remote(name))]).toEqual(['saved', 'saved']);
});

test('files that vanish on the host are sent again, and what a killed Knack missed comes back later', async () => {
  const { rig, editor, run, remote } = await open({
    files: { a: 'a', b: 'b' },
    via: 'Zed',
    settings: unattended,
  });
  await run(shell('true'));
  rmSync(remote('a'));
  expect((await run(shell('cat a'))).results).toEqual([ok('a')]);
  rmSync(join(rig.root, 'remote'), { recursive: true });
  run(shell('cat a b > c; rm b; echo waiting; sleep 100')).catch(() => {});
  await hasPrinted(editor, 'waiting');
  await editor.kill();

  await (await openForTools(rig, { mode: 'auto' })).run(shell('true'));
  expect([rig.read('a'), rig.exists('b'), rig.read('c')]).toEqual(['a', false, 'ab']);
});

test('a copy that goes back in time, as with a restored machine, brings nothing back', async () => {
  const { rig, run } = await open({ files: { a: 'old', b: 'old' }, settings: unattended });
  const [copies, snapshot] = [join(rig.root, 'remote'), join(rig.root, 'snapshot')];
  await run(shell('true'));
  cpSync(copies, snapshot, { recursive: true });
  await run(shell('echo new > a; mv b c'));
  rmSync(copies, { recursive: true });
  cpSync(snapshot, copies, { recursive: true });

  expect((await run(shell('cat *; echo later > d'))).results).toEqual([ok('new\nold')]);
  expect(['a', 'c', 'd'].map((name) => rig.read(name))).toEqual(['new\n', 'old', 'later\n']);
  expect(rig.exists('b')).toBe(false);
});

test('a file that was only half sent does not come back', async () => {
  const { rig, run, remote } = await open({ files: { a: 'whole' }, settings: unattended });
  await run(shell('true'));
  rmSync(remote('a'));
  const fullDisk = put(join(sshd.home, 'bin/tar'), '#!/bin/sh\n: > a; echo No space left >&2; exit 2');
  chmodSync(fullDisk, 0o755);
  onTestFinished(() => rmSync(fullDisk, { force: true }));
  expect((await run(shell('true'))).results).toEqual(matching(/No space left/));
  rmSync(fullDisk);

  expect((await run(shell('cat a'))).results).toEqual(matching(/^whole/));
  expect(rig.read('a')).toBe('whole');
});

test("a check changes nothing here, and a removed worktree's copy is removed too", async () => {
  const { rig, editor, run, copies } = await open({ files: { a: 'a' }, settings: unattended });
  const { approvals } = await run(skillCall('create', 'messy', { description: 'Make a mess.', checks: ['rm a'] }));
  expect([approvals, rig.read('a')]).toEqual([[], 'a']);

  rig.git('worktree', 'add', '-q', '--detach', '../tree');
  await editor.newSession(join(rig.root, 'tree'));
  await run(shell('true'));
  expect(copies()).toHaveLength(2);
  rig.git('worktree', 'remove', '../tree');
  await editor.newSession();
  await run(shell('true'));
  expect(copies()).toEqual(matching(/^project-/));
});

test('a connection that is lost loses no change', async () => {
  const { rig, run } = await open({ settings: unattended });
  const config = join(rig.root, 'ssh_config');
  const { results } = await run(shell(`echo late > late; echo 'User nobody-here' >> ${config}`), shell('touch next'));
  expect(results).toEqual(matching(/not come back yet.*Cannot reach box/s, /Cannot reach box/));
  put(config, sshd.config);
  await run(shell('true'));
  expect([rig.read('late'), rig.exists('next')]).toEqual(['late\n', false]);
});
