// /model.
import { resolve } from 'node:path';
import { messageOf } from '../../config/errors.ts';
import { BUILTIN } from '../../models/builtin/provider.ts';
import { choiceNamed, nameOf, splitName, usableEndpoints } from '../../models/model-names.ts';
import { assertHasKey, type Endpoint, findProvider, resolveEndpoint } from '../../models/providers.ts';
import { codeSpan, plainProse } from '../markdown.ts';
import { orMistake } from '../markup.ts';
import type { OpenSession } from '../open-session.ts';

const MODELS_SHOWN = 50;

async function listModelsAt({ runtime, log, settings }: OpenSession, endpoint: Endpoint): Promise<string> {
  const { provider } = endpoint;
  try {
    const models = await runtime.listModels(assertHasKey(endpoint));
    log.announce({ type: 'models_changed' });
    if (models.length === 0)
      return `${provider} lists no models. Send \`/model ${provider}:NAME\` for one that you know.`;
    const more = models.length - MODELS_SHOWN;
    return [
      'Send `/model NAME` for another:',
      ...models.slice(0, MODELS_SHOWN).map((model) => `- ${codeSpan(nameOf(settings, { provider, model }))}`),
      ...(more > 0 ? [`- and ${more} more; \`knack model --list ${provider}:\` shows all`] : []),
    ].join('\n');
  } catch (error) {
    return `The models of ${provider} could not be listed. ${plainProse(messageOf(error))}`;
  }
}

/** A path is taken as people paste it, in quotes or not, and must lead to a model before the session depends on it. */
async function builtinName({ runtime, project }: OpenSession, given: string): Promise<string> {
  const { BuiltinFolder } = await import('../../models/builtin/folder.ts');
  const name = given.trim().replace(/^(["'])(.*)\1$/, '$2');
  const model = name.startsWith('.') ? resolve(project.cwd, name) : name;
  new BuiltinFolder(runtime.home).locate(model);
  return `${BUILTIN}:${model}`;
}

async function switchModel(session: OpenSession, argument: string, model: string): Promise<string> {
  const { settings, route, runtime } = session;
  const { provider } = choiceNamed(settings, runtime.store.facts, route, argument);
  session.setModel(provider === BUILTIN ? await builtinName(session, model) : argument);
  const chosen = session.route;
  // A gateway may well call a model "deepseek", so a provider's bare name is still taken as a model's.
  const namesake = findProvider(settings, argument);
  const next = namesake
    ? `If you meant the provider, send ${codeSpan(`/model ${namesake}:`)} to list its models.`
    : '`knack model` sets the default.';
  return `This session now uses ${codeSpan(chosen.model)} from ${chosen.provider}. ${next}`;
}

async function describeModels(session: OpenSession, provider: string | undefined): Promise<string> {
  const { settings, route } = session;
  const list = await listModelsAt(session, provider ? resolveEndpoint(settings, provider) : route);
  const others = usableEndpoints(settings)
    .filter((each) => each.provider !== (provider ?? route.provider))
    .map((each) => codeSpan(`/model ${each.provider}:`));
  const current = `This session uses ${codeSpan(route.model)} from ${route.provider}.`;
  return `${current} ${list}\n\nFor another provider's models, send ${others.join(', ')}.`;
}

export async function chooseModel(session: OpenSession, argument: string): Promise<string> {
  const { provider, model } = splitName(session.settings, argument);
  // Servers such as llama.cpp name a model by its file too.
  if (/\s/.test(argument) && !/\.gguf["']?$/i.test(argument))
    return 'Only the path of a GGUF file may have spaces. Send `/model` to list the models.';
  // As an error, a provider that is not set up would make the editor ask for a login to the session's own.
  return orMistake(() => (model ? switchModel(session, argument, model) : describeModels(session, provider)));
}
