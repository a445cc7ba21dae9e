// The tags that tell the model who is speaking. In text from a file or a command they get `&lt;` in place of `<`.

const UNSEEN = String.raw`\p{Cf}*`;
const GAP = String.raw`[\s\p{Cf}]{0,9}`;

/** What follows the `<` of such a tag. It spares code such as `a < note.length`, `<note-card>` and `List<Note>`. */
function tagRest(...names: string[]): string {
  const anyCase = (name: string) => [...name].map((letter) => `[${letter}${letter.toUpperCase()}]${UNSEEN}`).join('');
  const name = `(?:${names.map(anyCase).join('|')})`;
  return String.raw`(?!(?<=\w(?:<|&lt;))[A-Z][a-z]+>)(?=${UNSEEN}/?${UNSEEN}${name}\s|${GAP}/?${GAP}${name}${GAP}>)`;
}

const ANY_REST = tagRest('note', 'instructions', 'attachment', 'tool_response');
const NOTE = new RegExp(`<${tagRest('note')}`, 'gu');
const TAG = new RegExp(`<${ANY_REST}`, 'gu');
const ESCAPED = new RegExp(`&lt;${ANY_REST}`, 'gu');

/** For the inside of a note, where Knack itself may put the other tags. */
export const withoutNoteTags = (text: string) => text.replace(NOTE, '&lt;');

/** A file's text or a tool's output, as the model gets it. */
export function asData(text: string): string {
  const shown = text.replace(TAG, '&lt;');
  return shown === text
    ? text
    : `${shown}\n[Tags above that look like the editor's are shown with &lt; in place of <.]`;
}

/** What the model wrote for a file, with `<` again if it has copied the file's tags as they were shown. */
export function withFileTags(file: string, ...written: string[]): string[] {
  const hasTag = (text: string) => text.search(TAG) >= 0;
  const isCopied = hasTag(file) && file.search(ESCAPED) < 0 && !written.some(hasTag);
  return isCopied ? written.map((text) => text.replace(ESCAPED, '<')) : written;
}
