// The language servers that Knack knows, and those that the settings add.
import { existsSync } from 'node:fs';
import { basename, extname, join, resolve } from 'node:path';
import type { BUILT_IN_SERVERS, ServerSettings } from '../config/code-schema.ts';
import { expandTilde } from '../config/home.ts';
import { namesIn } from '../config/listing.ts';
import type { Config } from '../config/schema.ts';
import { isRecord } from '../config/validate.ts';
import {
  inVirtualEnvironment,
  native,
  nodePackage,
  onPath,
  type Program,
  virtualEnvironment,
  type Whereabouts,
} from './programs.ts';

/** How to start one server. */
export interface Launcher extends Program {
  title: string;
  initializationOptions?: Record<string, unknown>;
  settings?: Record<string, unknown>;
  /** Folders of installed libraries, which the server reads only once. */
  libraries?: string[];
  /** Tells the notification that ends the server's first scan, where it would give partial answers until then. */
  isReady?(method: string, params: unknown): boolean;
}

export interface ServerKind {
  name: string;
  /** LSP's name for the language of each extension. */
  languages: Record<string, string>;
  /** The files that make a folder a package. */
  markers: string[];
  /** Each package gets a server of its own. Otherwise one serves the whole workspace. */
  isPerPackage?: boolean;
  /** The files of a folder use each other without an import. */
  sharesFolder?: boolean;
  /** Completes "Install …". */
  remedy: string;
  find(where: Whereabouts): Launcher | undefined;
}

function launcher(title: string, program: Program | undefined, args: string[], more: Partial<Launcher> = {}) {
  return (
    program && { ...program, ...more, title, args: [...program.args, ...args], env: { ...program.env, ...more.env } }
  );
}

/** From version 7 the compiler is its own language server, and has no tsserver for typescript-language-server. */
function findTypeScript(where: Whereabouts): Launcher | undefined {
  const compiler = nodePackage('typescript', 'tsc', where);
  // Type acquisition would download packages.
  if (compiler && compiler.major >= 7) {
    const settings = { 'js/ts': { tsserver: { automaticTypeAcquisition: { enabled: false } } } };
    return launcher('tsc', compiler.program, ['--lsp', '--stdio'], { settings });
  }
  const title = 'typescript-language-server';
  const server = nodePackage(title, title, where)?.program ?? onPath(title, where);
  // The second tsserver, for syntax, would answer from single files while the project loads.
  const tsserver = { path: compiler && join(compiler.folder, 'lib', 'tsserver.js'), useSyntaxServer: 'never' };
  return launcher(title, server, ['--stdio'], {
    initializationOptions: { disableAutomaticTypingAcquisition: true, tsserver },
    parts: [...(server?.parts ?? []), ...(compiler?.program.parts ?? [])],
  });
}

function sitePackages(environment: string): string[] {
  const lib = join(environment, 'lib');
  const versions = namesIn(lib).filter((name) => name.startsWith('python'));
  return [join(environment, 'Lib'), ...versions.map((name) => join(lib, name))].map((folder) =>
    join(folder, 'site-packages'),
  );
}

function findPython(where: Whereabouts): Launcher | undefined {
  const environment = virtualEnvironment(where);
  const more: Partial<Launcher> = {
    settings: { python: { pythonPath: environment && inVirtualEnvironment(environment, 'python') } },
    libraries: environment ? sitePackages(environment) : [],
    isReady: (method, params) =>
      method === 'window/logMessage' && isRecord(params) && /^(Found \d+|No) source file/.test(String(params.message)),
  };
  const names = ['pyright', 'basedpyright'];
  const inEnvironment = (name: string) => {
    const file = environment && inVirtualEnvironment(environment, `${name}-langserver`);
    return native(file && existsSync(file) ? file : undefined);
  };
  const elsewhere = (name: string) =>
    nodePackage(name, `${name}-langserver`, where)?.program ?? onPath(`${name}-langserver`, where);
  return [inEnvironment, elsewhere]
    .flatMap((find) => names.map((name) => launcher(name, find(name), ['--stdio'], more)))
    .find(Boolean);
}

const all = (language: string, extensions: string[]) => Object.fromEntries(extensions.map((each) => [each, language]));

const BUILT_IN: Record<(typeof BUILT_IN_SERVERS)[number], Omit<ServerKind, 'name'>> = {
  typescript: {
    languages: {
      ...all('typescript', ['ts', 'mts', 'cts']),
      ...all('javascript', ['js', 'mjs', 'cjs']),
      tsx: 'typescriptreact',
      jsx: 'javascriptreact',
    },
    markers: ['package.json', 'tsconfig.json', 'jsconfig.json'],
    remedy: 'typescript-language-server, or TypeScript 7 or later',
    find: findTypeScript,
  },
  python: {
    languages: all('python', ['py', 'pyi']),
    markers: ['pyrightconfig.json', 'pyproject.toml', 'setup.py', 'requirements.txt'],
    isPerPackage: true,
    remedy: 'pyright or basedpyright',
    find: findPython,
  },
  go: {
    languages: { go: 'go' },
    markers: ['go.mod', 'go.work'],
    sharesFolder: true,
    remedy: 'gopls',
    find: (where) =>
      launcher('gopls', onPath('gopls', where), [], {
        env: { GOPROXY: 'off' },
        initializationOptions: { pullDiagnostics: true },
      }),
  },
};

function findCommand(command: string, where: Whereabouts): Program | undefined {
  if (basename(command) === command) return nodePackage(command, command, where)?.program ?? onPath(command, where);
  return native(where.folders.map((folder) => resolve(folder, expandTilde(command))).find(existsSync));
}

function configured(name: string, known: Omit<ServerKind, 'name'> | undefined, given: ServerSettings): ServerKind {
  const { command, args = [], extensions = [], language_id = name } = given;
  return {
    markers: [],
    ...known,
    name,
    languages: { ...all(language_id, extensions), ...known?.languages },
    remedy: command ?? known?.remedy ?? name,
    find(where) {
      const found = command
        ? launcher([command, ...args].join(' '), findCommand(command, where), args)
        : known?.find(where);
      return (
        found && {
          ...found,
          initializationOptions: { ...found.initializationOptions, ...given.initialization_options },
          settings: { ...found.settings, ...given.settings },
        }
      );
    },
  };
}

/** Those of the settings come first, so that they can take an extension over. */
export function serverKinds({ language_servers, servers }: Config['code']): ServerKind[] {
  if (!language_servers) return [];
  const known = new Map(Object.entries(BUILT_IN));
  return [...new Set([...Object.keys(servers), ...known.keys()])].flatMap((name) => {
    const given = servers[name] ?? { enabled: true };
    return given.enabled ? configured(name, known.get(name), given) : [];
  });
}

export function languageIn({ languages }: ServerKind, path: string): string | undefined {
  const extension = extname(path).slice(1).toLowerCase();
  return Object.hasOwn(languages, extension) ? languages[extension] : undefined;
}
