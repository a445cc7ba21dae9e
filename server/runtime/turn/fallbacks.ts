import type { Budget } from '../../agent/budget.ts';
import { KnackError, messageOf } from '../../config/errors.ts';
import { ModelFailure } from '../../models/failures.ts';
import { nameOf, routeNamed } from '../../models/model-names.ts';
import { assertHasKey, type Route } from '../../models/providers.ts';
import type { OpenSession } from '../open-session.ts';

/** The models of `fallback` that one turn has yet to try. The next turn starts from the session's model again. */
export class Fallbacks {
  private current: Route;
  private readonly waiting: string[];
  private readonly failed: string[] = [];

  constructor(
    private readonly session: OpenSession,
    private readonly budget: Budget,
  ) {
    this.current = session.route;
    this.waiting = [...session.settings.config.fallback];
  }

  get hasNext(): boolean {
    return this.waiting.some((name) => typeof this.resolve(name) === 'object');
  }

  /** The model that takes over after this error, of which the user is told. Throws if none should. */
  after(error: unknown): Route {
    // Compaction answers an overflow, and anything but a failure of the model would happen to the next one too.
    if (!(error instanceof ModelFailure) || error.detail.overflow || this.budget.reached()) throw error;
    const { log, settings } = this.session;
    const name = nameOf(settings, this.current);
    const next = this.takeNext();
    this.failed.push(name);
    if (!next && this.failed.length === 1) throw error;
    if (!next) throw new KnackError('failed', `Every model failed: ${this.failed.join(', ')}. ${error.message}`);
    log.append({ type: 'attempt_dropped' });
    log.notice('warning', `${name} failed, so ${nameOf(settings, next)} takes over for this turn. ${error.message}`);
    this.current = next;
    return next;
  }

  private takeNext(): Route | undefined {
    for (let name = this.waiting.shift(); name; name = this.waiting.shift()) {
      const found = this.resolve(name);
      if (typeof found === 'object') return found;
      if (found) this.session.log.notice('warning', `The fallback ${name} is skipped: ${found}`);
    }
    return undefined;
  }

  /** The route, or why it cannot be used. Undefined for a model that this turn has tried. */
  private resolve(name: string): Route | string | undefined {
    const { settings } = this.session;
    try {
      const route = assertHasKey(routeNamed(settings, name));
      return [...this.failed, nameOf(settings, this.current)].includes(nameOf(settings, route)) ? undefined : route;
    } catch (error) {
      return messageOf(error);
    }
  }
}
