import { ContextWindow } from '../../models/context-window.ts';
import { Model } from '../../models/model.ts';
import { cheapModelName, routeNamed } from '../../models/model-names.ts';
import { isPriced } from '../../models/prices.ts';
import { assertHasKey, type Route, routeKey } from '../../models/providers.ts';
import type { OpenSession } from '../open-session.ts';
import { isCapped, unknownPriceWarning } from '../spending.ts';

export interface OpenModel {
  model: Model;
  window: ContextWindow;
}

/** The models that a session uses, each opened again when its settings change. */
export class ModelConnection {
  private readonly models = new Map<string, { settings: string; opened: Promise<OpenModel> }>();
  private readonly warnedOfPrice = new Set<string>();

  constructor(private readonly session: OpenSession) {}

  open(route = this.session.route): Promise<OpenModel> {
    const settings = JSON.stringify(route);
    const known = this.models.get(routeKey(route));
    // A local server may have been restarted with another model or window, and asking it is cheap.
    if (known?.settings === settings && !route.local) return known.opened;
    const opened = this.openRoute(route);
    this.models.set(routeKey(route), { settings, opened });
    // A fault of the database passes, so a failure is not kept.
    opened.catch(() => this.models.delete(routeKey(route)));
    return opened;
  }

  /** The model for side work, if one is set and it is not the session's own. */
  async openCheaper(): Promise<OpenModel | undefined> {
    const { route, settings } = this.session;
    const name = cheapModelName(settings);
    const cheap = name ? assertHasKey(routeNamed(settings, name)) : route;
    if (routeKey(cheap) === routeKey(route)) return undefined;
    const opened = await this.open(cheap);
    this.warnOfUnknownPrice(opened.model);
    return opened;
  }

  private async openRoute(route: Route): Promise<OpenModel> {
    const { store } = this.session.runtime;
    const model = await Model.open(route, store);
    return { model, window: new ContextWindow(model, store.facts) };
  }

  warnOfUnknownPrice({ tariff, route }: Model): void {
    if (this.warnedOfPrice.has(route.model) || isPriced(tariff) || !isCapped(this.session.settings.config.limits))
      return;
    this.warnedOfPrice.add(route.model);
    this.session.log.notice('warning', unknownPriceWarning(route.model));
  }
}
