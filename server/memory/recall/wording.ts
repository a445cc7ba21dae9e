// The text by which an event is found.
import { unescape as percentDecoded } from 'node:querystring';
import { isSecretPath } from '../../policy/secret-files.ts';
import type { FileDiff, Part, ToolResult } from '../../store/events.ts';
import type { CallEvent } from './event-log.ts';
import type { Kind } from './passage.ts';
import type { Place } from './places.ts';

export type Section = [kind: Kind, text: string];

/** Their results repeat what Knack has stored or said, and an index that fed on them would fill with echoes. */
const OWN_TOOLS = new Set(['recall', 'memory', 'skill', 'plan']);
const MAX_OUTPUT_CHARS = 50_000;
const MAX_CHANGE_CHARS = 4000;

export const isOwnTool = (name: string) => OWN_TOOLS.has(name.toLowerCase());

/** Keeps both ends, and cuts between words so that no half of a secret escapes masking. */
function bounded(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const head = text.slice(0, limit / 2);
  const tail = text.slice(-limit / 2);
  return `${head.slice(0, Math.max(head.lastIndexOf(' '), head.lastIndexOf('\n'), 0))}\n…\n${tail.replace(/^\S+/, '')}`;
}

/** An editor names a selection by a fragment, as in `secrets.yaml#L1:2`. */
function isSecretUri(uri: string): boolean {
  // Unlike decodeURIComponent, this does not throw on a stray `%`.
  return isSecretPath(uri) || isSecretPath(percentDecoded(uri.replace(/[?#].*/s, '')));
}

/** A copy of a note would outlive forgetting it. */
const isPrivate = (path: string, place: Place) => isSecretPath(path) || place.isNotePath(path);

export function messageSections(parts: Part[]): Section[] {
  const said = parts.flatMap((part) => (part.type === 'text' ? part.text : []));
  const files = parts.flatMap((part) => (part.type === 'file' ? part : []));
  const attached = files.flatMap(({ name, uri, text }) => (text && !isSecretUri(uri) ? `${name}\n${text}` : []));
  return [
    ['user', [...said, ...files.map(({ name }) => `(attached: ${name})`)].join('\n')],
    ['output', bounded(attached.join('\n'), MAX_OUTPUT_CHARS)],
  ];
}

/** The lines that only one side has. A true diff can take seconds on a large file, and finds no more words. */
export function changedLines({ path, before, after }: FileDiff, place: Place): string {
  if (isPrivate(path, place)) return '';
  const old = (before ?? '').split(/\r?\n/);
  const fresh = after.split(/\r?\n/);
  const only = (sign: string, lines: string[], other: Set<string>) =>
    lines.filter((line) => line.trim() && !other.has(line)).map((line) => `${sign} ${line.trim()}`);
  return bounded([...only('-', old, new Set(fresh)), ...only('+', fresh, new Set(old))].join('\n'), MAX_CHANGE_CHARS);
}

function outcomeOf({ refused, ok, exitCode }: ToolResult): string {
  if (refused) return 'refused';
  return ok ? 'ok' : `failed, exit ${exitCode ?? '?'}`;
}

export function resultSections({ name, card }: CallEvent, result: ToolResult, place: Place): Section[] {
  if (result.diffs?.length) {
    const changes = bounded(result.diffs.map((diff) => changedLines(diff, place)).join('\n'), MAX_CHANGE_CHARS);
    return [['action', `${card.title}\n${changes}`]];
  }
  if (isOwnTool(name)) return [];
  const title = bounded(card.title, MAX_CHANGE_CHARS);
  const isWithheld = card.locations.some(({ path }) => isPrivate(path, place));
  const output = isWithheld ? '' : bounded(result.output, MAX_OUTPUT_CHARS);
  if (card.kind !== 'execute') return [['output', `${title}\n${output}`]];
  return [
    ['action', `$ ${title} (${outcomeOf(result)})`],
    ['output', result.refused ? '' : output],
  ];
}
