import { expect, test } from 'vitest';
import { Child, capture } from '../../server/shell/child.ts';
import { isRunning } from '../support/rig.ts';

const bash = (script) => ({ file: 'bash', args: ['-c', script], cwd: '/', env: { PATH: process.env.PATH } });
const expectEnded = (pid) => expect.poll(() => isRunning(pid), { timeout: 10_000 }).toBe(false);

test.each([
  ['holds its output', 'sleep 600 & echo $!'],
  ['has let go of its output', 'sleep 600 > /dev/null 2>&1 & echo $!'],
  ['holds its output from a process group of its own', 'set -m; sleep 600 & echo $!'],
])('a captured process leaves no child that %s', async (_case, script) => {
  const { code, stdout, cut } = await capture(bash(script), { ms: 30_000, bytes: 100 });
  expect({ code, cut, pid: String(stdout) }).toEqual({ code: 0, cut: false, pid: expect.stringMatching(/^\d+\n$/) });
  await expectEnded(stdout);
});

test('stopping a command ends a child that has moved into a process group of its own', async () => {
  const child = new Child(bash('set -m; sleep 600 > /dev/null 2>&1 & echo $!'));
  const pid = (await child.stdout.toArray()).join('');
  await child.exited;
  expect(isRunning(pid)).toBe(true);
  await child.stop();
  await expectEnded(pid);
});
