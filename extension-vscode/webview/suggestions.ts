// Completion of /commands and @mentions in the message box.
import { useEffect, useState } from 'preact/hooks';
import type { Attachment } from '../src/messages.ts';
import { call } from './host.ts';
import { state } from './state.ts';

export interface Suggestion {
  label: string;
  detail?: string;
  icon?: string;
  /** The text before the cursor, once it is taken. */
  text: string;
  attachment?: Attachment;
}

function commandsFor(typed: string): Suggestion[] {
  const query = typed.match(/^\/(\S*)$/)?.[1]?.toLowerCase();
  if (query === undefined) return [];
  const rank = (name: string) => Number(name !== query) + Number(!name.startsWith(query));
  return state.commands
    .filter(({ name }) => name.includes(query))
    .sort((a, b) => rank(a.name) - rank(b.name))
    .map(({ name, description }) => ({ label: `/${name}`, detail: description, text: `/${name} ` }));
}

/** `typed` is the text before the cursor. */
export function useSuggestions(typed: string): { suggestions: Suggestion[]; areStale: boolean } {
  const query = typed.match(/(?:^|\s)@(\S*)$/)?.[1];
  const [mentions, setMentions] = useState<{ query?: string; found: Attachment[] }>({ found: [] });
  useEffect(() => {
    let isCurrent = true;
    if (query === undefined) setMentions({ found: [] });
    else call('mentions', query).then((found) => isCurrent && setMentions({ query, found }), state.report);
    return () => {
      isCurrent = false;
    };
  }, [query]);
  if (query === undefined) return { suggestions: commandsFor(typed), areStale: false };
  const start = typed.slice(0, -query.length - 1);
  const suggestions = mentions.found.map((each) => ({ ...each, text: `${start}@${each.label} `, attachment: each }));
  return { suggestions, areStale: mentions.query !== query };
}
