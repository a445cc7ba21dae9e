// Runs the user's own commands in a job's worktree: the setup command, and a task's check.
import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { clip } from '../agent/clip.ts';
import { KnackError } from '../config/errors.ts';
import { RESERVED_NAMES } from '../runtime/commands/table.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { Workbench } from '../runtime/workbench.ts';
import type { Proof } from '../store/skills.ts';
import { findProject, type Project } from '../workspace/project.ts';

const OUTPUT_TOKENS = 1000;

export interface GivenCommand {
  command: string;
  cwd: string;
  needs?: 'network';
  signal: AbortSignal;
}

/** Nobody reads a job's warnings, so it does not go on without the workspace's setup or place. */
export async function jobSettings(runtime: Runtime, project: Project) {
  const settings = await runtime.settingsFor(project);
  const { warning = '', unapplied = [] } = settings;
  if (unapplied === 'all' || unapplied.some((key) => ['worktree.setup', 'place'].includes(key)))
    throw new KnackError('setup', warning);
  return settings;
}

/** The user gave the command, so it needs no approval. It may run a model's code, so it is placed as in auto mode. */
export async function runGiven(runtime: Runtime, origin: Workbench, given: GivenCommand): Promise<Proof> {
  const { command, cwd, needs, signal } = given;
  const id = `task-${randomUUID()}`;
  const project = findProject(cwd);
  const settings = await jobSettings(runtime, origin.workspace.project);
  const seconds = settings.config.worktree.timeout_seconds;
  const bench = new Workbench({
    runtime,
    project,
    id,
    settings,
    origin,
    session: null,
    mode: 'auto',
    reservedNames: RESERVED_NAMES,
    host: { approve: async () => ({ choice: 'once' }) },
    warn: () => {},
  });
  try {
    const request = { command, cwd: project.workspace, needs, isJob: false };
    const caller = bench.callerFor(command, signal);
    // Judged by its parts, a reader would be let out of the sandbox for a path that the model has made a link.
    const permit: typeof caller.permit = (access) =>
      caller.permit(access.kind === 'command' ? { ...access, invocations: undefined } : access);
    const { job } = await bench.commands.start(request, { ...caller, permit });
    await job.wait(seconds, signal);
    signal.throwIfAborted();
    const ending = job.exit
      ? `Exit code ${job.exit.code ?? job.exit.signal}`
      : `Timed out after ${seconds} s (worktree.timeout_seconds)`;
    const output = clip(bench.secrets.mask(job.output.take()), OUTPUT_TOKENS);
    return { ok: job.exit?.code === 0, output: `${output.trim()}\n[${ending}]`.trimStart() };
  } finally {
    await bench.close();
    rmSync(runtime.outputFolder(id), { recursive: true, force: true });
  }
}
