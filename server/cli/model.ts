import { KnackError, messageOf } from '../config/errors.ts';
import { splitName } from '../models/model-names.ts';
import { assertHasKey, currentEndpoint, type Route, resolveEndpoint, routeTo } from '../models/providers.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { saveConfig } from '../runtime/setup/save-settings.ts';
import { overrideOf } from '../runtime/setup/setup.ts';
import { askModel } from './questions.ts';
import { isInteractive, stderr, stdout } from './terminal.ts';

export async function warnOfOverrides(runtime: Runtime, saved: Route): Promise<void> {
  const warning = await overrideOf(runtime, saved);
  if (warning) stderr.line(warning, 'yellow');
}

export async function pickModel(
  runtime: Runtime,
  name: string | undefined,
  flags: { list?: boolean; json?: boolean; force?: boolean },
): Promise<void> {
  const settings = await runtime.settings();
  const asked = splitName(settings, name ?? '');
  const endpoint = asked.provider ? assertHasKey(resolveEndpoint(settings, asked.provider)) : currentEndpoint(settings);
  const current = asked.provider ? undefined : (settings.env.KNACK_MODEL ?? settings.config.model);
  const models = await runtime.listModels(endpoint).catch((error: unknown): string[] => {
    if (flags.list) throw error;
    stderr.line(messageOf(error), 'yellow');
    return [];
  });

  const mayAsk = isInteractive() && !flags.list && !flags.json;
  const model = asked.model || (mayAsk ? await askModel(models, current) : undefined);
  if (model) {
    if (!flags.force && models.length > 0 && !models.includes(model) && !models.includes(`${model}:latest`)) {
      throw new KnackError(
        'invalid',
        `${endpoint.provider} does not list "${model}". See \`knack model --list\`, or add --force.`,
      );
    }
    await saveConfig(runtime.home, [
      [['provider'], endpoint.provider],
      [['model'], model],
    ]);
    await warnOfOverrides(runtime, routeTo(settings, endpoint, model));
  }

  if (flags.json) stdout.json({ provider: endpoint.provider, model: model ?? current ?? null, models });
  else if (model) stdout.line(`New sessions use ${model} from ${endpoint.provider}.`);
  else
    for (const each of new Set([current ?? [], models].flat())) stdout.line(`${each === current ? '*' : ' '} ${each}`);
}
