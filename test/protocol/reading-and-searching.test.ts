import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { read } from '../support/calls.ts';
import { openForTools } from '../support/editor.ts';
import { call } from '../support/model.ts';
import { createRig } from '../support/rig.ts';

const search = (pattern, more = {}) => call('search', { pattern, ...more });
const numbered = (count, filler = '') => Array.from({ length: count }, (_, at) => `${at + 1}${filler}\n`).join('');

async function open(files, via = 'disk') {
  const rig = await createRig({ files, config: 'models: { test-model: { context_window: 1000000 } }' });
  return { rig, ...(await openForTools(rig, { via, mode: 'edit' })) };
}

test.each(['disk', 'Zed'])('large files from %s are paged by lines and bytes, and long lines clipped', async (via) => {
  const files = { tall: numbered(2500), wide: numbered(200, 'é'.repeat(500)), long: `a${'😀'.repeat(50_000)}\nend\n` };
  const { run } = await open(files, via);
  const { results } = await run(
    read('tall'),
    read('tall', { offset: 2001 }),
    read('tall', { offset: 3000 }),
    read('wide'),
    read('long'),
    call('write', { path: 'tall', content: 'all of it was read\n' }),
    call('write', { path: 'long', content: 'part of it was clipped\n' }),
  );
  const [first, second, past, wide, long, ...writes] = results;
  expect(first).toMatch(/\n2000\n\[Lines 1-2000.*offset 2001/);
  expect(second).toMatch(/^2001\n.*\n2500$/s);
  expect(past).toMatch(/fewer than 3000 lines/);
  expect(wide).toMatch(/More follow/);
  expect(Buffer.byteLength(wide)).toBeLessThan(53_000);
  expect(long).toMatch(/^a(😀){900,1000}… \[line clipped: 100001 characters\]\nend$/u);
  expect(writes).toEqual(['Wrote tall.', expect.stringMatching(/Nothing was written/)]);
});

test('a file too large to edit is still read a page at a time', async () => {
  const { run } = await open({ huge: `\uFEFF${numbered(100_000, ' '.repeat(90))}` });
  const { results } = await run(
    read('huge', { limit: 1 }),
    read('huge', { offset: 99_999, limit: 1 }),
    call('edit', { path: 'huge', old_string: '99999', new_string: 'x' }),
  );
  expect(results[0]).toMatch(/^1 /);
  expect(results[1]).toMatch(/^99999 +\n.*offset 100000/);
  expect(results[2]).toMatch(/too large to edit/);
});

test('a folder is listed, and a pipe or a loop of links is refused', async () => {
  const { rig, run } = await open({ 'src/b.js': '', 'src/a/c.js': '' }, 'Zed');
  execFileSync('mkfifo', [rig.path('pipe')]);
  symlinkSync('loop', rig.path('loop'));
  const { results } = await run(
    read('src'),
    read('src/b.js'),
    read('pipe'),
    search('x', { path: 'pipe' }),
    read('loop'),
  );
  expect(results.slice(0, 2)).toEqual(['a/\nb.js', '[Empty file]']);
  expect(results.slice(2)).toEqual(
    [/not a regular file/, /not a regular file/, /loop of links/].map((pattern) => expect.stringMatching(pattern)),
  );
});

test('search finds lines by regex, within a path or a glob', async () => {
  const { run } = await open({ 'src/a.js': 'one\nTotal = 1\n', 'src/b.ts': 'total = 2\r\n', 'c.md': '--total\n' });
  const [a, b, c] = ['src/a.js:2: Total = 1', 'src/b.ts:1: total = 2', 'c.md:1: --total'];
  const cases = [
    [search('total'), [c, a, b].join('\n')],
    [search('Total'), a],
    [search('= \\d$'), `${a}\n${b}`],
    [search('--total'), c],
    [search('total', { path: 'src' }), `${a}\n${b}`],
    [search('total', { path: 'src/b.ts', glob: '*.ts' }), b],
    [search('total', { glob: '*.{js,md}' }), `${c}\n${a}`],
    [search('total', { glob: '!src/**' }), c],
    [search('absent'), 'No matches.'],
    [search('('), expect.stringMatching(/unclosed group/)],
    [search('total', { path: 'missing' }), expect.stringMatching(/does not exist/)],
  ];
  const { results } = await run(...cases.map(([reply]) => reply));
  expect(results).toEqual(cases.map(([, result]) => result));
});

test('search finds files by glob or by part of a name', async () => {
  const { run } = await open({
    'src/Cart.js': '',
    'src/deep/cart.test.js': '',
    '.ci/run': '',
    'app/(shop)/[id].tsx': '',
  });
  const patterns = ['cart', '*.test.js', 'src/*.js', 'run', '[id].tsx', '(shop)/'];
  const { results } = await run(...patterns.map((pattern) => search(pattern, { names: true })));
  expect(results).toEqual([
    'src/Cart.js\nsrc/deep/cart.test.js',
    'src/deep/cart.test.js',
    'src/Cart.js',
    '.ci/run',
    'app/(shop)/[id].tsx',
    'app/(shop)/[id].tsx',
  ]);
});

test('search leaves out ignored files, secret files and what links lead to, whatever the glob', async () => {
  const hidden = ['dist/a.js', '.git/note', '.env', 'deploy/site.pem', '.aws/credentials', '../outside/a.js'];
  const files = Object.fromEntries([...hidden, 'a.js', '.env.example'].map((name) => [name, 'needle\n']));
  const { rig, run } = await open({ ...files, '.gitignore': 'dist\n' });
  symlinkSync('../outside', rig.path('out'));
  symlinkSync('.env', rig.path('settings'));
  const { results, approvals } = await run(
    search('needle'),
    search('needle', { glob: '**' }),
    search('needle', { glob: '.env' }),
    search('*.js', { names: true }),
    search('needle', { path: 'dist' }),
  );
  const visible = '.env.example:1: needle\na.js:1: needle';
  expect(results).toEqual([visible, visible, 'No matches.', 'a.js', 'dist/a.js:1: needle']);
  expect(approvals).toEqual([]);
});

test('search bounds its hits and their length, and says so', async () => {
  const { run } = await open({ many: numbered(500, ' hit'), minified: `needle${'x'.repeat(100_000)}\n` });
  const { results } = await run(search('hit'), search('needle'));
  expect(results[0]).toMatch(/many:100: 100 hit\n\[There are more/);
  expect(results[1]).toMatch(/^minified:1: needlex{1,300}… \[line clipped\]$/);
});

test('from a subfolder, a read elsewhere in the repository has a short title, and one outside it the full path', async () => {
  const rig = await createRig({ files: { 'packages/app/a.js': 'a', 'packages/shared/b.js': 'b' } });
  const editor = await rig.open({ folder: rig.path('packages/app') });
  rig.model.script(read('a.js'), read(rig.path('packages/shared/b.js')), read(rig.user));
  const titles = (await editor.prompt('Look')).of('tool_call').map(({ title }) => title);
  expect(titles).toEqual(['Read a.js', 'Read ../shared/b.js', `Read ${rig.user}`]);
});
