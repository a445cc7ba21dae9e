// Finds the project's scripts that a hook's command names, so that trust can be bound to them.
import { statSync } from 'node:fs';
import { extname, join, relative, resolve } from 'node:path';
import type { HookOrigin } from '../../config/hooks-schema.ts';
import { isRecord, parseJson } from '../../config/validate.ts';
import { isInside, realPath } from '../../policy/paths.ts';
import { readIfExists } from '../../workspace/disk.ts';
import { hashOf, toPlain } from '../../workspace/text.ts';

const SCRIPT = /^(\.([cm]?[jt]sx?|py|rb|php|pl|lua|(ba|z)?sh|fish|awk|sed|jq|mk|ps1|cmd|bat|jar|go|java|exe))?$/i;
const OUTPUT_FILE = />+\s*("[^"]*"|'[^']*'|[^\s;&|()]+)/g;
const WORD = /(?:"[^"]*"|'[^']*'|\\.|[^\s;&|<>()`"'\\])+/g;
const OWN_FOLDER = /^\$(\{(KNACK_WORKSPACE|PWD)\}|(env:)?(KNACK_WORKSPACE|PWD)\b)/;
/** Programs that take their scripts from a file that the command does not spell out. */
const TASK_FILES: [RegExp, string[]][] = [
  [/^(npm|pnpm|yarn|bun|--run)$/, ['package.json']],
  [/^g?make$/, ['GNUmakefile', 'makefile', 'Makefile']],
  [/^just$/, ['justfile', 'Justfile', '.justfile']],
];

/** Reads the command both as the shell would and in pieces, as for `sh -c "./a; ./b"`. A word too many does no harm. */
function wordsOf(command: string): string[] {
  const inputs = command.replace(OUTPUT_FILE, ' ');
  const whole = (inputs.match(WORD) ?? []).map((word) => word.replace(/["']|\\(?= )/g, ''));
  const words = [...whole, ...inputs.split(/[\s;&|<>()`"'=]+/)].filter(Boolean);
  const implied = TASK_FILES.flatMap(([runner, files]) => (words.some((word) => runner.test(word)) ? files : []));
  // `python -m tools.guard` names tools/guard.py.
  const modules = words.filter((_, index) => words[index - 1] === '-m').map((name) => name.replaceAll('.', '/'));
  return [
    ...words.map((word) => word.replace(OWN_FOLDER, '.')),
    // What is left of `$(git rev-parse --show-toplevel)/guard.sh`.
    ...words.filter((word) => word.startsWith('/')).map((word) => `.${word}`),
    ...implied,
    ...modules.flatMap((module) => [`${module}.py`, `${module}/__main__.py`]),
  ];
}

function statOf(path: string) {
  try {
    return statSync(path);
  } catch {
    return undefined; // Most words are no path.
  }
}

/** Undefined for a data file, which may change freely. */
function digestOf(path: string): string | undefined {
  const stats = statOf(path);
  if (!stats?.isFile()) return undefined;
  const isPackage = path.endsWith('package.json');
  if (!isPackage && !SCRIPT.test(extname(path)) && !(stats.mode & 0o100)) return undefined;
  try {
    const bytes = readIfExists(realPath(path))?.bytes ?? '';
    const manifest = isPackage && parseJson(toPlain(bytes.toString()));
    return hashOf(isRecord(manifest) ? JSON.stringify(manifest.scripts ?? {}) : bytes);
  } catch {
    return `${stats.size} ${stats.mtimeMs}`; // Too large to read before each run.
  }
}

/** A line for each script, with its path and its hash, as they are now in the checkout at `repository`. */
export function namedScripts(
  command: string,
  { repository, folder, workspace }: Omit<HookOrigin, 'scripts'>,
): string[] {
  const words = wordsOf(command);
  const starts = [folder, workspace, '.'].map((each) => join(repository, each));
  const within = (folders: string[]) =>
    [...new Set(folders.flatMap((base) => words.map((word) => resolve(base, word))))].filter((path) =>
      isInside(repository, path),
    );
  // The command may `cd` to any folder that it names.
  const entered = within(starts).filter((path) => statOf(path)?.isDirectory());
  return within([...starts, ...entered])
    .flatMap((path) => {
      const digest = digestOf(path);
      return digest ? `${relative(repository, path)} ${digest}` : [];
    })
    .sort();
}
