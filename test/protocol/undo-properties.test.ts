import { chmodSync, readdirSync, rmSync, statSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { edit, read, shell, write } from '../support/calls.ts';
import { openForTools } from '../support/editor.ts';
import { check, LONG, mostly, oneOf, textOf } from '../support/property.ts';
import { createRig } from '../support/rig.ts';
import { workTreeOf } from '../support/tree.ts';

// A review in the background would take the reply that was scripted for a turn.
const NO_REVIEWS = 'learning: { daily_reviews: 0 }';

const PIECES = ['a', 'b', 'é', '🙂', '$&', ' ', '\t', '\n', '\n', '\r\n', '\r'];
const text = textOf(PIECES, 12);
const content = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.tuple(fc.constantFrom('', '\uFEFF'), text, text).map(([bom, head, tail]) => `${bom}${head}@${tail}`),
  },
  { weight: 1, arbitrary: fc.uint8Array({ maxLength: 8 }) },
);
const tracked = fc.constantFrom('one', 'two', 'sub/three');
const anyFile = fc.oneof(tracked, fc.constantFrom('new', 'fresh/deep/new'));
const step = fc.oneof(
  fc.tuple(anyFile, text, text).map(([path, head, tail]) => [edit(path, '@', `${head}@${tail}`)]),
  fc.tuple(anyFile, text).map(([path, rest]) => [read(path), write(path, `@${rest}`)]),
  fc
    .tuple(fc.constantFrom('rm -f', 'chmod +x', "printf '\\377x' >>", 'echo @ >', 'git checkout -q --'), tracked)
    .map((words) => [shell(words.join(' '))]),
  oneOf('rm -f new', 'chmod +x new', 'rm -f one two').map((command) => [shell(command)]),
);
const turns = fc.array(fc.array(step, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 3 });

test.each(['disk', 'Zed'])(
  'any sequence of edits and commands, undone, gives back the same bytes, and redone, the same again (%s)',
  LONG,
  async (via) => {
    const rig = await createRig({ files: { one: '', two: '', 'sub/three': '' }, config: NO_REVIEWS });
    const { editor, run } = await openForTools(rig, { mode: 'edit', via });
    const failures = /Could not|In the way/;
    let undone = 0;

    const property = fc.asyncProperty(
      fc.tuple(content, content, content),
      content,
      turns,
      async (contents, dirty, given) => {
        for (const name of readdirSync(rig.cwd)) if (name !== '.git') rmSync(rig.path(name), { recursive: true });
        for (const [index, name] of ['one', 'two', 'sub/three'].entries()) rig.write(name, contents[index]);
        rig.git('add', '--all');
        chmodSync(rig.write('two', dirty), 0o600);
        await editor.newSession();
        const before = workTreeOf(rig.cwd);
        for (const steps of given) await run(...steps.flat());
        const after = workTreeOf(rig.cwd);

        for (const [command, wanted] of [
          ['/undo', before],
          ['/redo', after],
        ]) {
          for (const _turn of given) expect((await editor.prompt(command)).text).not.toMatch(failures);
          expect(workTreeOf(rig.cwd)).toEqual(wanted);
        }
        if (JSON.stringify(before) !== JSON.stringify(after)) undone++;
        await editor.session('close');
      },
    );
    await check(property, 30);

    expect(undone).toBeGreaterThan(10);
  },
);

const fewLines = fc.array(oneOf('a\n', 'b\n', 'c\n', '\n'), { maxLength: 6 }).map((each) => each.join(''));

test('whatever the user does between and after the turns, redo returns what a forced rewind took', LONG, async () => {
  const rig = await createRig({ git: false, config: NO_REVIEWS });
  const { editor, run } = await openForTools(rig, { mode: 'edit' });
  const names = Array.from({ length: 8 }, (_, index) => `${index}`);
  const contents = fc.array(fewLines, { minLength: names.length, maxLength: names.length });
  const save = (texts) => texts.map((text, index) => rig.write(names[index], text));
  let forced = 0;

  const rounds = fc.array(fc.record({ agent: contents, user: contents }), { minLength: 1, maxLength: 2 });
  const property = fc.asyncProperty(contents, rounds, async (first, given) => {
    save(first);
    await editor.newSession();
    for (const { agent, user } of given) {
      await run(...names.flatMap((name, index) => [read(name), write(name, agent[index])]));
      save(user);
    }
    const before = workTreeOf(rig.cwd);

    const { text: rewound } = await editor.prompt('/rewind 1 files confirm force');
    expect(rewound).not.toContain('Could not');
    expect((await editor.prompt('/redo')).text).not.toContain('Could not');

    for (const [, name] of rewound.matchAll(/`(\d)`: restored, at the cost/g)) {
      expect(workTreeOf(rig.cwd)[name]).toBe(before[name]);
      forced++;
    }
    await editor.session('close');
  });
  await check(property, 10);

  expect(forced).toBeGreaterThan(10);
});

const lines = (endings) => textOf(['a', 'a', 'é🙂', '$&', ' ', ...endings, ...endings], 8);
const editCase = oneOf(['\n'], ['\r\n'], ['\n', '\r\n'], ['\n', '\r\n', '\ra']).chain((endings) =>
  fc.record({
    bom: oneOf('', '\uFEFF'),
    head: lines(endings),
    old: lines(endings).map((inner) => `@${inner}#`),
    tail: lines(endings),
    replacement: lines(['\n']),
    invalid: mostly(oneOf([]), oneOf([0xe9], [0xff, 0xfe], [0xed, 0xa0, 0x80])),
    mode: oneOf(0o644, 0o600, 0o755),
  }),
);

test(
  'an edit keeps the mode and every byte of the other lines, and refuses a file that is not UTF-8',
  LONG,
  async () => {
    const rig = await createRig({ git: false, config: NO_REVIEWS });
    const { editor, run } = await openForTools(rig, { mode: 'edit' });
    const withLf = (raw) => raw.replaceAll('\r\n', '\n');
    const endingsIn = (raw) => new Set(raw.match(/\r?\n/g));

    const property = fc.asyncProperty(fc.array(editCase, { minLength: 1, maxLength: 10 }), async (cases) => {
      const contents = cases.map(({ bom, head, old, tail, invalid }) =>
        Buffer.concat([Buffer.from(bom + head + old + tail), Buffer.from(invalid)]),
      );
      for (const [index, { mode }] of cases.entries()) chmodSync(rig.write(`${index}`, contents[index]), mode);
      await editor.newSession();
      const { tools } = await run(
        ...cases.map(({ old, replacement }, index) => edit(`${index}`, withLf(old), replacement)),
      );
      await editor.session('close');

      for (const [index, { bom, head, old, tail, replacement, invalid, mode }] of cases.entries()) {
        expect(statSync(rig.path(`${index}`)).mode & 0o777).toBe(mode);
        if (invalid.length > 0) {
          expect(JSON.stringify(tools[index])).toMatch(/not UTF-8/);
          expect(rig.read(`${index}`, 'hex')).toBe(contents[index].toString('hex'));
          continue;
        }
        const saved = rig.read(`${index}`);
        const [above, below] = [bom + head, tail.replace(/^[^\n]*\n?/, '')];
        expect(withLf(saved)).toBe(withLf(above) + replacement + withLf(tail));
        expect([saved.slice(0, above.length), saved.slice(saved.length - below.length)]).toEqual([above, below]);
        const usual = [...endingsIn(head + old + tail)];
        for (const ending of endingsIn(saved)) expect(usual.length > 0 ? usual : ['\n']).toContain(ending);
      }
    });
    await check(property, 30);
  },
);
