import { KnackError, messageOf } from '../config/errors.ts';
import type { Settings } from '../config/settings.ts';
import { validate } from '../config/validate.ts';
import { endpointSchema } from '../config/values.ts';
import { assertStorableKey } from '../config/variables.ts';
import { BUILTIN, BUILTIN_URL } from '../models/builtin/provider.ts';
import { addressOf, type Endpoint, findProvider, PROVIDERS, routeTo } from '../models/providers.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { findProviders, providerNames } from '../runtime/setup/find.ts';
import { adoptRoute, endpointAt } from '../runtime/setup/setup.ts';
import { NO_TOOLS_ADVICE } from '../runtime/setup/trial.ts';
import { prepareBuiltin } from './builtin-setup.ts';
import { printEditorSettings } from './editor-settings.ts';
import { offerMigration } from './migrate.ts';
import { warnOfOverrides } from './model.ts';
import { readPiped } from './piped.ts';
import { askAddress, askKey, askModel, askProvider, confirm } from './questions.ts';
import { inert, isInteractive, stderr, stdout } from './terminal.ts';

export interface SetupFlags {
  provider?: string;
  model?: string;
  baseUrl?: string;
  keyStdin?: boolean;
}

const UNATTENDED = 'Without a terminal, use: knack setup --provider NAME --model NAME [--base-url URL] [--key-stdin]';
const NO_ACCOUNT = `With no account and no server, use: knack setup --provider ${BUILTIN}`;

function hasAddress({ config, env }: Settings, provider: string): boolean {
  const { baseUrl, urlEnv } = PROVIDERS[provider] ?? {};
  return Boolean(baseUrl || (urlEnv && env[urlEnv]?.trim()) || config.providers[provider]?.base_url);
}

/** With an address, any name will do: it becomes a provider of the user's own. */
async function namedProvider(settings: Settings, name: string, baseUrl: string | undefined) {
  const provider = findProvider(settings, name);
  if (baseUrl) return { provider: provider ?? name, baseUrl };
  if (!provider)
    throw new KnackError(
      'setup',
      `Unknown provider "${name}". Give --provider one of ${providerNames(settings).join(', ')}, or add --base-url.`,
    );
  if (hasAddress(settings, provider)) return { provider };
  if (!isInteractive()) throw new KnackError('setup', `${provider} needs an address. Add --base-url URL.`);
  return { provider, baseUrl: await askAddress(provider, undefined) };
}

async function chooseProvider(settings: Settings, flags: SetupFlags): Promise<{ provider: string; baseUrl?: string }> {
  const baseUrl = flags.baseUrl && validate(endpointSchema, flags.baseUrl, (problem) => `--base-url: ${problem}.`);
  if (flags.provider || baseUrl) return namedProvider(settings, flags.provider || 'custom', baseUrl);

  const candidates = await findProviders(settings);
  if (!isInteractive()) {
    const [first] = candidates;
    const names = candidates.map(({ provider }) => provider).join(', ');
    if (!first?.found)
      throw new KnackError(
        'setup',
        `Found no key and no local model server. ${UNATTENDED}\nProviders: ${names}.\n${NO_ACCOUNT}`,
      );
    stdout.line(`Found ${first.title}: ${first.found}.`);
    return { provider: first.provider };
  }
  const provider = await askProvider(candidates);
  if (provider === BUILTIN) return { provider };
  const row = PROVIDERS[provider];
  const isMissing = row?.local && !candidates.find((candidate) => candidate.provider === provider)?.found;
  // An address that an earlier setup saved is offered again, or it could never be changed here.
  const saved = settings.config.providers[provider]?.base_url;
  const mustAsk = saved || isMissing || !hasAddress(settings, provider);
  return { provider, baseUrl: mustAsk ? await askAddress(provider, saved ?? row?.baseUrl) : undefined };
}

async function chooseKey({ keyEnv, apiKey, hosted, local }: Endpoint, flags: SetupFlags): Promise<string | undefined> {
  if (flags.keyStdin) return (await readPiped()).trim() || apiKey;
  if (!isInteractive() || local || (flags.provider && apiKey)) return apiKey;
  if (apiKey) return (await askKey(keyEnv, 'press Enter to keep the one found')) || apiKey;
  return (await askKey(keyEnv, hosted ? undefined : 'press Enter for none')) || apiKey;
}

async function chooseModel(runtime: Runtime, endpoint: Endpoint, { config, env }: Settings): Promise<string> {
  const models = await runtime.listModels(endpoint).catch((error: unknown) => {
    // Some servers answer chats and have no list.
    if (!isInteractive() || (error instanceof KnackError && error.kind === 'setup')) throw error;
    stderr.line(messageOf(error), 'yellow');
    return [];
  });
  if (isInteractive()) return askModel(models, env.KNACK_MODEL ?? config.model);
  const model = env.KNACK_MODEL ?? (models.length === 1 ? models[0] : undefined);
  if (!model) throw new KnackError('setup', `Choose a model. ${UNATTENDED}\nModels: ${models.slice(0, 40).join(', ')}`);
  return model;
}

/** The flags, or the model that has just come from another agent, if the user keeps it. */
async function afterMigration(runtime: Runtime, flags: SetupFlags): Promise<SetupFlags> {
  const before = (await runtime.settings()).config.model;
  const mayAsk = isInteractive() && Object.keys(flags).length === 0;
  await offerMigration(runtime, mayAsk);
  const { provider, model } = (await runtime.settings()).config;
  const keeps = mayAsk && model !== before && (await confirm(inert(`Go on with ${model} at ${provider}?`), true));
  return keeps ? { provider, model } : flags;
}

export async function setUp(runtime: Runtime, given: SetupFlags): Promise<void> {
  const { home } = runtime;
  const flags = await afterMigration(runtime, given);
  const settings = await runtime.settings();
  const { provider, baseUrl } = await chooseProvider(settings, flags);
  const found = endpointAt(settings, provider, baseUrl);
  const endpoint = { ...found, apiKey: await chooseKey(found, flags) };
  if (endpoint.hosted && !endpoint.apiKey)
    throw new KnackError('setup', `${provider} needs a key. Set ${endpoint.keyEnv}, or pass --key-stdin.`);
  if (endpoint.apiKey) assertStorableKey(endpoint.apiKey);
  const isBuiltin = endpoint.baseUrl === BUILTIN_URL;
  const model = isBuiltin
    ? await prepareBuiltin(runtime, settings, await runtime.listModels(endpoint), flags.model?.trim())
    : flags.model?.trim() || (await chooseModel(runtime, endpoint, settings));

  stdout.line(`Testing ${model}${isBuiltin ? '' : ` at ${addressOf(endpoint)}`} with one small call…`);
  const route = routeTo(settings, endpoint, model);
  const { callsTools, savedKey } = await adoptRoute(runtime, settings, route, Boolean(baseUrl), (text) =>
    stderr.line(text, 'yellow'),
  );
  stdout.line(callsTools ? 'It answers and calls tools.' : NO_TOOLS_ADVICE, callsTools ? 'green' : 'yellow');
  if (savedKey) stdout.line(`Saved the key in ${home.keys}, readable only by you.`);
  stdout.line(`Saved ${home.config}. Run \`knack\` in a project to chat, or start Knack from an editor.`);
  await warnOfOverrides(runtime, route);
  printEditorSettings(runtime.env, home);
}
