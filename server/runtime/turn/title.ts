import type { Part } from '../../store/events.ts';

const TITLE_CHARS = 60;

/** What the user typed, and the names of the files attached. */
export function wordsOf(parts: Part[]): string {
  return parts.map((part) => (part.type === 'text' ? part.text : part.type === 'file' ? part.name : '')).join(' ');
}

export function titleFor(parts: Part[]): string {
  const line = wordsOf(parts)
    .slice(0, 1000)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  const chars = [...line];
  const start = chars.slice(0, TITLE_CHARS - 1).join('');
  return chars.length > TITLE_CHARS ? `${start.trimEnd()}…` : line || 'Image';
}
