import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readlinkSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { indirect } from './calls.ts';
import { openForTools } from './editor.ts';
import { createRig, ROOT } from './rig.ts';

/** What a project has in its node_modules, with the folder in this repository's that each is linked to. */
const PACKAGES = {
  'TypeScript 5': { typescript: 'typescript5', 'typescript-language-server': 'typescript-language-server' },
  'TypeScript 7': { typescript: 'typescript' },
  pyright: { pyright: 'pyright' },
};

/** A session on a project that has a real language server installed. */
export async function openCode({ server = '', files = {}, code = {}, isTrusted = true, env = {}, ...options }) {
  const rig = await createRig({
    files: { '.gitignore': 'node_modules\n', ...files },
    config: JSON.stringify({ code: { wait_seconds: 120, ...code } }),
    env,
  });
  mkdirSync(rig.path('node_modules'), { recursive: true });
  for (const [name, source] of Object.entries(PACKAGES[server] ?? {}))
    symlinkSync(join(ROOT, 'node_modules', source), rig.path(`node_modules/${name}`));
  const { editor, run } = await openForTools(rig, { mode: 'edit', ...options });
  if (isTrusted) await editor.prompt('/trust grant');
  return {
    rig,
    editor,
    run,
    ask: async (name, args) => (await run(indirect(name, args))).results[0],
    /** The problems that the model is told of after these calls. */
    problems: async (...calls) => (await run(...calls)).results.join('\n').match(/^\S+:\d+: (error|warning).*/gm) ?? [],
  };
}

/** Puts a package in the project as npm would, and not as a link. */
export function install(rig, name) {
  cpSync(join(ROOT, 'node_modules', name), rig.path(`node_modules/${name}`), { recursive: true });
}

/** The processes, other than Knack itself, that work in the project or in a worktree of it. */
export function serversIn(rig) {
  const rows = execFileSync('ps', ['-eo', 'pid=,args='], { encoding: 'utf8' }).trim().split('\n');
  return rows
    .filter((row) => !row.includes('knack.cjs'))
    .map((row) => Number.parseInt(row, 10))
    .filter((pid) => {
      try {
        return readlinkSync(`/proc/${pid}/cwd`).startsWith(rig.root);
      } catch {
        return false;
      }
    });
}
