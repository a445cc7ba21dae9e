// From 500 folders on, Knack on Linux hears of changes from a watcher. Elsewhere the same must hold without one.
import { execFileSync } from 'node:child_process';
import { chmodSync, linkSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { edit, read, shell } from '../support/calls.ts';
import { openForTools } from '../support/editor.ts';
import { check, LONG, oneOf } from '../support/property.ts';
import { createRig, put } from '../support/rig.ts';
import { workTreeOf } from '../support/tree.ts';

const FOLDERS = 520;
const IS_WATCHED = process.platform === 'linux';
/** An index that is younger than a second is not taken on trust. */
const SETTLE_MS = 1100;

function watchesOf({ process: { pid } }) {
  const infoOf = (file) => {
    try {
      return readFileSync(`/proc/${pid}/fdinfo/${file}`, 'utf8');
    } catch {
      return '';
    }
  };
  return readdirSync(`/proc/${pid}/fdinfo`).flatMap((file) => infoOf(file).match(/^inotify /gm) ?? []).length;
}

async function largeRepository(files = {}, prepare = (_rig) => {}) {
  const filler = Array.from({ length: FOLDERS }, (_, index) => [`lib/${index}/file`, 'same\n']);
  const rig = await createRig({
    files: { ...Object.fromEntries(filler), ...files },
    config: 'learning: { daily_reviews: 0 }',
  });
  prepare(rig);
  await sleep(SETTLE_MS);
  rig.commit();
  const trace = put(join(rig.root, 'git.trace'), '');
  rig.env.GIT_TRACE = trace;
  const { editor, run } = await openForTools(rig, { mode: 'edit' });
  if (IS_WATCHED) await expect.poll(() => watchesOf(editor)).toBeGreaterThan(FOLDERS);
  await sleep(SETTLE_MS);
  return {
    rig,
    editor,
    run,
    say: async (text) => (await editor.prompt(text)).text,
    comparisons: () => readFileSync(trace, 'utf8').match(/git diff-files/g)?.length ?? 0,
    /** One turn. A function is what the user does between two steps. */
    async steps(...given) {
      const replies = given.flatMap((each, index) => {
        if (typeof each === 'function') return [];
        const before = given[index - 1];
        return () => {
          if (typeof before === 'function') before();
          return each;
        };
      });
      rig.model.script(...replies);
      await editor.prompt('Go on');
      return rig.model.results();
    },
  };
}

test('git compares the working tree twice in a turn, however many commands change files, and all are undone', async () => {
  const { rig, run, say, comparisons } = await largeRepository({
    'run.sh': 'echo\n',
    'test/node_modules/a/fixture': 'x\n',
    'ünï cöde.txt': 'one\n',
  });
  rig.write('lib/4/file', 'my own work\n');
  const before = workTreeOf(rig.cwd);
  const commands = [
    'echo 1 > lib/1/file',
    'rm lib/2/file test/*/a/*',
    'chmod +x run.sh',
    'echo 4 > lib/4/file',
    'echo 2 >> ü*',
  ];
  await run(...commands.map((command) => shell(command)));
  expect(comparisons()).toBe(IS_WATCHED ? 2 : 2 * commands.length);
  const after = workTreeOf(rig.cwd);

  await say('/undo');
  expect(workTreeOf(rig.cwd)).toEqual(before);
  await say('/redo');
  expect(workTreeOf(rig.cwd)).toEqual(after);
});

test('what the user saves between two commands of a turn outlasts the undo', async () => {
  const { rig, say, steps } = await largeRepository();
  function save() {
    rig.write('lib/2/file', 'mine\n');
    rig.write('lib/3/file', 'mine too\n');
  }
  await steps(shell('echo 1 > lib/1/file'), save, shell('echo 2 > lib/2/file'));
  await say('/undo');
  expect([1, 2, 3].map((index) => rig.read(`lib/${index}/file`))).toEqual(['same\n', 'mine\n', 'mine too\n']);
});

/** Linux does not report a write through one of these. */
function linkFiles(rig) {
  for (const index of [1, 2, 3]) linkSync(rig.path(`lib/${index}/file`), join(rig.root, `link${index}`));
}

test.each(['', '; rm -r lib/9'])(
  "an unreported write is undone if a command's, and kept if the user's%s",
  async (more) => {
    const { rig, say, steps } = await largeRepository({}, linkFiles);
    await steps(shell('touch lib/9/file'));
    writeFileSync(join(rig.root, 'link2'), 'mine, between turns\n');
    // A file's time is only as fine as the kernel's tick.
    function save() {
      execFileSync('sleep', ['0.05']);
      writeFileSync(join(rig.root, 'link3'), 'mine, between commands\n');
      execFileSync('sleep', ['0.05']);
    }
    await steps(shell('echo 1 > ../link1; sleep 0.05'), save, shell(`echo 2 > lib/2/file${more}`));

    await say('/undo');
    expect([1, 2, 3].map((index) => rig.read(`lib/${index}/file`))).toEqual([
      'same\n',
      'mine, between turns\n',
      'mine, between commands\n',
    ]);
  },
);

test.each([
  ['an edit', [read('lib/1/file'), edit('lib/1/file', '1', '2')]],
  ['a command after the index has changed', [shell('git add lib/1'), shell('echo 2 >> lib/1/file')]],
])('an unreported write is undone when %s changes the file again', async (_what, later) => {
  const { rig, say, steps } = await largeRepository({}, linkFiles);
  await steps(shell('echo 1 > ../link1'), ...later);
  expect(rig.read('lib/1/file')).toContain('2');
  await say('/undo');
  expect(rig.read('lib/1/file')).toBe('same\n');
});

test('a file that becomes tracked during the turn is covered from then on, and so is a nested repository', async () => {
  const { rig, say, steps } = await largeRepository({ '.gitignore': 'inner\n', 'inner/file': 'inner\n' }, (made) => {
    made.git('init', '-q', 'inner');
    made.commit('inner');
  });
  rig.write('fresh', 'mine\n');
  await steps(shell('rm inner/file'), shell('git add fresh'), shell('rm fresh'));
  await say('/undo');
  expect([rig.read('fresh'), rig.read('inner/file')]).toEqual(['mine\n', 'inner\n']);
  expect(readdirSync(join(rig.home, 'output'), { recursive: true }).join()).not.toContain('.index');
});

test('a folder that the user puts in place of another, between two commands, keeps its text', async () => {
  const { rig, say, steps } = await largeRepository({ 'lib/2/other': 'same\n' });
  rig.write('mine/file', 'mine\n');
  function swap() {
    rmSync(rig.path('lib/2'), { recursive: true });
    renameSync(rig.path('mine'), rig.path('lib/2'));
  }
  await steps(shell('touch lib/1/file'), swap, shell('echo 2 > lib/2/file'));
  await say('/undo');
  expect([rig.read('lib/2/file'), rig.exists('lib/2/other')]).toEqual(['mine\n', false]);
});

test('a turn in which no command writes does not wait for git', async () => {
  const { rig, editor, steps } = await largeRepository({}, (made) => {
    const git = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
    const wait = `case "$*" in *diff-files*) while [ -e ${made.root}/held ]; do sleep 0.05; done;; esac`;
    chmodSync(put(join(made.root, 'bin/git'), `#!/bin/sh\n${wait}\nexec ${git} "$@"\n`), 0o755);
    made.env.PATH = join(made.root, 'bin') + delimiter + made.env.PATH;
  });
  await steps(shell('touch lib/1/file'));
  const held = put(join(rig.root, 'held'), '');
  rig.model.script({ text: 'Nothing to do.', hold: sleep(500) });
  // It would otherwise last until git's own time limit.
  const ending = await Promise.race([editor.prompt('Think'), sleep(15_000, 'held up', { ref: false })]);
  rmSync(held);
  expect(ending).toMatchObject({ stopReason: 'end_turn' });
});

test.each([
  ['moves a folder', 'mv lib/1 lib/moved && mkdir lib/1 && echo new > lib/1/file', 'rm -r lib/moved'],
  ['writes where nothing is watched', 'rm node_modules/kept/file', 'echo new > lib/1/file'],
  ['commits', 'echo new > lib/1/file && git -c user.name=A -c user.email=a@example.com commit -qam Work', 'rm lib/2/*'],
  ['floods the watcher', 'cd lib/1; seq 25000 | xargs touch; echo new > ../2/file; rm [0-9]*', 'rm lib/3/file'],
])('a command that %s is undone, and so is the next', async (_what, first, second) => {
  const isVendored = first.includes('node_modules');
  const { rig, run, say } = await largeRepository(isVendored ? { 'node_modules/kept/file': 'old\n' } : {});
  const before = workTreeOf(rig.cwd);
  const { results } = await run(shell(first), shell(second), shell('echo again >> lib/1/file'));
  expect(results.join()).not.toMatch(/Error|Exit code [^0]/);
  await say('/undo');
  expect(workTreeOf(rig.cwd)).toEqual(before);
});

test('a secret file is known to the very next command, in an old folder or a new one', async () => {
  const { rig, steps } = await largeRepository();
  const secrets = { 'lib/7/.env': '4f9a1c77e2b04d35', 'lib/7/new/deep/.env': '91b7e2c4a05f6d38' };
  const results = await steps(
    read('lib/1/file'),
    ...Object.entries(secrets).flatMap(([path, secret]) => [
      () => {
        rig.write(path, `API_TOKEN=${secret}\n`);
        rig.write('copy', `found ${secret}\n`);
      },
      shell('cat copy'),
    ]),
  );
  expect(results.slice(1)).toEqual([expect.stringContaining('found'), expect.stringContaining('found')]);
  for (const secret of Object.values(secrets)) expect(results.join()).not.toContain(secret);
});

test('the watches are given back when the last session closes', async () => {
  const { editor, run, comparisons } = await largeRepository();
  const { sessionId } = editor;
  await editor.newSession();
  await sleep(SETTLE_MS);
  await editor.request('session/close', { sessionId });
  await run(shell('touch lib/1/file'), shell('touch lib/2/file'));
  expect(comparisons()).toBe(IS_WATCHED ? 2 : 4);
  await editor.session('close');
  await expect.poll(() => (IS_WATCHED ? watchesOf(editor) : 0)).toBeLessThan(FOLDERS);
});

const file = oneOf('a/one', 'a/two', 'a/in/three', 'b/one');
const command = fc.oneof(
  fc.tuple(oneOf('rm -f', 'chmod +x', 'touch', 'echo x >>', 'sed -i.tmp s/e/E/'), file).map((words) => words.join(' ')),
  fc.tuple(file, file).map(([from, to]) => `mv ${from} ${to}`),
  oneOf('mv a c && mv b a && mv c b', 'cp -pR a c && rm -r a && mv c a', 'rm -r a/in', 'mkdir -p a/in'),
);

test('after any commands, undo gives each tracked file its bytes and mode again', LONG, async () => {
  const files = { 'a/one': 'one\n', 'a/two': 'two\n', 'a/in/three': 'three\n', 'b/one': 'other\n' };
  const { rig, run, say } = await largeRepository(files);
  const tracked = () => rig.git('--no-optional-locks', 'diff', '--no-ext-diff');
  const property = fc.asyncProperty(file, fc.array(command, { minLength: 1, maxLength: 5 }), async (dirty, given) => {
    rig.git('clean', '-fdq');
    for (const [name, content] of Object.entries(files)) rig.write(name, name === dirty ? 'mine\n' : content);
    const before = tracked();
    await run(...given.map((each) => shell(each)), shell('echo x >> lib/0/file'));
    await say('/undo');
    expect(tracked()).toBe(before);
  });
  await check(property, 25);
});
