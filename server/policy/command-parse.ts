import { homedir } from 'node:os';
import type { Node, Parser } from '@vscode/tree-sitter-wasm';

export interface Word {
  /** With quotes and escapes removed. */
  text: string;
  /** Holds an unquoted `*` or `?`. */
  glob: boolean;
}

export interface SimpleCommand {
  words: Word[];
  /** The operator before it; a new line counts as `;`. */
  after: string;
  /** Files given with `<`. */
  inputs: Word[];
}

class NotUnderstood extends Error {}

const MAX_CHARS = 8000;
const OPERATORS = new Set(['&&', '||', '|', ';']);
/** Control characters, odd spaces and continued lines, which the grammar and bash may read differently. */
const AMBIGUOUS = /[^\P{C}\t\n]|[^\S \t\n]|\\\s|\\$/u;

function need(condition: unknown): asserts condition {
  if (!condition) throw new NotUnderstood();
}

const childrenOf = (node: Node) => node.children.filter((child) => child !== null);

/** Reads a word from its source, so that no quirk of the grammar can hide an expansion inside it. */
function readWord(node: Node): Word {
  const isLiteral = (part: Node): boolean =>
    ['command_name', 'word', 'number', 'raw_string', 'string', 'string_content', 'concatenation', '"', '$'].includes(
      part.type,
    ) && childrenOf(part).every(isLiteral);
  need(isLiteral(node));
  const piece = /'([^']*)'|"((?:[^"\\$`]|\\.|\$(?="))*)"|\\(.)|([^\s'"\\$`{}[\]()<>|&;!#]+)/y;
  let text = '';
  let bare = '';
  let quoted = '';
  while (piece.lastIndex < node.text.length) {
    const match = piece.exec(node.text);
    need(match);
    const literal = match[1] ?? match[2]?.replace(/\\([\\"$`])/g, '$1') ?? match[3] ?? '';
    quoted += literal;
    bare += match[4] ?? '';
    text += match[4] ?? literal;
  }
  const glob = /[*?]/.test(bare);
  need(!(glob && /[*?]/.test(quoted)) && !/[=:]~/.test(bare));
  if (!node.text.startsWith('~')) return { text, glob };
  need(/^~(\/|$)/.test(node.text));
  return { text: homedir() + text.slice(1), glob };
}

class ScriptReader {
  readonly commands: SimpleCommand[] = [];
  private operator = ';';
  private position = 0;

  constructor(private readonly source: string) {}

  read(node: Node): void {
    if (node.type === 'command') this.readCommand(node);
    else if (node.type === 'file_redirect') this.readRedirect(node);
    else if (OPERATORS.has(node.type)) {
      need(/^[ \t]*$/.test(this.consume(node)));
      this.operator = node.type;
    } else {
      need(['program', 'list', 'pipeline', 'redirected_statement'].includes(node.type));
      for (const child of childrenOf(node)) this.read(child);
    }
  }

  finish(): SimpleCommand[] {
    need(this.commands.length > 0 && !this.source.slice(this.position).trim());
    return this.commands;
  }

  private readCommand(node: Node): void {
    const [name, ...rest] = childrenOf(node);
    need(name?.type === 'command_name' && !name.text.includes('='));
    const gap = this.consume(name);
    need(!gap.trim() && (this.operator || gap.includes('\n')));
    const command: SimpleCommand = { words: [readWord(name)], after: this.operator || ';', inputs: [] };
    this.commands.push(command);
    this.operator = '';
    for (const child of rest) {
      need(/^[ \t]+$/.test(this.consume(child)));
      command.words.push(readWord(child));
    }
  }

  private readRedirect(node: Node): void {
    const command = this.commands.at(-1);
    need(command && !this.operator && /^[ \t]+$/.test(this.consume(node)));
    if (/^([12]?>&[12]|([12&]?>>?)[ \t]*\/dev\/null)$/.test(node.text)) return;
    // The grammar gives the words after a redirection to it, where bash gives them to the command.
    const [operator, file, ...more] = childrenOf(node);
    need(operator?.type === '<' && file && more.length === 0 && !node.text.includes('\n'));
    const input = readWord(file);
    // bash opens /dev/tcp/host/port as a connection.
    need(!input.text.startsWith('/dev/'));
    command.inputs.push(input);
  }

  /** Moves past a node and returns the source that lay before it. */
  private consume(node: Node): string {
    const gap = this.source.slice(this.position, node.startIndex);
    this.position = node.endIndex;
    return gap;
  }
}

/**
 * The commands of a script made only of literal words, `&&`, `||`, `;`, pipes and redirections that write no
 * file. Anything else is not understood, and gives undefined.
 */
export function parseScript(parser: Parser, source: string): SimpleCommand[] | undefined {
  const tree = source.length > MAX_CHARS || AMBIGUOUS.test(source) ? null : parser.parse(source);
  try {
    need(tree && !tree.rootNode.hasError);
    const reader = new ScriptReader(source);
    reader.read(tree.rootNode);
    return reader.finish();
  } catch (error) {
    if (error instanceof NotUnderstood) return undefined;
    throw error;
  } finally {
    tree?.delete();
  }
}
