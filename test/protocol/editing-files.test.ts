import { chmodSync, lstatSync, statSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { edit, read, write } from '../support/calls.ts';
import { openForTools } from '../support/editor.ts';
import { call } from '../support/model.ts';
import { createRig } from '../support/rig.ts';

const saying = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

describe.each(['disk', 'Zed'])('with files served by %s', (via) => {
  async function open(files, mode = 'edit') {
    const rig = await createRig({ files });
    return { rig, ...(await openForTools(rig, { via, mode })) };
  }

  test('line endings and a byte-order mark are hidden from the model and kept in the file', async () => {
    const { rig, run } = await open({
      crlf: 'a\r\nb\r\nc\r\n',
      lf: 'a\nb\n',
      mixed: 'a\r\nb\nc\r\nd\n',
      alike: 'a\nb\nc\nb\r\n',
      marked: '\uFEFFa\r\nb\r\n',
      markedEdit: '\uFEFFa\nb\n',
    });
    const { results } = await run(
      read('marked'),
      write('marked', 'x\ny\n'),
      edit('markedEdit', 'a', 'x'),
      edit('crlf', 'a\nb', 'a\nnew\nb'),
      edit('lf', 'a\r\nb', 'x\r\ny'),
      edit('mixed', 'b\nc', 'B\nC'),
      edit('alike', 'a\nb\nc', 'x'),
    );
    expect(results[0]).toBe('a\nb');
    expect(rig.read('marked')).toBe('\uFEFFx\r\ny\r\n');
    expect(rig.read('markedEdit')).toBe('\uFEFFx\nb\n');
    expect(rig.read('crlf')).toBe('a\r\nnew\r\nb\r\nc\r\n');
    expect(rig.read('lf')).toBe('x\ny\n');
    expect(rig.read('mixed')).toBe('a\r\nB\nC\r\nd\n');
    expect(rig.read('alike')).toBe('x\nb\r\n');
  });

  test('a file that is not UTF-8 keeps its bytes', async () => {
    const files = {
      latin: Buffer.from('\xA9 2020\nold\n', 'latin1'),
      wide: Buffer.from('\uFEFFold\n', 'utf16le'),
      binary: Buffer.from('old\0\x01'),
    };
    const { rig, run } = await open(files);
    const names = Object.keys(files);
    const { results } = await run(
      ...names.map(read),
      ...names.flatMap((name) => [edit(name, 'old', 'new'), write(name, 'new')]),
    );
    expect(results).toEqual(saying(/old\n\[Not valid UTF-8/, /UTF-16/, /binary/, ...Array(6).fill(/not UTF-8/)));
    for (const name of names) expect(rig.read(name, null)).toEqual(files[name]);
  });

  test('dollar signs and pattern characters are only text', async () => {
    const { rig, run } = await open({ one: 'a (.*) z\n', all: 'x x\n', loose: '\tx\n' });
    const text = "$$ $& $' $` $1 \\n";
    await run(
      edit('one', '(.*)', text),
      edit('all', 'x', text, { replace_all: true }),
      edit('loose', '  x', `  ${text}`),
    );
    expect(['one', 'all', 'loose'].map((name) => rig.read(name))).toEqual([
      `a ${text} z\n`,
      `${text} ${text}\n`,
      `\t${text}\n`,
    ]);
  });

  test('text that occurs twice is refused with its lines, unless all are to be replaced', async () => {
    const { rig, run } = await open({ twice: '\tgo()\nstop()\n\tgo()\n', overlapping: 'a\na\na\n' });
    const { results } = await run(
      edit('twice', 'go()', 'run()'),
      edit('twice', '    go()', '    run()'),
      edit('overlapping', 'a\na', 'b'),
      edit('twice', 'go()', 'walk()', { replace_all: true }),
    );
    expect(results).toEqual(saying(/lines 1, 3/, /lines 1, 3/, /lines 1, 2/, /2 places/));
    expect(rig.read('twice')).toBe('\twalk()\nstop()\n\twalk()\n');
  });

  test('an edit that only adds is not made twice', async () => {
    const { rig, run } = await open({ 'a.js': 'sum + price;\n' });
    const again = edit('a.js', 'price', '(price * count)');
    expect((await run(again, again)).results).toEqual(saying(/^Edited/, /made already/));
    expect(rig.read('a.js')).toBe('sum + (price * count);\n');
    expect((await run(edit('a.js', 'count', 'count)'))).results).toEqual(saying(/^Edited/));
  });

  test('invented text is refused, and the nearest real text is shown', async () => {
    const source = '// Sums.\nfunction total(items) {\n  return sum(items);\n}\n';
    const { rig, run } = await open({ 'a.js': source });
    const { results } = await run(
      edit('a.js', 'function total(items) {\n  return items.length;\n}', 'gone'),
      edit('a.js', 'return sum(item);', 'gone'),
      edit('a.js', '', 'gone'),
      edit('missing.js', 'a', 'b'),
    );
    expect(results).toEqual(saying(/line 2:\n.*\n {2}return sum\(items\)/, /line 3:/, /is empty/, /does not exist/));
    expect(rig.read('a.js')).toBe(source);
    expect(rig.exists('missing.js')).toBe(false);
  });

  test("a match that differs only in indentation takes the file's, and says so", async () => {
    const nested = 'if a:\n\tb()\nc()\n';
    const { rig, run } = await open({ tabs: 'f {\n\tif (a) {\n\t\tb();\n\t}\n}\n', spaces: 'f:\n  a\n', nested });
    const { results } = await run(
      edit('tabs', '    if (a) {\n        b();\n    }', '    if (a) {\n        if (c)\n            b();\n    }'),
      edit('spaces', '\ta', '\ta\n\t\tb'),
      edit('nested', '    b()\n    c()', '    d()'),
    );
    expect(results).toEqual(saying(/loose/, /loose/, /not in the file/));
    expect(rig.read('tabs')).toBe('f {\n\tif (a) {\n\t\tif (c)\n\t\t\tb();\n\t}\n}\n');
    expect(rig.read('spaces')).toBe('f:\n  a\n    b\n');
    expect(rig.read('nested')).toBe(nested);
  });

  test('replacing a line adds no blank line and leaves the final newline as it was', async () => {
    const { rig, run } = await open({ ended: 'a\nb\n', open: 'a\nb', loose: 'a\n\tb' });
    const { writes } = await run(edit('ended', 'b\n', 'c\n'), edit('open', 'b', 'c'), edit('loose', '  b\n', '  c\n'));
    // Zed adds a final newline of its own on saving.
    const written =
      via === 'Zed' ? writes.map(({ content }) => content) : ['ended', 'open', 'loose'].map((name) => rig.read(name));
    expect(written).toEqual(['a\nc\n', 'a\nc', 'a\n\tc']);
  });

  test('changes to one file in one reply build on each other, however the path is spelt', async () => {
    const { rig, run } = await open({ 'src/a': 'one\ntwo\n' });
    symlinkSync('src', rig.path('link'));
    const { results } = await run(
      read('src/a'),
      edit('./src/../src/a', 'one', '1'),
      edit('link/a', '1\ntwo', '1\n2', { replace_all: true }),
      write(rig.path('src/a'), '1\n2\n3\n'),
    );
    expect(results.join('\n')).not.toMatch(/Error|changed/);
    expect(rig.read('src/a')).toBe('1\n2\n3\n');
  });

  test('text that the model has not seen is never overwritten', async () => {
    const { rig, run } = await open({ unread: 'mine\n', partly: 'a\nb\n', changed: 'a\nb\n' });
    await run(call('read', { path: 'partly', limit: 1 }), read('changed'));
    rig.write('changed', 'a\nb\nmine\n');
    const { results } = await run(
      write('unread', 'x'),
      write('partly', 'x'),
      edit('changed', 'a', 'x', { replace_all: true }),
      edit('changed', 'a', 'A'),
      write('changed', 'x'),
    );
    expect(results).toEqual(saying(/not read it/, /not read/, /has changed/, /^Edited.*Other parts/, /has changed/));
    expect(['unread', 'partly', 'changed'].map((name) => rig.read(name))).toEqual(['mine\n', 'a\nb\n', 'A\nb\nmine\n']);
  });

  test('what the user writes while an approval is open is kept', async () => {
    const { rig, editor, run } = await open({ old: 'a\n' }, 'ask');
    editor.approve = ({ toolCall }) => {
      rig.write(toolCall.locations[0].path, 'a\nmine\n');
      return 'once';
    };
    const { results } = await run(edit('old', 'a', 'b'), write('new', 'b\n'));
    expect(results).toEqual(saying(/changed meanwhile/, /changed meanwhile/));
    expect([rig.read('old'), rig.read('new')]).toEqual(['a\nmine\n', 'a\nmine\n']);
  });

  test('links and file modes survive an edit, and a read-only file is refused', async () => {
    const { rig, run } = await open({ real: 'a\n', script: 'a\n', locked: 'a\n' });
    symlinkSync('real', rig.path('link'));
    chmodSync(rig.path('script'), 0o755);
    chmodSync(rig.path('locked'), 0o444);
    const { results } = await run(...['locked', 'link', 'script'].map((name) => edit(name, 'a', 'b')));
    expect(results[0]).toMatch(/read-only/);
    expect(['locked', 'real', 'script'].map((name) => rig.read(name))).toEqual(['a\n', 'b\n', 'b\n']);
    expect(lstatSync(rig.path('link')).isSymbolicLink()).toBe(true);
    expect(statSync(rig.path('script')).mode & 0o777).toBe(0o755);
  });

  test('a comment that stands in for code is refused, unless the file had it', async () => {
    const { rig, run } = await open({ code: 'a();\nb();\n', guide: '// ... existing code ...\na();\n' });
    const markers = [
      '// ... existing code ...',
      '# ... rest of the file unchanged',
      '/* rest of the code remains the same */',
      '<!-- … other methods … -->',
      '// (rest of implementation omitted)',
    ];
    const { results } = await run(
      read('code'),
      ...markers.map((marker) => write('code', `a();\n  ${marker}\n`)),
      edit('code', 'b();', markers[0]),
      edit('guide', 'a();', 'b();'),
      edit('code', 'b();', '// The rest of the code needs b.\nb();'),
    );
    expect(results.slice(1)).toEqual(saying(...Array(6).fill(/stands in for/), /^Edited/, /^Edited/));
    expect(rig.read('code')).toBe('a();\n// The rest of the code needs b.\nb();\n');
  });

  test('a new file gets its folders, and a path that cannot be a file is refused', async () => {
    const { rig, run } = await open({ 'src/a': 'a\n' });
    const { results, tools } = await run(
      read('new/deep/b'),
      write('new/deep/b', 'b\n'),
      write('src', 'x'),
      write('src/a/b', 'x'),
      write('a\0b', 'x'),
    );
    expect(results).toEqual(saying(/does not exist/, /^Created/, /is a folder/, /^Error/, /NUL/));
    expect(tools[1].content).toMatchObject([{ type: 'diff', oldText: null, newText: 'b\n' }]);
    expect([rig.read('new/deep/b'), rig.read('src/a')]).toEqual(['b\n', 'a\n']);
  });
});
