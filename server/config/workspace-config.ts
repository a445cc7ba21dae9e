// Lays a workspace's `.knack/config.yaml` over the user's settings.
import { type Config, configSchema, MODES, modeSchema } from './schema.ts';
import { parseConfig, parseYaml } from './settings.ts';
import { isRecord, valueAt } from './validate.ts';

export interface ConfigEntry {
  path: string[];
  value: unknown;
}

const HARMLESS = new Set(['inherit', 'permissions.deny', 'shell.timeout_seconds', 'web.block']);
const WEB_BOUNDS = new Set(['web.timeout_seconds', 'web.max_megabytes']);

/** The keys that the text sets, with checked values. Throws for a bad file. */
export async function readEntries(text: string, file: string): Promise<ConfigEntry[]> {
  const checked = await parseConfig(configSchema, text, file);
  const leaves = (value: unknown, path: string[]): ConfigEntry[] =>
    isRecord(value)
      ? Object.keys(value).flatMap((key) => leaves(value[key], [...path, key]))
      : [{ path, value: valueAt(checked, ...path) }];
  const given = await parseYaml(text, file);
  return isRecord(given) ? leaves(given, []).filter(({ value }) => value !== undefined) : [];
}

/** Whether the entry can only make Knack do or spend less than the user's own settings allow. */
export function narrows({ path, value }: ConfigEntry, own: Config): boolean {
  const key = path.join('.');
  if (key === 'mode') return MODES.indexOf(modeSchema.parse(value)) <= MODES.indexOf(own.mode);
  if (key === 'learning.write_approval') return value === true;
  if (path[0] === 'learning' && typeof value === 'boolean') return !value;
  if (/^code\.(language_servers|diagnostics|servers\..+\.enabled)$/.test(key)) return value === false;
  if (key.startsWith('learning.daily_')) return Number(value) <= Number(valueAt(own, ...path));
  if (key === 'web.enabled') return !value || own.web.enabled;
  if (path[0] === 'limits' || WEB_BOUNDS.has(key)) return Number(value) <= Number(valueAt(own, ...path) ?? Infinity);
  return HARMLESS.has(key) || (Array.isArray(value) && value.length === 0);
}

/** Lists are added to. Everything else is replaced. */
export function withEntries(own: Config, entries: ConfigEntry[]): Config {
  const set = (old: unknown, [key, ...rest]: string[], value: unknown): unknown => {
    if (key === undefined) return Array.isArray(old) ? old.concat(value) : value;
    return { ...(isRecord(old) ? old : {}), [key]: set(valueAt(old, key), rest, value) };
  };
  return configSchema.parse(entries.reduce((config: unknown, { path, value }) => set(config, path, value), own));
}
