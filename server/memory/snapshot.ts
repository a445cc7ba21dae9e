// The memories as a session's system prompt holds them.
import { findInjection } from '../policy/injection.ts';
import { type Drawer, fitting, textsOf } from './drawer.ts';
import type { Entry } from './entry.ts';
import { SEPARATOR, sizeOf } from './entry-file.ts';
import type { MemoryTarget } from './types.ts';

/** A file that a person has let grow is loaded up to this many times its limit. */
const OVERDRAFT = 2;
const BLOCK = /^<memory of="(user|memory|project)">\n(.*?)\n<\/memory>$/gms;

export interface Snapshot {
  blocks: string[];
  /** What was left out, for the user. */
  problems: string[];
}

/** A file may have been written by anything, so its entries are scanned whenever a model is to read them. */
export function safeEntries(drawer: Drawer, problems: string[]): Entry[] {
  return drawer
    .read((problem) => problems.push(`A memory was not loaded: ${problem}`))
    .filter(({ id, path, text }) => {
      const sign = findInjection(text)?.sign;
      if (sign) problems.push(`Entry ${id} of ${path} was not loaded: it looks like ${sign}. Reword or forget it.`);
      return !sign;
    });
}

function bodyOf(drawer: Drawer, problems: string[]): string {
  const entries = safeEntries(drawer, problems);
  const size = sizeOf(textsOf(entries));
  const room = drawer.limit * OVERDRAFT;
  if (size <= room) return textsOf(entries).join(SEPARATOR);
  problems.push(
    `${drawer.path} has ${size} characters for a limit of ${drawer.limit}, so only a part was loaded. Shorten it.`,
  );
  const kept = fitting(entries, room);
  // What room is left goes to the start of the rest, which may be one long text.
  const texts = textsOf([...kept, ...entries.filter((entry) => !kept.includes(entry))]);
  const characters = [...texts.join(SEPARATOR).slice(0, 2 * room)];
  return `${characters.slice(0, room).join('').replace(/\S*$/, '')}\n[Cut. recall finds the rest.]`;
}

export function takeSnapshot(drawers: Drawer[], mask: (text: string) => string): Snapshot {
  const problems: string[] = [];
  const blocks = drawers.flatMap((drawer) => {
    // An entry must not close its block, or open one that has more authority.
    const body = mask(bodyOf(drawer, problems)).replace(/<(?=\/?(memory|instructions|note)\b)/gi, '&lt;');
    return body ? `<memory of="${drawer.target}">\n${body}\n</memory>` : [];
  });
  return { blocks, problems };
}

/** Reads the memories back from a system prompt, where they follow the instruction files. */
export function memoriesIn(prompt: string): { target: MemoryTarget; text: string }[] {
  const tail = prompt.slice(prompt.lastIndexOf('</instructions>') + 1);
  return [...tail.matchAll(BLOCK)].map(([, target, text = '']) => ({ target: target as MemoryTarget, text }));
}
