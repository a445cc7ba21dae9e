// Tools work on plain text: no byte-order mark, and LF. This file takes a file's own form off and puts it back.
import { diffArrays } from 'diff';

const BOM = '\uFEFF';

export const toPlain = (raw: string) => raw.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
export const linesOf = (text: string) => (text ? text.split(/(?<=\n)/) : []);
export { sha256 as hashOf } from '../config/sha256.ts';

const hasMixedEndings = (raw: string) => raw.includes('\r\n') && /(?<!\r)\n/.test(raw);
export const hasOddEndings = (raw: string) => hasMixedEndings(raw) || /\r(?!\n)/.test(raw);

/** Whether an editor's text is just this file's, with its line endings made alike. */
export function isEvenedOut(buffer: string, raw: string): boolean {
  return [toPlain(raw), raw.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n')].some(
    (even) => even === buffer || even === toPlain(buffer),
  );
}

/** How many lines at the end are the same, after those at the start that are. */
function sharedTail(before: string[], after: string[]): number {
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before.at(-tail - 1) === after.at(-tail - 1)) tail++;
  return tail;
}

/** `plain` in the form of `original`. Where endings are mixed, each unchanged line keeps its own. */
export function inFormOf(original: string, plain: string): string {
  const bom = original.startsWith(BOM) ? BOM : '';
  if (!hasMixedEndings(original)) return bom + (original.includes('\r\n') ? plain.replaceAll('\n', '\r\n') : plain);

  const rawLines = linesOf(original.slice(bom.length));
  const [before, after] = [linesOf(toPlain(original)), linesOf(plain)];
  // The diff could take a new line for an equal one further down, and swap their endings.
  const tail = sharedTail(before, after);
  const withoutTail = (lines: string[]) => lines.slice(0, lines.length - tail);
  const result: string[] = [];
  let next = 0;
  let replaced: string[] = [];
  for (const { added, removed, value } of diffArrays(withoutTail(before), withoutTail(after))) {
    if (added) {
      const lines = value.map((line, index) => {
        const model = replaced[index] ?? rawLines[Math.max(next - 1, 0)];
        return model?.endsWith('\r\n') ? line.replace('\n', '\r\n') : line;
      });
      result.push(lines.join(''));
      continue;
    }
    const old = rawLines.slice(next, next + value.length);
    next += value.length;
    replaced = removed ? old : [];
    if (!removed) result.push(old.join(''));
  }
  return bom + result.join('') + rawLines.slice(next).join('');
}
