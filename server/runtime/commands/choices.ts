// The slash commands that show a setting of the session, or change it.
import { resolve } from 'node:path';
import { KnackError, messageOf } from '../../config/errors.ts';
import { EFFORTS, MODES } from '../../config/schema.ts';
import { BUILTIN } from '../../models/builtin/provider.ts';
import { choiceNamed, effortFor, nameOf, splitName, usableEndpoints } from '../../models/model-names.ts';
import { assertHasKey, type Endpoint, findProvider, resolveEndpoint } from '../../models/providers.ts';
import { describeGrant } from '../../policy/grants.ts';
import { MODE_INFO } from '../../policy/modes.ts';
import { codeSpan, plainProse } from '../markdown.ts';
import type { OpenSession } from '../open-session.ts';

const MODELS_SHOWN = 50;

export function chooseMode(session: OpenSession, argument: string): string {
  const mode = MODES.find((each) => each === argument.toLowerCase());
  if (mode) {
    session.setMode(mode);
    return `Mode: ${mode}. ${MODE_INFO[mode].description}.`;
  }
  const list = MODES.map(
    (each) => `- \`${each}\`${each === session.mode ? ' (current)' : ''}: ${MODE_INFO[each].description}`,
  );
  return [...(argument ? [`There is no mode ${codeSpan(argument)}. Choose one of:`] : []), ...list].join('\n');
}

export function chooseEffort({ log, settings, route }: OpenSession, argument: string): string {
  const effort = EFFORTS.find((each) => each === argument.toLowerCase());
  if (effort) {
    log.append({ type: 'effort', effort });
    return `Effort: ${effort}.`;
  }
  const current = effortFor(settings, route, log.state.effort);
  const list = EFFORTS.map((each) => `- \`${each}\`${each === current ? ' (current)' : ''}`);
  return [
    argument ? `There is no effort ${codeSpan(argument)}. Choose one of:` : 'How hard the model thinks:',
    ...list,
  ].join('\n');
}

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

export async function chooseModel(session: OpenSession, argument: string): Promise<string> {
  const { settings, route } = session;
  const { provider, model } = splitName(settings, argument);
  // Servers such as llama.cpp name a model by its file too.
  if (/\s/.test(argument) && !/\.gguf["']?$/i.test(argument))
    return 'Only the path of a GGUF file may have spaces. Send `/model` to list the models.';
  try {
    if (model) {
      const { provider: chosenProvider } = choiceNamed(settings, session.runtime.store.facts, route, argument);
      session.setModel(chosenProvider === BUILTIN ? await builtinName(session, model) : argument);
      const chosen = session.route;
      // A gateway may well call a model "deepseek", so a provider's bare name is still taken as a model's.
      const namesake = findProvider(settings, argument);
      const next = namesake
        ? `If you meant the provider, send ${codeSpan(`/model ${namesake}:`)} to list its models.`
        : '`knack model` sets the default.';
      return `This session now uses ${codeSpan(chosen.model)} from ${chosen.provider}. ${next}`;
    }
    const list = await listModelsAt(session, provider ? resolveEndpoint(settings, provider) : route);
    const others = usableEndpoints(settings)
      .filter((each) => each.provider !== (provider ?? route.provider))
      .map((each) => codeSpan(`/model ${each.provider}:`));
    const current = `This session uses ${codeSpan(route.model)} from ${route.provider}.`;
    return `${current} ${list}\n\nFor another provider's models, send ${others.join(', ')}.`;
  } catch (error) {
    // As an error, a provider that is not set up would make the editor ask for a login to the session's own.
    if (error instanceof KnackError) return plainProse(error.message);
    throw error;
  }
}

export function reviewGrants({ runtime, project, settings }: OpenSession, argument: string): string {
  const { grants } = runtime.store;
  const current = grants.list(project.key);
  if (argument) {
    const which = argument.match(/^revoke\s+(all|\d+)$/i)?.[1]?.toLowerCase();
    const revoked = current.filter((_, index) => which === 'all' || index + 1 === Number(which));
    if (revoked.length === 0)
      return 'Nothing was revoked. Send `/permissions` for the numbers, then `/permissions revoke NUMBER`.';
    for (const grant of revoked) grants.remove(project.key, grant);
    return `Revoked: ${revoked.map((grant) => codeSpan(describeGrant(grant))).join(', ')}.`;
  }
  const lines = [
    ...current.map(
      (grant, index) => `${index + 1}. ${codeSpan(grant.kind === 'command' ? grant.pattern : describeGrant(grant))}`,
    ),
    ...settings.config.permissions.allow.map(
      (prefix) => `- ${codeSpan(`"${prefix} …"`)}, from permissions.allow in config.yaml`,
    ),
  ];
  return lines.length > 0
    ? ['Always allowed in this project:', ...lines].join('\n')
    : 'Nothing is always allowed in this project.';
}
