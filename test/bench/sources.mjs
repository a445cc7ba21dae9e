import { createRequire } from 'node:module';
import { basename, join, resolve } from 'node:path';
import { buildSync } from 'esbuild';

const root = resolve(import.meta.dirname, '../..');

/** The exports of some TypeScript files in one folder, which Node 20 cannot import as they are. */
export function importSources(folder, files) {
  const outfile = join(root, `test-results/${basename(folder)}.mjs`);
  const contents = files.map((file) => `export * from './${file}';`).join('\n');
  const stdin = { contents, resolveDir: join(root, folder) };
  buildSync({ stdin, outfile, bundle: true, format: 'esm', platform: 'node', packages: 'external' });
  return createRequire(import.meta.url)(outfile);
}
