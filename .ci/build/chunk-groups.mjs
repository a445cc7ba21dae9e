// An editor waits for a few sets of modules. Each set becomes a handful of chunks with bytecode, not a hundred small ones.
import { resolve } from 'node:path';

/** Each with all that it imports statically. */
const WAITED_FOR = {
  acp: ['server/acp/server.ts'],
  lsp: ['server/lsp/server.ts'],
  yaml: ['server/config/yaml.ts'],
  engine: ['server/runtime/engine.ts', 'server/memory/recall/project-index.ts'],
};

function withImports(entries, graph) {
  const found = new Set(entries.map((path) => resolve(path)));
  for (const id of found) for (const imported of graph.getModuleInfo(id)?.importedIds ?? []) found.add(imported);
  return found;
}

let sets;

/** Names a module's chunk after the sets that hold it, so that no set loads a module of another, and none a circle. */
export function groupOf(id, graph) {
  sets ??= Object.entries(WAITED_FOR).map(([name, entries]) => [name, withImports(entries, graph)]);
  return sets.flatMap(([name, modules]) => (modules.has(id) ? name : [])).join('_') || null;
}

export const isGroup = (chunkName) => chunkName.split('_').every((name) => name in WAITED_FOR);
