// How the program's own functions are called.
import { until } from '../../code/waiting.ts';
import { isRecord } from '../../config/validate.ts';
import type { Approver } from '../../policy/gate.ts';
import { publicCard } from '../events.ts';
import type { SessionOptions } from './contract.ts';

/** What `--json` would print of it. The program gets a copy, so it cannot change a call that is about to run. */
export const copied = <T>(value: T): T => JSON.parse(JSON.stringify(value));

/** A function that ignores its signal must not keep the turn from stopping. */
export async function unlessStopped<T>(signal: AbortSignal, work: () => T | Promise<T>): Promise<T> {
  signal.throwIfAborted();
  return until(signal, Promise.resolve(work()));
}

export function approverFor(approve: NonNullable<SessionOptions['approve']>): Approver {
  return async ({ call, reason, detail, diffs }, signal) => {
    const approval = copied({ id: call.id, input: call.input, card: publicCard(call.card), reason, detail, diffs });
    const answer: unknown = await unlessStopped(signal, () => approve(approval, { signal }));
    const { allow, reason: message } = isRecord(answer) ? answer : { allow: answer, reason: undefined };
    // Only a plain yes counts: "no" is truthy too.
    if (allow === true) return { choice: 'once' };
    return { choice: 'reject', message: typeof message === 'string' ? message : undefined };
  };
}
