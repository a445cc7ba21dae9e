import { formatCost } from '../../models/prices.ts';
import type { ScheduleRun, ScheduleState } from '../../store/schedules.ts';
import { shortTime } from '../inbox-voice.ts';
import { describeSpent } from '../spent.ts';
import type { Schedule } from './entry.ts';
import { timeIn } from './timing.ts';

const TIMES_SHOWN = 3;

export interface Standing {
  schedule: Schedule;
  state: ScheduleState;
  isRunning: boolean;
  lastRun: ScheduleRun | undefined;
}

export function statusOf({ schedule, state, isRunning }: Standing): 'running' | 'paused' | 'finished' | 'waiting' {
  if (isRunning) return 'running';
  if (schedule.isPaused || state.halt) return 'paused';
  return state.nextAt === null ? 'finished' : 'waiting';
}

export function describeStatus(standing: Standing): string {
  const { nextAt, halt } = standing.state;
  const status = statusOf(standing);
  if (status === 'paused' && halt) return `paused because ${halt}`;
  if (status === 'finished' && !standing.lastRun) return 'never run, and its time has passed';
  if (status !== 'waiting' || nextAt === null) return status;
  return `${nextAt <= Date.now() ? 'due since' : 'next'} ${shortTime(nextAt)}`;
}

export function describeRun(run: ScheduleRun): string {
  const { startedAt, outcome, reason, session, branch, tokens } = run;
  const facts = [
    outcome ?? 'not ended',
    tokens > 0 && describeSpent(run),
    session && `session ${session.slice(0, 8)}`,
    branch,
  ];
  return `${shortTime(startedAt)}: ${facts.filter(Boolean).join(', ')}${reason ? `. ${reason.split('\n', 1)[0]}` : ''}`;
}

/** What the user agrees to. The times are those of the schedule's own zone. */
export function describeTerms({ timing, timezone, mode, budget, isPaused }: Schedule, first: number | null): string {
  const times: number[] = [];
  for (let next = first; next !== null && times.length < TIMES_SHOWN; next = timing.after(next)) times.push(next);
  const listed = times.map((time) => timeIn(time, timezone)).join(', ');
  const when = `Runs at ${listed}${times.length > 1 ? ' and so on' : ''}${timezone ? ` (${timezone})` : ''}.`;
  return [
    ...(times.length > 0 && !isPaused ? [when] : []),
    mode === 'plan' ? 'It reads, and changes nothing.' : `It works in ${mode} mode, in a worktree on a new branch.`,
    `Each run stops at ${formatCost(budget.cost)}, ${budget.tokens} tokens, ${budget.steps} steps or ${budget.minutes} minutes.`,
  ].join('\n');
}
