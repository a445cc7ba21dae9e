import type { SessionEvent, ToolCard } from '../store/events.ts';

function moveToEnd(paths: Set<string>, path: string): void {
  paths.delete(path);
  paths.add(path);
}

/** The files that a session has read and changed, the latest last. A summary lists them without rereading the log. */
export class TouchedFiles {
  readonly read = new Set<string>();
  readonly changed = new Set<string>();
  private readonly reading = new Map<string, ToolCard['locations']>();

  apply(event: SessionEvent): void {
    if (event.type === 'tool_call' && event.card.kind === 'read') this.reading.set(event.id, event.card.locations);
    if (event.type !== 'tool_result') return;
    if (event.ok) for (const { path } of this.reading.get(event.id) ?? []) moveToEnd(this.read, path);
    for (const { path } of event.diffs ?? []) moveToEnd(this.changed, path);
    this.reading.delete(event.id);
  }
}
