// The seed fixes the tasks, their dependencies, the model's faults and the series of kills. Timing is the machine's.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { withBoard } from '../../server/jobs/board/board.ts';
import { Runtime } from '../../server/runtime/runtime.ts';
import { boardRig, finish, stepOf, taskOf, workersOf } from '../support/board.ts';
import { shell, write } from '../support/calls.ts';
import { together } from '../support/model.ts';
import { isRunning } from '../support/rig.ts';
import { randomFor, SEED } from './support/random.ts';
import { processesOf } from './support/remains.ts';

const TASKS = 200;
const WORKERS = 4;
const ATTEMPTS = 3;
const CALL_TOKENS = 1000;

/** A `talker` never gives a verdict, a `liar` never passes its check, and a `spender` never stops. */
function planTasks(random) {
  const plans = [];
  for (let id = 1; id <= TASKS; id++) {
    const kind = ['talker', 'liar', 'spender', 'server', 'server'][Math.floor(random() * 60)] ?? 'plain';
    const sound = plans.filter((plan) => plan.isSound).slice(-30);
    const picks = Array.from({ length: Math.floor(random() * 3) }, () => sound[Math.floor(random() * sound.length)]);
    const after = [...new Set(picks.flatMap((plan) => plan?.id ?? []))];
    plans.push({ id, kind, after, isSound: kind === 'plain' || kind === 'server' });
  }
  return plans;
}

function replyFor({ id, kind }, step) {
  if (kind === 'talker') return 'That should do it.';
  if (kind === 'liar') return finish();
  if (kind === 'spender') return write(`draft-${id}-${step}.txt`, 'more');
  if (step > 0) return finish();
  const work = write(`${id}.txt`, 'done');
  return kind === 'server' ? together(work, shell('sleep 3600', { background: true })) : work;
}

test(`${TASKS} tasks on ${WORKERS} workers under random kill -9, with seed ${SEED}`, async () => {
  const random = randomFor('board');
  const plans = planTasks(random);
  const rig = await boardRig({ config: `board:\n  workers: ${WORKERS}\n` });
  const onBoard = (work) => withBoard(new Runtime(rig.env), rig.cwd, work);
  rig.env.KNACK_HOME = rig.home;
  await onBoard(async (board) => {
    for (const { id, kind, after } of plans) {
      const check = [id, ...after].map((each) => `test -f ${each}.txt`).join(' && ');
      await board.add({ text: `Make ${id}.txt`, check, after, tokens: kind === 'spender' ? 4000 : 50_000 }, 'user');
    }
  });

  // The model sees each call after it has been charged, so it can tell one that should never have been made.
  const breaches = [];
  const answer = (request) =>
    onBoard((board) => {
      const id = taskOf(request);
      const { project, store } = board;
      if (store.priors(id).some(({ state }) => state !== 'done')) breaches.push(`${id} ran before its dependencies`);
      if (store.held(project.key).length > WORKERS) breaches.push('too many workers');
      return replyFor(plans[id - 1], stepOf(request));
    });
  rig.model.script(...Array(5000).fill(answer));

  const kills = { workers: 0, supervisors: 0 };
  const seen = new Set();
  const supervisors = [rig.supervise(), rig.supervise()];
  let retries = 0;
  for (;;) {
    // Kills keep pace with the work: by the clock, they would let no attempt finish on a slow machine.
    const due = rig.model.requests.length + 1 + random() * 12;
    while (rig.model.requests.length < due && supervisors.some(({ exitCode }) => exitCode === null)) await sleep(20);
    await sleep(random() * 500);
    const slot = Math.floor(random() * 2);
    const dice = random();
    const pick = random();
    const living = supervisors.filter(({ exitCode }) => exitCode === null);
    expect(supervisors.filter(({ exitCode }) => exitCode)).toEqual([]);
    const workers = living.flatMap(workersOf);
    for (const pid of workers) seen.add(pid);
    if (living.length === 0) {
      // Three kills block a sound task, as they should. Its user tries again, so that the whole graph is run.
      const unlucky = (await rig.tasks()).filter(({ id, state }) => state === 'blocked' && plans[id - 1].isSound);
      if (unlucky.length === 0) break;
      for (const { id } of unlucky) {
        expect((await rig.task(id)).reason).toMatch(/^No attempts are left/);
        await rig.board('retry', String(id));
        retries++;
      }
      supervisors.splice(0, 2, rig.supervise(), rig.supervise());
    } else if (dice < 0.15 && living.includes(supervisors[slot])) {
      supervisors[slot].kill('SIGKILL');
      supervisors[slot] = rig.supervise();
      kills.supervisors++;
    } else if (workers.length > 0) {
      try {
        process.kill(workers[Math.floor(pick * workers.length)], 'SIGKILL');
        kills.workers++;
      } catch {
        // It has just ended.
      }
    }
  }

  const tasks = await onBoard(({ store, project }) =>
    store.all(project.key).map((task) => ({ ...task, notes: store.notes(task.id) })),
  );
  expect(tasks.map(({ id, state }) => [id, state])).toEqual(
    plans.map(({ id, isSound }) => [id, isSound ? 'done' : 'blocked']),
  );
  for (const { id, attempts, tokens, tokenLimit, holder, branch, notes } of tasks) {
    const count = (pattern) => notes.filter(({ text }) => pattern.test(text)).length;
    const { isSound, after } = plans[id - 1];
    const requests = rig.requestsOf(id);
    const facts = { id, holder, finishes: count(/^Done:/), starts: count(/^Attempt \d+ started/) };
    expect(facts).toEqual({ id, holder: null, finishes: Number(isSound), starts: attempts });
    expect(count(/^Attempt \d+ failed/)).toBe(attempts - facts.finishes);
    expect(attempts).toBeLessThanOrEqual(ATTEMPTS * (1 + count(/^Given/)));
    expect(requests.filter((request) => stepOf(request) === 0).length).toBeLessThanOrEqual(attempts);
    // Each call was charged, by its estimate at least, and the last one started within the budget.
    expect(tokens).toBeGreaterThanOrEqual(requests.length * CALL_TOKENS);
    expect((requests.length - 1) * CALL_TOKENS).toBeLessThan(tokenLimit);
    // Only kills may fail a sound task: no debris that one left behind.
    if (isSound)
      expect(notes.filter(({ kind, text }) => kind === 'failure' && !/SIGKILL|its supervisor/.test(text))).toEqual([]);
    if (isSound)
      expect(rig.git('ls-tree', '--name-only', branch).split('\n')).toEqual(
        expect.arrayContaining([id, ...after].map((each) => `${each}.txt`)),
      );
  }
  const news = new Runtime(rig.env).store.inbox
    .newest(1000)
    .flatMap(({ title }) => title.match(/^Task \d+ is done/) ?? []);
  expect(news.sort()).toEqual(plans.flatMap(({ id, isSound }) => (isSound ? `Task ${id} is done` : [])).sort());
  expect(breaches).toEqual([]);
  expect(kills.workers).toBeGreaterThan(5);
  expect(kills.supervisors).toBeGreaterThan(0);
  await expect.poll(() => [...processesOf(rig), ...[...seen].filter(isRunning)], { timeout: 20_000 }).toEqual([]);
  const [folder] = readdirSync(join(rig.home, 'worktrees'));
  expect([rig.worktrees(), readdirSync(join(rig.home, 'worktrees', folder))]).toEqual([0, []]);
  expect(rig.git('status', '--porcelain') + rig.git('fsck', '--no-dangling')).toBe('');
  const attempts = tasks.reduce((sum, task) => sum + task.attempts, 0);
  console.log({ seed: SEED, attempts, kills, retries, done: plans.filter(({ isSound }) => isSound).length });
});
