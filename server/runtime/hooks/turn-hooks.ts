import { relative, sep } from 'node:path';
import picomatch from 'picomatch';
import { clip } from '../../agent/clip.ts';
import type { CallHooks, HookedCall } from '../../agent/tool.ts';
import type { Hook, HookEvent } from '../../config/hooks-schema.ts';
import { shortened } from '../../config/shortened.ts';
import { Refusal } from '../../policy/gate.ts';
import { disarmed } from '../../policy/untrusted.ts';
import type { StopReason, ToolResult } from '../../store/events.ts';
import type { Journal } from '../../workspace/journal.ts';
import { isUnattended, type OpenSession } from '../open-session.ts';
import type { Workbench } from '../workbench.ts';
import { watchingChanges } from './changes.ts';
import { type HookVerdict, runHook } from './process.ts';

const MODEL_TOKENS = 2500;
const USER_TOKENS = 200;
const NAME_CHARS = 80;

export interface HookParts {
  session: OpenSession;
  bench: Workbench;
  journal: Journal;
  signal: AbortSignal;
  /** The commands of the `session_start` hooks that have run since the session was opened. */
  started: Set<string>;
}

const isFor = ({ tools }: Hook, tool: string) => !tools || picomatch.isMatch(tool, tools, { nocase: true });

function nameOf({ command }: Hook, event: HookEvent): string {
  const line = command.replace(/\s+/g, ' ');
  return `${event} hook \`${shortened(line, NAME_CHARS)}\``;
}

/** The user's hooks for one turn. They run one at a time in their order, the user's own before the workspace's. */
export class TurnHooks implements CallHooks {
  private readonly hooks: Record<HookEvent, Hook[]>;
  private readonly written = new Set<string>();
  /** For each hook with `files`, those that it has yet to see. */
  private readonly waiting = new Map<Hook, string[]>();
  private readonly warnings = new Set<string>();
  private hasStoppedEarly = false;

  constructor(private readonly parts: HookParts) {
    this.hooks = parts.session.settings.config.hooks;
  }

  /** Runs a turn's steps between the hooks for its start and its end. */
  async around(prompt: string, steps: () => Promise<StopReason>): Promise<StopReason> {
    // A batch measures, so a memory service must neither help its runs nor hear of them.
    if (this.parts.session.commission?.purpose === 'batch') return steps();
    await this.sessionStart(prompt);
    let reason: StopReason = 'error';
    try {
      reason = await steps();
      return reason;
    } finally {
      this.hasStoppedEarly = reason !== 'done';
      await this.turnEnd(prompt, reason);
    }
  }

  /** Each hook runs once, at the first prompt at which it applies. */
  private async sessionStart(prompt: string): Promise<void> {
    const { session, bench, started } = this.parts;
    for (const hook of this.hooks.session_start.filter(({ command }) => !started.has(command))) {
      bench.learnSecrets();
      const verdict = await this.run(hook, 'session_start', { prompt, resumed: session.log.state.prompts > 1 });
      started.add(hook.command);
      const text = this.forModel(hook, 'session_start', { context: verdict.context });
      const { entries } = session.log.state.transcript;
      const isKnown = entries.some(({ notes }) => notes.some((note) => note.text === text));
      if (text && !isKnown) session.log.append({ type: 'note', text });
    }
  }

  async before({ tool, input, card }: HookedCall): Promise<string[]> {
    const guards = this.hooks.before_tool.filter((hook) => isFor(hook, tool));
    if (guards.length === 0) return [];
    const paths = card.locations.map(({ path }) => this.parts.bench.workspace.target(path).real);
    const news: string[] = [];
    for (const hook of guards) {
      const { decision, reason, failure, context } = await this.run(hook, 'before_tool', { tool, input, paths });
      const name = nameOf(hook, 'before_tool');
      if (failure) this.refuse(card.title, `the ${name} ${failure}`, 'Only the user can mend that.');
      if (decision === 'block')
        this.refuse(card.title, `the ${name} blocked it${reason ? `: ${reason}` : '.'}`, context);
      news.push(this.forModel(hook, 'before_tool', { context }));
    }
    return news;
  }

  async after(call: HookedCall, result: ToolResult | undefined, written: string[]): Promise<string[]> {
    const { tool, input, isReadOnly, isEditNext } = call;
    for (const real of written) this.written.add(real);
    const news: string[] = [];
    for (const hook of this.hooks.after_tool) {
      const applies = result !== undefined && isFor(hook, tool);
      const files = [...new Set([...(this.waiting.get(hook) ?? []), ...(applies ? this.among(written, hook) : [])])];
      // The model wrote the reply's next edit against the text as it is, so a formatter waits for the last one.
      const mustWait = hook.files && isEditNext;
      this.waiting.set(hook, mustWait ? files : []);
      if (hook.files ? mustWait || files.length === 0 : !applies) continue;
      const facts = { tool, input, files, ok: result?.ok ?? false, output: result?.output ?? '' };
      if (isReadOnly) news.push(this.forModel(hook, 'after_tool', await this.run(hook, 'after_tool', facts)));
      else news.push(...(await this.runWatched(hook, 'after_tool', facts)));
    }
    return news;
  }

  /** What the hooks have for the model joins the next prompt. */
  private async turnEnd(prompt: string, reason: StopReason): Promise<void> {
    const { session, bench, signal } = this.parts;
    const { lastAnswer, endsWithoutAnswer, messages } = session.log.state.transcript;
    const answer = messages.at(-1)?.role === 'assistant' && !endsWithoutAnswer ? lastAnswer : '';
    for (const hook of this.hooks.turn_end) {
      const files = this.among([...this.written], hook);
      if (signal.aborted || (hook.files && files.length === 0)) continue;
      const news = await this.runWatched(hook, 'turn_end', { prompt, answer, reason, files });
      const text = bench.secrets.mask(news.filter(Boolean).join('\n'));
      if (text) session.log.append({ type: 'note', text });
    }
  }

  private among(written: string[], { files }: Hook): string[] {
    if (!files) return written;
    const { workspace } = this.parts.bench.workspace.project;
    const globs = files.map((glob) => (glob.includes('/') ? glob : `**/${glob}`));
    const matches = picomatch(globs, { dot: true, nocase: true });
    return written.filter((real) => matches(relative(workspace, real).replaceAll(sep, '/')));
  }

  private async runWatched(hook: Hook, event: HookEvent, facts: { files: string[] } & Record<string, unknown>) {
    let said = '';
    const changes = await watchingChanges({ ...this.parts, command: hook.command, written: facts.files }, async () => {
      said = this.forModel(hook, event, await this.run(hook, event, facts));
    });
    return [...changes, said];
  }

  /** Runs the hook, and tells the user what is meant for them. */
  private async run(hook: Hook, event: HookEvent, facts: Record<string, unknown>): Promise<HookVerdict> {
    const { session, bench, signal } = this.parts;
    const { id, parent, commission, project, mode } = session;
    const kind = parent ? 'subagent' : (commission?.purpose ?? 'chat');
    // A batch's run has a scratch home and repository, in which a guard would find neither its script nor its project.
    const real = commission?.origin ?? bench;
    const place = { workspace: project.workspace, project: real.workspace.project.key };
    const input = { event, session: id, parent: parent?.id, kind, mode, ...place, ...facts };
    const verdict = await runHook(hook, input, { bench, home: real.home }, signal);
    const { decision, reason, failure, message } = verdict;
    const name = nameOf(hook, event);
    if (message) this.tell('info', message);
    if (failure)
      this.warn(event === 'before_tool' ? `A call was refused: the ${name} ${failure}` : `The ${name} ${failure}`);
    if (decision === 'block' && event !== 'before_tool')
      this.warn(`The ${name} objects${reason ? `: ${reason}` : '.'}`);
    return verdict;
  }

  private forModel(hook: Hook, event: HookEvent, { decision, reason, failure, context }: HookVerdict): string {
    const said = [decision === 'block' && (reason || 'It objects.'), context].filter(Boolean).join('\n');
    const outcome = failure ?? (said && `says:\n${said}`);
    return outcome && this.cleaned(`The user's ${nameOf(hook, event)} ${outcome}`, MODEL_TOKENS);
  }

  private refuse(title: string, why: string, advice = ''): never {
    const { session, bench } = this.parts;
    const detail = this.cleaned(why, MODEL_TOKENS);
    session.runtime.store.audit.add({
      project: session.project.key,
      session: session.id,
      action: 'hook',
      outcome: 'refused',
      detail,
      subject: bench.secrets.mask(title),
    });
    throw new Refusal(`The call did not run: ${detail}\n${this.cleaned(advice, MODEL_TOKENS)}`.trimEnd());
  }

  /** Once a turn, however many calls meet the same fault. */
  private warn(text: string): void {
    if (!this.warnings.has(text)) this.tell('warning', text);
    this.warnings.add(text);
  }

  private tell(severity: 'info' | 'warning', text: string): void {
    const { session } = this.parts;
    const notice = { type: 'notice', severity, text: this.cleaned(text, USER_TOKENS) } as const;
    // Whoever started an unattended run takes the last notice that it hears for the reason why the run stopped.
    if (this.hasStoppedEarly && isUnattended(session)) session.log.record(notice);
    else session.log.append(notice);
  }

  private cleaned(text: string, tokens: number): string {
    return clip(disarmed(this.parts.bench.secrets.mask(text)), tokens);
  }
}
