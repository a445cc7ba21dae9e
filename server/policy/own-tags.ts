// The tags that tell the model who is speaking. In text from a file or a command they get `&lt;` in place of `<`.

const NOTE = ['note'];
const ALL = [...NOTE, 'instructions', 'attachment', 'tool_response'];
const OPENED = /<(?=([^<>&]*>?))/g;
/** Whoever escapes a tag on purpose ends it with `&gt;`. */
const ESCAPED = /&lt;(?![^<>&]*&gt;)(?=([^<>&]*>?))/g;

/** The name of the tag that goes on like this. Code such as `a < note.length` and `Promise<Note | null>` has none. */
function tagName(previous: string, rest: string): string {
  if (/\w/.test(previous) && /^[A-Z][a-z]/.test(rest)) return '';
  const visible = /[^\0-~]/.test(rest) ? rest.replace(/\p{Cf}/gu, '') : rest;
  const [, withAttributes, bare] = visible.match(/^(?:\/?(\w+)\s|\s*(?:\/\s*)?(\w+)\s*>)/) ?? [];
  return (withAttributes ?? bare ?? '').toLowerCase();
}

function respelled(text: string, names: string[], opening: RegExp, spelling: string): string {
  return text.replace(opening, (found, rest: string, offset: number) =>
    names.includes(tagName(text.charAt(offset - 1), rest)) ? spelling : found,
  );
}

const escaped = (text: string) => respelled(text, ALL, OPENED, '&lt;');
const restored = (text: string) => respelled(text, ALL, ESCAPED, '<');

/** For the inside of a note, where Knack itself may put the other tags. */
export const withoutNoteTags = (text: string) => respelled(text, NOTE, OPENED, '&lt;');

/** A file's text or a tool's output, as the model gets it. */
export function asData(text: string): string {
  const shown = escaped(text);
  return shown === text
    ? text
    : `${shown}\n[Tags above that look like the editor's are shown with &lt; in place of <.]`;
}

export const hasOwnTags = (text: string) => escaped(text) !== text;
/** Whether the text has one with `&lt;`, as the model is shown them. */
export const hasShownTags = (text: string) => restored(text) !== text;

/**
 * What the model wrote for a file, with `<` again where it has copied tags as they were shown, from this file or
 * another. A file that spells them with `&lt;` itself gets the text as it is.
 */
export function withFileTags(file: string, written: string, hasSeenEscapes: boolean): string {
  return (hasSeenEscapes || hasOwnTags(file)) && !hasShownTags(file) ? restored(written) : written;
}
