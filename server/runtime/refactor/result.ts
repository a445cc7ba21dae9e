// Works a reply's code into the file.
import { KnackError } from '../../config/errors.ts';
import { newMarker } from '../../policy/masking.ts';
import { languageOf } from '../../recipes/languages.ts';
import { newPlaceholder } from '../../workspace/placeholders.ts';
import { replaceText } from '../../workspace/replace.ts';
import { fitIndentation, fitKind } from './indentation.ts';
import type { MaskedText } from './masked-text.ts';
import { surroundings } from './prompt.ts';
import { noCode, type ReplyCode, readReply, unusable } from './reply.ts';
import { type RefactorTask, type Span, wholeLines, withoutInstruction } from './task.ts';

const PROSE_FILE = /\.(md|mdx|markdown|txt|rst|adoc|tex)$/i;
const COMMENTS_ONLY = /^(?:\s|(?:\/\/|#|--).*(?:\n|$)|\/\*(?:(?!\*\/)[\s\S])*\*\/)+$/;
const DOCSTRING_ONLY = /^\s*"""(?:(?!""")[\s\S])*"""\s*$/;

const linesIn = (text: string) => text.split('\n').flatMap((line) => line.trim() || []);

/** A model may give back more than it was asked for: the rest of the line, or all that it was shown. */
function extentOf(code: string, { text, span }: RefactorTask): Span {
  const isEchoed = ({ start, end }: Span, least: number) => {
    const before = text.slice(start, span.start).trim();
    const after = text.slice(span.end, end).trim();
    return before.length + after.length >= least && code.trim().startsWith(before) && code.trim().endsWith(after);
  };
  const shown = surroundings(text, span);
  const lines = wholeLines(text, span);
  // A lone bracket at its edge may well be the code's own.
  if (isEchoed(shown, 8))
    return { start: shown.start, end: shown.start + text.slice(shown.start, shown.end).trimEnd().length };
  const echoesSemicolon = text.slice(span.end, lines.end).trim() === ';' && code.trimEnd().endsWith(';');
  return isEchoed(lines, 3)
    ? lines
    : { start: span.start, end: span.end + (echoesSemicolon && text[span.end] === ';' ? 1 : 0) };
}

function replaced(task: RefactorTask, code: string): string {
  const { text, action, instruction } = task;
  const { start, end } = extentOf(code, task);
  const selected = text.slice(start, end);
  const lead = text.slice(wholeLines(text, { start, end }).start, start);
  const fitted = fitIndentation(withoutInstruction(code, instruction), selected, lead, text);
  if (action === 'document' && DOCSTRING_ONLY.test(code) && !DOCSTRING_ONLY.test(selected))
    throw unusable('The model left out the code that it documented');
  const isCommentAlone = action === 'document' && COMMENTS_ONLY.test(code) && !COMMENTS_ONLY.test(selected);
  const isLineGone = !fitted && !lead && text[end] === '\n';
  return (
    text.slice(0, start) + (isCommentAlone ? `${fitted}\n${selected}` : fitted) + text.slice(isLineGone ? end + 1 : end)
  );
}

/** A model that is asked for an addition may give the whole file with it. */
function appended(text: string, code: string, source: string): string {
  const addition = `${fitKind(code, text || source)
    .replace(/^\s*\n/, '')
    .trimEnd()}\n`;
  const given = new Set(linesIn(code));
  const isWhole = linesIn(text).every((line) => given.has(line));
  return isWhole ? addition : `${text.trimEnd()}\n\n${addition}`;
}

function withCode(text: string, code: string | undefined, task: RefactorTask): string {
  if (code === undefined) return text;
  return task.action === 'test' ? appended(text, code, task.text) : replaced(task, code);
}

function edited(text: string, edits: ReplyCode['edits']): string {
  try {
    return edits.reduce(
      (current, { search, replace }) =>
        search.trim() ? replaceText(current, search, replace, false).text : replace + current,
      text,
    );
  } catch {
    throw unusable('The model asked for a change to lines that the file does not have, or has twice');
  }
}

async function addsSyntaxErrors(name: string, before: string, after: string): Promise<boolean> {
  const language = languageOf(name);
  if (!language) return false;
  const { Tree } = await import('../../recipes/syntax.ts');
  return new Tree(language, after).errors().length > new Tree(language, before).errors().length;
}

/** The new text of `file`, which for tests is not the task's own. Throws if the reply cannot be trusted with it. */
export async function textAfter(reply: string, task: RefactorTask, name: string, file: MaskedText): Promise<string> {
  const { text } = file;
  const isProse = PROSE_FILE.test(name) || task.language === 'markdown';
  const read = readReply(reply, {
    name,
    file: text,
    selected: task.text.slice(task.span.start, task.span.end),
    isProse,
  });
  const code = read.code === undefined ? undefined : file.restore(read.code);
  const edits = read.edits.map(({ search, replace }) => ({
    search: file.restore(search),
    replace: file.restore(replace),
  }));
  if (code?.trim() === '' && ['test', 'document', 'extract'].includes(task.action)) throw noCode('');
  const after = edited(withCode(text, code, task), edits);

  const placeholder = newPlaceholder(text, after, isProse);
  if (placeholder) throw unusable(`The model wrote "${placeholder}" in the place of code`);
  const marker = newMarker(text, after);
  if (marker) throw unusable(`The model wrote ${marker}, which stands for a secret`);
  if (await addsSyntaxErrors(name, text, after))
    throw read.isBare ? noCode(read.code ?? '') : unusable("The model's code would add a syntax error");
  if (after === text) throw new KnackError('failed', 'The model found nothing to change.');
  return after;
}
