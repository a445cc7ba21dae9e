// Setup as a form: the editor asks all its questions at once.
import type { DownloadPlan, DownloadProgress, Params, ProviderChoice } from '../../../protocol/editor.ts';
import { KnackError } from '../../config/errors.ts';
import { findPeerHome, PEER_TITLES, PEERS } from '../../config/peers.ts';
import type { Settings } from '../../config/settings.ts';
import { validate } from '../../config/validate.ts';
import { endpointSchema } from '../../config/values.ts';
import { assertStorableKey } from '../../config/variables.ts';
import { BUILTIN, BUILTIN_URL, DEFAULT_MODEL } from '../../models/builtin/provider.ts';
import { type Endpoint, PROVIDERS, routeTo } from '../../models/providers.ts';
import { Installation } from '../builtin/installation.ts';
import type { Runtime } from '../runtime.ts';
import { findProviders } from './find.ts';
import { adoptRoute, endpointAt, overrideOf } from './setup.ts';
import { NO_TOOLS_ADVICE } from './trial.ts';

function knownEndpoint(settings: Settings, provider: string): Endpoint | undefined {
  try {
    return endpointAt(settings, provider, undefined);
  } catch {
    return undefined; // It has no address yet.
  }
}

function keyStateOf({ apiKey, local, hosted }: Partial<Endpoint> = {}): ProviderChoice['key'] {
  if (apiKey) return 'found';
  if (local) return 'none';
  return hosted ? 'needed' : 'optional';
}

export async function providerChoices(runtime: Runtime): Promise<ProviderChoice[]> {
  const settings = await runtime.settings();
  return (await findProviders(settings)).map((candidate) => {
    const endpoint = knownEndpoint(settings, candidate.provider);
    const { baseUrl, hosted } = endpoint ?? {};
    const key = keyStateOf(endpoint);
    if (baseUrl === BUILTIN_URL) {
      const { provider, model } = settings.config;
      const suggestedModel = (provider === BUILTIN && model) || DEFAULT_MODEL.name;
      return { ...candidate, asksForAddress: false, key, suggestedModel };
    }
    return { ...candidate, baseUrl, asksForAddress: !hosted, key };
  });
}

function chosenEndpoint(settings: Settings, { provider, baseUrl, key }: Params<'_knack/models'>): Endpoint {
  const address =
    baseUrl === undefined
      ? undefined
      : validate(endpointSchema, baseUrl.trim(), (problem) => `The address: ${problem}.`);
  const found = endpointAt(settings, provider, address);
  const apiKey = key?.trim() || found.apiKey;
  if (found.hosted && !apiKey)
    throw new KnackError('setup', `${PROVIDERS[provider]?.title ?? provider} needs a key. Enter one.`);
  if (apiKey) assertStorableKey(apiKey);
  return { ...found, apiKey };
}

export async function modelsAt(runtime: Runtime, choice: Params<'_knack/models'>): Promise<string[]> {
  return runtime.listModels(chosenEndpoint(await runtime.settings(), choice));
}

export async function planDownload(runtime: Runtime, name: string, signal: AbortSignal): Promise<DownloadPlan> {
  const { model, summary } = await Installation.plan(runtime, name, signal);
  return { model, missing: summary };
}

export async function download(
  runtime: Runtime,
  name: string,
  report: (progress: DownloadProgress) => void,
  signal: AbortSignal,
): Promise<DownloadPlan> {
  const installation = await Installation.plan(runtime, name, signal);
  await installation.run(report, signal);
  return { model: installation.model };
}

/** Returns what the user should know about the choice that was saved. */
export async function completeSetup(runtime: Runtime, choice: Params<'_knack/setup'>): Promise<string[]> {
  const settings = await runtime.settings();
  const route = routeTo(settings, chosenEndpoint(settings, choice), choice.model);
  const warnings: string[] = [];
  const { callsTools } = await adoptRoute(runtime, settings, route, Boolean(choice.baseUrl), (text) =>
    warnings.push(text),
  );
  const offers = PEERS.filter((peer) => findPeerHome(peer, runtime.env)).map(
    (peer) => `Found ${PEER_TITLES[peer]}. In a terminal, \`knack migrate ${peer}\` brings over its memory and skills.`,
  );
  return [...warnings, callsTools ? [] : NO_TOOLS_ADVICE, (await overrideOf(runtime, route)) ?? [], offers].flat();
}
