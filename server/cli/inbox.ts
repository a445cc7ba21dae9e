import { InboxActions } from '../jobs/inbox-actions.ts';
import { PLAIN, type Report } from '../jobs/inbox-voice.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type JsonFlag, printReport } from './report.ts';

export function actOnInbox(runtime: Runtime, flags: JsonFlag, act: (actions: InboxActions) => Report): void {
  printReport(act(new InboxActions(runtime.store.inbox, PLAIN)), flags);
}
