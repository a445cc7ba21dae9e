// Bundles the command and the library as CommonJS, which Node loads much faster than ES modules.
import { readFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { build } from 'rolldown';
import { bytecodeName, compile } from '../../server/launch.cjs';
import { groupOf, isGroup } from './chunk-groups.mjs';
import { leanLibraries, priceFiles, SQLITE_ADDON } from './lean-libraries.mjs';
import { licencesIn } from './licences.mjs';

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const GRAMMARS = ['tree-sitter.wasm', 'tree-sitter-bash.wasm'];

const bundle = (external) =>
  build({
    input: {
      main: 'server/main.ts',
      index: 'server/index.ts',
      'builtin-worker': 'server/models/builtin/worker.ts',
    },
    platform: 'node',
    resolve: { mainFields: ['module', 'main'] },
    transform: { target: 'node20.19' },
    external,
    plugins: [leanLibraries],
    // tree-sitter's loader has an `eval`, for grammars with embedded scripts.
    checks: { eval: false },
    preserveEntrySignatures: 'allow-extension',
    write: false,
    output: {
      format: 'cjs',
      strict: true,
      entryFileNames: '[name].cjs',
      chunkFileNames: '[name]-[hash].cjs',
      codeSplitting: { groups: [{ name: groupOf, debugName: 'waited for' }], includeDependenciesRecursively: false },
      dynamicImportInCjs: false,
      minify: { codegen: { asciiOnly: true } },
      comments: false,
    },
  });

/**
 * Every function is compiled ahead. That costs 3 MiB of idle memory, and takes a third off a session's first tool call.
 * The flag is restored first, since V8 refuses bytecode made under other flags.
 */
function bytecodeOf({ fileName, code }) {
  setFlagsFromString('--no-lazy');
  const script = compile(code, fileName);
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

/**
 * The files of a build, by name. One for the npm package's own Node has bytecode, and holds the JavaScript of
 * better-sqlite3. The VSIX meets other Nodes, and brings another version of that library.
 */
export async function serverFiles({ isForOwnNode }) {
  const native = Object.keys(dependencies).map((name) =>
    isForOwnNode && name === 'better-sqlite3' ? SQLITE_ADDON : name,
  );
  const { output: chunks } = await bundle(native);
  return new Map([
    ...chunks.map(({ fileName, code }) => [fileName, Buffer.from(code)]),
    ...chunks
      .filter(({ name }) => isForOwnNode && isGroup(name))
      .map((chunk) => [bytecodeName(chunk.fileName), bytecodeOf(chunk)]),
    ...priceFiles,
    ['knack.cjs', readFileSync('server/launch.cjs')],
    ['index.d.cts', readFileSync('server/api/library/contract.ts')],
    ...GRAMMARS.map((name) => [name, readFileSync(`node_modules/@vscode/tree-sitter-wasm/wasm/${name}`)]),
    ['THIRD-PARTY-LICENSES.txt', Buffer.from(licencesIn(chunks.flatMap(({ moduleIds }) => moduleIds)))],
  ]);
}
