// Points package managers and compilers at caches of the project's own, so that no command can poison the user's.
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { Environment } from '../config/home.ts';

/** These are written even by a build with no network. */
const SCRATCH = {
  XDG_CACHE_HOME: 'xdg',
  npm_config_cache: 'npm',
  GOCACHE: 'go-build',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  CCACHE_DIR: 'ccache',
  YARN_CACHE_FOLDER: 'yarn',
  BUN_INSTALL_CACHE_DIR: 'bun',
};

interface Downloads {
  variable: string;
  usual: string;
  /** What appears in the folder once something has been downloaded. */
  sign: string;
  /** The user's files that the private folder needs too. */
  keeps?: string[];
}

function downloadFolders(env: Environment): Downloads[] {
  const cache = env.XDG_CACHE_HOME ?? join(homedir(), '.cache');
  const goPath = env.GOPATH?.split(delimiter)[0] || join(homedir(), 'go');
  const systemCache = process.platform === 'darwin' ? join(homedir(), 'Library', 'Caches') : cache;
  return [
    { variable: 'GOMODCACHE', usual: join(goPath, 'pkg', 'mod'), sign: 'cache' },
    { variable: 'CARGO_HOME', usual: join(homedir(), '.cargo'), sign: 'registry', keeps: ['config.toml', 'config'] },
    { variable: 'COREPACK_HOME', usual: join(cache, 'node', 'corepack'), sign: 'v1' },
    { variable: 'PLAYWRIGHT_BROWSERS_PATH', usual: join(systemCache, 'ms-playwright'), sign: '.links' },
  ];
}

function link(target: string, path: string): void {
  try {
    if (existsSync(target)) symlinkSync(target, path);
  } catch {
    // It is there already.
  }
}

/** Builds read what the user has downloaded, until a command with network has filled the private folder. */
export function cacheVariables(cache: string, env: Environment, hasNetwork: boolean): Environment {
  const variables = Object.entries(SCRATCH).map(([variable, name]) => [variable, join(cache, name)]);
  for (const { variable, usual, sign, keeps = [] } of downloadFolders(env)) {
    const shared = env[variable] ?? usual;
    const own = join(cache, variable.toLowerCase());
    const isShared = !hasNetwork && existsSync(shared) && !existsSync(join(own, sign));
    // A folder that exists may be a command's link, which must not be written through.
    if (!isShared && keeps.length > 0 && mkdirSync(own, { recursive: true }))
      for (const name of keeps) link(join(shared, name), join(own, name));
    variables.push([variable, isShared ? shared : own]);
  }
  // Go notes the checksums of what it downloads under GOPATH.
  if (hasNetwork) variables.push(['GOPATH', join(cache, 'go')]);
  return Object.fromEntries(variables);
}
