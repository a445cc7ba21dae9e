import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { InstructionNews, Instructions } from '../../agent/instructions.ts';
import { describeMode, systemPrompt } from '../../agent/prompt.ts';
import type { Memory } from '../../memory/memory.ts';
import type { InstructionSource, ToolCard, ToolSpec } from '../../store/events.ts';
import { branchOf } from '../../workspace/reflog.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { OpenSession } from '../open-session.ts';

const MAX_COMMAND_WORDS = 100;

/** Keeps the model informed: a frozen prompt at first, and notes appended after that. */
export class Briefing {
  private promptsHeard: number;
  /** The last text that told the model its mode and where commands run. It ends with that. */
  private told = '';
  /** As of the last turn's end. */
  private branch: string | undefined;

  constructor(
    private readonly session: OpenSession,
    private readonly workspace: Workspace,
    private readonly instructions: Instructions,
    private readonly facts: { shell: string; tools(): ToolSpec[]; memory: Memory },
  ) {
    this.promptsHeard = session.log.state.prompts;
    // A reopened session has been in these folders before.
    for (const event of session.log.state.prompt ? session.log.history() : []) {
      if (event.type === 'tool_call') this.follow(event.card);
      if ((event.type === 'system' || event.type === 'note') && event.mode) this.told = event.text;
    }
    this.enter([...session.log.state.sources.keys()]);
  }

  /** Enters the places of a call: its locations, and the paths that a command names. */
  follow({ locations, terminal, title }: ToolCard): void {
    const words = terminal ? title.split(/[\s;&|<>'"()=]+/, MAX_COMMAND_WORDS) : [];
    const named = words.map((word) => resolve(terminal?.cwd ?? '', word)).filter((path) => existsSync(path));
    this.enter([...locations.map(({ path }) => path), ...named]);
  }

  enter(paths: string[]): void {
    for (const path of paths) {
      try {
        this.instructions.enter(this.workspace.target(path).real);
      } catch {
        // A path that leads nowhere has no instructions.
      }
    }
  }

  /** The system prompt and its sources as they are, or as they would be if a prompt came now. */
  preview(): { text: string; tools: ToolSpec[]; sources: InstructionSource[] } {
    const { prompt, sources } = this.session.log.state;
    const news = this.news();
    const merged = new Map([...sources, ...news.sources.map((source) => [source.path, source] as const)]);
    return {
      text: prompt?.text ?? this.systemPrompt(news, this.facts.memory.snapshot().blocks),
      tools: prompt?.tools ?? this.facts.tools(),
      sources: [...merged.values()].filter(({ hash }) => hash),
    };
  }

  /** Files may have changed while no watcher ran, so each turn reads them afresh. */
  startTurn(): void {
    const { log, mode } = this.session;
    this.instructions.markStale();
    this.watch();
    this.tellOfSwitch();
    if (log.state.prompt) return;
    const news = this.news();
    const { blocks, problems } = this.facts.memory.snapshot();
    this.told = this.systemPrompt(news, blocks);
    log.append({
      type: 'system',
      text: this.told,
      tools: this.facts.tools(),
      sources: news.sources,
      mode,
    });
    this.report(news.sources);
    for (const problem of problems) log.notice('warning', problem);
  }

  endTurn(): void {
    this.branch = branchOf(this.session.project.repository) ?? this.branch;
  }

  update(): void {
    const { log, mode } = this.session;
    this.hearRequest();
    const text = describeMode(mode, this.session.settings.config);
    if (mode !== log.state.toldMode || !this.told.endsWith(text)) {
      log.append({ type: 'note', text, mode });
      this.told = text;
    }
    if (!this.instructions.isStale) return;
    const { texts, sources } = this.news();
    if (sources.length === 0) return;
    const edited = sources.filter(({ path, problem }) => !problem && log.state.sources.has(path));
    log.append({ type: 'note', text: texts.join('\n\n'), sources });
    if (edited.length > 0)
      log.notice(
        'info',
        `Instructions changed: ${edited.map(({ path }) => this.instructions.label(path)).join(', ')}.`,
      );
    this.report(sources);
  }

  watch(): void {
    this.instructions.watch(this.session.log.state.sources.keys());
  }

  private tellOfSwitch(): void {
    const { log, project } = this.session;
    const branch = this.branch && branchOf(project.repository);
    if (!branch || branch === this.branch) return;
    const switched = `from ${JSON.stringify(this.branch)} to ${JSON.stringify(branch)}`;
    log.append({
      type: 'note',
      text: `The user has switched the git branch ${switched}. Files may differ from what you saw.`,
    });
    this.branch = branch;
  }

  /** Tells the memory what the user has asked, once per prompt, so that it knows which entries are of use. */
  private hearRequest(): void {
    const { prompts, transcript } = this.session.log.state;
    if (prompts === this.promptsHeard) return;
    this.promptsHeard = prompts;
    const last = transcript.messages.at(-1);
    const [typed] = last?.role === 'user' ? last.parts.filter((part) => part.type === 'text') : [];
    if (typed) this.facts.memory.noteRequest(typed.text);
  }

  private news(): InstructionNews {
    const { limits, learning } = this.session.settings.config;
    return this.instructions.news(this.session.log.state.sources, limits.instruction_chars, learning.memory);
  }

  private systemPrompt({ texts }: InstructionNews, memories: string[]): string {
    const { project, mode, settings } = this.session;
    const { config } = settings;
    return systemPrompt({ cwd: project.cwd, shell: this.facts.shell, mode, config, instructions: texts, memories });
  }

  private report(sources: InstructionSource[]): void {
    for (const { path, problem } of sources) {
      if (problem) this.session.log.notice('warning', `${this.instructions.label(path)} was ${problem}.`);
    }
    this.watch();
  }
}
