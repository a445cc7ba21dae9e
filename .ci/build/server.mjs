// Builds dist/.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serverFiles } from './server-files.mjs';

const files = await serverFiles({ isForOwnNode: true });

// Unchanged files are left alone, because a running editor may be about to load one.
mkdirSync('dist', { recursive: true });
for (const [name, contents] of files) {
  const path = join('dist', name);
  if (existsSync(path) && readFileSync(path).equals(contents)) continue;
  writeFileSync(path, contents, { mode: name === 'knack.cjs' ? 0o755 : 0o644 });
}
for (const name of readdirSync('dist')) if (!files.has(name)) rmSync(join('dist', name), { recursive: true });
