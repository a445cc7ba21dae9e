import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { KnackError } from './errors.ts';
import { type Home, inFormOfFile, readSettingsFile } from './home.ts';
import { configSchema } from './schema.ts';
import { parseConfig } from './settings.ts';
import { isScalar, parseDocument } from './yaml.ts';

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
  await replaceFile(home.config, inFormOfFile(home.config, after));
}

export function assertStorableKey(key: string): void {
  if (!/^[\x21-\x7e]+$/.test(key) || key.includes("'")) {
    throw new KnackError('invalid', 'That key holds a space, a quote or a character outside ASCII. Copy it again.');
  }
}

/** Stores a key in the home's `.env`, readable by its owner only. */
export async function saveKey(home: Home, variable: string, key: string): Promise<void> {
  assertStorableKey(key);
  await saveVariable(home, variable, key);
}

/** Like `saveKey`, for any value that fits on a line between quotes. */
export async function saveVariable(home: Home, variable: string, value: string): Promise<void> {
  if (/['\r\n]/.test(value))
    throw new KnackError('invalid', `${variable} holds a quote or a line break. Add it to ${home.keys} yourself.`);
  const others = readSettingsFile(home.keys)
    .split(/\r?\n/)
    .filter((line) => line.match(/^\s*(?:export\s+)?(\w+)\s*=/)?.[1] !== variable);
  mkdirSync(home.root, { recursive: true, mode: 0o700 });
  const text = `${others.join('\n').trimEnd()}\n${variable}='${value}'\n`.trimStart();
  await replaceFile(home.keys, inFormOfFile(home.keys, text), 0o600);
}

/** Not write-file-atomic, which takes a short write on a full disk for a whole one. A link stays a link. */
async function replaceFile(path: string, content: string | Uint8Array, mode?: number): Promise<void> {
  const old = existsSync(path) ? await stat(path) : undefined;
  const real = old ? await realpath(path) : path;
  const draft = `${real}.${randomUUID()}`;
  try {
    await writeFile(draft, content, { mode: mode ?? old?.mode, flush: true });
    await rename(draft, real);
  } finally {
    await rm(draft, { force: true });
  }
}
