import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import treeSitter, { type Parser } from '@vscode/tree-sitter-wasm';

/** Loads the bash grammar from the folder that holds the `.wasm` files. */
export async function loadBashParser(folder: URL): Promise<Parser> {
  // Optimising this grammar costs V8 seconds of CPU and hundreds of megabytes, for commands of a line or two.
  // `--liftoff-only` says the same, but Node 24 heeds it only at its start.
  setFlagsFromString('--no-wasm-tier-up --no-wasm-dynamic-tiering');
  const locateFile = (name: string) => fileURLToPath(new URL(name, folder));
  await treeSitter.Parser.init({ locateFile });
  return new treeSitter.Parser().setLanguage(await treeSitter.Language.load(locateFile('tree-sitter-bash.wasm')));
}
