import { ModelFailure } from './failures.ts';

const FIRST_REPORT_SECONDS = 15;
const REPORT_EVERY_SECONDS = 60;

/**
 * Tells the user about a silent model, and gives up only at the idle limit. Its signal also follows the caller's:
 * `AbortSignal.any` is slow, and Node 20 never frees such a signal while it has a listener.
 */
export class SilenceWatch {
  private readonly controller = new AbortController();
  private readonly timer: NodeJS.Timeout;
  private seconds = 0;
  private readonly follow = () => this.controller.abort(this.caller.reason);

  constructor(
    private readonly caller: AbortSignal,
    limitSeconds: number,
    report: (text: string) => void,
  ) {
    if (caller.aborted) this.follow();
    caller.addEventListener('abort', this.follow);
    // Counting ticks, not reading the clock, keeps a laptop's sleep from counting as silence.
    this.timer = setInterval(() => {
      this.seconds++;
      if (this.seconds > limitSeconds) {
        const remedy = 'For a slow model, raise limits.idle_seconds in config.yaml.';
        this.controller.abort(new ModelFailure(`The model sent nothing for ${limitSeconds} s. ${remedy}`));
      } else if (this.seconds === FIRST_REPORT_SECONDS || this.seconds % REPORT_EVERY_SECONDS === 0) {
        report(`The model has sent nothing for ${this.seconds} s. Still waiting; cancel to stop.`);
      }
    }, 1000);
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  heard(): void {
    this.seconds = 0;
  }

  stop(): void {
    clearInterval(this.timer);
    this.caller.removeEventListener('abort', this.follow);
  }
}
