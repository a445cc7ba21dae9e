// Which programs only read, and the options that would make them do more.
import type { Sweep } from './sweep.ts';

export interface Reading {
  /** False if its arguments are never opened as files. */
  opensFiles: boolean;
  /** Set if it reads the files below a folder. */
  sweep?: Sweep;
}

type Rule = (args: string[]) => Reading | undefined;

const FILES: Reading = { opensFiles: true };
const FOLDERS: Reading = { opensFiles: true, sweep: { links: false } };
const FOLDERS_AND_LINKS: Reading = { opensFiles: true, sweep: { links: true } };

const isOption = (arg: string) => arg.startsWith('-') && arg !== '-';

/** Also finds a letter inside a cluster (`-ro`), and a long option that is abbreviated (`--out=x`). */
function hasOption(args: string[], letters: string, names: string[] = []): boolean {
  return args.filter(isOption).some((arg) => {
    if (!arg.startsWith('--')) return [...letters].some((letter) => arg.includes(letter));
    const given = arg.slice(2).split('=')[0];
    return given && names.some((name) => name.startsWith(given));
  });
}

const noFiles: Rule = () => ({ opensFiles: false });
const without =
  (letters = '', names: string[] = [], reading = FILES): Rule =>
  (args) =>
    hasOption(args, letters, [...names, 'files0-from']) ? undefined : reading;
const onlyVersion: Rule = (args) => (args.join(' ') === '--version' ? { opensFiles: false } : undefined);

const grep: Rule = (args) => {
  if (hasOption(args, 'RSdD', ['dereference-recursive', 'directories', 'devices'])) return undefined;
  return hasOption(args, 'r', ['recursive']) ? FOLDERS : FILES;
};

const ripgrep: Rule = (args) => {
  if (hasOption(args, 'zL', ['pre', 'pre-glob', 'hostname-bin', 'search-zip', 'follow'])) return undefined;
  return args[0] === '--files' ? FILES : FOLDERS;
};

const FIND_TESTS = new Set(
  `name iname path ipath regex iregex type maxdepth mindepth not o a or and print print0 prune empty size mtime mmin
   newer depth quit`.split(/\s+/),
);
const find: Rule = (args) =>
  args.filter(isOption).every((arg) => FIND_TESTS.has(arg.slice(1)) || /^-\d+[ckMG]?$/.test(arg)) ? FILES : undefined;

const sed: Rule = ([flag, script = '', ...files]) =>
  flag === '-n' && /^(\d+|\$)(,(\d+|\$))?p$/.test(script) && !files.some(isOption) ? FILES : undefined;

/** A folder that an option names would be read without being swept. */
const diff = without('l', ['paginate', 'from-file', 'to-file'], FOLDERS_AND_LINKS);

/** A second operand is a file to write. */
const uniq: Rule = (args) => (args.slice(0, -1).every((arg) => /^-[cdui]+$/.test(arg)) ? FILES : undefined);

/** A filter can load any JSON file as a module, so one that does, or that lies in a file, is not understood. */
const jq: Rule = (args) =>
  args.some((arg) => /\b(import|include)\s*["#@]|\bmodulemeta\b/.test(arg))
    ? undefined
    : without('f', ['from-file', 'run-tests'])(args);

const GIT_READERS = new Set([
  'status',
  'log',
  'show',
  'blame',
  'shortlog',
  'rev-parse',
  'rev-list',
  'merge-base',
  'ls-files',
  'ls-tree',
]);
const GIT_RISKS = [
  'output',
  'ext-diff',
  'textconv',
  'show-signature',
  'no-index',
  'help',
  'remerge-diff',
  'diff-merges',
  'alternate-refs',
  'submodule',
  'recurse-submodules',
  'resolve-git-dir',
];
const GIT_LISTINGS =
  /^(branch( (-a|-r|-v|-vv|--all|--list|--show-current))*|tag( -l| --list)?|stash list|remote|--version)$/;

const git: Rule = (given) => {
  const [action = '', ...args] = given[0] === '--no-pager' ? given.slice(1) : given;
  if (GIT_LISTINGS.test([action, ...args].join(' ')) && ![action, ...args].some((arg) => arg.includes(' ')))
    return FILES;
  if (hasOption(args, '', GIT_RISKS)) return undefined;
  if (action === 'grep')
    // It reads a tracked file through a link that has taken its folder's place.
    return without('O', ['open-files-in-pager'], FOLDERS_AND_LINKS)(args);
  if (action === 'diff') return FOLDERS;
  return GIT_READERS.has(action) ? FILES : undefined;
};

const each = (programs: string, rule: Rule) => programs.split(' ').map((program): [string, Rule] => [program, rule]);

const RULES = new Map<string, Rule>([
  ...each('echo pwd true false sleep seq whoami uname which basename dirname tr', noFiles),
  ...each('cat head tail wc nl cut rev cmp comm stat realpath readlink', without()),
  ...each('ls du', without('L', ['dereference'])),
  ...each('grep egrep fgrep', grep),
  ...each('node python python3', onlyVersion),
  ['diff', diff],
  ['sort', without('oT', ['output', 'compress-program', 'temporary-directory'])],
  ['tree', without('oRl')],
  ['rg', ripgrep],
  ['find', find],
  ['sed', sed],
  ['jq', jq],
  ['uniq', uniq],
  ['git', git],
]);

/** How the command reads, or undefined if it is not known to only read. */
export function asReading([program = '', ...args]: string[]): Reading | undefined {
  return RULES.get(program)?.(args);
}
