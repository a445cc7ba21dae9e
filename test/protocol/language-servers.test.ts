import { chmodSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { edit, indirect, read, shell, write } from '../support/calls.ts';
import { install, openCode, serversIn } from '../support/code.ts';
import { ROOT } from '../support/rig.ts';
import { delegate, scriptTeam } from '../support/subagents.ts';

// On a loaded machine, a real server can take most of a minute to start.
vi.setConfig({ testTimeout: 240_000 });

const SHOP = {
  'tsconfig.json': '{ "compilerOptions": { "strict": true, "lib": ["es5"], "types": [] } }',
  'src/money.ts': `// total adds a tax.
export function total(net: number): number {
  return net * 1.2;
}
export const old: string = 1;
`,
  'src/cart.ts': `\uFEFFimport { total } from './money';\r\nexport const due = ['😀', total(5)];\r\nexport const api = { total };\r\n`,
  'src/till.ts': "import * as other from './cart';\nimport './money';\nconst money = other.due;\n",
  'src/other.ts': 'export function one(total: number) {\n  return total;\n}\nexport const total = Math.abs(1);\n',
};

describe.each(['TypeScript 5', 'TypeScript 7'])('%s', (server) => {
  test('only what a whole batch of edits breaks is reported, also in the files that import them', async () => {
    const { rig, editor, run, problems } = await openCode({ server, files: SHOP });
    await run(read('src/money.ts'), write('notes.txt', 'No code\n'));
    await expect.poll(() => serversIn(rig)).toEqual([]);

    expect(await problems(edit('src/money.ts', '// total', '// A line more.\n// total'))).toEqual([]);
    expect(await problems(edit('src/money.ts', 'net: number', 'net: number, rate: number'))).toEqual([
      'src/cart.ts:2: error (ts): Expected 2 arguments, but got 1.',
    ]);
    const both = [
      edit('src/cart.ts', 'export const api', "export { rate } from './rate';\nexport const api"),
      write('src/rate.ts', 'export const rate = 2;\n'),
    ];
    expect(await problems(...both)).toEqual([]);

    await run(shell(`echo 'export const rate = "high";' > src/rate.ts`));
    expect(
      await problems(write('src/new.ts', "import { rate } from './cart';\nexport const n: number = rate;\n")),
    ).toEqual(["src/new.ts:2: error (ts): Type 'string' is not assignable to type 'number'."]);

    expect(serversIn(rig)).not.toEqual([]);
    await editor.session('close');
    await expect.poll(() => serversIn(rig)).toEqual([]);
  });

  test('definition, references and a rename that is approved once, keeps unsaved text and is undone', async () => {
    const { rig, editor, run, ask } = await openCode({ server, files: SHOP, mode: 'ask', via: 'Zed' });
    const unsaved = `// Not saved yet.\n${SHOP['src/money.ts']}`;
    editor.buffers.set(rig.path('src/money.ts'), unsaved);
    const total = { path: 'src/cart.ts', symbol: 'total' };
    expect(await ask('definition', total)).toBe('src/money.ts:3: export function total(net: number): number {');
    expect((await ask('references', { path: 'src/money.ts', symbol: 'total' })).match(/^\S+:\d+/gm)).toEqual([
      'src/cart.ts:1',
      'src/cart.ts:2',
      'src/cart.ts:3',
      'src/money.ts:3',
    ]);

    expect(await ask('definition', { path: 'src/till.ts', symbol: 'money' })).toBe(
      'src/till.ts:3: const money = other.due;',
    );

    const other = { path: 'src/other.ts', symbol: 'total', new_name: 'sum' };
    expect(await ask('rename', other)).toContain('names 2 different things there. Choose one with `line`: 1, 4');
    expect(await ask('rename', { ...other, line: 3 })).toContain('it is on line 1, 2, 4');
    expect(await ask('rename', { ...other, symbol: 'abs' })).toContain("not the project's own code");
    expect(await ask('rename', { ...other, new_name: 'a b' })).toContain('new_name: expected one bare name');

    const rename = indirect('rename', { ...total, new_name: 'gross' });
    editor.approve = () => 'reject';
    await run(rename);
    expect(rig.read('src/cart.ts')).toBe(SHOP['src/cart.ts']);
    editor.approve = () => 'once';
    const { approvals, results } = await run(rename);
    expect(approvals).toHaveLength(1);
    expect(results[0]).toMatch(
      /^Renamed 4 places in 2 files: src\/cart.ts, src\/money.ts.\nThe word total is still in/,
    );
    expect(rig.read('src/cart.ts')).toBe(
      `\uFEFFimport { gross } from './money';\r\nexport const due = ['😀', gross(5)];\r\nexport const api = { total: gross };\r\n`,
    );
    expect(rig.read('src/money.ts')).toBe(unsaved.replace('function total', 'function gross'));
    expect(rig.read('src/other.ts')).toBe(SHOP['src/other.ts']);

    await editor.prompt('/undo');
    expect([rig.read('src/cart.ts'), rig.read('src/money.ts')]).toEqual([SHOP['src/cart.ts'], unsaved]);
  });

  test('a rename keeps to an alias, leaves a private field private, and names the files that it cannot see', async () => {
    const files = {
      'tsconfig.json': '{ "compilerOptions": { "target": "es2022", "lib": ["es5"], "types": [] } }',
      'a.ts': 'export const totalDue = 1;\nexport class Till {\n  #count = 0;\n}\n',
      'b.ts': "import { totalDue as total } from './a';\nexport const b = total;\n",
      'Page.vue': "<script>import { Till } from './a';</script>\n",
      '.env': 'NAME=Till\n',
    };
    const { rig, ask } = await openCode({ server, files });
    await ask('rename', { path: 'b.ts', symbol: 'total', new_name: 'sum' });
    expect(rig.read('b.ts')).toBe("import { totalDue as sum } from './a';\nexport const b = sum;\n");
    await ask('rename', { path: 'a.ts', symbol: 'count', new_name: 'size' });
    expect(rig.read('a.ts')).toBe(files['a.ts'].replace('#count', '#size'));
    expect(await ask('rename', { path: 'a.ts', symbol: 'Till', new_name: 'Desk' })).toMatch(/is still in Page.vue.$/);
  });
});

test('pyright follows symbols from its first answer on, and checks edits against what commands have changed', async () => {
  const files = {
    'shop/__init__.py': '',
    'shop/money.py': 'def total(net: int) -> int:\n    return net\n\nold: str = 1\n',
    'main.py': 'from shop.money import total\n\nprint(total(5))\n',
  };
  const { rig, editor, run, ask, problems } = await openCode({ server: 'pyright', files });
  const total = { path: 'shop/money.py', symbol: 'total' };
  expect((await ask('references', total)).match(/^\S+:\d+/gm)).toEqual(['main.py:1', 'main.py:3', 'shop/money.py:1']);
  expect(await ask('definition', { ...total, path: 'main.py' })).toBe('shop/money.py:1: def total(net: int) -> int:');
  expect(await ask('rename', { ...total, new_name: 'gross' })).toBe(
    'Renamed 3 places in 2 files: main.py, shop/money.py.',
  );
  expect(rig.read('main.py')).toBe('from shop.money import gross\n\nprint(gross(5))\n');

  expect(await problems(edit('shop/money.py', 'net: int', 'net: int, rate: int'))).toEqual([
    'main.py:3: error (Pyright): Argument missing for parameter "rate"',
  ]);
  await run(shell('echo "RATE = 2" > shop/rates.py'));
  expect(
    await problems(edit('main.py', 'print(gross(5))', 'from shop.rates import RATE\nprint(gross(5, RATE))')),
  ).toEqual([]);
  await run(shell(`echo "RATE = 'high'" > shop/rates.py`));
  expect(await problems(edit('main.py', 'print(', 'gross(RATE, 1)\nprint('))).toEqual([
    expect.stringMatching(/^main.py:4: error \(Pyright\): Argument of type .* cannot be assigned to parameter "net"/),
  ]);

  await editor.kill();
  await expect.poll(() => serversIn(rig)).toEqual([]);
});

test('pyright renames every use of a symbol whose file has a BOM or unsaved text', async () => {
  const files = {
    'a.py': '\uFEFFclass A: ...\n',
    'b.py': 'class B: ...\n',
    'main.py': 'import a, b\nfrom a import A\nfrom b import B\nprint(a.A, b.B)\n',
  };
  const { rig, editor, ask } = await openCode({ server: 'pyright', files, via: 'Zed' });
  editor.buffers.set(rig.path('b.py'), `# Not saved yet.\n${files['b.py']}`);
  await ask('rename', { path: 'main.py', symbol: 'B', new_name: 'D' });
  await ask('rename', { path: 'main.py', symbol: 'A', new_name: 'C' });
  expect(rig.read('main.py')).toBe('import a, b\nfrom a import C\nfrom b import D\nprint(a.C, b.D)\n');
});

test('a subagent has the trusted server and the libraries, also in a worktree, and its server ends with it', async () => {
  const files = {
    'tsconfig.json': SHOP['tsconfig.json'],
    'node_modules/tax/index.d.ts': 'export declare function tax(net: number): number;\n',
    'a.ts': "import { tax } from 'tax';\ntax(1);\n",
  };
  const { rig, editor } = await openCode({ files, isTrusted: false });
  install(rig, 'typescript-language-server');
  symlinkSync(join(ROOT, 'node_modules/typescript5'), rig.path('node_modules/typescript'));
  await editor.prompt('/trust grant');
  rig.commit();
  editor.approve = () => 'once';
  const team = scriptTeam(rig.model, [delegate('Here', { task: 'Apart', worktree: true })], {
    Here: [write('b.ts', "import { tax } from 'tax';\ntax();\n")],
    // With nothing left to merge, the parent starts no server.
    Apart: [edit('a.ts', 'tax(1)', 'tax()'), edit('a.ts', 'tax()', 'tax(1)')],
  });
  await editor.prompt('Go');
  expect(team.resultsOf('Here')[0]).toContain('b.ts:2: error (ts): Expected 1 arguments');
  expect(team.resultsOf('Apart')[0]).toContain('a.ts:2: error (ts): Expected 1 arguments');
  await expect.poll(() => serversIn(rig)).toEqual([]);
});

test('a workspace with no config is told once how to trust a server, and has its syntax checked until then', async () => {
  const files = { 'a.js': 'export const a = 1;\n', 'b.js': "import { a } from './a.js';\nconsole.log(a);\n" };
  const env = { PATH: [join(ROOT, 'node_modules/.bin'), process.env.PATH].join(delimiter) };
  const { rig, editor, run, ask } = await openCode({ files, env, isTrusted: false });
  const broken = await run(edit('a.js', '= 1', '= (1'));
  expect(broken.text).toMatch(/tsc could check edits.*\/trust grant/s);
  expect(broken.results[0]).toMatch(/The parser finds new syntax errors after your edit:\na.js:1: error/);
  expect((await run(edit('a.js', '(1', '2'))).text).toBe('Done.');
  const a = { path: 'a.js', symbol: 'a' };
  expect(await ask('references', a)).toContain('until the user trusts this workspace with /trust grant');
  await expect.poll(() => serversIn(rig)).toEqual([]);

  expect((await editor.prompt('/trust')).text.match(/- Waiting.*/g)).toEqual([
    "- Waiting: `.` `starts the language server tsc, which can run this project's code`",
  ]);
  await rig.knack(['trust', 'grant']);
  expect((await ask('references', a)).match(/^\S+:\d+/gm)).toEqual(['a.js:1', 'b.js:1', 'b.js:2']);
  await editor.prompt('/trust revoke');
  expect(await ask('references', a)).toContain('until the user trusts');
  await expect.poll(() => serversIn(rig)).toEqual([]);
});

test('where no server is installed, the model is told what is missing and the user is not bothered', async () => {
  const { editor, run } = await openCode({ files: { 'a.py': 'a = 1\n', 'a.rb': 'a = 1\n' }, isTrusted: false });
  const { results, text } = await run(
    ...['a.py', 'a.rb', 'gone.py'].map((path) => indirect('definition', { path, symbol: 'a' })),
    edit('a.py', '1', '2'),
  );
  expect(results.slice(0, 3)).toEqual([
    expect.stringContaining('can install pyright or basedpyright'),
    expect.stringContaining('under `code` in config.yaml'),
    expect.stringContaining('gone.py does not exist'),
  ]);
  expect(text).toBe('Done.');
  expect((await editor.prompt('/trust')).text).toContain('needs no trust');
});

describe('a server from the settings', () => {
  const SCRIPT = `#!/usr/bin/env node\n${readFileSync(join(ROOT, 'test/support/todo-server.cjs'), 'utf8')}`;
  async function openTodo(code = {}) {
    const args = [join(ROOT, 'node_modules/vscode-languageserver/lib/node/main.js')];
    const todo = { command: './todo.cjs', args, extensions: ['.GO'], settings: { todo: { word: 'TODO' } } };
    const opened = await openCode({
      files: { 'todo.cjs': SCRIPT, 'a.go': 'package a\n// TODO old\n' },
      code: { servers: { todo }, ...code },
      // The sandbox shows what is on the PATH, wherever this repository lies.
      env: { PATH: [process.env.PATH, join(ROOT, 'node_modules')].join(delimiter) },
    });
    chmodSync(opened.rig.path('todo.cjs'), 0o755);
    return opened;
  }
  const add = (text) => edit('a.go', 'package a', `package a\n${text}`);

  test('publishes its findings, cannot write or see a key, and waits for trust again when it changes', async () => {
    const { rig, run, problems } = await openTodo();
    expect(await problems(add('// TODO new\nPROBE'))).toEqual([
      'a.go:2: warning: Left to do: // TODO new',
      'a.go:3: warning: write: EROFS, key: undefined',
    ]);
    rig.write('todo.cjs', `${SCRIPT}// Changed.\n`);
    expect((await run(add('// TODO later'))).text).toContain('waits until you trust it');
  });

  test('that crashes is reported once and started again, three times', async () => {
    const { rig, run, ask, problems } = await openTodo({ sandbox: false });
    const crashed = await run(add('// CRASH\nfunc ('));
    expect(crashed.text).toMatch(/only for syntax errors.*exit code 3. Out of patience/s);
    expect(crashed.results[0]).toContain('new syntax errors');
    rig.write('a.go', 'package a\n');
    expect(await problems(add('// TODO again'))).toEqual(['a.go:2: warning: Left to do: // TODO again']);
    for (const count of [2, 3]) expect((await run(add(`// CRASH ${count}`))).text).toBe('Done.');
    expect(await ask('definition', { path: 'a.go', symbol: 'a' })).toContain('has failed 3 times');
  });

  test('that does not answer holds nothing up', async () => {
    const { run } = await openTodo({ wait_seconds: 1 });
    const { text, results, stopReason } = await run(add('// HANG\nfunc ('));
    expect(text).toContain('took over 1 s (code.wait_seconds)');
    expect([results[0], stopReason]).toEqual([expect.stringContaining('new syntax errors'), 'end_turn']);
  });

  test('is not waited for after a cancel', async () => {
    const { rig, editor, run } = await openTodo();
    const turn = run(add('// HANG'));
    await expect.poll(() => serversIn(rig)).not.toEqual([]);
    await editor.cancel();
    expect(await turn).toMatchObject({ stopReason: 'cancelled', text: '' });
  });

  test('needs a command and extensions', async () => {
    const { rig } = await openCode({ isTrusted: false });
    rig.configure('code:\n  servers:\n    ruby: { command: solargraph }\n');
    expect((await rig.knack(['-p', 'Hi'])).stderr).toContain('code.servers.ruby: expected command and extensions');
  });
});
