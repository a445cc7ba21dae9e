// /fix, /simplify and their like: a refactoring of the attached selection, as one tool call that the user makes.
import type { Tool, ToolContext } from '../../agent/tool.ts';
import type { ToolRunner } from '../../agent/tool-runner.ts';
import { KnackError } from '../../config/errors.ts';
import { partText } from '../../models/part-text.ts';
import { newCallId } from '../../models/tool-calls.ts';
import { Refusal } from '../../policy/gate.ts';
import type { Target } from '../../policy/territory.ts';
import type { Part, StopReason, ToolResult } from '../../store/events.ts';
import { reportWrite } from '../../tools/written.ts';
import { isText } from '../../workspace/snapshot.ts';
import { linesOf, toPlain } from '../../workspace/text.ts';
import { readSlash } from '../commands/table.ts';
import { pathOf } from '../turn/attachments.ts';
import { type RefactorContext, refactor } from './refactoring.ts';
import { type Refactoring, type Span, settleTask } from './task.ts';

/** Editors write `#L3:7`, `#L3-7` or `#L3-L7`, counting from 1 and including the last line. */
const LINES = /#L(\d+)(?:[:-]L?(\d+))?$/;

type Attachment = Extract<Part, { type: 'file' }>;

const changedMeanwhile = (name: string) =>
  new KnackError('failed', `${name} has changed since you selected in it, so nothing was written. Select again.`);

/** The text decides, since it may cover part of a line, or have moved. */
function locate({ uri, text: attached }: Attachment, text: string): Span | undefined {
  const [, first, last = first] = uri.match(LINES) ?? [];
  if (!first) return { start: 0, end: text.length };
  const offsetAfter = (count: number) => linesOf(text).slice(0, Math.max(0, count)).join('').length;
  const lines = { start: offsetAfter(Number(first) - 1), end: offsetAfter(Number(last)) };
  const selected = toPlain(attached ?? '').trimEnd();
  if (!selected) return lines.start < lines.end ? lines : undefined;
  const onItsLines = text.slice(lines.start, lines.end).indexOf(selected);
  const start = onItsLines >= 0 ? lines.start + onItsLines : text.indexOf(selected);
  const isCertain = onItsLines >= 0 || (start >= 0 && start === text.lastIndexOf(selected));
  return isCertain ? { start, end: start + selected.length } : undefined;
}

export class RefactorCommand {
  /** What to tell the user instead, if the message lacks something. */
  readonly usage: string | undefined;
  private readonly selection: Attachment | undefined;
  private readonly instruction: string;
  private wasRefused = false;

  constructor(
    private readonly action: Refactoring,
    private readonly given: Part[],
    private readonly context: Omit<RefactorContext, 'signal' | 'read'>,
  ) {
    const { name, argument } = readSlash(given) ?? {};
    const files = given.filter((part): part is Attachment => pathOf(part) !== undefined);
    const selections = files.filter(({ uri }) => LINES.test(uri));
    const [only, other] = selections.length > 0 ? selections : files;
    this.selection = other ? undefined : only;
    const laterWords = given.slice(1).flatMap((part) => (part.type === 'text' ? part.text.trim() : []));
    this.instruction = [argument, ...laterWords].join(' ').trim();
    if (!this.selection)
      this.usage = `Attach one selection of a file to \`/${name}\`. For work on several places, ask without a command.`;
    else if (action === 'instruct' && !this.instruction) this.usage = `Say what to do, as in \`/${name} use a map\`.`;
  }

  /** The message as it is stored, and as later turns show it to the model. */
  masked(parts: Part[]): Part[] {
    const { bench } = this.context;
    bench.learnSecrets();
    return parts.map((part) =>
      part.type === 'file' && part.text ? { ...part, text: bench.secrets.mask(part.text) } : part,
    );
  }

  /** `runnerFor` gives the call its card, approval and undo step. */
  async run(runnerFor: (tool: Tool) => ToolRunner, signal: AbortSignal): Promise<StopReason> {
    const { log } = this.context.session;
    const call = { id: newCallId(), name: 'refactor', arguments: { action: this.action } };
    const [finished] = await runnerFor(this.tool()).run([call]);
    const { ok, output = 'Cancelled.' } = finished?.result ?? {};
    log.append({ type: 'note', text: `The editor ran the user's last command by itself. ${output}` });
    if (signal.aborted) return 'cancelled';
    if (ok || this.wasRefused) return 'done';
    // Editors fold a failed card away.
    log.notice('error', output.replace(/^Error: /, ''));
    return 'error';
  }

  private tool(): Tool {
    const { selection, given } = this;
    const path = selection && pathOf(selection);
    if (!selection || !path) throw new KnackError('invalid', this.usage ?? '');
    return {
      spec: { name: 'refactor', description: '', parameters: {} },
      parallel: false,
      bind: (_arguments, workspace) => {
        const [fragment = '', line] = selection.uri.match(LINES) ?? [];
        const title = `/${readSlash(given)?.name} ${workspace.display(path)}${fragment}`;
        return {
          card: { title, kind: 'edit', locations: [{ path, line: line ? Number(line) : undefined }] },
          run: (context) =>
            this.rewrite(workspace.target(path), selection, context).catch((error) => {
              this.wasRefused = error instanceof Refusal;
              throw error;
            }),
        };
      },
    };
  }

  private async rewrite(source: Target, selection: Attachment, context: ToolContext): Promise<ToolResult> {
    const { workspace, signal } = context;
    const { action, instruction } = this;
    if (this.context.session.mode === 'plan') throw new KnackError('failed', 'Plan mode allows no edits. See /mode.');
    const read = async (target: Target) => {
      await context.permit({ kind: 'read', target });
      const { text, bytes } = await workspace.snapshot(target, signal);
      if (bytes && !isText(bytes))
        throw new KnackError('invalid', `${workspace.display(target.path)} is not UTF-8 text. Convert it first.`);
      return text;
    };
    const name = workspace.display(source.path);
    const text = await read(source);
    if (text === null) throw new KnackError('not_found', `${name} does not exist. Save it first.`);
    const span = locate(selection, text);
    if (!span) throw changedMeanwhile(name);
    const others = this.given.filter((part) => part.type === 'file' && part !== selection && part.text);
    const references = others.map(partText);
    const task = settleTask({
      action,
      instruction,
      problems: [],
      target: source,
      name,
      language: '',
      text,
      span,
      references,
    });

    const { target = source, ...result } = await refactor(task, { ...this.context, signal, read });

    const written = await workspace.change(target, context, (current) => {
      if (current !== result.before) throw changedMeanwhile(result.name);
      return result.after;
    });
    return reportWrite(
      target.real,
      written,
      `${written.before === null ? 'Created' : 'Edited'} ${result.name}.`,
      context,
    );
  }
}
