// Lays the extension out in a folder: its bundles, the server, and the server's native parts for one platform.
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { licencesIn } from '../.ci/build/licences.mjs';
import { serverFiles } from '../.ci/build/server-files.mjs';
import { addNativeParts } from './native-parts.mjs';

const SOURCE = import.meta.dirname;
const ROOT = join(SOURCE, '..');
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

async function bundle(folder) {
  const shared = { absWorkingDir: ROOT, bundle: true, minify: true, legalComments: 'none', metafile: true };
  const builds = await Promise.all([
    build({
      ...shared,
      entryPoints: [join(SOURCE, 'src/extension.ts')],
      outfile: join(folder, 'extension.cjs'),
      platform: 'node',
      target: 'node22',
      mainFields: ['module', 'main'],
      external: ['vscode'],
    }),
    build({
      ...shared,
      entryPoints: [join(SOURCE, 'webview/main.tsx'), join(SOURCE, 'webview/main.css')],
      outdir: join(folder, 'webview'),
      loader: { '.ttf': 'dataurl' },
      target: 'chrome130',
    }),
  ]);
  return builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
}

export async function buildExtension(folder, target) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const inputs = await bundle(folder);
  writeFileSync(join(folder, 'THIRD-PARTY-LICENSES.txt'), licencesIn(inputs.map((path) => join(ROOT, path))));

  const { private: _private, type: _type, ...manifest } = readJson(join(SOURCE, 'package.json'));
  const { version } = readJson(join(ROOT, 'package.json'));
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ ...manifest, version }, null, 2));
  writeFileSync(join(folder, '.vscodeignore'), '.vscodeignore\n');
  for (const name of ['media', 'README.md']) cpSync(join(SOURCE, name), join(folder, name), { recursive: true });
  cpSync(join(ROOT, 'LICENSE'), join(folder, 'LICENSE'));

  mkdirSync(join(folder, 'server'));
  for (const [name, contents] of await serverFiles({ isForOwnNode: false }))
    writeFileSync(join(folder, 'server', name), contents);
  addNativeParts(join(folder, 'server/node_modules'), target);
  return version;
}
