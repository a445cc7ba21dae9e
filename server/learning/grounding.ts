// Whether the commands, paths and addresses in a text occur in the work that it claims to come from.
import { segmentsOf, withoutAssignments } from './command-words.ts';
import { commandsIn } from './named-commands.ts';

export interface Ground {
  /** The commands that ran. */
  commands: string[];
  /** Everything else that happened: the user's words, paths, diffs and output. */
  record: string;
  /** What the user typed. */
  words: string;
  /** Whether the project has this path. */
  exists(path: string): boolean;
  /** The skill's own files. */
  ownFiles: string[];
}

const PLACEHOLDER = /^(\$\{?[\w@*]+\}?|\.\.\.|…)$|<\w[\w-]*>|\bpath\/to\//;
const IDLE = /^(cd|export|set|exit)$/;
const LOOPBACK = /^https?:\/\/(localhost|127\.0\.0\.1)([:/]|$)/;
const PATH =
  /(?<![\w:/@.-])(?:[.~]{0,2}\/)?(?:[\w.-]+\/)*[\w-]{2,}(?:\.[\w-]+)*\.(?:[cm]?[jt]sx?|json|ya?ml|toml|py|go|rs|java|sh|md|txt|cfg|ini|xml|sql|lock|pem|c|h|cpp|rb|php|css|html)\b|(?<![\w:/])(?:~|\.{1,2})?\/[\w.-]+(?:\/[\w.-]+)+/g;
const ADDRESS = /\b(?:https?|ftp|ssh):\/\/[^\s`'")>]*[\w/]/g;
/** They look like files. */
const PRODUCTS = /^(node|next|vue|nuxt|express|three|chart|d3)\.js$/i;

/** A command may leave out variables and arguments of the one that ran, and have placeholders. */
function matches(named: string[], ran: string[]): boolean {
  const [program, ...wanted] = withoutAssignments(named);
  const [ranProgram, ...given] = withoutAssignments(ran);
  const variables = named.slice(0, named.indexOf(program ?? ''));
  let position = 0;
  const follows = (word: string) => {
    position = given.indexOf(word, position) + 1;
    return position > 0;
  };
  return (
    program === ranProgram &&
    variables.every((variable) => ran.includes(variable) || PLACEHOLDER.test(variable)) &&
    wanted.every((word) => PLACEHOLDER.test(word) || follows(word))
  );
}

export const pathsIn = (text: string) =>
  [...new Set(text.replace(ADDRESS, '').match(PATH) ?? [])]
    .map((path) => path.replace(/^\.\/|\.$/g, ''))
    .filter((path) => !PRODUCTS.test(path) && !PLACEHOLDER.test(path));

/** The first thing in the text that the work does not bear out, if there is one. */
export function ungroundedIn(text: string, { commands, record, words, exists, ownFiles }: Ground): string | undefined {
  const ran = commands.flatMap(segmentsOf);
  const stated = words.replace(/["'`]/g, '');
  const isKnown = (named: string[]) =>
    (IDLE.test(named[0] ?? '') &&
      named
        .slice(1)
        .every((word) => !word.includes('=') || PLACEHOLDER.test(word) || ran.some((each) => each.includes(word)))) ||
    ran.some((each) => matches(named, each)) ||
    stated.includes(named.join(' ')) ||
    named.slice(0, 2).some((word) => ownFiles.includes(word.replace(/^\.\//, '')));
  const command = commandsIn(text, commands, record).find((named) => !isKnown(named));
  if (command) return `the command "${command.join(' ')}" was never run`;
  const everything = [record, words, ...commands, ...ownFiles].join('\n');
  const path = pathsIn(text).find((each) => !everything.includes(each) && !exists(each));
  return path ? `the path ${path} does not occur in the work` : unknownAddressIn(text, [words, ...commands]);
}

/** An address that only some output has named must not be kept as a place to go to. */
export function unknownAddressIn(text: string, sources: string[]): string | undefined {
  const address = text
    .match(ADDRESS)
    ?.find((each) => !LOOPBACK.test(each) && !sources.some((source) => source.includes(each)));
  return address && `the address ${address} was neither given by the user nor used`;
}
