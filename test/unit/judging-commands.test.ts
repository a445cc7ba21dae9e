import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadBashParser } from '../../server/policy/bash-grammar.ts';
import { judgeCommand, understand } from '../../server/policy/judge-command.ts';
import { Territory } from '../../server/policy/territory.ts';
import { put, scratchFolder } from '../support/rig.ts';

const parser = await loadBashParser(new URL('../../node_modules/@vscode/tree-sitter-wasm/wasm/', import.meta.url));

function scratchProject(files) {
  const root = scratchFolder();
  const cwd = join(root, 'project');
  for (const name of files) put(join(cwd, name), 'b\na\na\n');
  const territory = new Territory(cwd, cwd, join(root, 'home'), join(root, 'home/output'));
  const judge = (command, mode = 'ask', grants = []) =>
    judgeCommand({ mode, grants, territory }, { command, cwd, invocations: understand(parser, command, cwd) });
  return { root, cwd, territory, judge };
}

const READING = [
  ...['ls -la', 'cat a.txt | sort | uniq -c', 'git status && git diff', 'ls; pwd\nls', 'cd src && cat b.txt'],
  ...['git show 2>&1', 'ls 2>/dev/null || true', 'wc -l < a.txt', 'cat src/*.txt', "sed -n '1,5p' a.txt"],
  ...['find . -name "*.txt" -type f', 'grep -rn "a b" src', 'git log --oneline -5', 'git show HEAD~1:a.txt'],
  ...["echo '$(rm a.txt)'", 'echo "a > b; rm c"', 'grep "a$" a.txt', 'grep /api/ a.txt', 'git branch -a'],
  ...['git diff HEAD .', 'git diff -- src a.txt', 'jq .import a.txt', 'ls | rg a'],
];
const NOT_READING = [
  ...['git show > f', 'ls >> f', 'ls &> f', 'ls >| f', 'ls >& f', 'ls 2>f', 'cat <> f', '> f', 'ls &', 'ls | tee f'],
  ...['ls && rm a.txt', 'ls || rm a.txt', 'ls\nrm a.txt', 'ls # x\nrm a.txt', '(rm a.txt)', 'ls "', 'l\\\ns'],
  ...['echo $(rm a.txt)', 'echo "`rm a.txt`"', 'cat <(rm a.txt)', 'cat <<E\n$(rm a.txt)\nE', 'cat $FILE'],
  ...['find . -exec rm {} +', 'find . -delete', 'find . -fprint f', 'sed -i s/a/b/ a.txt', "sed -n '1w f' a.txt"],
  ...['sort -ro f a.txt', 'sort --out=f a.txt', 'sort "-"o f', 'sort {-o,f}', 'uniq a.txt f', 'uniq src/*'],
  ...['uniq a.txt 2>/dev/null f', 'rg --pre ./x a', 'tree -o f', 'git diff --output=f', 'git grep -Orm a'],
  ...['git -c core.pager=x log', 'git branch new', 'git tag v1', 'git stash', 'X=1 ls', 'env rm a.txt', './ls'],
  ...['cd odd && sort *', 'node -e 1', 'xargs rm', 'jq -nf a.txt', `jq -n 'import "secrets" as $s; $s'`],
  'diff -N --to-file=. src',
];
const PRYING = [
  ...['cat .env', 'cat .e"n"v', 'cat .en?', 'cat < .env', 'cat src/../.env', 'cd src && cat ../.env', 'grep -r a .'],
  ...['grep -f.env a.txt', 'grep --file=.env a.txt', 'git show HEAD:.env', 'rg a', 'cat ../outside/a', 'ls ..'],
  ...['cat out/a', 'cat out/../outside/a', 'cd out && ls', 'cd missing; cat .env', 'diff -r . src', 'git diff . src'],
  ...['echo a | rg -uu -f -', 'echo a | rg -uu a < src'],
];

function tableProject() {
  const project = scratchProject(['a.txt', 'src/b.txt', 'src/c.txt', 'odd/-of', '.env', '../outside/a']);
  symlinkSync('../outside', join(project.cwd, 'out'));
  return project;
}

test.each([
  ...READING.map((command) => [command, 'allow', 'allow']),
  ...NOT_READING.map((command) => [command, 'deny', 'ask']),
  ...PRYING.map((command) => [command, 'ask', 'ask']),
])('%j: %s in plan mode, otherwise %s', (command, inPlan, otherwise) => {
  const { judge } = tableProject();
  expect(['plan', 'ask', 'edit'].map((mode) => judge(command, mode).decision)).toEqual([inPlan, otherwise, otherwise]);
});

test.each([
  ['npm test -- a.txt 2>&1 | tail -5', 'allow'],
  ['cd src && npm test', 'allow'],
  ['npm testify', 'ask'],
  ['npm test > f', 'ask'],
  ['npm test; rm a.txt', 'ask'],
  ['npm test $(rm a.txt)', 'ask'],
  ['NODE_OPTIONS=x npm test', 'ask'],
  ['cd ../outside && npm test', 'ask'],
])('with "npm test …" always allowed, %j: %s', (command, decision) => {
  const grants = [{ kind: 'command_prefix', pattern: 'npm test' }];
  expect(tableProject().judge(command, 'ask', grants).decision).toBe(decision);
});

test('in a shell that cannot be parsed, no command counts as reading', () => {
  const { cwd, territory } = tableProject();
  const given = { command: 'ls', cwd, invocations: understand(undefined, 'ls', cwd) };
  const judge = (mode) => judgeCommand({ mode, grants: [], territory }, given).decision;
  expect([judge('plan'), judge('ask')]).toEqual(['deny', 'ask']);
});
