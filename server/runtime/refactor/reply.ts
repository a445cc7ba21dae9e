// Takes the code out of a model's reply, and leaves its fences, reasoning and remarks behind.
import { extname } from 'node:path';
import { KnackError } from '../../config/errors.ts';
import { toPlain } from '../../workspace/text.ts';

export interface ReplyCode {
  /** Undefined if the reply has only `edits`. */
  code: string | undefined;
  /** The code came with no fence, so it may be prose after all. */
  isBare: boolean;
  /** Changes elsewhere in the file. */
  edits: { search: string; replace: string }[];
}

/** What the reply is about. */
interface Subject {
  name: string;
  file: string;
  selected: string;
  isProse: boolean;
}

interface Block {
  language: string;
  code: string;
}

const REASONING_TAGS = ['think', 'thinking', 'thought', 'reasoning'];
const EDIT = /^<{5,9} ?SEARCH *\n([\s\S]*?)^={5,9} *\n([\s\S]*?)^>{5,9} ?REPLACE *$\n?/gm;
const EDIT_MARK = /^(<{5,9} ?SEARCH|>{5,9} ?REPLACE) *$/m;
const FENCE = /^( {0,3})(`{3,}|~{3,})[ \t]*([^`\s]*)[^`]*$/;
/** Blocks that go with an explanation. */
const SHELLS = ['sh', 'bash', 'shell', 'zsh'];
const ASIDES = [...SHELLS, 'console', 'diff'];
const MARKDOWN_LINE = /```|^\*\*.+\*\*:?$/;
const OPENING = /^(sure|certainly|of course|okay|here('s|’s| is| are)|below is)\b/i;
const REFUSAL = /^(sorry|unfortunately|I('m|’m| am| can|['’]d| need| do| could))/i;
const SENTENCE = /^\p{Lu}[\p{L}'’]*,? \S+ [^{};=]*[.:!?]$/u;
const QUOTED_CHARS = 300;

export const unusable = (why: string) => new KnackError('failed', `${why}, so nothing was changed. Try again.`);

export function noCode(reply: string): KnackError {
  const words = reply.replace(/\s+/g, ' ').trim().slice(0, QUOTED_CHARS);
  return words
    ? new KnackError('failed', `Nothing was changed. The model said: ${words}`)
    : unusable('The model gave no code');
}

/** A tag that the file itself has is code. */
function withoutTags(reply: string, file: string): string {
  let text = reply;
  for (const tag of REASONING_TAGS.filter((name) => !file.includes(`<${name}>`))) {
    const opening = `(?:^[ \\t]*<${tag}>|<${tag}>$)`;
    text = text.replace(new RegExp(`${opening}[\\s\\S]*?</${tag}>\\n*`, 'gm'), '');
    if (new RegExp(opening, 'm').test(text)) throw unusable('The model did not finish thinking');
    // Some chat templates open the tag themselves.
    if (!file.includes(`</${tag}>`)) text = text.replace(new RegExp(`^[\\s\\S]*</${tag}>$`, 'm'), '');
  }
  return file.includes('<selection>') ? text : text.replace(/<\/?selection>/g, '');
}

function fencedBlocks(text: string): Block[] {
  const blocks = [];
  let open: { fence: string; indent: string; language: string; lines: string[]; depth: number } | undefined;
  for (const line of text.split('\n')) {
    const [, indent = '', fence = '', language = ''] = line.match(FENCE) ?? [];
    if (!open) {
      if (fence) open = { fence, indent, language: language.toLowerCase(), lines: [], depth: 1 };
      continue;
    }
    // Markdown inside the block has fences of its own, which open with a language.
    if (fence.startsWith(open.fence) && indent.length <= open.indent.length) open.depth += language ? 1 : -1;
    if (open.depth > 0) {
      open.lines.push(line);
      continue;
    }
    blocks.push({ language: open.language, code: open.lines.join('\n') });
    open = undefined;
  }
  if (open) throw unusable("The model's reply ends in the middle of its code");
  return blocks;
}

function isAside(language: string, name: string): boolean {
  const extension = extname(name).slice(1).toLowerCase();
  if (SHELLS.includes(extension) || extension === '') return !SHELLS.includes(language);
  return ASIDES.includes(language) && !['diff', 'patch'].includes(extension);
}

/** Blocks that quote the old code, or show a command or its output, are not the answer. */
function chooseBlock(reply: string, { name, selected, isProse }: Subject): string | undefined {
  let left = fencedBlocks(reply);
  const tests: ((block: Block) => boolean)[] = [
    ({ code }) => code.trim() !== '',
    ({ code }) => code.trim() !== selected.trim(),
    ({ language }) => !isAside(language, name) && language !== 'text',
  ];
  for (const test of tests) if (left.some(test)) left = left.filter(test);
  if (new Set(left.map(({ code }) => code)).size > 1) throw unusable('The model gave several versions of the code');
  const [block] = left;
  if (block && !isProse && ASIDES.includes(block.language) && isAside(block.language, name)) throw noCode(reply);
  return block?.code;
}

/** In a file of prose, only a greeting tells a remark from the text. */
function withoutRemarks(reply: string, file: string, isProse: boolean): string {
  const isRemark = (line: string) =>
    !file.includes(line) &&
    (isProse ? OPENING.test(line) && line.endsWith(':') : OPENING.test(line) || SENTENCE.test(line));
  const lines = reply.trimEnd().split('\n');
  const first = lines.findIndex((line) => line.trim() && !isRemark(line));
  const last = lines.findIndex((line, index) => index > first && !lines[index - 1]?.trim() && line && isRemark(line));
  if (first < 0 || (REFUSAL.test(reply.trim()) && !REFUSAL.test(file.trim()))) throw noCode(reply);
  const code = lines.slice(first, last < 0 ? undefined : last);
  if (!isProse && code.some((line) => MARKDOWN_LINE.test(line) && !file.includes(line.trim()))) throw noCode(reply);
  return code.join('\n');
}

/** Throws if the reply holds no usable code. */
export function readReply(reply: string, about: Subject): ReplyCode {
  const whole = withoutTags(toPlain(reply), about.file);
  const edits = [...whole.matchAll(EDIT)].map(([, search = '', replace = '']) => ({ search, replace }));
  const rest = whole.replace(EDIT, '');
  if (EDIT_MARK.test(rest)) throw unusable("The model's reply ends in the middle of an edit");
  const code = chooseBlock(rest, about);
  if (edits.length > 0) return { code: code?.trim() ? code : undefined, isBare: false, edits };
  // An empty block deletes the selection, unless words around it may mean something else.
  if (code?.trim() === '' && rest.split('\n').some((line) => line.trim() && !FENCE.test(line))) throw noCode(rest);
  if (code !== undefined) return { code, isBare: false, edits };
  const span = about.isProse ? undefined : rest.trim().match(/^(`{1,2})([^`\n]+)\1$/);
  // A template string is no code span.
  const isSpan = span && !rest.includes('${') && !about.selected.trim().startsWith('`');
  return { code: isSpan ? span[2] : withoutRemarks(rest, about.file, about.isProse), isBare: true, edits };
}
