import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { visibleNamesIn } from '../config/listing.ts';
import type { SimpleCommand, Word } from './command-parse.ts';
import { joinAsGiven, realPath } from './paths.ts';
import { asReading, type Reading } from './read-only.ts';

/** One command of a script, with globs expanded. */
export interface Invocation {
  argv: string[];
  inputs: string[];
  /** Every folder that it may run in, since an earlier `cd` may have failed. */
  folders: string[];
  reading?: Reading;
  /** Its input is a pipe. */
  piped: boolean;
}

const MAX_MATCHES = 5000;
const MAX_FOLDERS = 16;

/** The word itself and at least every path that bash would put in its place. */
function expand({ text, glob }: Word, folder: string): string[] | undefined {
  if (!glob) return [text];
  if (text.split(/[*?]+/).length > 6) return undefined;
  let paths = [''];
  for (const segment of text.split('/')) {
    // In the C locale `?` is one byte of a character, so it is read as `*`.
    const pattern = new RegExp(`^${segment.replace(/[^\w*?]/g, '\\$&').replace(/[*?]+/g, '.*')}$`, 's');
    const matches = (name: string) => pattern.test(name) && (segment.startsWith('.') || !name.startsWith('.'));
    const matchesIn = (path: string) => ['.', '..', ...visibleNamesIn(joinAsGiven(folder, path))].filter(matches);
    paths = paths.flatMap((path) =>
      (/[*?]/.test(segment) ? matchesIn(path) : [segment]).map((name) => `${path}${name}/`),
    );
    if (paths.length > MAX_MATCHES) return undefined;
  }
  const found = paths.map((path) => path.slice(0, -1)).filter((path) => existsSync(joinAsGiven(folder, path)));
  // A file named like an option would be taken for one.
  return found.some((path) => path.startsWith('-')) ? undefined : [text, ...found];
}

function expandAll(words: Word[], folders: string[]): string[] | undefined {
  const expansions = words.map((word) => folders.map((folder) => expand(word, folder)));
  if (expansions.flat().includes(undefined)) return undefined;
  return expansions.flatMap((perFolder) => [...new Set(perFolder.flatMap((paths) => paths ?? []))]);
}

/** What each command would be given and where it would run, or undefined if that cannot be told. */
export function invocationsOf(commands: SimpleCommand[], cwd: string): Invocation[] | undefined {
  const invocations: Invocation[] = [];
  const visited = new Set([cwd]);
  let folders = [cwd];
  for (const [index, { words, after, inputs }] of commands.entries()) {
    if (after === ';' || after === '||') folders = [...visited];
    const argv = expandAll(words, folders);
    const files = expandAll(inputs, folders);
    if (!argv || !files || visited.size > MAX_FOLDERS) return undefined;
    const [program, target = ''] = argv;
    const reading = program === 'cd' ? { opensFiles: true } : asReading(argv);
    invocations.push({ argv, inputs: files, folders, reading, piped: after === '|' });
    if (program !== 'cd') continue;

    if (argv.length !== 2 || !target || target.startsWith('-')) return undefined;
    const entered = folders.flatMap((folder) => [resolve(folder, target), realPath(joinAsGiven(folder, target))]);
    const surelyRan = (after === ';' || after === '&&') && commands[index + 1]?.after === '&&';
    folders = [...new Set(surelyRan ? entered : [...folders, ...entered])];
    for (const folder of folders) visited.add(folder);
  }
  return invocations;
}

/** Every reading of an argument as a path: itself, the value of `--option=value`, the tail of `-fvalue`. */
export function pathsIn(arg: string): string[] {
  const value = arg.includes('=') ? [arg.slice(arg.indexOf('=') + 1)] : [];
  const letters = arg.match(/^-(\w{1,16})/)?.[1] ?? '';
  return [arg, ...value, ...[...letters].map((_, index) => arg.slice(index + 2))].filter(Boolean);
}
