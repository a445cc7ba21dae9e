// What a recipe has done or would do, in words.
import { counted } from '../../protocol/plural.ts';
import type { FileDiff } from '../store/events.ts';
import type { Found } from './recipe-search.ts';

export interface Application {
  paths: string[];
  /** The numbers of the groups to leave out. */
  skip: number[];
  isPreview: boolean;
  /** The user, not the model, chose what to leave out, so the recipe learns from it. */
  isByUser: boolean;
}

export interface Applied extends Omit<Found, 'sites'> {
  places: number;
  /** Real paths, with whole texts. */
  files: (FileDiff & { before: string })[];
  /** What the recipe has learned on the way. */
  lessons: string[];
}

const GROUPS_SHOWN = 20;
const SKIPPED_SHOWN = 20;

export function describeGroups(groups: Found['groups'], skip: number[] = []): string {
  const lines = groups.map(
    ({ label, count, example }, index) =>
      `${index + 1}. ${count} × ${label}, as at ${example}${skip.includes(index + 1) ? ' (left out)' : ''}`,
  );
  return [
    ...lines.slice(0, GROUPS_SHOWN),
    ...(lines.length > GROUPS_SHOWN ? [`and ${lines.length - GROUPS_SHOWN} more groups`] : []),
  ].join('\n');
}

/** One line for each reason. */
function describeSkipped(skipped: Found['skipped']): string[] {
  return [...new Set(skipped.map(({ reason }) => reason))].map((reason) => {
    const places = skipped.filter((each) => each.reason === reason).map(({ path, line }) => `${path}:${line}`);
    const more = places.length > SKIPPED_SHOWN ? ` and ${places.length - SKIPPED_SHOWN} more` : '';
    return `Skipped ${places.slice(0, SKIPPED_SHOWN).join(', ')}${more}: ${reason}`;
  });
}

export function describeApplied(
  { places, files, groups, skipped, lessons }: Applied,
  { isPreview, skip }: Application,
): string {
  const total = `${counted(places, 'place')} in ${counted(files.length, 'file')}`;
  return [
    groups.length === 0
      ? 'Nothing to rewrite.'
      : `${isPreview ? 'Would rewrite' : 'Rewrote'} ${total}:\n${describeGroups(groups, skip)}`,
    ...describeSkipped(skipped),
    ...lessons,
  ].join('\n');
}
