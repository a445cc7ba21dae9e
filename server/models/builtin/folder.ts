// What the built-in model keeps in Knack's home.
import { closeSync, existsSync, openSync, readdirSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { KnackError, messageOf } from '../../config/errors.ts';
import type { Home } from '../../config/home.ts';
import type { Route } from '../providers.ts';
import { type HubName, matchingModel, modelsAmong, parseName } from './names.ts';
import { BUILTIN_URL } from './provider.ts';

export const ENGINE_VERSION = '3.21.1';
const GGUF_MAGIC = 'GGUF';

export function assertGguf(path: string): void {
  const start = Buffer.alloc(GGUF_MAGIC.length);
  try {
    const file = openSync(path, 'r');
    try {
      readSync(file, start);
    } finally {
      closeSync(file);
    }
  } catch (error) {
    throw new KnackError('setup', `Cannot read the model ${path}: ${messageOf(error)}. Give the path of a GGUF file.`);
  }
  if (start.toString() !== GGUF_MAGIC)
    throw new KnackError('setup', `${path} is not a GGUF file. Give a model in that format.`);
}

/** The engine and each file get their names only once they are whole, so whatever exists here can be used. */
export class BuiltinFolder {
  readonly root: string;
  readonly engine: string;
  private readonly models: string;

  constructor(home: Home) {
    this.root = join(home.root, 'builtin');
    this.engine = join(this.root, `engine-${ENGINE_VERSION}`);
    this.models = join(this.root, 'models');
  }

  get hasEngine(): boolean {
    return existsSync(this.engine);
  }

  pathOf(name: string): string {
    return join(this.models, name);
  }

  /** As OWNER/REPO/FILE. */
  downloaded(): string[] {
    if (!existsSync(this.models)) return [];
    const files = readdirSync(this.models, { recursive: true, encoding: 'utf8' });
    return modelsAmong(files.map((file) => file.replaceAll('\\', '/'))).sort();
  }

  findDownloaded(name: HubName): string | undefined {
    const inRepo = this.downloaded().filter((each) => each.toLowerCase().startsWith(`${name.repo.toLowerCase()}/`));
    const files = inRepo.map((each) => each.slice(name.repo.length + 1));
    const file = matchingModel(name, files);
    return file && inRepo[files.indexOf(file)];
  }

  /** The file to load. Only setup downloads, so that a mistyped name in a chat fetches nothing. */
  locate(model: string): string {
    const name = parseName(model);
    const downloaded = 'repo' in name && this.findDownloaded(name);
    const path = 'path' in name ? name.path : downloaded && this.pathOf(downloaded);
    if (!path || !this.hasEngine) {
      const missing = path ? "The built-in model's engine is not installed" : `${model} is not downloaded`;
      throw new KnackError('setup', `${missing}. Run \`knack setup --provider builtin --model "${model}"\`.`);
    }
    assertGguf(path);
    return path;
  }
}

/** Throws, with the remedy, for a built-in model that could not be loaded. Other providers have nothing to install. */
export function assertInstalled(home: Home, { baseUrl, model }: Route): void {
  if (baseUrl === BUILTIN_URL) new BuiltinFolder(home).locate(model);
}
