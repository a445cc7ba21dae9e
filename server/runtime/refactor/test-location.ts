// Where the tests of a source file belong. Paths are relative to the workspace, with forward slashes.
import { posix } from 'node:path';
import { familyOf, languageOf } from '../../recipes/languages.ts';

const TEST_NAME = /^test_(?<a>.+)$|^(?<b>.+)(?:[._-](?:test|spec)|Tests?)$/;
const TEST_FOLDER = /^(?:.*\/)?(?:tests?|__tests__|spec)(?=\/|$)/;

/** The name of the file that a test file is about. */
function subjectOf(path: string): string | undefined {
  const { a, b } = posix.parse(path).name.match(TEST_NAME)?.groups ?? {};
  return a ?? b;
}

const kindOf = (path: string) => familyOf(languageOf(path) ?? '') ?? posix.extname(path);

function sharedDepth(a: string, b: string): number {
  const others = posix.dirname(b).split('/');
  return posix
    .dirname(a)
    .split('/')
    .filter((folder) => others.includes(folder)).length;
}

function usualName(name: string, ext: string): string {
  if (ext === '.py') return `test_${name}${ext}`;
  if (['.java', '.kt', '.cs', '.php', '.swift'].includes(ext)) return `${name}Test${ext}`;
  return kindOf(ext) === 'JavaScript' ? `${name}.test${ext}` : `${name}_test${ext}`;
}

/** The file that has or should get the tests, and the nearest other test. `files` are those of the workspace. */
export function locateTests(source: string, files: string[]): { path: string; sample: string | undefined } {
  const { dir, name, ext } = posix.parse(source);
  // Rust keeps unit tests beside the code, where they can reach what is private.
  if (ext === '.rs' || subjectOf(source)) return { path: source, sample: undefined };
  const tests = files
    .filter((path) => subjectOf(path) && kindOf(path) === kindOf(source))
    .sort((a, b) => sharedDepth(b, source) - sharedDepth(a, source) || a.length - b.length || (a < b ? -1 : 1));
  const [sample] = tests;
  const isApart = (path: string) => ext !== '.go' && TEST_FOLDER.test(posix.dirname(path));
  // A namesake in a folder of other code, or in another package, has tests of its own.
  const serves = (path: string) =>
    isApart(path) && source.startsWith(posix.dirname(path).replace(/(^|(?<=\/))(tests?|__tests__|spec)(\/.*)?$/, ''));
  const own = tests.find((path) => subjectOf(path) === name && (posix.dirname(path) === (dir || '.') || serves(path)));
  if (own) return { path: own, sample: undefined };

  const pattern = sample && posix.parse(sample).name;
  const at = pattern?.startsWith('test_') ? 'test_'.length : 0;
  const fileName = pattern
    ? pattern.slice(0, at) + name + pattern.slice(at + (subjectOf(sample) ?? '').length) + ext
    : usualName(name, ext);
  const mirrored = dir.replace(/(?<=^|\/)src\/main(?=\/)/, 'src/test');
  const folder = mirrored === dir && sample && serves(sample) ? posix.dirname(sample) : mirrored;
  return { path: posix.join(folder, fileName), sample };
}
