import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { rewrite } from '../../server/recipes/index.ts';
import { applied, fileOf, taught } from './recipes-cases.ts';

// biome-ignore format: a case reads best as one row
const EDITS = {
  unwrap: [['x = keep(a);', 'x = a;'], ['y = keep(b.c);', 'y = b.c;']],
  method: [['x = size(a);', 'x = a.size();'], ['y = size(b.c);', 'y = b.c.size();']],
  sum: [['x = twice(a);', 'x = a + a;'], ['g(twice(b));', 'g(b + b);']],
  object: [['x = money(a);', 'x = { cents: a, unit: 1 };'], ['y = money(b);', 'y = { cents: b, unit: 1 };']],
  argument: [['open(a);', 'open(a, mode);'], ['open(b, c);', 'open(b, c, mode);']],
  await: [['x = load(a);', 'x = await load(a);'], ['y = load(b);', 'y = await load(b);']],
  postfix: [['x = load(a);', 'x = load(a).await;'], ['y = load(b);', 'y = load(b).await;']],
  getter: [['x = u.fullName;', 'x = u.getName();'], ['g(v.fullName);', 'g(v.getName());']],
  nil: [['x = a == null;', 'x = isNil(a);'], ['g(b.c == null);', 'g(isNil(b.c));']],
  removal: [['one();\ndebug(a);', 'one();'], ['two();\ndebug(b, 2);', 'two();']],
  guard: [['send(a);', 'if (ok) {\n  send(a);\n}'], 'wait();', ['send(b);', 'if (ok) {\n  send(b);\n}']],
  merge: [['x = make(a);\nx.start();', 'x = launch(a);'], 'wait();', ['y = make(b);\ny.start();', 'y = launch(b);']],
  let: [['let x = 1;', 'const x = 1;'], ['let y = g();', 'const y = g();']],
  var: [['var x = 1;', 'const x = 1;'], ['var y = g();', 'const y = g();']],
};

function recipeFor(extension, edit) {
  const spelled = (code) => (/py|go/.test(extension) ? code.replaceAll(';', '') : code);
  return taught(extension, ...EDITS[edit].map((piece) => (Array.isArray(piece) ? piece.map(spelled) : spelled(piece))));
}

const file = (extension, code) => fileOf(extension, [code], 0);

// biome-ignore format: a case reads best as one row
test.each([
  ['js', 'unwrap', 'g = () => keep({ a: 1 });', 'g = () => ({ a: 1 });'],
  ['js', 'unwrap', 'keep(function () {})();', '(function () {})();'],
  ['js', 'unwrap', 'z = keep(a || b) ?? c;', 'z = (a || b) ?? c;'],
  ['js', 'unwrap', 'z = keep({ a: 1 });', 'z = { a: 1 };'],
  ['js', 'method', 'z = size(new A);', 'z = (new A).size();'],
  ['js', 'method', 'z = size(new A());', 'z = new A().size();'],
  ['js', 'method', 'z = size(a++);', 'z = (a++).size();'],
  ['js', 'method', 'q = 1;\nsize([a]);', 'q = 1;\n[a].size();'],
  ['js', 'object', 'g = () => money(c);', 'g = () => ({ cents: c, unit: 1 });'],
  ['ts', 'await', 'g = async () => load(c).b;', 'g = async () => (await load(c)).b;'],
  ['py', 'await', 'async def g():\n    load(c)', 'async def g():\n    await load(c)'],
  ['py', 'unwrap', 'z = keep(y := 3)', 'z = (y := 3)'],
  ['py', 'unwrap', 'z = f"{w := keep(a)} {keep(b)}"', 'z = f"{w := keep(a)} {b}"'],
  ['py', 'unwrap', 'z = f"{(w := keep(a))}"', 'z = f"{(w := a)}"'],
  ['py', 'unwrap', 'z = f"{keep(w):={keep(a)}}"', 'z = f"{w:={a}}"'],
  ['py', 'unwrap', 'z = f"{w:={keep(a)}}"', 'z = f"{w:={a}}"'],
  ['py', 'unwrap', 'z = keep("a"\n  "b")', 'z = ("a"\n  "b")'],
  ['rs', 'postfix', 'pub async fn g() { load(c).b; }', 'pub async fn g() { load(c).await.b; }'],
  ['rs', 'method', 'z = size(a as u8);', 'z = (a as u8).size();'],
  ['rs', 'method', 'z = size(0..3);', 'z = (0..3).size();'],
  ['rs', 'method', 'z = size(a.await);', 'z = a.await.size();'],
  ['rs', 'method', 'assert!(size(a.b()) > 0);', 'assert!(a.b().size() > 0);'],
  ['rs', 'unwrap', 'z = keep(a as u8) < b;', 'z = (a as u8) < b;'],
  ['go', 'sum', 'z = twice(c)[1:]', 'z = (c + c)[1:]'],
  ['go', 'unwrap', 'z = keep(a + b) * 2', 'z = (a + b) * 2'],
  ['go', 'unwrap', 'z = a-keep(-b)', 'z = a-(-b)'],
  ['go', 'getter', 'm[u.fullName] = u.fullName', 'm[u.getName()] = u.getName()'],
  ['rs', 'getter', 'a = u.fullName;', 'a = u.getName();'],
  ['js', 'guard', 'send("a\\\nb");', 'if (ok) {\n  send("a\\\nb");\n}'],
])('%s, %s: %j becomes %j', (extension, edit, before, after) => {
  expect(applied(recipeFor(extension, edit), `a.${extension}`, file(extension, before))).toBe(file(extension, after));
});

// biome-ignore format: a case reads best as one row
test.each([
  ['js', 'method', 'q = 1\nsize(a + b)', /run into/],
  ['js', 'removal', 'q = 1\ndebug(a);\n[1].map(f);', /run into/],
  ['js', 'nil', 'return(a) == null;', /keyword/],
  ['js', 'getter', 'u.fullName++;', /syntax error/],
  ['py', 'getter', 'del u.fullName', /syntax error/],
  ['go', 'getter', 'a, u.fullName = 1, 2', /syntax error/],
  ['rs', 'getter', 'u.fullName += 1;', /syntax error/],
  ['java', 'getter', 'u.fullName++;', /syntax error/],
  ['js', 'await', 'async function f() { g(() => load(c)); }', /syntax error/],
  ['py', 'await', 'def g():\n    load(c)', /syntax error/],
  ['rs', 'postfix', 'load(c);', /syntax error/],
  ['py', 'method', 'z = size(*a)', /syntax error/],
  ['py', 'method', 'z = size(k=a)', /syntax error/],
  ['py', 'argument', 'open(**a)', /syntax error/],
  ['go', 'argument', 'open(a...)', /syntax error/],
  ['go', 'argument', 'open(\n\ta, // why\n)', /comment/],
])('%s, %s: skips and reports %j', (extension, edit, code, reason) => {
  expect(rewrite(recipeFor(extension, edit), `a.${extension}`, file(extension, code))).toMatchObject({
    places: [],
    skipped: [{ reason: expect.stringMatching(reason) }],
  });
});

test.each(['assert!(size(!a));', 'assert!(size(a as u8) > 0);', 'assert!(b.size(a) > 0);'])(
  'in a macro, only a plain operand moves to the front: %s',
  (code) => expect(rewrite(recipeFor('rs', 'method'), 'a.rs', file('rs', code)).places).toEqual([]),
);

test.each(['js', 'py', 'go', 'rs', 'java'])('%s: an edit and the removal of the next line are one', (extension) => {
  const pieces = [['z = make(c);\nz.start();', 'z = launch(c);'], 'w = make(c);\nv.start();'];
  const [before, after] = [0, 1].map((edited) =>
    fileOf(extension, pieces, edited).replace(/;/g, /py|go/.test(extension) ? '' : ';'),
  );
  expect(applied(recipeFor(extension, 'merge'), `a.${extension}`, before)).toBe(after);
});

test('a renamed variable leaves the keyword and the field of its name', () => {
  const text = (name) => `def f():\n    ${name} = 1\n    use(${name})\n    g(data=data)\n`;
  const python = taught('py', [text('data'), text('info')]);
  expect(applied(python, 'a.py', 'g(data=data)')).toBe('g(data=info)');
  const rust = taught('rs', ['let data = 1;', 'let info = 1;'], ['show(data);', 'show(info);']);
  expect(applied(rust, 'a.rs', file('rs', 'let S { data } = f(S { data });'))).toBe(
    file('rs', 'let S { data: info } = f(S { data: info });'),
  );
});

test.each([
  ['let', 'let { a } = b; a = 2;'],
  ['let', 'let a = 1; [a] = b;'],
  ['let', 'let a = 1; ({ c: a = 2 } = b);'],
  ['let', 'let a = 1; for (a of b);'],
  ['let', 'let a = 1, b;'],
  ['let', 'for (let i = 0; i < 1; i++);'],
  ['let', 'export let a = 1; function f() { a++; }'],
  ['let', 'switch (b) { case 1: let a = 1; case 2: a = 2; }'],
  ['var', 'if (b) { var a = 1; } use(a);'],
  ['var', 'var a = 1; var a = 2;'],
  ['var', 'function f(a) { var a = 1; }'],
  ['var', 'if (b) var a = 1;'],
])('%s does not become const in %j', (edit, code) => {
  expect(applied(recipeFor('js', edit), 'a.js', code)).toBe(code);
});

test.each([
  ['let', 'let a = 1; a.b = 2; c[a] = 3; ({ a: d, e = a } = f); // a = 2'],
  ['let', 'export let { a, b: [c] } = d; b = 1;'],
  ['var', 'function f() { var a = 1; } function g(a) { a = 2; }'],
])('%s becomes const in %j', (edit, code) => {
  expect(applied(recipeFor('js', edit), 'a.ts', code)).toBe(code.replace(edit, 'const'));
});

test('a block of many declarations is not searched once for each', () => {
  const stored = parse(stringify(recipeFor('js', 'let')));
  const code = Array.from({ length: 1000 }, (_, n) => `let v${n} = g(${n});${n % 10 ? '' : ` v${n}++;`}`).join('\n');
  const started = process.cpuUsage();
  expect(rewrite(stored, 'a.js', code).places).toHaveLength(900);
  expect(process.cpuUsage(started).user / 1000).toBeLessThan(3000);
});
