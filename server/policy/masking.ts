// Keeps known secrets out of what the model reads and the log stores.
import { readFileSync, statSync } from 'node:fs';
import type { Environment } from '../config/home.ts';
import { proseOf } from '../config/saved-text.ts';
import { isSecretName } from './secret-files.ts';

const MIN_CHARS = 8;
const MAX_FILE_BYTES = 256 * 1024;
/** How much of an unfinished word a stream holds back. */
const MAX_HELD_CHARS = 4096;

const marker = (name: string) => `[masked:${name.replace(/\W+/g, '_')}]`;
const MARKER = /\[masked:\w+\]/g;

/** Keys that announce themselves. */
const SHAPES: [name: string, RegExp][] = [
  [
    'api_key',
    /\b(?:sk-(?=[\w-]{0,200}\d)(?=[\w-]{0,200}\w{20})[\w-]{20,}|[sr]k_live_\w{16,}|AIza[\w-]{35}|A[KS]IA[A-Z\d]{16}\b)/g,
  ],
  ['token', /\b(?:(?:gh[pousr]|npm|hf)_[A-Za-z\d]{30,}|github_pat_\w{40,}|(?:glpat|xox[abprs]|pypi-AgE)-?[\w-]{20,})/g],
];
const KEY_BLOCK = /(?<=-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----)[\s\S]{0,20000}?(?=-----END|$)/g;
const URL_PASSWORD = /(?<=:\/\/[^\s:/@]{0,100}:)[^\s/@"'`]{8,200}(?=@[\w[])/g;
/** A line of an env, ini, YAML or JSON file. */
const ASSIGNMENT = /([\w.-]{1,100})["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"']+))/g;

/** A variable, a placeholder, a file or an address, in the place of a value. */
const REFERENCE = /^(\$[{(A-Z]|[<{%]|https?:|(~|\.{1,2})\/|\/[a-z]+\/)/;

/** Masking `postgres` or `localhost` wherever it occurs would make code unreadable, and protect nothing. */
function looksSecret(value: string): boolean {
  return value.length >= MIN_CHARS && !/^([a-z_]{0,15}|[A-Z_]+|[\d.]{0,12})$/.test(value) && !REFERENCE.test(value);
}

/** Goes by the runs of base64, since each line may have a prefix: a line number, a file name or indentation. */
function maskKeyBlock(block: string): string {
  const isKey = /[A-Za-z\d+/]{60}/.test(block);
  return isKey
    ? block.replace(/(?<!\\)[A-Za-z\d+/]{20,}={0,2}|(?<![\\\w])[A-Za-z\d+/]+={1,2}(?!\w)/g, marker('private_key'))
    : block;
}

/** A marker that `after` has and `before` does not. Writing it would put it in the place of the secret. */
export function newMarker(before: string, after: string): string | undefined {
  return after.match(MARKER)?.find((found) => !before.includes(found));
}

export class Secrets {
  /** Each text and what stands in for it, longest first. */
  private known: [text: string, mask: string][] = [];
  private readonly fileTimes = new Map<string, number>();

  /** `keys` names the variables that hold a key whatever they look like. */
  learnVariables(env: Environment, keys: string[]): void {
    for (const [name, value = ''] of Object.entries(env)) {
      if (keys.includes(name) && value.length >= MIN_CHARS) this.add(value.trim(), marker(name));
      else this.learn(name, value.trim(), `${name}=${value}`);
    }
  }

  learnFiles(paths: string[]): void {
    for (const path of paths) {
      try {
        const stats = statSync(path);
        if (!stats.isFile() || stats.size > MAX_FILE_BYTES || this.fileTimes.get(path) === stats.ctimeMs) continue;
        this.fileTimes.set(path, stats.ctimeMs);
        const bytes = readFileSync(path);
        for (const [whole, name = '', ...values] of (proseOf(bytes) ?? bytes.toString()).matchAll(ASSIGNMENT))
          this.learn(name, values.find(Boolean) ?? '', whole);
      } catch {
        // What Knack cannot read, its commands cannot either.
      }
    }
  }

  mask(text: string): string {
    let masked = text;
    for (const [known, mask] of this.known) masked = masked.replaceAll(known, () => mask);
    masked = masked.replace(KEY_BLOCK, maskKeyBlock);
    for (const [name, shape] of SHAPES) masked = masked.replace(shape, marker(name));
    return masked.replace(URL_PASSWORD, (found) =>
      looksSecret(found) && !found.match(MARKER) ? marker('password') : found,
    );
  }

  /** Masks text that comes in pieces. An unfinished word waits for its end, or for `flush`. */
  stream(emit: (text: string) => void): { push(text: string): void; flush(): void } {
    let held = '';
    const release = (length: number) => {
      if (length > 0) emit(this.mask(held.slice(0, length)));
      held = held.slice(length);
    };
    return {
      push(text) {
        held += text;
        const wordStart = Math.max(held.lastIndexOf('\n'), held.lastIndexOf('\r'), held.lastIndexOf(' ')) + 1;
        release(held.length - wordStart > MAX_HELD_CHARS ? held.length : wordStart);
      },
      flush: () => release(held.length),
    };
  }

  /** A value that could be an ordinary word is masked only in its `assignment`. */
  private learn(name: string, value: string, assignment: string): void {
    const isSecret = isSecretName(name.replace(/([a-z])([A-Z])/g, '$1_$2').replace(/[.-]/g, '_'));
    if (isSecret && looksSecret(value)) this.add(value, marker(name));
    else if (isSecret && value.length >= MIN_CHARS && !REFERENCE.test(value)) {
      const at = assignment.lastIndexOf(value);
      this.add(assignment, assignment.slice(0, at) + marker(name) + assignment.slice(at + value.length));
    }
    for (const password of value.match(URL_PASSWORD) ?? []) if (looksSecret(password)) this.add(password, marker(name));
  }

  private add(text: string, mask: string): void {
    if (this.known.some(([other]) => other === text)) return;
    this.known.push([text, mask]);
    this.known.sort(([a], [b]) => b.length - a.length);
  }
}
