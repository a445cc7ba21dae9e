import type { CommandRequest } from '../agent/clearance.ts';
import type { ToolContext } from '../agent/tool.ts';
import type { ToolResult } from '../store/events.ts';
import { reportJob } from './job.ts';

/** Long enough for a background job to fail at start. */
const FIRST_LOOK_SECONDS = 0.5;

/** Runs a command for a tool call, with live output, until it ends, times out or becomes a job. */
export async function runCommand(request: CommandRequest, seconds: number, context: ToolContext): Promise<ToolResult> {
  const { shell, commands, workspace, show, signal } = context;
  const { job, finish } = await commands.start(request, context);
  const startedAt = Date.now();
  job.onOutput = show;
  let mustStop = false;
  try {
    await job.wait(request.isJob ? FIRST_LOOK_SECONDS : seconds, signal);
    mustStop = !job.exit && (!request.isJob || signal.aborted);
    if (mustStop) await job.stop();
  } finally {
    job.onOutput = undefined;
    workspace.buffers.commandRan(startedAt);
    await finish();
  }

  if (!mustStop) return reportJob(job, job.exit ? '' : `Running as job ${shell.keep(job)}`);
  const why = signal.aborted
    ? 'Cancelled by the user'
    : `Timed out after ${seconds} s. Give a longer timeout, or use background`;
  return { ok: false, output: `${job.output.take()}\n[${why}]`.trimStart(), exitCode: null };
}
