// /undo, /redo and /rewind.
import { KnackError } from '../../config/errors.ts';
import type { Direction } from '../../workspace/restore.ts';
import { lastUndoneAt, type Selection, Undo, type UndoOptions, type UndoReport } from '../changes/undo.ts';
import { describeUndo, noteOfUndo, type WaysOn } from '../changes/undo-report.ts';
import { codeSpan } from '../markdown.ts';
import { titleFor } from '../turn/title.ts';
import type { CommandContext } from './table.ts';

type UndoContext = Pick<CommandContext, 'session' | 'bench' | 'signal'>;

const SCOPES = ['both', 'files', 'conversation'];
const USAGE: Record<Direction, string> = {
  undo: 'Send `/undo` alone, with `skip` to leave out files that are in the way, or with `force` to take back the edits that are. `/rewind` goes further back.',
  redo: 'Send `/redo` alone, or with `skip` to leave out files that are in the way.',
};
const REWIND_USAGE =
  'Send `/rewind NUMBER` to preview going back to just before a message. Add `files` or `conversation` to rewind only that.';

const wordsOf = (argument: string) => argument.toLowerCase().split(/\s+/).filter(Boolean);
const undoIn = ({ session, bench, signal }: UndoContext) => new Undo(session.runtime, bench.workspace, signal);
const historyOf = ({ session }: UndoContext) => session.runtime.store.changes.ofSession(session.id);

const optionsIn = (words: string[], { session }: UndoContext): UndoOptions => ({
  skipConflicts: words.includes('skip'),
  force: words.includes('force'),
  heedsBranch: true,
  onProgress: (text) => session.log.announce({ type: 'notice', severity: 'info', text }),
});

function waysOn(command: string, { force }: UndoOptions): WaysOn {
  return force ? { skip: `${command} force skip` } : { skip: `${command} skip`, force: `${command} force` };
}

function tellModel({ session }: UndoContext, report: UndoReport): void {
  if (report.status === 'done' && report.files.length > 0)
    session.log.append({ type: 'note', text: noteOfUndo(report) });
}

export async function undoOrRedo(direction: Direction, argument: string, context: UndoContext): Promise<string> {
  const words = wordsOf(argument);
  if (!words.every((word) => word === 'skip' || (word === 'force' && direction === 'undo'))) return USAGE[direction];
  const { log } = context.session;
  const history = historyOf(context);
  const rewoundAt = direction === 'redo' ? (log.timeline().rewoundAt ?? -1) : -1;
  const undoneAt = lastUndoneAt(history);
  const undo = undoIn(context);
  const selection = await undo.select(direction, rewoundAt > undoneAt ? [] : history);
  const options = optionsIn(words, context);
  const report = await undo.run(selection, options);
  const text = describeUndo(report, direction === 'undo' ? waysOn('/undo', options) : { skip: '/redo skip' });
  if (rewoundAt < undoneAt || report.status === 'stopped') {
    tellModel(context, report);
    const hint =
      report.status === 'nothing' ? `\n\n\`knack ${direction}\` also reaches this project's other sessions.` : '';
    return text + hint;
  }
  log.append({ type: 'rewind_cancelled' });
  return `The conversation is back as it was before the rewind.${report.status === 'done' ? `\n\n${text}` : ''}`;
}

function messagesOf({ session }: UndoContext) {
  return session.log
    .timeline()
    .events.flatMap(({ id, event }) => (event.type === 'user' ? { id, title: codeSpan(titleFor(event.parts)) } : []));
}

function spanFrom(number: number, messages: { title: string }[]): string {
  const later = messages.length - number;
  return `message ${number} (${messages[number - 1]?.title})${later > 0 ? ` and the ${later} after it` : ''}`;
}

export async function previewRewind(
  number: number,
  scope: string,
  context: UndoContext,
  options: UndoOptions = {},
): Promise<string> {
  const messages = messagesOf(context);
  const message = messages[number - 1];
  if (!message) throw new KnackError('not_found', `This session has no message ${number}. Load it again.`);
  const report =
    scope === 'conversation' ? undefined : await rewindFiles(message.id, { ...options, preview: true }, context);
  const talk = scope === 'files' ? 'The conversation stays.' : `The model would forget ${spanFrom(number, messages)}.`;
  return `${talk}\n\n${describeRewind(report, number, scope, options)}`;
}

const confirmation = (number: number, scope: string) => `/rewind ${number} ${scope} confirm`;
const describeRewind = (report: UndoReport | undefined, number: number, scope: string, options: UndoOptions) =>
  report ? describeUndo(report, waysOn(confirmation(number, scope), options)) : 'Files stay as they are.';

export async function rewind(argument: string, context: UndoContext): Promise<string> {
  const { log } = context.session;
  const messages = messagesOf(context);
  if (messages.length === 0) return 'This session has no message to go back to.';
  const [word = '', ...rest] = wordsOf(argument);
  const number = Number(word);
  const message = /^\d+$/.test(word) ? messages[number - 1] : undefined;
  const [scope = 'both', ...extra] = rest.filter((word) => !['confirm', 'skip', 'force'].includes(word));
  if (!message || !SCOPES.includes(scope) || extra.length > 0) {
    const list = messages.map(({ title }, index) => `${index + 1}. ${title}`);
    return [...(argument ? [`Cannot rewind to ${codeSpan(argument)}.`, ''] : []), ...list, '', REWIND_USAGE].join('\n');
  }

  const options = { ...optionsIn(rest, context), at: Date.now() };
  if (!rest.includes('confirm')) {
    const command = [confirmation(number, scope), ...rest.filter((word) => word !== scope)].join(' ');
    return `${await previewRewind(number, scope, context, options)}\n\nSend \`${command}\` to go ahead.`;
  }
  const report = scope === 'conversation' ? undefined : await rewindFiles(message.id, options, context);
  const files = describeRewind(report, number, scope, options);
  if (report?.status === 'stopped') return files;
  if (report && scope === 'files') {
    tellModel(context, report);
    return files;
  }
  log.append({ type: 'rewind', to: message.id, undoneAt: options.at });
  context.bench.workspace.seen.clear();
  return `The model has forgotten ${spanFrom(number, messages)}. \`/redo\` cancels this.\n\n${files}`;
}

function rewindFiles(turn: number, options: UndoOptions, context: UndoContext): Promise<UndoReport> {
  const { changes } = context.session.runtime.store;
  const passed = historyOf(context).filter((change) => change.undoneAt === null && (change.turn ?? 0) >= turn);
  const withFiles = passed.filter(({ id }) => changes.entries(id).length > 0);
  const selection: Selection = { direction: 'undo', changes: withFiles, passed };
  return undoIn(context).run(selection, options);
}
