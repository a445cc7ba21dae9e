// What `knack inbox` and `/inbox` do.
import { counted } from '../../protocol/plural.ts';
import { KnackError } from '../config/errors.ts';
import type { InboxItem, InboxStore } from '../store/inbox.ts';
import { type Report, shortTime, type Voice } from './inbox-voice.ts';

const READ_AT_ONCE = 20;
const LISTED = 50;

const dataOf = (items: InboxItem[]) => ({
  items: items.map((item) => ({ ...item, at: new Date(item.at).toISOString() })),
});

export class InboxActions {
  constructor(
    private readonly inbox: InboxStore,
    private readonly voice: Voice,
  ) {}

  /** The oldest unread items, which then count as read. */
  read(): Report {
    const { command } = this.voice;
    const unread = this.inbox.unread();
    if (unread.length === 0)
      return { text: `Nothing is unread. ${command('inbox list')} shows earlier items.`, data: dataOf([]) };
    const { text, data } = this.open(unread.slice(0, READ_AT_ONCE));
    const left = unread.length - READ_AT_ONCE;
    return { text: left > 0 ? `${text}\n\n${left} more are unread: ${command('inbox')} shows the next.` : text, data };
  }

  list(): Report {
    const items = this.inbox.newest(LISTED);
    const lines = items.map(
      ({ id, at, title, isRead }) =>
        `- #${id}, ${shortTime(at)}${isRead ? '' : ', unread'}: ${this.voice.prose(title)}`,
    );
    return { text: lines.join('\n') || 'The inbox is empty.', data: dataOf(items) };
  }

  show(number: string): Report {
    const item = this.inbox.get(Number(number.match(/^#?(\d{1,15})$/)?.[1] ?? 0));
    if (item) return this.open([item]);
    const shown = JSON.stringify(number.slice(0, 40));
    throw new KnackError('not_found', `The inbox has no item ${shown}. See ${this.voice.command('inbox list')}.`);
  }

  clear(): Report {
    const removed = this.inbox.clear();
    return { text: `Removed ${counted(removed, 'item')}.`, data: { removed } };
  }

  private open(items: InboxItem[]): Report {
    this.inbox.markRead(items.map(({ id }) => id));
    return { text: items.map((item) => describeItem(item, this.voice)).join('\n\n'), data: dataOf(items) };
  }
}

export function describeItem(item: InboxItem, { heading, code, prose }: Voice): string {
  const { id, at, title, body, folder, session, webhookError } = item;
  const facts = [shortTime(at), folder && `in ${code(folder)}`, session && `session ${code(session.slice(0, 8))}`];
  return [
    `${heading(`#${id} ${prose(title)}`)} (${facts.filter(Boolean).join(', ')})`,
    prose(body),
    webhookError && prose(`Not sent to the webhook: ${webhookError}.`),
  ]
    .filter(Boolean)
    .join('\n\n');
}
