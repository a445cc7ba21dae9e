import type { Session } from '../runtime/session.ts';

/** The warm-up, with the work that it leaves running in the background, takes about half of this. */
const WARM_UP_MS = 1000;

function setFlag(flag: string): void {
  // Electron builds V8 with flags of its own, and may not allow a change.
  if (!process.versions.electron) process.getBuiltinModule('node:v8').setFlagsFromString(flag);
}

/** The warm-up joins enough paths to call in the optimising compiler, which then holds 3 MiB for no gain. */
function pauseOptimiser(): void {
  setFlag('--no-opt');
  setTimeout(() => setFlag('--opt'), WARM_UP_MS).unref();
}

/** V8 refuses bytecode from before a change of flags, so none changes until the engine has loaded. */
export async function warmAndTune(session: Session): Promise<void> {
  await session.warm(pauseOptimiser);
  // A function gets inline caches at about its eighth call, and most of a step runs once a step. With caches from the
  // first call, a session's early steps take an eighth less.
  setFlag('--no-lazy-feedback-allocation');
}
