import type * as z from 'zod/mini';
import { KnackError, messageOf } from './errors.ts';
import { type Environment, type Home, readSettingsFile } from './home.ts';
import { type Config, configSchema } from './schema.ts';
import { isRecord, validate } from './validate.ts';
import { parseVariables } from './variables.ts';

export interface Settings {
  config: Config;
  /** The process's variables over those of the home's `.env`. Never handed to a child as it is. */
  env: Environment;
}

/** Reads the home afresh, so that a setup in another window takes effect without a restart. */
export async function loadSettings(home: Home, processEnv: Environment): Promise<Settings> {
  // A blank variable counts as unset, so that it hides nothing.
  const set = [readKeys(home), processEnv].flatMap((env) => Object.entries(env)).filter(([, value]) => value?.trim());
  return {
    config: await parseConfig(configSchema, readSettingsFile(home.config), home.config),
    env: Object.fromEntries(set),
  };
}

export function readKeys(home: Home): Environment {
  return parseVariables(readSettingsFile(home.keys));
}

export async function parseConfig<T>(schema: z.ZodMiniType<T>, text: string, path: string): Promise<T> {
  const value = text.trim() ? await parseYaml(text, path) : undefined;
  return validate(
    schema,
    value ?? {},
    (problems) => `${path}: ${problems}. Correct or remove that key; docs/configuration.md lists the valid ones.`,
  );
}

export async function parseYaml(text: string, path: string): Promise<unknown> {
  const { parse } = await import('./yaml.ts');
  try {
    return parse(text, { reviver: withoutEmptyKeys, logLevel: 'error' });
  } catch (error) {
    if (error instanceof KnackError) throw new KnackError('invalid', `Cannot read ${path}: ${error.message}.`);
    const reason = messageOf(error).split('\n')[0]?.replace(/:$/, '');
    throw new KnackError('invalid', `${path} is not valid YAML: ${reason}. Correct that line, or remove it.`);
  }
}

/** A section whose lines are all commented out counts as absent. */
function withoutEmptyKeys(_key: unknown, value: unknown): unknown {
  return isRecord(value) ? Object.fromEntries(Object.entries(value).filter(([, item]) => item !== null)) : value;
}
