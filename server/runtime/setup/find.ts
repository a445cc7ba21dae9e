import { counted } from '../../../protocol/plural.ts';
import { formatBytes } from '../../../protocol/sizes.ts';
import type { Settings } from '../../config/settings.ts';
import { BUILTIN, DEFAULT_MODEL } from '../../models/builtin/provider.ts';
import { listModels } from '../../models/discover.ts';
import { addressOf, findProvider, knownProviders, PROVIDERS, resolveEndpoint } from '../../models/providers.ts';
import { ENGINE_BYTES } from '../builtin/engine.ts';

export interface Candidate {
  provider: string;
  title: string;
  /** What was found, if anything. */
  found?: string;
}

const LOCAL_TIMEOUT_MS = 1000;

async function look(settings: Settings, provider: string): Promise<string | undefined> {
  try {
    const endpoint = resolveEndpoint(settings, provider);
    if (endpoint.hosted) return endpoint.apiKey && `${endpoint.keyEnv} is set`;
    if (!endpoint.local) return `at ${addressOf(endpoint)}${endpoint.apiKey ? `, ${endpoint.keyEnv} is set` : ''}`;
    const models = await listModels(endpoint, LOCAL_TIMEOUT_MS);
    const count = counted(models.length, 'model');
    if (provider === BUILTIN) return models.length > 0 ? `${count} on this machine` : undefined;
    return `running at ${addressOf(endpoint)}, with ${count}`;
  } catch {
    return undefined;
  }
}

/** Of two spellings of a name, only the one that counts. */
export const providerNames = (settings: Settings) =>
  knownProviders(settings).filter((name) => findProvider(settings, name) === name);

function titleOf(provider: string, found: string | undefined): string {
  const title = PROVIDERS[provider]?.title ?? provider;
  if (provider !== BUILTIN || found) return title;
  return `${title} (no account; a download of ${formatBytes(DEFAULT_MODEL.bytes + ENGINE_BYTES)})`;
}

function rank({ provider, found }: Candidate): number {
  if (found) return 0;
  return provider === BUILTIN ? 1 : 2;
}

/**
 * Every provider: those with a key or a running local server first, and then the built-in model, which needs
 * neither. No hosted service is contacted.
 */
export async function findProviders(settings: Settings): Promise<Candidate[]> {
  const candidates = await Promise.all(
    providerNames(settings).map(async (provider) => {
      const found = await look(settings, provider);
      return { provider, title: titleOf(provider, found), found };
    }),
  );
  return candidates.sort((a, b) => rank(a) - rank(b));
}
