import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { isSecretPath } from '../../server/policy/secret-files.ts';
import { Survey } from '../../server/policy/survey.ts';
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
