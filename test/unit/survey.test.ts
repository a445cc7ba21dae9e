import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isSecretPath } from '../../server/policy/secret-files.ts';
import { Survey, UNSURVEYED } from '../../server/policy/survey.ts';
import { InotifyTree } from '../../server/workspace/inotify-tree.ts';
import { check, LONG, oneOf } from '../support/property.ts';
import { put, scratchFolder } from '../support/rig.ts';

test('after reading ahead, a walk reads only the folder that has changed, and finds the secret that is new', async () => {
  const root = scratchFolder();
  const old = put(join(root, 'a', '.env'), '');
  put(join(root, 'b', 'main.js'), '');
  // A folder that changed within the last second is always read again.
  await sleep(1100);
  const judged = [];
  const survey = new Survey(root, (path) => judged.push(path) > 0 && isSecretPath(path));
  await survey.readAhead();

  const added = put(join(root, 'b', 'id_rsa'), '');
  judged.length = 0;
  expect(survey.take().secrets).toEqual([old, added]);
  expect(judged.toSorted()).toEqual([added, join(root, 'b', 'main.js')]);
});

const watch = (root) => new InotifyTree({ root, skipped: UNSURVEYED, marks: ['CACHEDIR.TAG'], maxChanged: 1e6 });

/** A survey of a new tree, and a function that lets it look again. */
function surveyed(files) {
  const root = join(scratchFolder(), 'project');
  for (const name of files) put(join(root, name), '');
  const watched = process.platform === 'linux' ? watch(root) : undefined;
  let changes;
  const survey = new Survey(root, isSecretPath, () => changes);
  survey.take();
  async function secrets() {
    changes = await watched?.take();
    return survey.take().secrets;
  }
  return { root, secrets };
}

test('a secret is found though the kernel dropped its event', async () => {
  const { root, secrets } = surveyed(['a/one', 'a/two', 'b/main.js']);
  const room = process.platform === 'linux' ? Number(readFileSync('/proc/sys/fs/inotify/max_queued_events')) : 0;
  for (let count = 0; count <= room; count++) chmodSync(join(root, count % 2 ? 'a/one' : 'a/two'), 0o600);
  const added = put(join(root, 'b/.env'), '');
  expect(await secrets()).toEqual([added]);
});

test.each([
  ['deleted', (root) => rmSync(root, { recursive: true })],
  ['moved with its parent', (root) => renameSync(dirname(root), join(scratchFolder(), 'moved'))],
])('a secret is found in a root that was %s and made anew', async (_how, remove) => {
  const { root, secrets } = surveyed(['main.js']);
  remove(root);
  mkdirSync(root, { recursive: true });
  await secrets();
  const added = put(join(root, '.env'), '');
  expect(await secrets()).toEqual([added]);
});

test('a secret is found below a folder that was marked as generated later, and is no longer watched', async () => {
  const { root, secrets } = surveyed(['a/inner/main.js']);
  put(join(root, 'a/CACHEDIR.TAG'), '');
  chmodSync(join(root, 'a'), 0o700);
  await secrets();
  const added = put(join(root, 'a/inner/.env'), '');
  expect(await secrets()).toEqual([added]);
});

const folder = oneOf('a', 'b', 'a/a', 'a/b', 'b/a', 'a/a/b', 'node_modules/a');
const change = fc.oneof(
  fc.tuple(folder, oneOf('.env', 'id_rsa', 'main.js', '.git/HEAD', '.ssh/key')).map(([name, file]) => (root) => {
    put(join(root, name, file), '');
  }),
  fc.tuple(folder, oneOf('.', '.env', '.git')).map(([name, file]) => (root) => {
    rmSync(join(root, name, file), { recursive: true, force: true });
  }),
  fc.tuple(folder, folder).map(([from, to]) => (root) => {
    if (!existsSync(join(root, from)) || to.startsWith(from) || from.startsWith(to)) return;
    rmSync(join(root, to), { recursive: true, force: true });
    mkdirSync(dirname(join(root, to)), { recursive: true });
    renameSync(join(root, from), join(root, to));
  }),
);

test('told by a watcher what has changed, it finds all that a first walk does', LONG, async () => {
  const property = fc.asyncProperty(
    fc.array(fc.array(change, { maxLength: 4 }), { size: 'medium' }),
    async (rounds) => {
      const root = scratchFolder();
      const watched = process.platform === 'linux' && watch(root);
      let changes;
      const survey = new Survey(root, isSecretPath, () => changes);
      survey.take();
      for (const round of rounds) {
        for (const make of round) make(root);
        if (watched) changes = await watched.take();
        expect(Boolean(changes)).toBe(Boolean(watched));
        expect(survey.take()).toEqual(new Survey(root, isSecretPath).take());
      }
    },
  );
  await check(property, 40);
});
