// A model is named `PROVIDER:MODEL`, or just `MODEL` at the default provider.
import { KnackError, messageOf } from '../config/errors.ts';
import type { Effort } from '../config/schema.ts';
import type { Settings } from '../config/settings.ts';
import type { FactStore } from '../store/facts.ts';
import {
  addressOf,
  assertHasKey,
  currentEndpoint,
  type Endpoint,
  findProvider,
  knownProviders,
  type ModelChoice,
  type Route,
  resolveEndpoint,
  routeTo,
} from './providers.ts';

/** Ollama's names hold a colon too, so only a provider's name counts as a prefix. */
export function splitName(settings: Settings, name: string): { provider?: string; model: string } {
  const colon = name.indexOf(':');
  const provider = colon < 0 ? undefined : findProvider(settings, name.slice(0, colon));
  return provider ? { provider, model: name.slice(colon + 1) } : { model: name };
}

export function routeNamed(settings: Settings, name: string): Route {
  const { provider, model } = splitName(settings, name);
  if (!model) throw new KnackError('invalid', `"${name}" names no model. Write it as ${provider}:MODEL.`);
  return routeTo(settings, provider ? resolveEndpoint(settings, provider) : currentEndpoint(settings), model);
}

/** The shortest name that leads to this model. */
export function nameOf(
  settings: Settings,
  { provider, model }: ModelChoice,
  usual = currentEndpoint(settings).provider,
): string {
  return provider === usual && !splitName(settings, model).provider ? model : `${provider}:${model}`;
}

export const cheapModelName = ({ config }: Settings) => config.cheap_model ?? config.learning.model;

/** Why a fallback or the cheap model could not be called, for each that could not. */
export function problemsOfOtherModels(settings: Settings, assertUsable: (route: Route) => void): string[] {
  return [...settings.config.fallback, cheapModelName(settings) ?? []].flat().flatMap((name) => {
    try {
      assertUsable(assertHasKey(routeNamed(settings, name)));
      return [];
    } catch (error) {
      return `${name} cannot be used: ${messageOf(error)}`;
    }
  });
}

/** For the session's own work. Side work takes only a model's own setting. */
export const effortFor = ({ config }: Settings, route: Route, chosen: Effort | undefined): Effort =>
  chosen ?? route.settings.effort ?? config.effort;

/** The providers that have an address, and a key if they need one. */
export function usableEndpoints(settings: Settings): Endpoint[] {
  return knownProviders(settings).flatMap((provider) => {
    try {
      return assertHasKey(resolveEndpoint(settings, provider));
    } catch {
      return [];
    }
  });
}

/** The models known without asking a provider: those in the settings, and those that one has listed before. */
export function knownModels(settings: Settings, facts: FactStore, current: Route): string[] {
  const { config, env } = settings;
  const usual = currentEndpoint(settings).provider;
  const named = [...config.fallback, cheapModelName(settings) ?? [], Object.keys(config.models)].flat();
  const configured = named.map((name) => ({ provider: usual, ...splitName(settings, name) }));
  const listed = usableEndpoints(settings).flatMap((endpoint) =>
    (facts.get('models', addressOf(endpoint)) ?? []).map((model) => ({ provider: endpoint.provider, model })),
  );
  // A plain key of `models` may hold the settings of another provider's model.
  const elsewhere = new Set(
    [current, ...configured, ...listed].flatMap((each) => (each.provider === usual ? [] : each.model)),
  );
  const standard = env.KNACK_MODEL?.trim() || config.model;
  const all = [
    current,
    ...(standard ? [{ provider: usual, model: standard }] : []),
    ...configured.filter(({ provider, model }) => model && (provider !== usual || !elsewhere.has(model))),
    ...listed.filter(({ provider }) => provider === usual),
    ...listed,
  ];
  return [...new Set(all.map((choice) => nameOf(settings, choice, usual)))];
}

/** What a user means by a name in a session. A plain one that is not known stays with the session's provider. */
export function choiceNamed(settings: Settings, facts: FactStore, current: Route, name: string): ModelChoice {
  const isNamedInFull = splitName(settings, name).provider !== undefined;
  const isKnown = isNamedInFull || knownModels(settings, facts, current).includes(name);
  const { provider, model } = assertHasKey(isKnown ? routeNamed(settings, name) : { ...current, model: name });
  const pinned = isNamedInFull || provider !== currentEndpoint(settings).provider;
  return { provider, model, ...(pinned && { pinned }) };
}
