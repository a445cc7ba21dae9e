import { shortened } from '../../config/shortened.ts';
import type { Gap } from '../../store/changes.ts';
import type { Conflict } from '../../workspace/restore.ts';
import { codeSpan, plainProse } from '../markdown.ts';
import type { FileOutcome, UndoReport } from './undo.ts';

/** The label of the change that carries out a rejection in review. */
export const REJECTION = 'Reject changes';

const FILES_SHOWN = 50;
const PLAIN_FILES_SHOWN = 10;
const SUBJECTS_SHOWN = 8;
const SUBJECT_CHARS = 80;

const ACTIONS: Record<FileOutcome['action'], string> = {
  restored: 'restored',
  merged: 'restored, with the later edits kept',
  deleted: 'deleted',
  recreated: 'recreated',
  unchanged: 'was that way already',
};

const FORCED = ', at the cost of the later edits in its way';
const OVERWRITTEN = '; its unsaved text replaces lines that were only on disk';

const GAPS: Record<Gap['kind'], string> = {
  untracked: 'What these commands did to untracked or ignored files, to git itself, or outside the project',
  no_repository: 'With no repository, what these commands did to any file that Knack had not written',
  unwatched: 'What these commands did, since they ran in the background, were cut off, or could not be watched',
  remote: 'What these commands did on the SSH host, apart from the files that came back',
  file: 'These files, which are links, too large, converted by git or inside .git',
  dropped: 'These changes, dropped to stay under undo.max_megabytes',
};

const brief = (text: string) => codeSpan(shortened(text, SUBJECT_CHARS));

const more = (rest: number) => `- and ${rest} more`;

function atMost(count: number, items: string[], ending: (rest: number) => string): string[] {
  return items.length > count ? [...items.slice(0, count), ending(items.length - count)] : items;
}

function describeGaps(gaps: Gap[]): string[] {
  const lines = Object.entries(GAPS).flatMap(([kind, words]) => {
    const subjects = [...new Set(gaps.filter((gap) => gap.kind === kind).map(({ subject }) => brief(subject)))];
    return subjects.length > 0
      ? `- ${words}: ${atMost(SUBJECTS_SHOWN, subjects, (rest) => `${rest} more`).join(', ')}`
      : [];
  });
  return lines.length > 0 ? ['', 'Not covered:', ...lines] : [];
}

function heading({ direction, status, changes, files, notCovered }: UndoReport): string {
  const what = changes.length === 1 ? `the change for ${brief(changes[0] ?? '')}` : `${changes.length} changes`;
  if (status === 'done' && files.length === 0 && notCovered.some(({ kind }) => kind === 'dropped'))
    return `Could not ${direction} ${what}.`;
  const headings = {
    nothing: `No change to ${direction}.`,
    previewed: `This would ${direction} ${what}:`,
    stopped: `Could not ${direction} ${what}, so nothing was written.`,
    done: `${direction === 'undo' ? 'Undid' : 'Redid'} ${what}:`,
  };
  return headings[status];
}

/** A change that no file holds counts as undone all the same, so the next undo would go past it. */
function describeAbsence({ direction, status, files, conflicts }: UndoReport): string | undefined {
  const isAbsent = files.length > 0 && conflicts.length === 0 && files.every(({ action }) => action === 'unchanged');
  if (direction !== 'undo' || status !== 'done' || !isAbsent) return undefined;
  const remedy = 'If it is on another branch or in a stash, return to that, then redo it and undo it again.';
  return `No file held it any more, so nothing was written. ${remedy}`;
}

/** What the user would send to leave the conflicts out, and, if that may help, to undo through them. */
export interface WaysOn {
  skip: string;
  force?: string;
}

function describeWaysOn({ skip, force }: WaysOn, conflicts: Conflict[]): string {
  const skipping = `Take that edit back and try again, or use \`${skip}\` to leave those files and do the rest.`;
  return force && conflicts.some(({ canForce }) => canForce)
    ? `${skipping} \`${force}\` takes such edits back too, as after a formatter, and keeps copies of them.`
    : skipping;
}

function describeSwitch({ switched, status, conflicts }: UndoReport, { skip }: WaysOn): string[] {
  if (!switched || status === 'done') return [];
  const where = `It was made on ${codeSpan(switched.from)}, and you are on ${codeSpan(switched.to)}.`;
  if (conflicts.length > 0) return ['', `${where} If the change is not on this branch, switch back first.`];
  return ['', `${where} No file here holds it. Switch back, or use \`${skip}\` to count it as undone.`];
}

function describeCopies({ copies, files }: UndoReport): string[] {
  if (!copies) return [];
  const redo = files.some(({ forced }) => forced) ? 'Redo returns the edits that were in the way. ' : '';
  return ['', `${redo}Copies of the files as they were are in ${codeSpan(copies)}.`];
}

function describeFile({ path, action, forced, overwritten, command }: FileOutcome): string {
  const cause = command ? ` (changed while ${brief(command)} ran)` : '';
  return `- ${codeSpan(path)}: ${ACTIONS[action]}${forced ? FORCED : ''}${overwritten ? OVERWRITTEN : ''}${cause}`;
}

/** A long list is cut where nothing but the expected happened, so that it does not bury the files to look at. */
function describeFiles(files: FileOutcome[]): string[] {
  const isPlain = ({ action, forced, overwritten, command }: FileOutcome) =>
    action === 'restored' && !forced && !overwritten && !command;
  const plain = files.filter(isPlain);
  const spared = plain.slice(PLAIN_FILES_SHOWN);
  if (spared.length < 2) return atMost(FILES_SHOWN, files.map(describeFile), more);
  const loses = ({ forced, overwritten }: FileOutcome) => Number(Boolean(forced || overwritten));
  const notable = files.filter((file) => !isPlain(file)).sort((a, b) => loses(b) - loses(a));
  return [
    ...atMost(FILES_SHOWN, notable.map(describeFile), more),
    ...plain.slice(0, PLAIN_FILES_SHOWN).map(describeFile),
    `- and ${spared.length} more restored, of ${files.length} files in all`,
  ];
}

/** Markdown. */
export function describeUndo(report: UndoReport, ways: WaysOn): string {
  const { status, files, conflicts, notCovered } = report;
  const clashes = conflicts.map(({ path, reason }) => `- ${codeSpan(path)}: ${plainProse(reason)}`);
  const absence = describeAbsence(report);
  const outcome = absence ? [absence] : describeFiles(files);
  return [
    heading(report),
    ...(status === 'stopped' ? [] : outcome),
    ...describeCopies(report),
    ...(clashes.length > 0
      ? ['', status === 'done' ? 'Left as they are:' : 'In the way:', ...atMost(FILES_SHOWN, clashes, more)]
      : []),
    ...describeSwitch(report, ways),
    ...(clashes.length > 0 && status !== 'done' ? ['', describeWaysOn(ways, conflicts)] : []),
    ...describeGaps(notCovered),
  ].join('\n');
}

/** What the model is told, so that it does not build on what is gone. */
export function noteOfUndo({ direction, files, changes, conflicts }: UndoReport): string {
  const paths = atMost(
    // A whole change needs no full list. Part of one does.
    conflicts.length > 0 ? FILES_SHOWN : PLAIN_FILES_SHOWN,
    files.map(({ path }) => path),
    (rest) => `${rest} more`,
  );
  const isRemoval = (direction === 'undo') !== changes.every((label) => label === REJECTION);
  return `The user ${isRemoval ? 'undid' : 'restored'} your changes to: ${paths.join(', ')}.`;
}
