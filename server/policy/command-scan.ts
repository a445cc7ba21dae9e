// A best guess at every command in any script, for the deny list. What may run unasked is decided by a strict parse.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Node, Parser } from '@vscode/tree-sitter-wasm';

export interface Spotted {
  /** The program's bare name first. A redirection to a file is `['>', file]`. */
  argv: string[];
  /** Where it runs if every earlier `cd` worked. */
  folder: string;
}

const MAX_DEPTH = 4;
const WRAPPERS = /^(sudo|doas|env|command|builtin|exec|nice|ionice|nohup|setsid|stdbuf|time|timeout|xargs|busybox)$/;
/** Options of those wrappers that take a value. */
const TAKES_VALUE = /^-[ugCnsI]$/;
const SHELLS = /^((ba|da|z|k)?sh|su|powershell|pwsh|cmd)$/;

const bareName = (program: string) =>
  program
    .replace(/^.*[/\\]/, '')
    .replace(/\.(exe|com)$/i, '')
    .toLowerCase();

const QUOTING = /\$?'([^']*)'|\$?"((?:\\.|[^"\\])*)"?|\\\n|\\(.)/gs;

function unquoted(_whole: string, single?: string, double?: string, escaped?: string): string {
  return single ?? double?.replace(/\\\n|\\(["\\$`])/g, '$1') ?? escaped ?? '';
}

function wordOf({ text }: Node): string {
  return text
    .replace(QUOTING, unquoted)
    .replace(/^(~(?=\/|$)|\$HOME\b|\$\{HOME\b[^}]*\}|\$env:USERPROFILE|%USERPROFILE%)/i, () => homedir())
    .replace(/^(\$PWD\b|\$\{PWD\}|\$\(pwd\))/, '.');
}

/** The command, and after a wrapper such as `sudo` the one that it runs. */
function layersOf([program = '', ...args]: string[]): string[][] {
  const argv = [bareName(program), ...args];
  if (!WRAPPERS.test(bareName(program))) return [argv];
  const start = args.findIndex((arg, index) => !/^(-|\w+=|\d)/.test(arg) && !TAKES_VALUE.test(args[index - 1] ?? ''));
  return [argv, ...(start < 0 ? [] : layersOf(args.slice(start)))];
}

function innerScript([program = '', ...args]: string[]): string | undefined {
  if (program === 'eval') return args.join(' ');
  const flag = SHELLS.test(program) ? args.findIndex((arg) => /^(-\w*c|-command|\/c)$/i.test(arg)) : -1;
  return flag < 0 ? undefined : args.slice(flag + 1).join(' ');
}

function endOfSubshell({ type, endIndex, parent }: Node): number {
  if (type === 'subshell' || type.endsWith('_substitution')) return endIndex;
  return parent ? endOfSubshell(parent) : Infinity;
}

export function scanScript(parser: Parser, source: string, cwd: string, depth = 0): Spotted[] {
  const tree = parser.parse(source);
  const spotted: Spotted[] = [];
  /** Each `cd` so far, with the end of the subshell that it holds for. */
  const moves: { folder: string; until: number }[] = [];
  try {
    for (const node of tree?.rootNode.descendantsOfType(['command', 'file_redirect']) ?? []) {
      if (!node) continue;
      const folder = moves.findLast(({ until }) => node.startIndex < until)?.folder ?? cwd;
      const words = (field: string) => node.childrenForFieldName(field).flatMap((word) => (word ? wordOf(word) : []));
      if (node.type === 'file_redirect') {
        // The grammar gives a redirection the words after it, which are the command's.
        const [file = '', ...rest] = words('destination');
        spotted.findLast(({ argv }) => argv[0] !== '>')?.argv.push(...rest);
        if (node.text.includes('>')) spotted.push({ argv: ['>', file], folder });
        continue;
      }
      for (const argv of layersOf([...words('name'), ...words('argument')])) {
        const inner = depth < MAX_DEPTH ? innerScript(argv) : undefined;
        spotted.push({ argv, folder }, ...(inner ? scanScript(parser, inner, folder, depth + 1) : []));
        if (argv[0] === 'cd') moves.push({ folder: resolve(folder, argv[1] ?? homedir()), until: endOfSubshell(node) });
      }
    }
    // bash reads `$((a) )` and `((a) )` as subshells, where the grammar sees only broken arithmetic.
    if (tree?.rootNode.hasError && source.includes('(('))
      return [...spotted, ...scanScript(parser, source.replace(/\((?=\()/g, '( '), cwd, depth)];
    return spotted;
  } finally {
    tree?.delete();
  }
}
