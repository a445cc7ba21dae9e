import { expect, test } from 'vitest';
import { edit, indirect, read, write } from '../support/calls.ts';
import { openCode } from '../support/code.ts';
import { call } from '../support/model.ts';

const open = (files, more = {}) => openCode({ files, isTrusted: false, ...more });

test('with no server, only the syntax errors that a batch adds are reported', async () => {
  const files = { 'a.py': 'def f(:\n    pass\n\n\nx = 1\n', 'B.TS': '\uFEFFconst a = [\r\n  1,\r\n];\r\n' };
  const { rig, problems } = await open(files);
  expect(await problems(edit('a.py', 'def f', 'import os\ndef f'))).toEqual([]);
  expect(await problems(edit('B.TS', '= [', '= f(['), edit('B.TS', '];', ']);'))).toEqual([]);
  expect(await problems(edit('B.TS', ']);', '];'), write('c.go', 'package c\n\nvar x = = 1\n'))).toEqual([
    'B.TS:3: error: missing `)`',
    'c.go:3: error: unexpected `=`',
  ]);
  rig.write('.knack/config.yaml', 'code:\n  diagnostics: false\n');
  expect(await problems(write('d.go', 'func (\n'))).toEqual([]);
});

test('the first page of a large file comes with an outline, by which the model can go to a part', async () => {
  const filler = '    work();\n'.repeat(2100);
  const text = `export class Cart {\n  add(item: Item) {\n${filler}  }\n}\nexport const total = (cart) => 1;\n`;
  const many = Array.from({ length: 1200 }, (_, index) => `def function_${index}():\n    pass\n`).join('');
  const files = { 'big.ts': text, 'small.ts': 'function a() {}\nfunction b() {}\n', 'big.txt': text, 'many.py': many };
  const { run, ask } = await open(files);
  const { results } = await run(
    read('big.ts'),
    read('big.ts', { offset: 2 }),
    read('small.ts', { limit: 1 }),
    read('big.txt'),
    read('many.py', { limit: 1 }),
  );
  expect(results[0].split('by line:]\n')[1]).toBe(
    '1-2104 export class Cart\n  2-2103 add(item: Item)\n2105 export const total = (cart) => 1;',
  );
  expect(results.slice(1, 4).join()).not.toContain('Outline');
  expect(results[4]).toMatch(/smaller ones are left out/);
  expect(results[4].length).toBeLessThan(6500);
  expect(await ask('outline', { path: 'many.py', offset: 2399 })).toBe('2399-2400 def function_1199()');
  expect(await ask('outline', { path: 'big.txt' })).toContain('Use read or search');
});

test('each language has its outline', async () => {
  const cases = {
    'a.js': [
      "it('adds', () => {});\nexports.a = function () {\n};\n",
      "1 it('adds', () => {});\n2-3 exports.a = function ()",
    ],
    'a.py': ['class A:\n    @property\n    def b(self):\n        pass\n', '1-4 class A\n  3-4 def b(self)'],
    'a.go': ['package a\ntype A struct {\n}\nfunc (a A) B() {\n}\n', '2-3 type A struct\n4-5 func (a A) B()'],
    'a.rs': ['struct A;\nimpl A {\n    fn b() {\n    }\n}\n', '1 struct A;\n2-5 impl A\n  3-4 fn b()'],
    'A.java': ['class A {\n  @Override\n  void b() {\n  }\n}\n', '1-5 class A\n  2-4 void b()'],
    'a.md': ['# A\r\n## B\r\n```sh\r\n# no\r\n```\r\n## C\r\nText\r\n', '1-7 # A\n  2-5 ## B\n  6-7 ## C'],
  };
  const { run } = await open(Object.fromEntries(Object.entries(cases).map(([name, [text]]) => [name, text])));
  const { results } = await run(...Object.keys(cases).map((path) => indirect('outline', { path })));
  expect(results).toEqual(Object.values(cases).map(([, outline]) => outline));
});

const LOGS = {
  'a.ts': "// log(1) in a comment\nlog(\n  'a',\n);\nfunction f() {\n  log(b + c);\n}\n",
  'b.js': "\uFEFFlog('b');\r\nconst s = 'log(2)';\r\n",
  'node_modules/c.js': "log('c');\n",
  'd.go': 'package d\n\nfunc f() {\n\tfmt.Println(1)\n}\n',
};
const LOG = { pattern: 'log($A)', language: 'ts' };

test('structural search finds code whatever its layout, and explains a bad request', async () => {
  const { run, ask } = await open(LOGS, { mode: 'plan' });
  expect((await run(call('find_tool', { query: 'structural search' }))).results[0]).toMatch(
    /^{"name":"structural_search"/,
  );
  const search = (args) => ask('structural_search', args);
  expect(await search(LOG)).toBe("a.ts:2: log( 'a', )\na.ts:6: log(b + c)\nb.js:1: log('b')");
  expect(await search({ ...LOG, rule: { inside: { kind: 'function_declaration', stopBy: 'end' } } })).toBe(
    'a.ts:6: log(b + c)',
  );
  expect(await search({ pattern: 'fmt.Println($A)', path: 'd.go' })).toBe('d.go:4: fmt.Println(1)');
  expect(await search({ pattern: 'log($A)' })).toContain('Give `language`: JavaScript');
  expect(await search({ ...LOG, pattern: 'a(); b();' })).toContain('ast-grep cannot use that');
  expect(await search({ ...LOG, rule: { kind: 'nonsense' } })).toContain('nonsense');
  expect(await search({ ...LOG, path: 'gone' })).toContain('gone is no file or folder');
  expect(await ask('structural_rewrite', { ...LOG, replacement: 'x($A)' })).toContain('plan mode');
});

test('a structural rewrite is previewed, approved once, and undone', async () => {
  const { rig, editor, run, ask } = await open(LOGS, { mode: 'ask' });
  const rewrite = { ...LOG, replacement: 'log($A * 2)' };
  expect(await ask('structural_rewrite', { ...rewrite, preview: true })).toMatch(
    /3 places in 2 files.*\+log\('b' \* 2\)/s,
  );
  expect(await ask('structural_rewrite', { ...LOG, replacement: 'log($B)' })).toContain('uses $B');
  expect(await ask('structural_rewrite', { ...LOG, replacement: 'log($A' })).toContain('would have a syntax error');
  expect(await ask('structural_rewrite', { ...rewrite, path: '..' })).toContain('outside the workspace');
  expect(rig.read('a.ts')).toBe(LOGS['a.ts']);

  const { approvals, results } = await run(indirect('structural_rewrite', rewrite));
  expect([approvals.length, results[0]]).toEqual([1, expect.stringContaining('Rewrote 3 places in 2 files')]);
  expect(rig.read('a.ts')).toContain('  log((b + c) * 2);');
  expect(rig.read('b.js')).toBe("\uFEFFlog('b' * 2);\r\nconst s = 'log(2)';\r\n");
  await editor.prompt('/undo');
  expect(Object.keys(LOGS).map((name) => rig.read(name))).toEqual(Object.values(LOGS));
});
