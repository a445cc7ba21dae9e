import { hashOf } from '../workspace/text.ts';
import type { FinishedCall } from './tool-runner.ts';

const WARN_AT_REPEATS = 2;
const STOP_AT_REPEATS = 4;
const WARN_AT_STALLS = 7;
const STOP_AT_STALLS = 10;
const STOP_AT_REPEATED_CALLS = 8;
/** After this many runs of one call, output that merely differs is no longer news. */
const FRESH_RUNS = 6;

/** Of progress, such as 40% or 3/10. */
const MEASURES = /\b(\d{1,9}(?:\.\d+)?%|\d{1,9}(?:\/| of )\d+)/g;
/** Those, and times and ids, which differ between runs. */
const NUMBERS = new RegExp(String.raw`${MEASURES.source}|\b[a-f]*\d[\da-f]*|\d+`, 'g');
const SLEEPS = /(^|[\n;&|(]|\bdo) *(start-)?sleep /i;

function fingerprint({ call }: FinishedCall, output: string): string {
  const args = Object.entries(call.arguments).sort(([a], [b]) => (a < b ? -1 : 1));
  return hashOf(JSON.stringify([call.name, args, output]));
}

/** Polling gets more patience than plain repetition, but not without end. */
const isPoll = ({ call, result }: FinishedCall) => result.waiting || SLEEPS.test(String(call.arguments.command));

/** Notices steps that only repeat earlier calls with the same results, and long runs that achieve nothing new. */
export class CircleWatch {
  private readonly edits = new Set<string>();
  /** How often each result, and each call, has occurred since the last new edit. */
  private readonly counts = new Map<string, number>();
  private repeats = 0;
  private repeatedCalls = 0;
  private stalls = 0;

  observe(step: FinishedCall[]): 'fine' | 'warn' | 'stop' {
    const calls = step.map((finished) => ({ ok: finished.result.ok, isNew: this.record(finished) }));
    const isRepeat = !calls.some(({ isNew }) => isNew) && !step.every(isPoll);
    this.repeats = isRepeat ? this.repeats + 1 : 0;
    this.repeatedCalls = isRepeat ? this.repeatedCalls + step.length : 0;
    this.stalls = calls.some(({ ok, isNew }) => ok && isNew) ? 0 : this.stalls + 1;
    const repeatsMuch = this.repeats >= WARN_AT_REPEATS && this.repeatedCalls >= STOP_AT_REPEATED_CALLS;
    if (repeatsMuch || this.repeats >= STOP_AT_REPEATS || this.stalls >= STOP_AT_STALLS) return 'stop';
    return this.repeats === WARN_AT_REPEATS || this.stalls === WARN_AT_STALLS ? 'warn' : 'fine';
  }

  /** Says whether the call is new. */
  private record(finished: FinishedCall): boolean {
    const { output, diffs } = finished.result;
    const print = fingerprint(finished, output.replace(NUMBERS, '#$1'));
    if (diffs?.length) {
      if (this.edits.has(print)) return false;
      // After a new change, the same checks are worth running again.
      this.counts.clear();
      return Boolean(this.edits.add(print));
    }
    const progress = output.match(MEASURES)?.join('') ?? '';
    const runs = this.count(fingerprint(finished, `\0${progress}`));
    return this.count(print) === 1 && (runs <= FRESH_RUNS || isPoll(finished));
  }

  private count(key: string): number {
    const count = (this.counts.get(key) ?? 0) + 1;
    this.counts.set(key, count);
    return count;
  }
}
