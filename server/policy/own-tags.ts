// The tags that tell the model who is speaking. In text from a file or a command they get `&lt;` in place of `<`.

const NOTE = ['note'];
const ALL = [...NOTE, 'instructions', 'attachment', 'tool_response'];
const OPENED = /<(?=([^<>&]*>?))/g;
const ESCAPED = /&lt;(?=([^<>&]*>?))/g;

/** The name of the tag that goes on like this. Code such as `a < note.length` and `List<Note>` has none. */
function tagName(previous: string, rest: string): string {
  if (/\w/.test(previous) && /^[A-Z][a-z]+>/.test(rest)) return '';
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

/** What the model wrote for a file, with `<` again if it has copied the file's tags as they were shown. */
export function withFileTags(file: string, ...written: string[]): string[] {
  const isAsShown = written.every((text) => escaped(text) === text) && written.some((text) => restored(text) !== text);
  return isAsShown && escaped(file) !== file && restored(file) === file ? written.map(restored) : written;
}
