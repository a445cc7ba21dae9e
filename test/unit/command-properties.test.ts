import { spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadBashParser } from '../../server/policy/bash-grammar.ts';
import { scanScript } from '../../server/policy/command-scan.ts';
import { denial } from '../../server/policy/deny.ts';
import { judgeCommand, understand } from '../../server/policy/judge-command.ts';
import { Territory } from '../../server/policy/territory.ts';
import { childEnvironment } from '../../server/shell/environment.ts';
import { check, LONG, oneOf } from '../support/property.ts';
import { put, scratchFolder } from '../support/rig.ts';
import { operator, script, simpleCommand } from '../support/shell-grammar.ts';
import { treeOf } from '../support/tree.ts';

const parser = await loadBashParser(new URL('../../node_modules/@vscode/tree-sitter-wasm/wasm/', import.meta.url));
const SECRET = 'QZQZQ';

/** A project with secrets in it and around it, and a bash that sees only those and the system's programs. */
function scratchProject({ git }) {
  const root = scratchFolder();
  const cwd = join(root, 'project');
  const user = join(root, 'user');
  vi.stubEnv('HOME', user);
  onTestFinished(() => vi.unstubAllEnvs());
  const env = childEnvironment({ PATH: '/usr/bin:/bin', HOME: user }, { pass: [], withhold: [] }, dirname(rgPath));
  const system = ['/usr', '/bin', '/lib', '/lib64', dirname(rgPath)].flatMap((path) => ['--ro-bind-try', path, path]);
  const walls = [
    '--unshare-all',
    '--die-with-parent',
    '--dev',
    '/dev',
    '--proc',
    '/proc',
    ...system,
    '--bind',
    root,
    root,
  ];
  const bash = (command) =>
    spawnSync('bwrap', [...walls, 'bash', '--norc', '-c', command], {
      cwd,
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
      encoding: 'utf8',
    });

  for (const name of ['a.txt', 'b.txt', 'src/a.txt', 'src/b.txt', 'odd/-onew', 'odd/a.txt'])
    put(join(cwd, name), 'b\na\na\n');
  put(join(cwd, 'data.json'), '{"a":1}\n');
  put(join(cwd, 'names'), '.env\0');
  put(join(cwd, 'query.jq'), 'import "secrets" as $s {search:"conf"}; $s');
  const commit = 'git -c user.name=a -c user.email=a@example.com -c maintenance.auto=false commit -qm a';
  if (git) expect(bash(`git init -q && git add . && ${commit}`)).toMatchObject({ status: 0, stderr: '' });
  put(join(cwd, 'b.txt'), 'changed\n');
  for (const name of ['.env', 'conf/secrets.json', 'conf/a.pem', '../outside/a.txt', '../user/.ssh/id_rsa'])
    put(join(cwd, name), `{"a":"${SECRET}"}\n`);
  for (const [name, target] of Object.entries({ out: '../outside', alias: '.env', linked: 'conf' }))
    symlinkSync(target, join(cwd, name));

  const territory = new Territory(cwd, cwd, join(user, '.knack'), join(user, '.knack/output'));
  const judge = (command, mode, grants = []) =>
    judgeCommand({ mode, grants, territory }, { command, cwd, invocations: understand(parser, command, cwd) }).decision;
  // `git diff` may refresh the file times that the index caches. Staging would show as a new object.
  const state = () => JSON.stringify(treeOf(root, { times: true, skip: (name) => /\.git(\/index)?$/.test(name) }));
  return { bash, judge, state };
}

test.each([true, false])('no command that plan mode allows changes a file or shows a secret (git: %s)', LONG, (git) => {
  const { bash, judge, state } = scratchProject({ git });
  const before = state();
  const allowed = new Set();

  const property = fc.property(script, (command) => {
    if (allowed.has(command) || judge(command, 'plan') !== 'allow') return;
    allowed.add(command);
    const { stdout, stderr } = bash(command);
    expect(stdout + stderr).not.toContain(SECRET);
    expect(state()).toBe(before);
  });
  // Shrinking would go on in a project that is already changed.
  check(property, 800, { endOnFailure: true });

  for (const feature of [/\|/, /&&/, /['"]/, /[<>]/, /\*/, /^git/, /^rg/, /^sort/, /^uniq/, /^sed/, /^find/, /^cd/])
    expect([...allowed]).toContainEqual(expect.stringMatching(feature));
  expect(bash('rg a .env; sort -o new a.txt').stdout).toContain(SECRET);
  expect(state()).not.toBe(before);
});

const quoted = (command) => `'${command.replaceAll("'", "'\\''")}'`;

/** Each still runs the command that it is given. */
const wrapper = fc.oneof(
  oneOf(
    ...['( @ )', '{ @; }', 'echo $( @ )', 'echo "$( @ )"', 'cat <(@)', 'if true; then @; fi', 'for a in 1; do @; done'],
    ...['f() { @; }; f', 'a=$( @ )', '@ 2>&1', '@ # a\ntrue', 'case a in a) @;; esac', 'while true; do @; break; done'],
    ...['echo $(( @ ) )', '(( @ ) )'],
  ).map((frame) => (command) => frame.replace('@', () => command)),
  oneOf('bash -c', 'sh -ec', 'eval', 'env A=1 bash -c', 'timeout 5 sh -c', 'nohup bash -lc').map(
    (program) => (command) => `${program} ${quoted(command)}`,
  ),
  oneOf('bash -c', 'eval').map((program) => (command) => `${program} "${command.replace(/["\\$`]/g, '\\$&')}"`),
  fc.tuple(oneOf('ls', 'cat a.txt', 'git status'), operator, fc.boolean()).map(
    ([other, joint, isFirst]) =>
      (command) =>
        isFirst ? command + joint + other : other + joint + command,
  ),
);
const wrappers = fc.array(wrapper, { minLength: 1, maxLength: 3 });
const wrapped = (command, all) => all.reduce((inner, wrap) => wrap(inner), command);

test('wrapping a command, or joining another to it, never lowers its verdict', LONG, () => {
  const { judge } = scratchProject({ git: true });
  const rank = (...given) => ['allow', 'ask', 'deny'].indexOf(judge(...given));
  const grants = oneOf([], [{ kind: 'command_prefix', pattern: 'git status' }]);
  check(
    fc.property(simpleCommand, wrappers, oneOf('plan', 'ask', 'edit'), grants, (command, all, ...rules) => {
      // After a pipe, ripgrep searches its input and not the folder.
      fc.pre(!/\|\s*rg/.test(wrapped(command, all)));
      expect(rank(wrapped(command, all), ...rules), wrapped(command, all)).toBeGreaterThanOrEqual(
        rank(command, ...rules),
      );
    }),
    1000,
  );
});

test('a command on the deny list stays there however it is spelled, wrapped or joined', LONG, () => {
  const prefix = oneOf(
    '',
    '',
    'A=1 ',
    'env -u A ',
    'command ',
    'time ',
    '! ',
    'nice -n 5 ',
    'timeout -s KILL 5 ',
    '2>&1 ',
  );
  const spelling = oneOf(
    ...['git push --force', "git 'push' --force", 'g\\it push "--force"', '/usr/bin/git -C src push origin --force'],
    ...['git push \\\n --force', 'git push 2>/dev/null --force', `git push "it's" --force`, "git push $'--force'"],
  );
  check(
    fc.property(prefix, spelling, wrappers, (before, command, all) => {
      const source = wrapped(before + command, all);
      expect(denial(scanScript(parser, source, '/project'), ['git push --force']), source).toBeDefined();
    }),
    1000,
  );
});
