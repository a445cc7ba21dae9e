import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../config/errors.ts';
import { PLAIN, type Report, shortTime } from '../jobs/inbox-voice.ts';
import { ScheduleActions } from '../jobs/schedules/actions.ts';
import { schedulesPath, TICK_MS } from '../jobs/schedules/basics.ts';
import type { Wish } from '../jobs/schedules/draft.ts';
import { Ticker } from '../jobs/schedules/ticker.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type JsonFlag, printReport } from './report.ts';
import { stopSignal } from './stop-signal.ts';
import { stderr, stdout } from './terminal.ts';

/** The flags are the file's keys, which commander has put in camel case. */
function wishOf({ json: _json, ...flags }: JsonFlag): Wish {
  const keyOf = (flag: string) => flag.replace(/[A-Z]/g, '_$&').toLowerCase();
  return Object.fromEntries(Object.entries(flags).map(([flag, value]) => [keyOf(flag), value]));
}

export async function actOnSchedules(
  runtime: Runtime,
  flags: JsonFlag,
  act: (actions: ScheduleActions) => Report | Promise<Report>,
): Promise<void> {
  printReport(await act(new ScheduleActions(runtime, PLAIN, process.cwd())), flags);
}

export const addSchedule = (runtime: Runtime, name: string, prompt: string, flags: JsonFlag) =>
  actOnSchedules(runtime, flags, (actions) => actions.add(actions.draft(name, { ...wishOf(flags), prompt })));

export const addHeartbeat = (runtime: Runtime, flags: JsonFlag) =>
  actOnSchedules(runtime, flags, (actions) => actions.addHeartbeat(wishOf(flags)));

export const runSchedule = (runtime: Runtime, name: string, flags: JsonFlag) =>
  actOnSchedules(runtime, flags, (actions) => actions.run(name, stopSignal()));

export async function runDaemon(runtime: Runtime, { once }: { once?: boolean }): Promise<void> {
  const signal = stopSignal();
  let lastError: string | undefined;
  const onError = (error: unknown) => {
    if (messageOf(error) !== lastError) stderr.line(`knack: ${messageOf(error)}`, 'red');
    lastError = messageOf(error);
    if (once) process.exitCode = 1;
  };
  const ticker = new Ticker(runtime, signal, {
    onItem: ({ at, id, title, isFailure }) =>
      stdout.line(`${shortTime(at)} #${id} ${title}`, isFailure ? 'yellow' : undefined),
    onError,
  });
  if (once) return ticker.drain();

  stdout.line(`Running the schedules in ${schedulesPath(runtime.home)}. Ctrl-C stops.`);
  while (!signal.aborted) {
    await ticker.tick().catch(onError);
    await sleep(TICK_MS, undefined, { signal }).catch(() => {});
  }
  await ticker.settled();
}
