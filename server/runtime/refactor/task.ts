// What a refactoring is asked to do, and to which text. Texts are plain, and offsets are UTF-16 units.
import type { RefactorParams } from '../../../protocol/inline.ts';
import { KnackError } from '../../config/errors.ts';
import type { Target } from '../../policy/territory.ts';

export type Refactoring = RefactorParams['action'];

export interface Span {
  start: number;
  end: number;
}

export interface Problem extends Span {
  message: string;
}

export interface RefactorTask {
  action: Refactoring;
  instruction: string | undefined;
  problems: Problem[];
  /** Undefined for text that has no file yet. */
  target: Target | undefined;
  /** For the user and the model. */
  name: string;
  /** As the editor calls it, if it does. */
  language: string;
  text: string;
  span: Span;
  /** Other text that the user has attached. */
  references?: string[];
}

const MAX_SELECTION_CHARS = 60_000;
const INSTRUCTION_COMMENT =
  /(?:^[ \t]*|[ \t]+)(?:\/\/|#|--|;+|%|\{?\/\*|<!--)[ \t]*knack:[ \t]*(\S.*?)[ \t]*(?:\*\/\}?|-->)?[ \t]*$/im;

export const lineAt = (text: string, offset: number) => text.slice(0, offset).split('\n').length;

/** Without the last line's break. */
export function wholeLines(text: string, { start, end }: Span): Span {
  const lineEnd = text.indexOf('\n', end > start && text[end - 1] === '\n' ? end - 1 : end);
  return { start: start > 0 ? text.lastIndexOf('\n', start - 1) + 1 : 0, end: lineEnd < 0 ? text.length : lineEnd };
}

/** Helix has no cursor, only a selection of one character. */
export const isCursor = (text: string, { start, end }: Span) => [...text.slice(start, end).slice(0, 4)].length < 2;

/** What a `knack: …` comment on the selected lines asks for. */
export function instructionIn(text: string, span: Span): string | undefined {
  const { start, end } = wholeLines(text, span);
  return text.slice(start, end).match(INSTRUCTION_COMMENT)?.[1];
}

/** The comment has done its job once the instruction is carried out. */
export function withoutInstruction(code: string, instruction: string | undefined): string {
  const lines = code.split('\n').flatMap((line) => {
    if (!instruction || line.match(INSTRUCTION_COMMENT)?.[1] !== instruction) return line;
    return line.replace(INSTRUCTION_COMMENT, '') || [];
  });
  return lines.join('\n');
}

/** Leaves out the blank space around a selection, but takes in the indentation of a line that it covers from its start. */
function trimmed(text: string, span: Span): Span {
  const selected = text.slice(span.start, span.end);
  if (!selected.trim()) return wholeLines(text, { start: span.start, end: span.start });
  const start = span.end - selected.trimStart().length;
  const end = span.start + selected.trimEnd().length;
  const line = wholeLines(text, { start, end });
  return { start: text.slice(line.start, start).trim() ? start : line.start, end };
}

function spanToChange({ action, text, span, problems, instruction }: RefactorTask): Span {
  const covered = [span, ...(action === 'fix' ? problems : [])];
  const all = {
    start: Math.min(...covered.map(({ start }) => start)),
    end: Math.max(...covered.map(({ end }) => end)),
  };
  const takesLines = ['fix', 'document'].includes(action) || isCursor(text, span) || instructionIn(text, span);
  const chosen = trimmed(text, takesLines ? wholeLines(text, all) : span);
  const selected = text.slice(chosen.start, chosen.end);
  if (!selected.trim() || withoutInstruction(selected, instruction).trim()) return chosen;
  // A comment on a line of its own speaks of the paragraph below it.
  return { start: chosen.start, end: chosen.end + (text.slice(chosen.end).match(/^(\n[ \t]*\S.*)*/)?.[0].length ?? 0) };
}

/** Settles the instruction and the text to change. Throws if the task cannot be done. */
export function settleTask(given: RefactorTask): RefactorTask {
  const written = given.action === 'instruct' ? instructionIn(given.text, given.span) : undefined;
  const instruction = given.instruction?.trim() || written;
  if (given.action === 'instruct' && !instruction)
    throw new KnackError('invalid', 'There is no instruction. Give one, or put a comment "knack: …" in the selection.');
  const span = spanToChange({ ...given, instruction });
  if (given.action !== 'instruct' && !given.text.slice(span.start, span.end).trim())
    throw new KnackError('invalid', 'The selection is blank. Select some code first.');
  if (span.end - span.start > MAX_SELECTION_CHARS)
    throw new KnackError('invalid', 'The selection is over 60,000 characters. Select less, or ask in the chat.');
  return { ...given, instruction, span };
}

/** Such as `#L3:7`. */
export const fragmentOf = ({ text, span }: RefactorTask) => `#L${lineAt(text, span.start)}:${lineAt(text, span.end)}`;

const VERBS: Record<Refactoring, string> = {
  fix: 'Fix',
  simplify: 'Simplify',
  extract: 'Extract',
  document: 'Document',
  test: 'Add tests',
  instruct: 'Refactor',
};

/** The task in the user's words. */
export function requestOf({ action, instruction, problems }: RefactorTask): string {
  const detail = [instruction ?? [], problems.map(({ message }) => message)].flat().join('; ');
  return action === 'instruct' || !detail ? (instruction ?? VERBS[action]) : `${VERBS[action]}: ${detail}`;
}
