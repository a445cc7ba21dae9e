import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { appliesTo, parseRules, requiredTexts, rewrite, rewriteInBackground } from '../../server/recipes/index.ts';
import { applied, CASES, fileOf, taught, taughtCase } from './recipes-cases.ts';

const written = (language, rule, fix, more = {}) => ({
  rules: parseRules([{ id: 'a', language, rule, fix, ...more }]),
});

// biome-ignore format: a case reads best as one row
test.each([
  ['js', 'a call that becomes a method', 'has(a || b, c);', '(a || b).includes(c);'],
  ['js', 'a call that becomes a method', 'has(a, has(b ?? c, d));', 'a.includes((b ?? c).includes(d));'],
  ['js', 'a call that becomes a method', '"é😀"; has(a, `x\n  y`);', '"é😀"; a.includes(`x\n  y`);'],
  ['js', 'a wrapped call', 'read(a).length;', '(await read(a)).length;'],
  ['js', 'an added argument', 'save(\n  a,\n  b,\n);', 'save(\n  a,\n  b,\n  { sync: true },\n);'],
  ['py', 'an added keyword argument', 'requests.get(a, timeout=1, b=2)', 'requests.get(a, timeout=1, b=2)'],
  ['js', 'a removed line', 'a(); console.log(1); b();', 'a(); b();'],
  ['ts', 'a changed chain', 'expect(a)\n  .toBe(null);', 'expect(a)\n  .toBeNull();'],
  ['py', 'an operator', 'x = d.has_key(a or b) + 1', 'x = ((a or b) in d) + 1'],
  ['py', 'an operator', 'x = d.has_key(e.has_key(a))', 'x = (a in e) in d'],
  ['py', 'an operator', 'x = d.has_key(a) == b', 'x = (a in d) == b'],
  ['py', 'a call that becomes a statement', 'self.assertEqual(a if b else c, d)', 'assert (a if b else c) == d'],
  ['py', 'a call that becomes a statement', 'self.assertEqual(a < b, d)', 'assert (a < b) == d'],
  ['py', 'a statement wrapped in a block', 'store.write(\n    """a\n b""",\n)', 'with lock:\n    store.write(\n        """a\n b""",\n    )'],
])('%s, %s: %j becomes %j', (extension, title, before, after) => {
  expect(applied(taughtCase(extension, title), `a.${extension}`, before)).toBe(after);
});

// biome-ignore format: a case reads best as one row
test.each([
  ['py', 'a call that becomes a statement', 'self.assertEqual(a, second=b)', /syntax error/],
  ['js', 'an added line', 'if (a) open(b);', /without braces/],
  ['py', 'a statement wrapped in a block', 'if a: store.write(b)', /without braces/],
  ['js', 'swapped arguments', 'equal(1, 2);', /again/],
  ['js', 'a call that becomes a method', 'has(...a, b);', /syntax error/],
  ['js', 'a dropped argument', 'connect(a, f(/* why */));', /comment/],
])('%s, %s: skips and reports %j', (extension, title, text, reason) => {
  const { places, skipped } = rewrite(taughtCase(extension, title), `a.${extension}`, `\n${text}\n`);
  expect(places).toEqual([]);
  expect(skipped).toEqual([{ line: 2, reason: expect.stringMatching(reason) }]);
});

function converted(extension, fix, text) {
  const rules = written(extension, { pattern: 'convert($A, $B)' }, fix);
  return applied(rules, `a.${extension}`, text);
}

// biome-ignore format: a case reads best as one row
test.each([
  ['js', '$A.includes($B)', 'convert(a?.b, c);', '(a?.b).includes(c);'],
  ['js', '$A?.[$B]', 'convert(a, b).c;', '(a?.[b]).c;'],
  ['js', '$A($B)', 'x = convert(convert(a + b, c)[0], d);', 'x = ((a + b)(c))[0](d);'],
  ['js', 'await $A', 'convert((a, b), c)?.d;', '(await (a, b))?.d;'],
  ['js', '$A[$B]', 'convert(convert({}, a), b);', '({}[a])[b];'],
  ['js', 'new $A($B)', 'convert(a(), b);', 'new (a())(b);'],
  ['js', 'new $A($B)', 'convert(() => {}, b);', 'new (() => {})(b);'],
  ['js', '$A || $B', 'convert(a, () => b);', 'a || (() => b);'],
  ['js', '$A || $B', 'class K extends convert(a, b) {}', 'class K extends (a || b) {}'],
  ['js', '$B in $A', 'for (let k = convert(a, b); ; ) {}', 'for (let k = (b in a); ; ) {}'],
  ['py', 'lambda: $A', 'x = f"{convert(a, b)}"', 'x = f"{(lambda: a)}"'],
  ['py', '$A + $B', "x = convert(g( # isn't\n  a), 'b').c", "x = (g( # isn't\n  a) + 'b').c"],
  ['py', '$A or $B', 'x = convert(a, lambda: b)', 'x = a or (lambda: b)'],
  ['py', '$A.get($B)', 'with convert(a\n  .b, c) as k: pass', 'with (a\n  .b).get(c) as k: pass'],
  ['py', '$A.split(1)', 'with convert(g(a), a\n  .b) as k: pass', 'with g(a).split(1) as k: pass'],
])('%s: with the fix %j, %j becomes %j', (extension, fix, before, after) => {
  expect(converted(extension, fix, before)).toBe(after);
});

// biome-ignore format: a case reads best as one row
test.each([
  ['js', '() => $A', 'function* f() { convert(yield a, b); }'],
  ['js', '$A ** $B', 'convert(await a, b);'],
  ['py', '$A["key"]', 'x = f"{convert(a, b)}"'],
])('%s: the fix %j would not compile in %j, which stays', (extension, fix, text) => {
  expect(converted(extension, fix, text)).toBe(text);
});

test('a comment is not dropped with an inner match', () => {
  expect(converted('js', '-$A', 'convert(a, convert(g(/* why */ b), c));')).toContain('/* why */');
});

test('a call is not moved out of the optional chain that guards it', () => {
  const recipe = written('js', { pattern: '$A.has($B)' }, 'contains($A, $B)');
  expect(applied(recipe, 'a.js', 'a?.b.has(c); a.b.has(c);')).toBe('a?.b.has(c); contains(a.b, c);');
});

test('the only statement of a block is not removed, and the other places still are', () => {
  const recipe = taught('py', ['a()\nprint(1)', 'a()'], ['b()\nprint(c, d)', 'b()']);
  expect(applied(recipe, 'a.py', 'if a:\n    print(1)\nprint(2)\nb()\n')).toBe('if a:\n    print(1)\nb()\n');
  expect(applied(taughtCase('js', 'a removed line'), 'a.js', 'if (a) console.log(1);\nb();\n')).toBe(
    'if (a) console.log(1);\nb();\n',
  );
});

test('a type gets the parentheses that it needs', () => {
  const recipe = taught('ts', ['let a: Array<string>;', 'let a: string[];'], ['let b: Array<C>;', 'let b: C[];']);
  expect(applied(recipe, 'a.ts', 'let a: Array<A | B>, b: Array<() => C>, c: Array<keyof D>;')).toBe(
    'let a: (A | B)[], b: (() => C)[], c: (keyof D)[];',
  );
});

test('a sign before the base of a power is a syntax error', () => {
  const recipe = taught('js', ['x = Math.pow(a, 2);', 'x = a ** 2;'], ['f(Math.pow(b, c));', 'f(b ** c);']);
  expect(rewrite(recipe, 'a.js', 'Math.pow(-a, 2);')).toEqual({
    places: [],
    skipped: [{ line: 1, reason: expect.stringMatching(/syntax error/) }],
  });
});

test('parentheses go with the operator that needed them', () => {
  const recipe = taught('ts', ['f(a as any);', 'f(a);'], ['x = g() as any;', 'x = g();']);
  expect(applied(recipe, 'a.ts', '(a.b as any).c; f((d as any).e as any); (a?.b as any).c; void(a as any).b;')).toBe(
    'a.b.c; f(d.e); (a?.b).c; void(a).b;',
  );
});

test('what is dropped after a prefix takes its space along', () => {
  const recipe = taught('rs', ["let a: &'static str;", 'let a: &str;'], ["let b: &'static [u8];", 'let b: &[u8];']);
  expect(applied(recipe, 'a.rs', "const C: &'static D = e;")).toBe('const C: &D = e;');
});

test('a positional argument is not put after a keyword argument', () => {
  const recipe = taught('py', ['save(a)', 'save(a, True)'], ['save(b, c)', 'save(b, c, True)']);
  expect(applied(recipe, 'a.py', 'save(d, e=1, f=2)\nsave(g)\n')).toBe('save(d, e=1, f=2)\nsave(g, True)\n');
});

test.each(['js', 'py'])('%s: parsing on another thread gives the same places', async (extension) => {
  const recipe = taughtCase(extension, 'a renamed method');
  const path = `a.${extension}`;
  for (const text of ['f("é😀", log.warn(a))', 'f(a)'])
    expect(await rewriteInBackground(recipe, path, text)).toEqual(rewrite(recipe, path, text));
});

test('namesakes fall into different groups', () => {
  const recipe = taught('js', ['a.name();', 'a.title();'], ['f(b.name);', 'f(b.title);']);
  const { places } = rewrite(recipe, 'a.js', 'user.name();\nf(file.name);\nuser.name(1);');
  expect(places.map(({ line, group }) => [line, group])).toEqual([
    [1, 'call of user.name'],
    [2, 'use of file.name'],
    [3, 'call of user.name'],
  ]);
});

test('rules written by hand work, with patterns, constraints and transforms', () => {
  const recipe = written('js', { pattern: '$O.on($E, $$$REST)' }, '$O.$NAME($$$REST)', {
    constraints: { E: { kind: 'identifier' } },
    transform: { NAME: { convert: { source: '$E', toCase: 'upperCase' } } },
  });
  expect(applied(recipe, 'a.ts', 'a.on(up, b, c.on(down, d)); a.on(1, 2);')).toBe('a.UP(b, c.DOWN(d)); a.on(1, 2);');
  expect([appliesTo(recipe, 'a.tsx'), appliesTo(recipe, 'a.go'), appliesTo(recipe, 'a.md')]).toEqual([
    true,
    false,
    false,
  ]);
});

test.each([
  [{ pattern: 'console.log($$$A)' }, ['console']],
  [{ kind: 'identifier', regex: '^colou?rs$' }, ['colo']],
  [{ any: [{ pattern: 'foo($A)' }, { kind: 'identifier', regex: '^(?:bar|baz)$' }] }, ['foo', 'bar', 'baz']],
  [{ kind: 'identifier', regex: 'foo|bar' }, undefined],
  [{ kind: 'identifier', regex: '(?i)foo' }, undefined],
  [{ kind: 'identifier', not: { regex: 'foo' } }, undefined],
])('%j requires %j', (rule, texts) => {
  expect(requiredTexts(written('js', rule, 'x'))).toEqual(texts);
});

test.each([
  [[], /no rule/],
  [['text'], /Rule 1: must be a mapping/],
  [[{ id: 'a', language: 'Cobol', rule: {} }], /language must be one of .*; fix must be a text/],
  [[{ id: 'a', language: 'go', rule: { kind: 'nonsense' }, fix: '' }], /nonsense/],
  [[{ id: 'a', language: 'js', rule: { pattern: 'f($A)' }, fix: 'g($B)' }], /\$B/],
])('%j is refused', (documents, message) => {
  expect(() => parseRules(documents)).toThrow(message);
});

test('applying twice changes nothing more', () => {
  const recipes = CASES.filter(([extension]) => extension === 'js').map(([, title]) => taughtCase('js', title));
  const { expression } = fc.letrec((tie) => ({
    expression: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom('a', '1', "'/api/v1/'", 'fetchUser'),
      fc
        .tuple(
          fc.constantFrom('has', 'read', 'save', 'equal', 'connect', 'log.warn', 'open'),
          fc.array(tie('expression'), { maxLength: 2 }),
        )
        .map(([name, values]) => `${name}(${values.join(', ')})`),
      fc.tuple(tie('expression'), fc.constantFrom('==', '||', '+'), tie('expression')).map((parts) => parts.join(' ')),
    ),
  }));
  fc.assert(
    fc.property(fc.constantFrom(...recipes), fc.array(expression, { maxLength: 4 }), (recipe, expressions) => {
      const once = applied(recipe, 'a.js', expressions.map((each) => `${each};\n`).join(''));
      expect(applied(recipe, 'a.js', once)).toBe(once);
    }),
    { numRuns: 1000 },
  );
});

const require = createRequire(import.meta.url);
const { resolveBinaryPath } = require(join(dirname(require.resolve('@ast-grep/cli/package.json')), 'postinstall.js'));

test.each(CASES)('%s: the ast-grep command line agrees on %s', (extension, title, ...pieces) => {
  const folder = mkdtempSync(join(tmpdir(), 'knack-recipes-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, `a.${extension}`);
  const rules = join(folder, 'rules.yml');
  writeFileSync(file, fileOf(extension, pieces, 0));
  writeFileSync(
    rules,
    taughtCase(extension, title)
      .rules.map((rule) => stringify(rule))
      .join('---\n'),
  );
  // It rewrites one level of nested matches in a pass, leaves the line of a removed statement blank, and adds no tabs.
  for (const _pass of [1, 2])
    execFileSync(resolveBinaryPath(), ['scan', '--rule', rules, '--update-all', file], { stdio: 'pipe' });
  const tidied = (text) => text.replace(/^\s*\n|^\t+/gm, '');
  expect(tidied(readFileSync(file, 'utf8'))).toBe(tidied(fileOf(extension, pieces, Infinity)));
});
