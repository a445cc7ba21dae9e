import { KnackError, messageOf } from '../config/errors.ts';
import { type Access, type Gate, Refusal } from '../policy/gate.ts';
import type { Secrets } from '../policy/masking.ts';
import type { Target } from '../policy/territory.ts';
import type { ToolCall, ToolCard, ToolResult } from '../store/events.ts';
import { unwrap } from './indirect-call.ts';
import type { HookedCall, Tool, ToolContext, ToolServices } from './tool.ts';

const MAX_PARALLEL = 8;
const SHOW_EVERY_MS = 100;
const SHOWN_CHARS = 16_000;

export interface FinishedCall {
  call: ToolCall;
  card: ToolCard;
  result: ToolResult;
}

const named = (tools: Tool[], { name }: ToolCall) =>
  tools.find(({ spec }) => spec.name === name) ??
  tools.find(({ spec }) => spec.name.toLowerCase() === name.toLowerCase());

/** Runs the calls of one reply: neighbouring reads together, all else in order. */
export class ToolRunner {
  private hasRun = false;
  private rare: Tool[] = [];

  constructor(
    private readonly tools: Tool[],
    private readonly services: ToolServices,
    private readonly gate: Gate,
    private readonly signal: AbortSignal,
  ) {}

  async run(given: ToolCall[]): Promise<FinishedCall[]> {
    // Not before the first call: a turn without tools should not wait for a walk of the repository.
    if (!this.hasRun) this.services.commands.lookForSecrets();
    this.hasRun = true;
    const calls = given.map(unwrap);
    if (calls.some((call) => !named(this.tools, call))) this.rare = await this.services.rareTools();
    const finished: FinishedCall[] = [];
    for (const batch of this.batches(calls)) {
      if (this.signal.aborted) break;
      const running = batch.map((call) => this.start(call, calls[calls.indexOf(call) + 1]));
      // When the log cannot be written they all fail, and only the first is awaited.
      void Promise.allSettled(running);
      for (const pending of running) {
        const done = await pending;
        this.services.log.append({ type: 'tool_result', id: done.call.id, ...done.result });
        finished.push(done);
      }
    }
    return finished;
  }

  private find(call: ToolCall): Tool | undefined {
    return named(this.tools, call) ?? named(this.rare, call);
  }

  private batches(calls: ToolCall[]): ToolCall[][] {
    const batches: ToolCall[][] = [];
    for (const call of calls) {
      const open = batches.at(-1);
      if (open && open.length < MAX_PARALLEL && [...open, call].every((each) => this.find(each)?.parallel))
        open.push(call);
      else batches.push([call]);
    }
    return batches;
  }

  private bind(call: ToolCall): ReturnType<Tool['bind']> & { isInvalid?: boolean } {
    try {
      if (call.defect) throw new KnackError('invalid', call.defect);
      const tool = this.find(call);
      const names = this.tools.map(({ spec }) => spec.name).join(', ');
      if (!tool) throw new KnackError('invalid', `There is no tool "${call.name}". The tools are: ${names}.`);
      return tool.bind(call.arguments, this.services.workspace);
    } catch (error) {
      return {
        card: { title: `Invalid call of ${call.name}`, kind: 'other', locations: [] },
        run: () => Promise.reject(error),
        isInvalid: true,
      };
    }
  }

  private async start(call: ToolCall, next: ToolCall | undefined): Promise<FinishedCall> {
    const { services, gate, signal } = this;
    const { log, secrets, territory } = services;
    const { id, name, arguments: input } = call;
    const { card, run, isInvalid } = this.bind(call);
    log.append({ type: 'tool_call', id, name, input, card });

    const output = throttled((text) => log.announce({ type: 'tool_output', id, text }));
    const written: string[] = [];
    const context: ToolContext = {
      ...services,
      signal,
      callId: id,
      show: output.add,
      async permit(access) {
        const reach = await gate.permit(access, { id, input, card });
        const targets = targetsOf(access);
        secrets.learnFiles(targets.map(({ real }) => real).filter((real) => territory.isSecret(real)));
        // A read is over too soon for its progress to be worth a message.
        if (access.kind !== 'read')
          log.announce({ type: 'tool_running', id, diffs: access.kind === 'write' ? access.diffs : undefined });
        if (access.kind === 'write') {
          written.push(...targets.map(({ real }) => real));
          await services.commands.baselines.beforeWrite(written);
          await services.problems?.beforeWrite(targets);
        }
        return reach;
      },
    };
    const hooks = await services.hooks;
    const tool = this.find(call);
    const hooked: HookedCall = {
      input,
      card,
      tool: tool?.spec.name ?? name,
      isReadOnly: tool?.parallel ?? false,
      isEditNext: next !== undefined && this.find(next)?.spec.name === 'edit',
    };
    const news: string[] = [];
    let result: ToolResult;
    try {
      if (hooks && !isInvalid) news.push(...(await hooks.before(hooked)));
      result = masked(await run(context), secrets);
    } catch (error) {
      const reason = signal.aborted ? 'Cancelled by the user.' : `Error: ${messageOf(error)}`;
      result = { ok: false, refused: error instanceof Refusal || undefined, output: secrets.mask(reason) };
    }
    output.flush();
    if (!hooks || signal.aborted) return { call, card, result };

    // The call has happened, so nothing may turn it into a failure.
    const added = await hooks
      .after(hooked, isInvalid || result.refused ? undefined : result, result.ok ? written : [])
      .catch((error) => (signal.aborted ? [] : [`The user's hooks failed: ${messageOf(error)}`]));
    const told = [...news, ...added].filter(Boolean).map((text) => secrets.mask(text));
    return { call, card, result: { ...result, output: [result.output, ...told].join('\n') } };
  }
}

function targetsOf(access: Access): Target[] {
  if (access.kind === 'read') return [access.target];
  return access.kind === 'write' ? access.targets : [];
}

function masked(result: ToolResult, secrets: Secrets): ToolResult {
  const diffs = result.diffs?.map(({ path, before, after }) => ({
    path,
    before: before && secrets.mask(before),
    after: secrets.mask(after),
  }));
  return { ...result, output: secrets.mask(result.output), diffs };
}

/** Bounds how often, and how much, a flood of output reaches the editor. */
function throttled(send: (text: string) => void) {
  let pending = '';
  let timer: NodeJS.Timeout | undefined;
  function flush(): void {
    clearTimeout(timer);
    if (pending) send(pending);
    pending = '';
    timer = undefined;
  }
  function add(text: string): void {
    pending += text;
    if (pending.length > SHOWN_CHARS) pending = `\n[…]\n${pending.slice(-SHOWN_CHARS)}`;
    timer ??= setTimeout(flush, SHOW_EVERY_MS);
  }
  return { add, flush };
}
