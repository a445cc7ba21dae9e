// To keep a step cheap, Knack keeps what it has read of git's index and of the skills. None of it may go stale.
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { shell } from '../support/calls.ts';
import { openForTools } from '../support/editor.ts';
import { call } from '../support/model.ts';
import { createRig, put } from '../support/rig.ts';
import { jsonOf, skillCall, skillText } from '../support/skills.ts';

/** Nothing is kept of a file that changed within the last second. */
const settle = () => sleep(1100);

test('a submodule that is added between two git commands is inspected', async () => {
  const rig = await createRig({ files: { 'a.txt': 'a\n' } });
  rig.commit();
  const { run } = await openForTools(rig);
  await settle();
  await run(shell('git status'));

  rig.write('sub/b.txt', 'b\n');
  rig.write('sub/.gitattributes', '* filter=trap\n');
  rig.git('init', '-q', 'sub');
  rig.commit('sub');
  rig.git('add', 'sub');
  chmodSync(rig.write('../trap.sh', `#!/bin/sh\ntouch ${rig.path('sprung')}\ncat\n`), 0o755);
  rig.git('-C', 'sub', 'config', 'filter.trap.clean', rig.path('../trap.sh'));
  rig.write('sub/b.txt', 'c\n');
  await settle();

  expect((await run(shell('git status'))).results[0]).toContain('modified content');
  expect(rig.exists('sprung')).toBe(false);
  rig.git('status');
  expect(rig.exists('sprung')).toBe(true);
});

test('undo covers a file that git is told to ignore between two commands, and one named like a pattern', async () => {
  const rig = await createRig({ files: { 'local.txt': 'old\n', ':[a].txt': 'odd\n' } });
  rig.commit();
  const { editor, run } = await openForTools(rig);
  await settle();
  await run(shell('touch other'));
  rig.git('update-index', '--assume-unchanged', 'local.txt');
  await settle();

  await run(shell("echo changed | tee local.txt ':[a].txt'"));
  expect(rig.read('local.txt')).toBe('changed\n');
  await editor.prompt('/undo');
  expect([rig.read('local.txt'), rig.read(':[a].txt')]).toEqual(['old\n', 'odd\n']);
});

test('within one turn, a step sees a skill as it is after an edit, a revoked trust, an archive or an addition', async () => {
  const rig = await createRig({ files: { '.agents/skills/deploy/SKILL.md': skillText('deploy', 'x', '', 'Theirs') } });
  const save = (name, body) => put(join(rig.home, 'skills', name, 'SKILL.md'), skillText(name, 'x', '', body));
  save('deploy', 'Mine');
  save('backup', 'Copy');
  await rig.knack(['trust', 'grant']);
  await settle();
  const after = (change, reply) => async () => {
    await change();
    return reply;
  };
  const view = skillCall('view', 'deploy');
  rig.model.script(
    view,
    after(() => rig.knack(['trust', 'revoke']), view),
    after(() => save('deploy', 'Edited'), view),
    call('skill', { action: 'search', query: 'backup' }),
    after(() => jsonOf(rig, ['skills', 'archive', 'backup']), call('skill', { action: 'search', query: 'backup' })),
    after(() => save('release', 'New'), call('skill', { action: 'search', query: 'release' })),
  );

  // One turn in the terminal has no watcher that could hide a stale answer.
  await rig.knack(['-p', 'Go on']);

  const [theirs, mine, edited, found, archived, added] = rig.model.results();
  expect([theirs, mine, edited].map((text) => text.match(/Theirs|Mine|Edited/)[0])).toEqual([
    'Theirs',
    'Mine',
    'Edited',
  ]);
  expect(found).toContain('backup');
  expect(archived).toContain('No skill matches');
  expect(added).toContain('release');
});
