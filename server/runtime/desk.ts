import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import type { Settings } from '../config/settings.ts';
import { findProject } from '../workspace/project.ts';
import { RESERVED_NAMES } from './commands/table.ts';
import type { Host } from './open-session.ts';
import type { Runtime } from './runtime.ts';
import { Workbench } from './workbench.ts';

type User = Pick<Host, 'approve' | 'onLearned'> & { warn(text: string): void };

/** A workbench for work outside any session. The user gave the order, so edits in the workspace need no approval. */
export interface Desk {
  bench: Workbench;
  /** Reads the settings afresh, for the bench too. */
  rereadSettings(): Promise<Settings>;
  close(): Promise<void>;
}

export async function openDesk(runtime: Runtime, cwd: string, user: User): Promise<Desk> {
  const project = findProject(cwd);
  const id = `task-${randomUUID()}`;
  const worker = {
    runtime,
    project,
    id,
    session: null,
    host: user,
    warn: user.warn,
    settings: await runtime.settingsFor(project),
    mode: 'edit' as const,
    reservedNames: RESERVED_NAMES,
  };
  const bench = new Workbench(worker);
  return {
    bench,
    async rereadSettings() {
      worker.settings = await runtime.settingsFor(project);
      return worker.settings;
    },
    async close() {
      await bench.close();
      rmSync(runtime.outputFolder(id), { recursive: true, force: true });
    },
  };
}

/** Lends a desk's workbench for one piece of work. */
export async function withWorkbench<T>(
  runtime: Runtime,
  cwd: string,
  user: User,
  work: (bench: Workbench) => Promise<T>,
): Promise<T> {
  const desk = await openDesk(runtime, cwd, user);
  try {
    return await work(desk.bench);
  } finally {
    await desk.close();
  }
}
