// One turn seen whole, folded from its events.

import { typedIn } from '../agent/entries.ts';
import type { FileDiff, SessionEvent, StopReason, StoredEvent } from '../store/events.ts';
import { showsOwnExitCode } from './command-words.ts';

export interface CommandStep {
  kind: 'command';
  command: string;
  /** Relative to the workspace, if it ran elsewhere. */
  cwd?: string;
  exitCode: number;
  output: string;
}

export type Step =
  | CommandStep
  | { kind: 'edit'; diffs: FileDiff[] }
  | { kind: 'look'; title: string }
  | { kind: 'refusal'; title: string; reason: string }
  | { kind: 'steer'; words: string }
  /** The exit code is that of its script. */
  | { kind: 'skill'; name: string; exitCode?: number };

export interface Episode {
  request: string;
  /** The names of the files attached to the request. */
  attached: string[];
  steps: Step[];
  /** The hashes of the skills that the user called. */
  called: string[];
  /** The model has itself kept a memory or a skill. */
  kept: { memory: boolean; skill: boolean };
  ending: StopReason | undefined;
}

type EventOf<Type> = Extract<SessionEvent, { type: Type }>;

/** How the note that brings a called guide begins. Stored events are recognised by it. */
export const SKILL_CALLED = 'The user called this skill';
const REFUSAL = /^Error: The user refused this: (.+)/s;

const field = (input: Record<string, unknown>, key: string) =>
  typeof input[key] === 'string' ? input[key] : undefined;

/** What `memory`, `recall` and `skill` return is the loop's own output, and is left out. */
function stepsOf({ name, input, card }: EventOf<'tool_call'>, result: EventOf<'tool_result'>): Step[] {
  const { ok, output, diffs, exitCode, refused } = result;
  const reason = refused ? output.match(REFUSAL)?.[1] : undefined;
  if (reason) return reason.includes('nobody is there') ? [] : [{ kind: 'refusal', title: card.title, reason }];
  const tool = name.toLowerCase();
  if (tool === 'skill') {
    const isUse =
      (ok || typeof exitCode === 'number') && /^(view|apply)$/.test(field(input, 'action') ?? '') && !input.preview;
    const skill = field(input, 'name')?.toLowerCase() ?? '';
    const use: Step[] = isUse ? [{ kind: 'skill', name: skill, exitCode: exitCode ?? undefined }] : [];
    return isUse && diffs ? [...use, { kind: 'edit', diffs }] : use;
  }
  if (tool === 'shell' && typeof exitCode === 'number')
    return [{ kind: 'command', command: field(input, 'command') ?? '', cwd: field(input, 'cwd'), exitCode, output }];
  if (ok && diffs) return [{ kind: 'edit', diffs }];
  return ok && (tool === 'read' || tool === 'search') ? [{ kind: 'look', title: card.title }] : [];
}

/** `events` start with the user's message. Those after the turn's end are passed over. */
export function episodeIn(events: StoredEvent[]): Episode {
  const episode: Episode = {
    request: '',
    attached: [],
    steps: [],
    called: [],
    kept: { memory: false, skill: false },
    ending: undefined,
  };
  const calls = new Map<string, EventOf<'tool_call'>>();
  for (const { event } of events) {
    if (event.type === 'turn_end') return { ...episode, ending: event.reason };
    if (event.type === 'user') {
      episode.request = typedIn(event.parts);
      episode.attached = event.parts.flatMap((part) => (part.type === 'file' ? part.name : []));
    }
    if (event.type === 'steer') episode.steps.push({ kind: 'steer', words: typedIn(event.parts) });
    if (event.type === 'note' && event.text.startsWith(SKILL_CALLED)) episode.called.push(...(event.skills ?? []));
    if (event.type === 'tool_call') calls.set(event.id, event);
    const call = event.type === 'tool_result' && calls.get(event.id);
    if (!call) continue;
    episode.steps.push(...stepsOf(call, event));
    episode.kept.memory ||= event.ok && call.name === 'memory';
    episode.kept.skill ||= event.ok && call.name === 'skill' && /^(create|patch)$/.test(String(call.input.action));
  }
  return episode;
}

/** The commands that did work, as opposed to looking around, and whose exit code says how it went. */
export const workOf = (steps: Step[]) =>
  steps.filter((step): step is CommandStep => step.kind === 'command' && showsOwnExitCode(step.command));

export const skillsUsedIn = ({ steps }: Episode) => [
  ...new Set(steps.flatMap((step) => (step.kind === 'skill' ? step.name : []))),
];

function typedAt(step: Step): string[] {
  if (step.kind === 'steer') return [step.words];
  return step.kind === 'refusal' ? [step.reason] : [];
}

/** All that the user typed in the turn. */
export const wordsIn = ({ request, steps }: Episode) => [request, ...steps.flatMap(typedAt)];
