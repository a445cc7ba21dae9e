// A refactoring that a language client asks for. Each is a session of its own, with one turn.
import { basename } from 'node:path';
import { diffArrays } from 'diff';
import type { AgentEvent } from '../../agent/log.ts';
import { KnackError } from '../../config/errors.ts';
import { newCallId } from '../../models/tool-calls.ts';
import { isSecretPath } from '../../policy/secret-files.ts';
import type { Target } from '../../policy/territory.ts';
import { fileDiff } from '../../workspace/diffs.ts';
import { linesOf } from '../../workspace/text.ts';
import type { Desk } from '../desk.ts';
import { MaskedText } from '../refactor/masked-text.ts';
import { type Refactored, refactor } from '../refactor/refactoring.ts';
import { fragmentOf, type RefactorTask, requestOf, settleTask } from '../refactor/task.ts';
import type { Runtime } from '../runtime.ts';
import { Session } from '../session.ts';
import { endFailedTurn } from '../turn/failed-turn.ts';
import { ModelConnection } from '../turn/model-connection.ts';
import { titleFor } from '../turn/title.ts';
import type { Workbench } from '../workbench.ts';
import type { EditorFile, FileEdit } from './editor.ts';
import { type InlineFiles, type OpenFile, unopenedFile } from './files.ts';

const MAX_DIFF_LINES = 2000;

export type InlineRequest = Pick<RefactorTask, 'action' | 'instruction' | 'problems' | 'span'> & {
  /** The version that the offsets belong to. */
  file: EditorFile;
};

export interface InlineProposal {
  /** Its session's. */
  id: string;
  title: string;
  /** Of the file to change. */
  name: string;
  edit: FileEdit;
  after: string;
  recordVerdict(isKept: boolean): void;
}

export interface InlineContext {
  runtime: Runtime;
  desk: Desk;
  files: InlineFiles;
  hasNoFolder: boolean;
  signal: AbortSignal;
  onEvent(event: AgentEvent): void;
}

/** Whole lines, and only those that differ, so that the cursor and marks elsewhere stay put. */
function splicesBetween(before: string, after: string): FileEdit['splices'] {
  const parts = diffArrays(linesOf(before), linesOf(after), { maxEditLength: MAX_DIFF_LINES });
  if (!parts) return [{ start: 0, end: before.length, replacement: after }];
  const splices: FileEdit['splices'] = [];
  let offset = 0;
  for (const { added, removed, value } of parts) {
    const text = value.join('');
    const start = offset;
    if (!added) offset += text.length;
    if (!added && !removed) continue;
    const joined = splices.at(-1)?.end === start ? splices.pop() : undefined;
    splices.push({
      start: joined?.start ?? start,
      end: offset,
      replacement: (joined?.replacement ?? '') + (added ? text : ''),
    });
  }
  return splices;
}

/** Having a file open and selecting in it is leave to read it, wherever it is, unless it may hold secrets. */
async function clearToRead({ file, target }: OpenFile, bench: Workbench, signal: AbortSignal): Promise<void> {
  // Text with no file, such as an old version from git, may still have a telling name.
  const address = file.uri.replace(/[?#].*/s, '');
  const named = target ?? { path: address, real: address };
  if (isSecretPath(named.path) || (target && bench.territory.isSecret(target.real))) {
    await bench.callerFor(`Send ${basename(named.path)} to the model`, signal).permit({ kind: 'read', target: named });
    bench.secrets.learnFiles([named.real]);
  }
  bench.learnSecrets();
}

function editFor({ target, name, before, after }: Refactored, source: OpenFile, files: InlineFiles): FileEdit {
  const isOwn = !target || target === source.target;
  const file = isOwn ? files.find(source.file.uri)?.file : files.current(target);
  if ((file?.text ?? null) !== before)
    throw new KnackError('failed', `${name} changed while the model worked, so nothing was changed. Ask again.`);
  const splices = splicesBetween(before ?? '', after);
  if (file || !target) return { file: file ?? source.file, splices };
  // A new file ends its lines as the one that it tests.
  const endings = splices.map((each) => ({
    ...each,
    replacement: source.file.raw.includes('\r\n') ? each.replacement.replaceAll('\n', '\r\n') : each.replacement,
  }));
  return { file: unopenedFile(target, ''), isNew: true, splices: endings };
}

function proposalOf(session: Session, title: string, result: Refactored, edit: FileEdit, { secrets }: Workbench) {
  const { log, id } = session;
  const path = result.target?.path ?? edit.file.uri;
  const diff = fileDiff(path, result.before && secrets.mask(result.before), secrets.mask(result.after));
  const call = newCallId();
  const card = { title: `Edit ${result.name}`, kind: 'edit' as const, locations: result.target ? [{ path }] : [] };
  log.append({ type: 'tool_call', id: call, name: 'refactor', input: { path }, card });
  log.append({ type: 'tool_result', id: call, ok: true, output: `Proposed an edit of ${result.name}.`, diffs: [diff] });
  const recordVerdict = (kept: boolean) => {
    try {
      log.record({ type: 'verdict', path, kept, before: diff.before ?? '', after: diff.after });
    } catch (error) {
      // The session may have been deleted since.
      if (!(error instanceof KnackError)) throw error;
    }
  };
  return { id, title, name: result.name, edit, after: result.after, recordVerdict };
}

/** The edit fits the editor's text as it is when this resolves. */
export async function proposeInline(
  { file, ...request }: InlineRequest,
  context: InlineContext,
): Promise<InlineProposal> {
  const { runtime, desk, files, hasNoFolder, signal, onEvent } = context;
  const { bench } = desk;
  const source = files.get(file.uri);
  const { target } = source;
  const name = target ? bench.workspace.displayReal(target.real) : file.uri.replace(/^untitled:/, '');
  const task = settleTask({ ...request, target, name, language: file.language, text: file.text });
  await desk.rereadSettings();
  const session = await Session.create(runtime, bench.workspace.project.cwd, () => ({ onEvent }));
  await clearToRead(source, bench, signal);

  const { log } = session;
  const words = { type: 'text' as const, text: bench.secrets.mask(requestOf(task)) };
  const selected = new MaskedText(task.text, bench.secrets).show(task.span);
  const parts = [
    words,
    { type: 'file' as const, uri: file.uri + fragmentOf(task), name: name + fragmentOf(task), text: selected },
  ];
  const lock = runtime.lockSession(session.id);
  try {
    log.append({ type: 'user', parts });
    log.append({ type: 'title', title: titleFor(parts) });
    const read = async (other: Target) => files.current(other)?.text ?? null;
    const connection = new ModelConnection(session);
    const result = await refactor(task, { session, bench, connection, hasNoFolder, signal, read });
    signal.throwIfAborted();
    const proposal = proposalOf(session, titleFor([words]), result, editFor(result, source, files), bench);
    log.endTurn('done');
    return proposal;
  } catch (error) {
    endFailedTurn(log, error, signal);
    throw error;
  } finally {
    lock.release();
  }
}
