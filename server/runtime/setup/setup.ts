// The steps of setup that the terminal and the editors share.
import { KnackError, messageOf } from '../../config/errors.ts';
import { readKeys, type Settings } from '../../config/settings.ts';
import { type Endpoint, PROVIDERS, type Route, resolveEndpoint, resolveRoute } from '../../models/providers.ts';
import type { Runtime } from '../runtime.ts';
import { type ConfigChange, saveConfig, saveKey } from './save-settings.ts';
import { tryModel } from './trial.ts';

/** An address that the user has just given wins over the environment's. */
export function endpointAt({ config, env }: Settings, provider: string, baseUrl: string | undefined): Endpoint {
  if (!baseUrl) return resolveEndpoint({ config, env }, provider);
  const providers = { ...config.providers, [provider]: { ...config.providers[provider], base_url: baseUrl } };
  const others = Object.entries(env).filter(([name]) => name !== PROVIDERS[provider]?.urlEnv);
  return resolveEndpoint({ config: { ...config, providers }, env: Object.fromEntries(others) }, provider);
}

/** Nothing is saved until the choice has answered a real call. */
export async function adoptRoute(
  runtime: Runtime,
  { config }: Settings,
  route: Route,
  isAddressGiven: boolean,
  notice: (text: string) => void,
): Promise<{ callsTools: boolean; savedKey: boolean }> {
  const { home } = runtime;
  const { provider, model, baseUrl, apiKey, keyEnv } = route;
  const { callsTools } = await tryModel(runtime, route, config.limits, 'setup', notice).catch((error: unknown) => {
    throw new KnackError('setup', `${messageOf(error)}\nNothing was saved.`);
  });

  // An editor does not have the shell's variables, so what they gave is saved too.
  const changes: ConfigChange[] = [
    [['provider'], provider],
    [['model'], model],
  ];
  if (isAddressGiven || baseUrl !== PROVIDERS[provider]?.baseUrl)
    changes.push([['providers', provider, 'base_url'], baseUrl]);
  const newKey = apiKey !== readKeys(home)[keyEnv] && apiKey;
  if (newKey) saveKey(home, keyEnv, newKey);
  await saveConfig(home, changes);
  return { callsTools, savedKey: Boolean(newKey) };
}

/** Names the variable that wins over a saved choice, if one does. */
export async function overrideOf(runtime: Runtime, saved: Route): Promise<string | undefined> {
  // The choice is saved by now, so a variable that names an unusable provider is a warning too.
  const used = await runtime
    .settings()
    .then(resolveRoute)
    .catch(() => undefined);
  if (used?.model !== saved.model || used.baseUrl !== saved.baseUrl) {
    const address = PROVIDERS[saved.provider]?.urlEnv ?? 'OPENAI_BASE_URL';
    return `KNACK_MODEL, KNACK_PROVIDER or ${address} is set here or in ${runtime.home.keys}, and wins over the saved choice until you unset it.`;
  }
  if (used.apiKey === saved.apiKey) return undefined;
  return `${saved.keyEnv} is set here, and wins over the saved key until you unset it.`;
}
