// The markup of the inbox and the schedules, whose answers also name commands.
import { codeSpan } from '../runtime/markdown.ts';
import { AS_MARKDOWN, AS_TEXT, type Markup } from '../runtime/markup.ts';
import { localTime } from '../store/usage.ts';

export interface Voice extends Markup {
  /** A command as the reader would give it, from words such as `cron list`. */
  command(words: string): string;
}

export interface Report {
  text: string;
  /** For `--json`. */
  data: object;
  failed?: boolean;
}

export const PLAIN: Voice = {
  ...AS_TEXT,
  command(words) {
    const profile = process.env.KNACK_PROFILE;
    return `\`knack ${profile ? `--profile ${profile} ` : ''}${words}\``;
  },
};

export const CHAT: Voice = {
  ...AS_MARKDOWN,
  command: (words) => codeSpan(`/${words}`),
};

/** On the user's clock, to the minute. */
export const shortTime = (time: number) => localTime(new Date(time)).slice(0, 16);
