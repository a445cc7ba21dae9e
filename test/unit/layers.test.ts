// The rules of docs/architecture.md on who may import what.
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '../..');

const LAYERS = [
  ['main.ts', 'index.ts'],
  ['acp', 'lsp', 'cli', 'api'],
  ['jobs', 'migrate'],
  ['runtime'],
  ['learning'],
  ['tools'],
  ['agent'],
  ['code'],
  ['skills', 'memory'],
  ['recipes'],
  ['workspace', 'shell'],
  ['models', 'policy'],
  ['store', 'config'],
];
const FRONT_DOORS = LAYERS[1];

const partOf = (path) => path.split('/')[1];
const depthOf = (path) => LAYERS.findIndex((parts) => parts.includes(partOf(path)));

/** Every import of a folder's sources. A file of the project is named from the root, and a package as written. */
function importsIn(folder) {
  const files = readdirSync(join(ROOT, folder), { recursive: true })
    .map((name) => posix.join(folder, name.replaceAll('\\', '/')))
    .filter((path) => /\.tsx?$/.test(path));
  return files.flatMap((from) =>
    [...readFileSync(join(ROOT, from), 'utf8').matchAll(/(?:\bfrom |^import |\bimport\()'([^']+)'/gm)].map(
      ([, name]) => ({
        from,
        to: name.startsWith('.') ? posix.join(posix.dirname(from), name) : name,
      }),
    ),
  );
}

const server = importsIn('server');
const partsThatImport = (pattern) => [
  ...new Set(server.filter(({ to }) => pattern.test(to)).map(({ from }) => partOf(from))),
];

test('every part of the server has a layer, and imports point down or sideways', () => {
  expect(server.filter(({ from }) => depthOf(from) < 0)).toEqual([]);
  expect(server.filter(({ from, to }) => to.startsWith('server/') && depthOf(to) < depthOf(from))).toEqual([]);
});

test('only front doors know a wire protocol, and `code` as a client of language servers', () => {
  const inTheCore = (pattern) => partsThatImport(pattern).filter((part) => !FRONT_DOORS.includes(part));
  expect(inTheCore(/^@agentclientprotocol\//)).toEqual([]);
  expect(inTheCore(/^vscode-(jsonrpc|languageserver)/)).toEqual(['code']);
});

test('only `shell` starts processes', () => {
  expect(partsThatImport(/^(node:child_process|cross-spawn)$/)).toEqual(['shell']);
});

test('recipes take syntax trees in and give rewrites out, with no I/O', () => {
  const isOutside = ({ to }) => /^(node:fs|server\/(?!recipes\/))/.test(to);
  expect(importsIn('server/recipes').filter(isOutside)).toEqual([]);
});

test('the extension and the protocol import nothing of the server', () => {
  const imports = ['extension-vscode/src', 'extension-vscode/webview', 'protocol'].flatMap(importsIn);
  expect(imports.filter(({ to }) => /^(server\/|openai|better-sqlite3)/.test(to))).toEqual([]);
});
