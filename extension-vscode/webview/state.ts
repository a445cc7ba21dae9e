import type {
  AvailableCommand,
  ContentBlock,
  PlanEntry,
  RequestPermissionRequest,
  SessionConfigOption,
  SessionUpdate,
  UsageUpdate,
} from '@agentclientprotocol/sdk';
import type { ChangedFile, DownloadProgress } from '../../protocol/editor.ts';
import type { Attachment, ChatEvent, Form, Page, Status } from '../src/messages.ts';
import { attachmentOf, textOf } from './blocks.ts';
import { vscode } from './host.ts';
import { Timeline } from './timeline.ts';

/** All that the sidebar draws. */
class ChatState {
  status: Status = { phase: 'starting' };
  page: Page = 'chat';
  timeline = new Timeline();
  /** Counts the sessions shown, so that each starts with a fresh list. */
  generation = 0;
  isRunning = false;
  queue: ContentBlock[][] = [];
  approval: RequestPermissionRequest | undefined;
  question: Form | undefined;
  plan: PlanEntry[] = [];
  usage: UsageUpdate | undefined;
  options: SessionConfigOption[] = [];
  commands: AvailableCommand[] = [];
  changes: ChangedFile[] = [];
  download: DownloadProgress | undefined;
  draft = vscode.getState()?.draft ?? '';
  attachments: Attachment[] = [];
  /** Counts the times that the cursor was called to the message box. */
  focusRequests = 0;
  /** For screen readers, which should hear an answer once and not as it streams. */
  announcement = { number: 0, text: '' };
  onChange = () => {};

  change(changes: Partial<Pick<ChatState, 'page' | 'draft' | 'attachments'>>): void {
    Object.assign(this, changes);
    vscode.setState({ draft: this.draft });
    this.onChange();
  }

  report = (error: Error): void => {
    this.timeline.add({ type: 'notice', severity: 'error', text: error.message });
    this.announce(error.message);
    this.onChange();
  };

  compose(text = '', attachments: Attachment[] = []): void {
    const fresh = attachments.filter(
      (each) => !this.attachments.some(({ block }) => JSON.stringify(block) === JSON.stringify(each.block)),
    );
    this.focusRequests++;
    this.change({
      page: 'chat',
      draft: [text, this.draft].filter(Boolean).join(text.endsWith(' ') ? '' : '\n'),
      attachments: [...this.attachments, ...fresh],
    });
  }

  giveBack(prompt: ContentBlock[]): void {
    this.compose(textOf(prompt), prompt.filter(({ type }) => type !== 'text').map(attachmentOf));
  }

  apply(event: ChatEvent): void {
    switch (event.type) {
      case 'status':
        this.status = event.status;
        break;
      case 'reset':
        this.reset();
        break;
      case 'update':
        this.update(event.update);
        break;
      case 'turn-started':
        this.isRunning = true;
        this.announce('Knack is working');
        if (this.plan.every(({ status }) => status === 'completed')) this.plan = [];
        if (event.prompt) this.timeline.addPrompt(event.prompt);
        break;
      case 'turn-ended':
        this.endTurn(event.wasStopped, event.error);
        break;
      case 'queue':
        this.queue = event.prompts;
        break;
      case 'approval':
        this.approval = event.request;
        if (event.request) this.announce(`Knack asks: ${event.request.toolCall.title}`);
        break;
      case 'question':
        this.question = event.form;
        if (event.form) this.announce(`Knack asks: ${event.form.message}`);
        break;
      case 'changes':
        this.changes = event.files;
        break;
      case 'learned':
        this.timeline.add(event);
        this.announce(event.learned.text);
        break;
      case 'unlearned':
        this.timeline.markUndone(event.learned);
        break;
      case 'download':
        this.download = event.progress;
        break;
      case 'page':
        this.page = event.page;
        break;
      case 'compose':
        this.compose(event.text, event.attachments);
        break;
      case 'returned':
        this.giveBack(event.prompt);
        break;
    }
  }

  /** The number makes the same words news again. */
  private announce(text: string): void {
    this.announcement = { number: this.announcement.number + 1, text };
  }

  private reset(): void {
    this.giveBackUnsent();
    this.timeline = new Timeline();
    this.generation++;
    this.isRunning = false;
    this.plan = [];
    this.usage = undefined;
  }

  private giveBackUnsent(): void {
    const unsent = this.timeline.takeUnconfirmed();
    if (unsent) this.giveBack(unsent);
  }

  private update(update: SessionUpdate): void {
    if (update.sessionUpdate === 'plan') this.plan = update.entries;
    else if (update.sessionUpdate === 'usage_update') this.usage = update;
    else if (update.sessionUpdate === 'config_option_update') this.options = update.configOptions;
    else if (update.sessionUpdate === 'available_commands_update') this.commands = update.availableCommands;
    else this.timeline.apply(update);
    if (update.sessionUpdate === 'notice') this.announce(update.title);
  }

  private endTurn(wasStopped: boolean, error: string | undefined): void {
    this.isRunning = false;
    this.giveBackUnsent();
    if (error) this.timeline.add({ type: 'notice', severity: 'error', text: error });
    else if (wasStopped) this.timeline.add({ type: 'notice', severity: 'info', text: 'Stopped.' });
    const last = this.timeline.items.at(-1);
    this.announce(last && 'text' in last ? last.text : 'Knack has finished');
  }
}

export const state = new ChatState();
