// Some libraries are changed as they are bundled, for Knack's speed and idle memory. Their versions are pinned, and a
// change that no longer fits fails the build.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { waitForUpdate } from '@pydantic/genai-prices';

function replaced(path, changes) {
  return changes.reduce(
    (text, [pattern, replacement]) => {
      if (text.search(pattern) < 0) throw new Error(`${path} no longer holds ${pattern}.`);
      return text.replace(pattern, replacement);
    },
    readFileSync(path, 'utf8'),
  );
}

const PLAIN_HEADERS = [
  /^/,
  `import { PlainHeaders as Headers } from ${JSON.stringify(resolve('server/models/plain-headers.ts'))};\n`,
];
/** Knack sends only JSON, and asking whether a body is a form or a stream would load those classes. */
const JSON_BODIES = [
  [/body instanceof FormData/g, 'false'],
  [/globalThis\.(ReadableStream|Blob)\b/g, 'undefined'],
];

/** The client makes one object for each part of OpenAI's API, and Knack calls three. */
const UNUSED_RESOURCES = [
  [/^import \{ (?!Chat |Models |Responses ).* from "\.\/resources\/.*$/gm, ''],
  [/^import \* as API .*$/m, 'const API = { Chat, Models, Responses };'],
  [/^ +this\.\w+ = new API\.(?!Chat\(|Models\(|Responses\().*$/gm, ''],
  [/^OpenAI\.\w+ = [A-Z]\w+;$/gm, ''],
];

/** Knack assembles replies itself, so the methods that would need the SDK's helpers for that are cut. */
const STREAM_HELPERS = [
  [/^ {4}(parse|runTools|stream)\(body, options\) \{.*?^ {4}\}$/gms, ''],
  [/^(im|ex)port .*\/lib\/(Chat|Runnable|parser|responses\/).*$/gm, ''],
];

/** Knack turns the SDK's log off, and the SDK would still copy each request's headers twice for it. */
const NO_LOG_DETAILS = [[/^(export const formatRequestDetails = ).*?^\};$/ms, '$1() => {};']];

const providers = await waitForUpdate();
const PROSE = ['description', 'price_comments', 'pricing_urls', 'extractors'];
const asJson = (value) => JSON.stringify(value, (key, item) => (PROSE.includes(key) ? undefined : item));

/** The price catalogue is one literal of a megabyte. Each provider's models go in a file, read when first asked for. */
export const priceFiles = providers.map(({ id, models }) => [`prices-${id}.json`, Buffer.from(asJson(models))]);

const LAZY_CATALOGUE = `import { createRequire } from 'node:module';
const W = ${asJson(providers.map(({ models: _models, ...provider }) => provider))}.map((provider) => ({
  ...provider,
  get models() {
    return createRequire(import.meta.filename)(\`./prices-\${provider.id}.json\`);
  },
}))`;

/** As it loads, the library sorts ASCII keys by locale, which pages in ICU, and relates each of its units to every other. */
const LAZY_UNITS = [
  [/t\.localeCompare\(a\)/, '(t < a ? -1 : 1)'],
  [
    /new Set\(\s+(\[\.\.\.this\.#e\.values\(\)\].*)\s+\)/,
    '((keys) => ({ [Symbol.iterator]: () => (keys ??= $1).values() }))()',
  ],
];

/** It needs crypto only to name pipes and the like, which Knack's doors never ask for. */
const LAZY_CRYPTO = [
  [/^const crypto_1 = .*$/m, ''],
  [/\bcrypto_1\./g, "require('node:crypto')."],
];

export const SQLITE_ADDON = 'better-sqlite3/build/Release/better_sqlite3.node';

const CHANGES = {
  'better-sqlite3/lib/database.js': [[/require\('bindings'\)\(.*?\)/, `require('${SQLITE_ADDON}')`]],
  'vscode-jsonrpc/lib/node/main.js': LAZY_CRYPTO,
  'vscode-jsonrpc/lib/node/ril.js': LAZY_CRYPTO,
  'openai/index.mjs': [[/^export \{ (Azure|Bedrock)OpenAI .*$/gm, '']],
  'openai/client.mjs': [...JSON_BODIES, ...UNUSED_RESOURCES],
  'openai/resources/chat/completions/completions.mjs': STREAM_HELPERS,
  'openai/resources/responses/responses.mjs': STREAM_HELPERS,
  'openai/internal/headers.mjs': [PLAIN_HEADERS],
  'openai/internal/utils/log.mjs': NO_LOG_DETAILS,
  '@pydantic/genai-prices/dist/index.js': [[/^const W = \[\n.*?\n\]/s, () => LAZY_CATALOGUE], ...LAZY_UNITS],
};

export const leanLibraries = {
  name: 'lean-libraries',
  load(path) {
    const changes = CHANGES[path.replaceAll('\\', '/').split('node_modules/').at(-1)];
    return changes && replaced(path, changes);
  },
};
