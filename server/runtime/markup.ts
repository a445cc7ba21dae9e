// How the answer of a command is put into words: as Markdown in a chat, or as plain text.
import { KnackError } from '../config/errors.ts';
import { codeBlock, codeSpan, plainProse } from './markdown.ts';

export interface Markup {
  heading(text: string): string;
  code(text: string): string;
  block(text: string): string;
  /** Keeps whatever the text holds from taking effect. */
  prose(text: string): string;
}

const asItIs = (text: string) => text;

export const AS_TEXT: Markup = { heading: asItIs, code: asItIs, block: asItIs, prose: asItIs };

export const AS_MARKDOWN: Markup = {
  heading: (text) => `**${text}**`,
  code: codeSpan,
  block: codeBlock,
  prose: plainProse,
};

/** A slash command answers a mistake in words, and not with a failed turn. */
export async function orMistake(answer: () => Promise<string>): Promise<string> {
  try {
    return await answer();
  } catch (error) {
    if (error instanceof KnackError) return plainProse(error.message);
    throw error;
  }
}

export const inChat = (act: () => { text: string } | Promise<{ text: string }>) =>
  orMistake(async () => (await act()).text);
