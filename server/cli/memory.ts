import { AS_TEXT } from '../runtime/markup.ts';
import { MemoryActions, type MemoryReport } from '../runtime/memory-actions.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { atWorkbench } from './bench.ts';
import { type JsonFlag, printReport } from './report.ts';

export type MemoryAction = (actions: MemoryActions) => MemoryReport | Promise<MemoryReport>;

export function actOnMemory(runtime: Runtime, flags: JsonFlag, action: MemoryAction): Promise<void> {
  return atWorkbench(runtime, 'knack memory', async ({ memory }) => {
    printReport(await action(new MemoryActions(memory, AS_TEXT, 'knack memory')), flags);
  });
}
