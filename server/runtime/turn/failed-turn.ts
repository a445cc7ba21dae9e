import type { SessionLog } from '../../agent/log.ts';
import { messageOf } from '../../config/errors.ts';

/** The front door reports the error now. The copy in the log is for whoever reopens the session. */
export function endFailedTurn(log: SessionLog, error: unknown, signal: AbortSignal): void {
  try {
    if (!signal.aborted) log.record({ type: 'notice', severity: 'error', text: messageOf(error) });
    log.endTurn(signal.aborted ? 'cancelled' : 'error');
  } catch {
    // The log cannot be written, which must not hide the first error. The next prompt ends the turn.
  }
}
