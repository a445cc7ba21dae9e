import { expect, test } from 'vitest';
import { Secrets } from '../../server/policy/masking.ts';
import { MaskedText } from '../../server/runtime/refactor/masked-text.ts';
import { textAfter } from '../../server/runtime/refactor/result.ts';
import { settleTask } from '../../server/runtime/refactor/task.ts';
import { locateTests } from '../../server/runtime/refactor/test-location.ts';

const fenced = (code, language = '') => `\`\`\`${language}\n${code}\n\`\`\``;

/** `marked` has its selection between « and ». */
function after(marked, reply, { action = 'simplify', name = 'a.js' } = {}) {
  const text = marked.replace(/[«»]/g, '');
  const span = { start: marked.indexOf('«'), end: marked.indexOf('»') - 1 };
  const task = settleTask({ action, problems: [], name, language: '', text, span });
  return textAfter(reply, task, name, new MaskedText(text, new Secrets()));
}

const JS = 'function f() {\n«  old();\n»}\n';

test.each([
  'fresh();',
  '`fresh();`',
  'Here is the simplified code:\n\nfresh();\n\nThis is shorter now.',
  `Sure!\n${fenced('fresh();', 'js')}\nThat is all.`,
  '~~~js\r\nfresh();\r\n~~~',
  `<thinking>\n${fenced('draft();')}\n</thinking>\n${fenced('fresh();')}`,
  fenced('<think>Hm.</think>\nfresh();'),
  `A draft:\n${fenced('draft();')}\nNo.\n</think>\n\nfresh();`,
  `Before:\n${fenced('old();')}\nAfter:\n${fenced('fresh();')}\nRun:\n${fenced('npm test', 'sh')}`,
  fenced('  <selection>fresh();</selection>'),
  fenced('        fresh();'),
  fenced('function f() {\n  fresh();\n}'),
  fenced('<<<<<<< SEARCH\nold();\n=======\nfresh();\n>>>>>>> REPLACE'),
])('only the code is taken from %j', async (reply) => {
  expect(await after(JS, reply)).toBe('function f() {\n  fresh();\n}\n');
});

test.each([
  [`${fenced('a();')}\nOr:\n${fenced('b();')}`, 'several versions'],
  ['<think>\nLet me see', 'finish thinking'],
  [`${fenced('a();')}\n<<<<<<< SEARCH\nfunction`, 'middle of an edit'],
  [`${fenced('a();')}\n<<<<<<< SEARCH\nabsent\n=======\nb\n>>>>>>> REPLACE`, 'does not have'],
  [fenced("a('[masked:KEY]');"), 'stands for a secret'],
  ['This code is as simple as it gets.', 'The model said'],
  [`It is simple already. Test it with:\n${fenced('npm', 'sh')}`, 'The model said'],
  [fenced('-  old();\n+  fresh();', 'diff'), 'The model said'],
  [`This is fine already.\n${fenced('', 'js')}`, 'The model said'],
  [fenced('if (a) {\n  b();'), 'syntax error'],
  ['', 'no code'],
])('%j is refused', async (reply, message) => {
  await expect(after(JS, reply)).rejects.toThrow(message);
});

test.each([
  ['a.py', 'def f():\n«    a()»\n', 'if x:\n    b()', 'def f():\n    if x:\n        b()\n'],
  ['a.py', 'def f():\n    «a()»\n', 'if x:\n        b()\n    c()', 'def f():\n    if x:\n        b()\n    c()\n'],
  ['a.go', 'func f() {\n\t«a()»\n}\n', 'if x {\n    b()\n}', 'func f() {\n\tif x {\n\t\tb()\n\t}\n}\n'],
  ['a.js', 'f(() => {\n  «a();»\n});\n', '\tif (x) {\n\t\tb();\n\t}', 'f(() => {\n  if (x) {\n    b();\n  }\n});\n'],
  ['a.js', '{\n  x = «a(1)»;\n}\n', 'b({\n  c: 1,\n})', '{\n  x = b({\n    c: 1,\n  });\n}\n'],
  ['a.js', 'top();\nconst x = «a(1)»;\n', 'const x = b(1);', 'top();\nconst x = b(1);\n'],
  ['a.js', 'const x = «a(1)»;\n', 'b(1);', 'const x = b(1);\n'],
  ['a.js', '«a();»', "b('$&');", "b('$&');"],
  ['a.js', 'a();\n«b();»\nc();\n', '', 'a();\nc();\n'],
  ['a.js', '«a();»\n', 'const open = "<think>";', 'const open = "<think>";\n'],
  ['a.js', '{\n  «a();»\n}\n', 'b(`x\ny`);\nc();', '{\n  b(`x\ny`);\n  c();\n}\n'],
  ['a.py', 'def f():\n    «a()»\n', '"""A.\nB.\n"""\na()', 'def f():\n    """A.\n    B.\n    """\n    a()\n'],
  ['a.md', '«Run it.»\n', 'Run:\n```sh\nit\n```', 'Run:\n```sh\nit\n```\n'],
])('in %s, %j with %j keeps the form of the file', async (name, marked, code, expected) => {
  expect(await after(marked, fenced(code), { name })).toBe(expected);
});

test.each(['1. Use this:\n\n    ```ruby\n    b\n    ```', '```ruby b```', '**Simplified:**\n\nb'])(
  'Markdown in %j stays out of a file that Knack cannot parse',
  async (reply) => {
    await expect(after('«a»\n', reply, { name: 'a.rb' })).rejects.toThrow('The model said');
  },
);

test('in a shell script, the shell block is the code and its output is not', async () => {
  const reply = `${fenced('grep x f', 'bash')}\nIt prints:\n${fenced('x marks the spot')}`;
  expect(await after('«cat f | grep x»\n', reply, { name: 'a.sh' })).toBe('grep x f\n');
});

test('a comment that comes without its code goes above it', async () => {
  expect(await after(JS, fenced('/**\n * Old.\n */'), { action: 'document' })).toBe(
    'function f() {\n  /**\n   * Old.\n   */\n  old();\n}\n',
  );
});

test('half of a private key is masked, and comes back', () => {
  const line = 'A'.repeat(64);
  const text = `-----BEGIN PRIVATE KEY-----\n${line}\n${'B'.repeat(64)}\n-----END PRIVATE KEY-----\n`;
  const masked = new MaskedText(text, new Secrets());
  const span = { start: text.indexOf(line) + 10, end: text.indexOf('B'.repeat(9)) + 20 };
  expect(masked.show(span)).toBe('[masked:private_key]\n[masked:private_key_2]');
  expect(masked.restore(masked.show(span))).toBe(text.slice(span.start, span.end));
});

test.each([
  ['src/cart.js', [], 'src/cart.test.js'],
  ['src/cart.ts', ['test/cart.test.ts', 'test/a.test.ts'], 'test/cart.test.ts'],
  ['src/a/index.ts', ['src/b/index.spec.ts'], 'src/a/index.spec.ts'],
  ['packages/a/src/x.ts', ['packages/b/test/x.test.ts', 'packages/a/test/y.test.ts'], 'packages/a/test/x.test.ts'],
  ['shop/cart.py', ['tests/test_t.py', 'web/cart.test.js'], 'tests/test_cart.py'],
  ['pkg/cart.go', ['test/cart_test.go'], 'pkg/cart_test.go'],
  ['src/main/java/a/Cart.java', [], 'src/test/java/a/CartTest.java'],
  ['src/main/java/a/Cart.java', ['src/test/java/a/CartTests.java'], 'src/test/java/a/CartTests.java'],
  ['src/lib.rs', [], 'src/lib.rs'],
])('the tests of %s among %j go to %s', (source, files, path) => {
  expect(locateTests(source, files).path).toBe(path);
});
