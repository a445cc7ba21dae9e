// The code actions. Listing them calls no model.
import { type CodeAction, CodeActionKind, type CodeActionParams } from 'vscode-languageserver';
import { REFACTOR_COMMAND, type RefactorParams } from '../../protocol/inline.ts';
import type { EditorFile, HintOffer } from '../runtime/inline/editor.ts';
import { instructionIn, isCursor } from '../runtime/refactor/task.ts';
import { diagnosticOf, type LspClient, SOURCE } from './client.ts';
import { spanOf } from './positions.ts';

export const HINT_COMMANDS = {
  applied: 'knack.hint.applied',
  everywhere: 'knack.hint.everywhere',
  dismiss: 'knack.hint.dismiss',
} as const;

export const TITLES: Record<RefactorParams['action'], string> = {
  fix: 'fix this problem',
  simplify: 'simplify',
  extract: 'extract a function',
  document: 'document',
  test: 'add tests',
  instruct: 'refactor as I say…',
};

const { QuickFix, RefactorExtract, RefactorRewrite, Refactor } = CodeActionKind;
export const KINDS = {
  fix: QuickFix,
  simplify: RefactorRewrite,
  extract: RefactorExtract,
  document: RefactorRewrite,
  test: Refactor,
  instruct: RefactorRewrite,
};
const TITLE_CHARS = 80;

export function refactorActions(file: EditorFile, { range, context }: CodeActionParams, canAsk: boolean): CodeAction[] {
  function offer(action: RefactorParams['action'], more: Partial<RefactorParams> = {}): CodeAction {
    const words = more.instruction ?? TITLES[action];
    const title = `Knack: ${words.length > TITLE_CHARS ? `${[...words].slice(0, TITLE_CHARS - 1).join('')}…` : words}`;
    const params: RefactorParams = { uri: file.uri, version: file.version ?? undefined, range, action, ...more };
    return { title, kind: KINDS[action], command: { title, command: REFACTOR_COMMAND, arguments: [params] } };
  }

  const span = spanOf(file, range);
  const hasSelection = !isCursor(file.text, span) && file.text.slice(span.start, span.end).trim() !== '';
  const instruction = instructionIn(file.text, span);
  const problems = context.diagnostics.filter(({ source }) => source !== SOURCE);
  const diagnostics = problems.map(({ range: where, message }) => ({
    range: where,
    message: typeof message === 'string' ? message : message.value,
  }));
  const actions: CodeAction[] = [];
  if (problems.length > 0) actions.push({ ...offer('fix', { diagnostics }), diagnostics: problems });
  if (instruction) actions.push(offer('instruct', { instruction }));
  else if (hasSelection && canAsk) actions.push(offer('instruct'));
  if (hasSelection) actions.push(offer('simplify'), offer('extract'), offer('document'), offer('test'));
  return actions;
}

export function hintActions({ hint, here, inFile }: HintOffer, client: LspClient): CodeAction[] {
  const { file } = here;
  const diagnostic = diagnosticOf(file, hint);
  const argument = { uri: file.uri, skill: hint.skill, version: file.version, range: diagnostic.range };
  function offer(words: string, command: string): CodeAction {
    const title = `Knack: ${words} (${hint.skill})`;
    return { title, kind: QuickFix, diagnostics: [diagnostic], command: { title, command, arguments: [argument] } };
  }
  return [
    { ...offer('apply here', HINT_COMMANDS.applied), edit: client.workspaceEdit([here]), isPreferred: true },
    { ...offer('apply in this file', HINT_COMMANDS.applied), edit: client.workspaceEdit([inFile]) },
    offer('apply everywhere', HINT_COMMANDS.everywhere),
    offer('not here', HINT_COMMANDS.dismiss),
  ];
}

/** `only` names kinds, and each takes in those below it. */
export function isWanted({ kind = '' }: CodeAction, only: string[] | undefined): boolean {
  return !only || only.some((wanted) => !wanted || kind === wanted || kind.startsWith(`${wanted}.`));
}
