// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings hold code
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyPlaces, learnRecipes, parseRules, rewrite } from '../../server/recipes/index.ts';
import { check, LONG, mostly, oneOf } from '../support/property.ts';
import { pythonReader, readJavaScript } from '../support/syntax-oracles.ts';

// In a frame, § stands for an expression. A fix says what `convert(A, B)` becomes.
// biome-ignore format: the forms read best in rows
const LANGUAGES = {
  js: {
    reader: () => readJavaScript,
    comment: '//',
    atoms: ['a', 'b.c', '1', '1.5', "'é😀'", '"s"', '`t`', '/r/', 'g()', '[a]', '{}', '{ a }', '{ a: 1 }', 'a?.b', 'a?.[0].c', 'g?.()',
      'new G', 'new G()', 'function () {}', 'class {}', 'a++', 'async () => {}', 'this', 'g().h', 'g`t`', 'import("m")'],
    frames: ['§ + a', 'a - §', 'a+§', '§-a', 'a*§', 'a/§', '§ ** 2', '2 ** §', '-§', '!§', 'typeof §', 'await §', 'yield §', '§ ?? a', 'a || §',
      '§ && a', '§ < a', 'a in §', '§ instanceof G', '§ ? a : b', 'a ? § : b', 'a ? b : §', 'a = §', '() => §', '§.p', '§?.p', '§[0]',
      '§()', '§`t`', 'new (§)()', 'new G(§)', 'g(§)', 'g(...§)', '[§]', 'a[§]', '({ k: § })', '(§)', '(a, §)', '`${§}`', '§.p++', '§.p = 1',
      '/* why */ §', '§ // why\n', '(§ // why\n)', 'g(/* why */ §)', 'a + // why\n§'],
    statements: ['§;', 'x = §;', 'const y = §, z = 1;', 'return §;', 'if (§) {}', 'class K extends § {}', 'for (const k of §) {}',
      'for (let k = §; ; ) {}', 'throw §;', 'x = 1\n§', '§\n;[a] = b', 'switch (a) { case §: }', 'x = { ...§ };', 'x = { [§]: 1 };', 'x = (p = §) => p;'],
    file: (body) => `async function* main() {\n${body}\n}\n`,
    fixes: ['$A', '$A.includes($B)', '$A[$B]', '$A?.[$B]', '$A($B)', 'new $A($B)', '$A + $B', '$A - $B', '$A ** $B', '$A ?? $B', '$A || $B',
      '$B in $A', '$A === $B', '!$A', '-$A', 'await $A', '$A ? $B : null', '{ ...$A, k: $B }', '[...$A, $B]', '() => $A', '`${$A}/${$B}`', 'make($B, $A)', 'new Made'],
  },
  py: {
    reader: pythonReader,
    comment: '#',
    atoms: ['a', 'b.c', '1', '1.5', "'é😀'", '"s"', "'a' 'b'", 'g()', '[a]', '{}', '{a: 1}', '(a, b)', 'f"{a}"', '[k for k in a]', '(a\n  + b)', 'a\n  .b'],
    frames: ['§ + a', 'a - §', '§*a', '§ ** 2', '2 ** §', '-§', 'not §', 'await §', '§ or a', 'a and §', '§ < a', 'a == §', 'a in §', '§ is None', '§ | a',
      '§ if a else b', 'a if § else b', 'a if b else §', 'lambda: §', '(w := §)', 'w := §', '§.p', '§[0]', '§()', 'g(§)', 'g(*§)', 'g(**§)', 'g(k=§)', '[§]', '[*§]', '{**§}',
      'a[§]', 'a[§:]', '{§: 1}', '(§)', '[§ for k in a]', '[k for k in §]', '[k for k in a if §]', 'f"{§}"', "f'{§!r}'", 'f"{§:>9}"', 'f"""{§}"""',
      '§ # why\n', '(§ # why\n)', 'a + # why\n§', "g( # why isn't\n§)"],
    statements: ['§', 'x = §', 'x = §, a', 'x += §', 'return §', 'if §: pass', 'assert §, a', 'for k in §: pass', 'with § as k: pass', 'raise § from a', 'class K(§): pass', 'del §.p'],
    file: (body) => `async def main():\n${body.replace(/^/gm, '    ')}\n`,
    fixes: ['$A', '$A.get($B)', '$A[$B]', '$A($B)', '$A + $B', '$A ** $B', '$A or $B', '$B in $A', '$A == $B', 'not $A', '-$A', 'await $A',
      '$A if $B else None', 'lambda: $A', '{**$A, 1: $B}', '[*$A, $B]', '$A["key"]', "$A.get('key', $B)", 'f"{$A}/{$B}"', '$A.split("\\n")', 'make($B, $A)', '$A != $B'],
  },
};

const framed = (frame, inner) => frame.replace('§', () => inner);
const filled = (fix, values) => fix.replace(/\$([AB])/g, (_, name) => values[name]);

/** Statements with calls of `convert`, as a function of how such a call is written. */
function statementsIn({ atoms, frames, statements }) {
  const inFrames = (inner, maxLength) =>
    fc.tuple(inner, fc.array(oneOf(...frames), { maxLength })).map(
      ([core, around]) =>
        (spell) =>
          around.reduce((text, frame) => framed(frame, text), core(spell)),
    );
  const callOf = (value) =>
    fc.tuple(value, value).map(
      ([a, b]) =>
        (spell) =>
          spell({ A: a(spell), B: b(spell) }),
    );
  const atom = oneOf(...atoms).map((text) => () => text);
  const call = callOf(inFrames(mostly(atom, callOf(inFrames(atom, 1)), 8), 1));
  return fc.tuple(oneOf(...statements), inFrames(call, 2)).map(
    ([frame, inner]) =>
      (spell) =>
        framed(frame, inner(spell)),
  );
}

const numberComments = (code) => code.replace(/why/g, (word, offset) => word + offset);
const commentsIn = (code) => code.match(/why\d+/g)?.sort();

const asCall = (values) => filled('convert($A, $B)', values);
/** With every parenthesis that could matter. */
const asMeant =
  (fix) =>
  ({ A, B }) =>
    `(${filled(fix, { A: `(${A})`, B: `(${B})` })})`;

test.each(Object.keys(LANGUAGES))(
  '%s: a rewritten expression reads as it was meant, wherever it stands',
  LONG,
  async (extension) => {
    const language = LANGUAGES[extension];
    const read = language.reader();
    const counts = { rewritten: 0, skipped: 0 };
    const property = fc.asyncProperty(oneOf(...language.fixes), statementsIn(language), async (fix, statement) => {
      // A line that opens with a bracket would continue the one before it.
      const [before, meant] = [asCall, asMeant(fix)].map((spell) =>
        language.file(numberComments(statement(spell)).replace(/^x = 1\n/, spell === asCall ? '$&' : 'x = 1;\n')),
      );
      // V8 refuses `--f()` only when it runs.
      fc.pre(!/x = 1\n[-([`/]|--convert/.test(before) && (await read(before)) !== null);
      const rules = parseRules([{ id: 'a', language: extension, rule: { pattern: 'convert($A, $B)' }, fix }]);
      const after = applyPlaces(before, rewrite({ rules }, `a.${extension}`, before).places);
      const skipped = after.match(/convert/g) ?? [];
      const story = `${before}with ${fix} became\n${after}`;

      const [reading, intended] = await Promise.all([read(after), read(meant)]);
      expect(reading, story).not.toBeNull();
      expect(commentsIn(after), story).toEqual(commentsIn(before));
      if (skipped.length === 0 && intended !== null) expect(reading, story).toBe(intended);
      counts[skipped.length > 0 ? 'skipped' : 'rewritten']++;
    });
    await check(property, 600);

    expect(counts.rewritten).toBeGreaterThan(counts.skipped * 3);
  },
);

test.each(Object.keys(LANGUAGES))(
  '%s: what is learned repeats its examples, parses, and leaves other text alone',
  LONG,
  async (extension) => {
    const language = LANGUAGES[extension];
    const read = language.reader();
    const path = `a.${extension}`;
    const value = oneOf('a', 'b.c', '1', "'é😀'", 'g()', '[a]', 'd[0]', 'g(e, 2)');
    const site = fc.tuple(
      oneOf('x = §', 'g(§)', 'return §', 'y = [§, 1]', 'h(a, §)'),
      fc.record({ A: value, B: value }),
    );
    const fix = oneOf(
      'make($A, $B)',
      'convert($B, $A, 0)',
      'convert($A)',
      'convert($A, $B, strict)',
      'tools.convert($A, $B)',
      'wrap(convert($A, $B))',
      'make([$A], $B)',
    );
    const bystander = oneOf(`${language.comment} é😀  keep \t this `, 'z  =  other( a,b )', '', 'z = "a  string"');
    const sites = fc.array(fc.tuple(site, bystander), { minLength: 3, maxLength: 6 });
    let learned = 0;

    const property = fc.asyncProperty(fix, sites, statementsIn(language), async (template, given, further) => {
      const fileWith = (spell) =>
        language.file(given.map(([[frame, values], other]) => `${framed(frame, spell(values))};\n${other}`).join('\n'));
      const [before, after] = [asCall, (values) => filled(template, values)].map(fileWith);
      for (const recipe of learnRecipes([{ path, before, after }])) {
        learned++;
        const applied = (text) => applyPlaces(text, rewrite(recipe, path, text).places);
        expect(recipe.examples.map((example) => applied(example.before))).toEqual(
          recipe.examples.map((example) => example.after),
        );
        const others = (text) => text.split('\n').filter((_, index) => index % 2 === 0);
        expect(others(applied(before))).toEqual(others(before));
        for (const text of [before, language.file(further(asCall))])
          if (await read(text)) expect(await read(applied(text)), `${text}became\n${applied(text)}`).not.toBeNull();
      }
    });
    await check(property, 30);

    expect(learned).toBeGreaterThan(15);
  },
);
