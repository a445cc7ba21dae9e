// A transcript's messages with what compaction must know of them. An entry keeps its whole text, and is cut when shown.
import { estimateMessages, estimateTokens } from '../models/tokens.ts';
import type { Message } from '../models/types.ts';
import { withoutNoteTags } from '../policy/own-tags.ts';
import type { Cut, Limits, Part, SessionEvent } from '../store/events.ts';
import { clip, SMALLEST_CLIP } from './clip.ts';

export interface Note extends Omit<Extract<SessionEvent, { type: 'note' }>, 'type'> {
  /** What the user typed, if the note brings a message sent in mid-turn. */
  steering?: string;
}

export interface Entry {
  message: Message;
  /** Kept apart from the message, so that no cut loses one and no output can pass for one. */
  notes: Note[];
  limits?: Limits;
  /** For a tool result. */
  failed?: boolean;
  /** For the message that opens a summary: what the user typed in the turns that it replaces. */
  earlierWords?: string[];
  /** For a summary: its text without the plan and the files, which each summary lists afresh. */
  summary?: string;
}

const OUTPUT_ADVICE = 'Ask for a smaller part if you need it.';

export const isRequest = (entry: Entry) => entry.message.role === 'user' && !entry.earlierWords;
export const partsOf = ({ message }: Entry) => (message.role === 'user' ? message.parts : []);
export const typedIn = (parts: Part[]) => parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n');

const isRule = ({ mode, sources }: Note) => mode !== undefined || sources !== undefined;

function clipOutput(text: string, tokens = Infinity): string {
  return clip(text, tokens, tokens > SMALLEST_CLIP ? OUTPUT_ADVICE : '');
}

function clipParts(parts: Part[], { outputTokens, wordTokens = Infinity, images = Infinity }: Limits): Part[] {
  let imagesSeen = 0;
  return parts.map((part) => {
    if (part.type === 'text') return { ...part, text: clip(part.text, wordTokens) };
    if (part.type === 'file') return { ...part, text: part.text && clipOutput(part.text, outputTokens) };
    return ++imagesSeen > images ? { type: 'text', text: '[An image was dropped to fit the context window.]' } : part;
  });
}

function show({ message, notes, limits = {} }: Entry): Message {
  if (message.role === 'assistant') return message;
  const limitOf = (note: Note) => (isRule(note) ? limits.ruleTokens : limits.wordTokens) ?? Infinity;
  const told = notes.map((note) => `<note>\n${clip(withoutNoteTags(note.text), limitOf(note))}\n</note>`).join('\n');
  if (message.role === 'tool')
    return { ...message, text: clipOutput(message.text, limits.outputTokens) + (told && `\n\n${told}`) };
  const parts = clipParts(message.parts, limits);
  return { ...message, parts: told ? [...parts, { type: 'text', text: told }] : parts };
}

const shown = new WeakMap<Entry, Message>();

/** The entry as the model reads it. */
export function messageOf(entry: Entry): Message {
  const message = shown.get(entry) ?? show(entry);
  shown.set(entry, message);
  return message;
}

export const sizeOf = (entries: readonly Entry[]) => estimateMessages(entries.map(messageOf));

/** The present size of each tool result and attachment. */
export function outputSizes(entry: Entry): number[] {
  const { message, limits } = entry;
  const attached = partsOf(entry).flatMap((part) => (part.type === 'file' ? (part.text ?? []) : []));
  return sizesWithin(message.role === 'tool' ? [message.text] : attached, limits?.outputTokens);
}

/** The present size of each text that the user typed, and of each note that is no rule. */
export function wordSizes(entry: Entry): number[] {
  const typed = partsOf(entry).flatMap((part) => (part.type === 'text' ? part.text : []));
  const told = entry.notes.flatMap((note) => (isRule(note) ? [] : note.text));
  return sizesWithin([...typed, ...told], entry.limits?.wordTokens);
}

/** The present size of each note of the mode or of instruction files. */
export function ruleSizes({ notes, limits }: Entry): number[] {
  const rules = notes.flatMap((note) => (isRule(note) ? note.text : []));
  return sizesWithin(rules, limits?.ruleTokens);
}

const sizesWithin = (texts: string[], limit = Infinity) => texts.map((text) => Math.min(estimateTokens(text), limit));

const LIMITS = ['outputTokens', 'wordTokens', 'ruleTokens', 'images'] as const;

function tightened(entry: Entry, cut: Cut): Entry {
  const tighter = LIMITS.filter((key) => (cut[key] ?? Infinity) < (entry.limits?.[key] ?? Infinity));
  if (tighter.length === 0 || entry.message.role === 'assistant') return entry;
  return { ...entry, limits: { ...entry.limits, ...Object.fromEntries(tighter.map((key) => [key, cut[key]])) } };
}

/** Limits only ever tighten. */
export function withCuts(entries: readonly Entry[], cuts: Cut[]): Entry[] {
  return entries.map((entry, index) =>
    cuts.filter(({ from, to }) => from <= index && index < to).reduce(tightened, entry),
  );
}
