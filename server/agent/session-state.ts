import type { Effort, Mode } from '../config/schema.ts';
import type { ModelChoice } from '../models/providers.ts';
import type { ModelRequest } from '../models/types.ts';
import type { InstructionSource, PlanEntry, SessionEvent, ToolSpec } from '../store/events.ts';
import { TouchedFiles } from './touched-files.ts';
import { Transcript } from './transcript.ts';

/** All that is known of a session, folded from its events. */
export class SessionState {
  readonly transcript = new Transcript();
  readonly files = new TouchedFiles();
  /** Frozen at the first prompt. */
  prompt: { text: string; tools: ToolSpec[] } | undefined;
  readonly sources = new Map<string, InstructionSource>();
  /** The hashes of the skills that the model has been told of. */
  readonly skills = new Set<string>();
  /** Calls that have started and have no result yet. */
  readonly runningCalls = new Set<string>();
  turnIsOpen = false;
  prompts = 0;
  title: string | undefined;
  mode: Mode | undefined;
  /** The mode that the model last heard of. */
  toldMode: Mode | undefined;
  model: ModelChoice | undefined;
  effort: Effort | undefined;
  plan: PlanEntry[] = [];
  usage: { used: number; size: number; cost: number | null } | undefined;
  /** The tokens that the provider last counted for each one that Knack estimated. */
  density = 1;

  /** What the next step would send. */
  get request(): ModelRequest {
    return { system: this.prompt?.text ?? '', tools: this.prompt?.tools ?? [], messages: this.transcript.messages };
  }

  apply(event: SessionEvent): void {
    this.transcript.apply(event);
    this.files.apply(event);
    switch (event.type) {
      case 'system':
      case 'note':
        if (event.type === 'system') this.prompt = event;
        else for (const hash of event.skills ?? []) this.skills.add(hash);
        this.toldMode = event.mode ?? this.toldMode;
        for (const source of event.sources ?? []) {
          if (source.hash) this.sources.set(source.path, source);
          else this.sources.delete(source.path);
        }
        break;
      case 'user':
      case 'turn_end':
        this.turnIsOpen = event.type === 'user';
        if (event.type === 'user') this.prompts++;
        if (event.type === 'turn_end' && event.reason === 'done') this.plan = [];
        break;
      case 'tool_call':
        this.runningCalls.add(event.id);
        break;
      case 'tool_result':
        this.runningCalls.delete(event.id);
        break;
      case 'title':
        this.title = event.title;
        break;
      case 'mode':
        this.mode = event.mode;
        break;
      case 'model':
        this.model = event;
        break;
      case 'effort':
        this.effort = event.effort;
        break;
      case 'plan':
        this.plan = event.entries;
        break;
      case 'usage':
        this.usage = event;
        this.density = event.density ?? this.density;
        break;
      case 'compaction':
        this.skills.clear();
        for (const hash of this.transcript.toldSkills) this.skills.add(hash);
        break;
    }
  }
}
