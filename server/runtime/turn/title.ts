import type { Part } from '../../store/events.ts';

const TITLE_CHARS = 60;

function wordsIn(part: Part): string {
  if (part.type === 'text') return part.text;
  return part.type === 'file' ? part.name : '';
}

/** What the user typed, and the names of the files attached. */
export const wordsOf = (parts: Part[]) => parts.map(wordsIn).join(' ');

export const titleFor = (parts: Part[]) => asTitle(wordsOf(parts));

export function asTitle(text: string): string {
  const line = text
    .slice(0, 1000)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  const chars = [...line];
  const start = chars.slice(0, TITLE_CHARS - 1).join('');
  return chars.length > TITLE_CHARS ? `${start.trimEnd()}…` : line || 'Image';
}
