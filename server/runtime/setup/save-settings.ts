import { mkdirSync } from 'node:fs';
import { KnackError } from '../../config/errors.ts';
import { type Home, inFormOfFile, readSettingsFile } from '../../config/home.ts';
import { configSchema } from '../../config/schema.ts';
import { parseConfig } from '../../config/settings.ts';
import { assertStorableKey } from '../../config/variables.ts';
import { isScalar, parseDocument } from '../../config/yaml.ts';
import { writeWhole } from '../../workspace/disk.ts';

export type ConfigChange = [path: (string | number)[], value: string | number | object];

/** Sets keys in `config.yaml` and keeps the user's comments. */
export async function saveConfig(home: Home, changes: ConfigChange[]): Promise<void> {
  const before = readSettingsFile(home.config);
  await parseConfig(configSchema, before, home.config);
  const document = parseDocument(before);
  for (const [path, value] of changes) {
    for (let depth = 1; depth < path.length; depth++) {
      const section = path.slice(0, depth);
      if (document.getIn(section) != null) continue;
      // The comments of a section with no keys hang on its empty value.
      const empty = document.getIn(section, true);
      const map = document.createNode({});
      if (isScalar(empty)) map.commentBefore = [empty.commentBefore, empty.comment].filter(Boolean).join('\n');
      document.setIn(section, map);
    }
    document.setIn(path, value);
  }
  const after = document.toString({ lineWidth: 0 });
  await parseConfig(configSchema, after, home.config);
  mkdirSync(home.root, { recursive: true, mode: 0o700 });
  writeWhole(home.config, inFormOfFile(home.config, after));
}

/** Stores a key in the home's `.env`, readable by its owner only. */
export function saveKey(home: Home, variable: string, key: string): void {
  assertStorableKey(key);
  saveVariable(home, variable, key);
}

/** Like `saveKey`, for any value that fits on a line between quotes. */
export function saveVariable(home: Home, variable: string, value: string): void {
  if (/['\r\n]/.test(value))
    throw new KnackError('invalid', `${variable} holds a quote or a line break. Add it to ${home.keys} yourself.`);
  const others = readSettingsFile(home.keys)
    .split(/\r?\n/)
    .filter((line) => line.match(/^\s*(?:export\s+)?(\w+)\s*=/)?.[1] !== variable);
  mkdirSync(home.root, { recursive: true, mode: 0o700 });
  const text = `${others.join('\n').trimEnd()}\n${variable}='${value}'\n`.trimStart();
  writeWhole(home.keys, inFormOfFile(home.keys, text), 0o600);
}
