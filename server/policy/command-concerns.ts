import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Invocation, pathsIn } from './command-facts.ts';
import { joinAsGiven, realPath } from './paths.ts';
import { isSecretPath } from './secret-files.ts';
import { sweepConcern } from './sweep.ts';
import type { Territory } from './territory.ts';

/** A pattern such as `/api/` looks like a path, so only one that is there, or could be made, counts. */
function couldBeOpened(path: string, cannotBeMade: boolean): boolean {
  const folder = dirname(path);
  return existsSync(path) || (!cannotBeMade && dirname(folder) !== folder && existsSync(folder));
}

/** ripgrep turns to the folder after all if its input is redirected, or may hold its patterns. */
const searchesPipe = ({ argv, piped, inputs }: Invocation) =>
  argv[0] === 'rg' && piped && inputs.length === 0 && !argv.some((arg) => /^(-[^-]*f|--file(=|$))/.test(arg));

function sweptPaths(invocation: Invocation, folder: string): string[] {
  const [program, ...args] = invocation.argv;
  const operands = args.filter((arg) => !arg.startsWith('-'));
  const named = operands.map((arg) => joinAsGiven(folder, arg)).filter((path) => existsSync(path));
  // Given two folders outside a repository, git compares them file by file.
  if (program === 'git' && operands[0] === 'diff') return named.length > 1 ? named : [];
  if (program === 'diff' || searchesPipe(invocation)) return named;
  // With no path the search covers the working folder. The pattern, or an option's value, may pass for a path.
  const [beforeLast = '', last = ''] = args.slice(-2);
  const endsInPath = operands.length > 1 && ![beforeLast, last].some((arg) => arg.startsWith('-'));
  const hasValues = args.slice(0, -2).some((arg) => /^-([^-]*[^-rniIlLwEFHhcovsq]|-[^=]+$)/.test(arg));
  const surelyNamed = endsInPath && !hasValues && program !== 'git' && existsSync(joinAsGiven(folder, last));
  return surelyNamed ? named : [folder, ...named];
}

/** Why a command needs approval for the files that it names, if it does. A sandbox hides what a sweep would meet. */
export function pathConcern(invocation: Invocation, territory: Territory, isConfined: boolean): string | undefined {
  const { argv, inputs, folders, reading } = invocation;
  const args = reading?.opensFiles === false ? [] : argv.slice(1);
  // git also reads files that exist only in history, as in `HEAD:.env`.
  const inHistory = argv[0] === 'git' && args.find((arg) => isSecretPath(arg.replaceAll(':', '/')));
  if (inHistory) return `${inHistory} may hold secrets`;

  for (const folder of folders) {
    const paths = [...args.flatMap(pathsIn), ...inputs].map((path) => joinAsGiven(folder, path));
    for (const path of [folder, ...paths]) {
      if (path === '/dev/null' || !couldBeOpened(path, isConfined || reading !== undefined)) continue;
      const concern = territory.readConcern({ path, real: realPath(path) });
      if (concern) return concern;
    }
    if (!reading?.sweep) continue;
    const isSecret = (file: string) => !isConfined && territory.isSecret(file);
    const isForeign = (link: string) => territory.readConcern({ path: link, real: realPath(link) }) !== undefined;
    for (const path of sweptPaths(invocation, folder)) {
      const concern = sweepConcern(realPath(path), reading.sweep, { isSecret, isForeign });
      if (concern) return concern;
    }
  }
  return undefined;
}
