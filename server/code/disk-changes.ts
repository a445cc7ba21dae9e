import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Shell } from '../shell/shell.ts';
import { statIfExists } from '../workspace/disk.ts';
import { languageIn } from './catalogue.ts';
import type { Installation } from './installations.ts';
import { listFiles } from './project-files.ts';

/** LSP's FileChangeType. */
const CREATED = 1;
const CHANGED = 2;
const DELETED = 3;

export function stampOf(path: string): string {
  const stats = statIfExists(path);
  return `${stats?.mtimeMs} ${stats?.size}`;
}

/** Most servers leave watching to their client. Looking before each question cannot lag, as a watcher would. */
export class DiskChanges {
  private stamps: Map<string, string> | undefined;

  constructor(
    private readonly installation: Installation,
    private readonly shell: Shell,
  ) {}

  /** LSP's file events since the last look. */
  async look(signal: AbortSignal): Promise<{ uri: string; type: number }[]> {
    const { root, kind } = this.installation;
    const files = await listFiles(this.shell, root, signal);
    const ours = files.filter((file) => languageIn(kind, file) || kind.markers.includes(basename(file)));
    const now = new Map(ours.map((file) => [file, stampOf(file)]));
    const before = this.stamps ?? now;
    this.stamps = now;
    const typeOf = (file: string) => {
      if (!before.has(file)) return CREATED;
      return now.has(file) ? CHANGED : DELETED;
    };
    return [...new Set([...before.keys(), ...ours])]
      .filter((file) => before.get(file) !== now.get(file))
      .map((file) => ({ uri: pathToFileURL(file).href, type: typeOf(file) }));
  }
}
