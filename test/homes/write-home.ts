// Has the built command write fixtures/homes/knack-VERSION, once for each release:
//   npx vitest run --config test/homes/vitest.config.ts
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { finish } from '../support/board.ts';
import { edit, read, shell, write } from '../support/calls.ts';
import { answer, GUIDE, REQUEST, STUMBLE } from '../support/learning.ts';
import { call, latch, together } from '../support/model.ts';
import { createRig, put, ROOT } from '../support/rig.ts';
import { LOGGING, renameIn, skillCall, skillText } from '../support/skills.ts';
import { MADE_UP_KEY, moveToNeutralPath, storedHome } from '../support/stored-home.ts';
import { delegate } from '../support/subagents.ts';

const CONFIG = `# Comments are the user's, and stay.
models:
  test-model:
    price: { input: 10, output: 10 }
limits:
  monthly_cost: 20
`;
const FILES = {
  ...LOGGING,
  '.gitignore': 'table.json\n',
  '.knack/config.yaml': 'permissions:\n  allow: [sh check.sh, sh scripts/tables.sh]\n',
  'scripts/tables.sh': 'echo "{}" > table.json\n',
  'check.sh': 'test -f table.json || { echo "Cannot load the token table"; exit 1; }\necho ok\n',
  'colour.txt': 'red\n',
  'size.txt': 'small\n',
  'greeting.txt': '\uFEFFhello\r\n',
};
const SHOUT = {
  description: 'Shout words in capital letters.',
  files: [{ path: 'shout.sh', content: 'echo "$1" | tr a-z A-Z' }],
  run: 'sh shout.sh',
  checks: ['sh shout.sh a | grep -x A'],
};
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==';
const words = (text) => [{ type: 'text', text }];

async function createUser() {
  const rig = moveToNeutralPath(await createRig({ files: FILES, config: CONFIG }));
  rig.commit();
  return Object.assign(rig, {
    async run(args, ...replies) {
      rig.model.script(...replies);
      const { code, stdout, stderr } = await rig.knack(args, { input: MADE_UP_KEY });
      expect(code, stderr).toBe(0);
      return stdout;
    },
    async chat(mode) {
      const editor = await rig.open({ mode });
      const say = (content, ...replies) => {
        rig.model.script(...replies);
        return editor.prompt(content);
      };
      return { editor, say };
    },
  });
}

async function settle(rig) {
  await rig.run(['setup', '--provider', 'openai', '--model', 'test-model', '--key-stdin']);
  put(join(rig.home, 'SOUL.md'), 'You answer briefly.\n');
  await rig.run(['trust', 'grant']);
  await rig.run(['memory', 'add', 'user', 'Prefers tabs.']);
  await rig.run(['memory', 'pin', 'tabs']);
  await rig.run(['memory', 'add', 'memory', 'The staging server is slow on Mondays.']);
  await rig.run(['memory', 'add', 'user', `The walrus note is too long for the memory. ${'More of it. '.repeat(115)}`]);
  await rig.run(['--profile', 'night', 'memory', 'add', 'user', 'Works at night.']);
}

async function learnSkills(rig) {
  await rig.run(['-p', REQUEST], ...STUMBLE);
  await rig.run(['learned', 'review'], answer(GUIDE));
  rig.git('clean', '-qfX');
  await rig.run(['-p', REQUEST], skillCall('view', GUIDE.name), shell('sh scripts/tables.sh && sh check.sh'));
  await rig.run(
    ['-p', 'Write yourself a tool', '--mode', 'auto'],
    skillCall('create', 'shout', SHOUT),
    skillCall('patch', 'shout', { file: 'shout.sh', old_string: '"$1"', new_string: '"$*"' }),
    call('memory', { action: 'add', target: 'project', content: 'Releases are cut from the main branch.' }),
  );
  await rig.run(['learned', 'review'], answer({ action: 'none' }));
  put(join(rig.home, 'skills/deploy/SKILL.md'), skillText('deploy', 'Deploy to staging.'));
  await rig.run(['skills', 'archive', 'deploy']);
  renameIn(rig, 'src/a.js', 'src/b.js');
  const [recipe] = JSON.parse(await rig.run(['learn', '--json'])).skills;
  await rig.run(['skills', 'apply', recipe.name, 'lib']);
  rig.commit();
}

async function workUnattended(rig) {
  await rig.run(['cron', 'add', 'digest', 'Sum up the week', '--cron', '0 9 1 7 *', '--timezone', 'UTC']);
  await rig.run(['cron', 'add', 'links', 'Check the links', '--every', '2h', '--paused']);
  await rig.run(['cron', 'run', 'digest'], 'A quiet week.');
  await rig.run(['board', 'add', 'Write a changelog', '--check', 'test -f CHANGES.md']);
  await rig.run(['board', 'add', 'Fill in the secrets', '--after', '1']);
  await rig.run(
    ['board', 'work', '--until-idle'],
    together(write('CHANGES.md', 'None yet.\n'), finish()),
    write('.env', 'A=1\n'),
  );
  await rig.run(['board', 'refuse', '2', 'Leave that file alone']);
  await rig.run(['board', 'stop']);
}

async function converse(rig) {
  const { editor, say } = await rig.chat('ask');
  await editor.session('set_config_option', { configId: 'effort', value: 'high' });
  await say('/model test-model');
  editor.approve = () => 'always';
  const attachment = { type: 'resource', resource: { uri: 'file:///knack/brief.txt', text: 'The brief.' } };
  await say(
    [...words('Paint the shed'), attachment, { type: 'image', mimeType: 'image/png', data: PIXEL }],
    { deltas: [{ reasoning_content: 'Blue would do.' }], ...read('colour.txt') },
    call('plan', { entries: [{ content: 'Paint it', status: 'in_progress' }] }),
    together(edit('colour.txt', 'red', 'blue'), edit('size.txt', 'small', 'large')),
    shell('touch painted'),
    'The shed is blue.',
  );
  const { sessionId } = editor;
  await editor.request('_knack/verdict', { sessionId, keep: false, path: `${editor.cwd}/size.txt` });

  await say('Ask a subagent', delegate('Count the doors'), 'Two doors.', 'It has two doors.');
  async function awaitSteering() {
    void editor.request('_knack/steer', { sessionId, prompt: words('Mind the roof') });
    await editor.request('_knack/changes', { sessionId });
    return read('size.txt');
  }
  async function breakOff(_request, wire) {
    wire.delta({ content: 'A lost attempt' });
    await expect.poll(() => editor.since().text).toContain('A lost attempt');
    wire.response.destroy();
  }
  await say('Look again', awaitSteering, breakOff, 'The roof is sound.');
  await say('Paint it green', edit('colour.txt', 'blue', 'green'), 'It is green.');
  for (const command of ['/rewind 4 confirm', '/redo']) await say(command);
  rig.write('colour.txt', 'dark green\n');
  await say('/rewind 4 confirm force');
  await say('/compact', 'The shed was painted blue, and has two doors.');
  await say('Think aloud', { text: ['Nothing is left.', '</think>', 'All is done.'] });
  await say('Thanks', 'You are welcome.');
  await editor.kill();
}

/** The second time, the turn stays open and the last writes stay in the log, as an editor that quits leaves them. */
async function beInterrupted(rig) {
  const interrupt = async (editor, prompt, ...replies) => {
    rig.model.script(...replies, { text: `Cut off in "${prompt}"`, hold: latch().opened });
    void editor.prompt(prompt).catch(() => {});
    await expect
      .poll(async () => (await rig.knack(['sessions', 'export', editor.sessionId])).stdout)
      .toContain(`Cut off in "${prompt}"`);
    await editor.kill();
  };
  const { editor } = await rig.chat('edit');
  await interrupt(editor, 'Greet the world');
  await rig.run(['learned', 'review'], ...Array(5).fill(answer({ action: 'none' })));
  await rig.run(['sessions', 'search', 'shed']);
  const second = rig.start();
  await second.initialize();
  await second.load(editor.sessionId);
  await interrupt(
    second,
    'Try again',
    together(edit('greeting.txt', 'hello', 'hello, world'), write('docs/new.md', 'New.\n')),
  );
}

test('a home that holds one of everything', async () => {
  const target = storedHome(JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version);
  expect(existsSync(target), 'The home of a released version is never written again.').toBe(false);
  const rig = await createUser();
  for (const stage of [settle, learnSkills, workUnattended, converse, beInterrupted]) await stage(rig);

  const filter = (path) => !/^(locks|caches)$|-shm$/.test(basename(path));
  cpSync(rig.home, join(target, 'home'), { recursive: true, filter });
  rig.commit();
  rig.git('bundle', 'create', join(target, 'project.bundle'), '--all');
  for (const entry of readdirSync(target, { recursive: true, withFileTypes: true }).filter((each) => each.isFile())) {
    const bytes = readFileSync(join(entry.parentPath, entry.name));
    const traces = [ROOT, join(tmpdir(), 'knack-'), process.execPath].filter((each) => bytes.includes(each));
    expect(traces, entry.name).toEqual([]);
  }
});
