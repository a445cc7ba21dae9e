import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Environment } from '../config/home.ts';
import { capture } from './child.ts';
import { childEnvironment } from './environment.ts';

export interface SystemShell {
  name: 'bash' | 'sh' | 'PowerShell';
  file: string;
  /** `prefix` is a program, with its arguments, that is to start the shell. */
  launch(command: string, prefix?: string[]): { file: string; args: string[]; input?: string };
}

const LOGIN_TIMEOUT_MS = 3000;
const SYSTEM_FOLDER = /^(\/usr(\/local)?)?\/(s?bin|games)\/?$|^\/snap\/bin$|^$/;

export function findProgram(name: string, env: Environment): string | undefined {
  return (env.PATH ?? env.Path ?? '')
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, process.platform === 'win32' ? `${name}.exe` : name))
    .find((path) => existsSync(path));
}

function plainShell(name: SystemShell['name'], file: string, argsFor: (command: string) => string[]): SystemShell {
  return {
    name,
    file,
    launch(command, prefix = []) {
      const [program = file, ...args] = [...prefix, file, ...argsFor(command)];
      return { file: program, args };
    },
  };
}

function findWindowsShell(env: Environment): SystemShell {
  const git = findProgram('git', env);
  const bash = git && join(git, '..', '..', 'bin', 'bash.exe');
  if (bash && existsSync(bash)) return plainShell('bash', bash, (command) => ['-c', command]);
  const file = join(env.SystemRoot ?? 'C:\\Windows', 'System32', 'WindowsPowerShell', 'v1.0', 'powershell.exe');
  const flags = ['-NoProfile', '-NonInteractive', '-EncodedCommand'];
  return plainShell('PowerShell', file, (command) => [...flags, Buffer.from(command, 'utf16le').toString('base64')]);
}

/**
 * Node gives a child sockets, which cannot be opened as /dev/stderr. `cat` puts a real pipe in between, one for both
 * streams so that they keep their order. It stays outside a sandbox, whose end would cut it off in mid-output.
 */
const THROUGH_PIPE = 'exec "$@" < /dev/null > >(trap "" TERM; PATH=/usr/bin:/bin:$PATH exec cat) 2>&1';
/** The line comes once the reaper knows of the process. If Knack is killed before that, nothing would end the command. */
const AWAIT_INPUT = '[ ! -S /dev/stdin ] || read -r _ || exit';

/** bash wherever there is one, whatever the user's own shell is: it is what models write and the policy parses. */
export function findShell(env: Environment): SystemShell {
  if (process.platform === 'win32') return findWindowsShell(env);
  const file = existsSync('/bin/bash') ? '/bin/bash' : findProgram('bash', env);
  if (!file) return plainShell('sh', '/bin/sh', (command) => ['-c', command]);
  return {
    name: 'bash',
    file,
    launch: (command, prefix = []) => ({
      file,
      args: [
        '--norc',
        '-c',
        `${AWAIT_INPUT}; ${THROUGH_PIPE}`,
        'bash',
        ...prefix,
        file,
        '--norc',
        '-c',
        command,
        'bash',
      ],
      input: '\n',
    }),
  };
}

let loginPath: Promise<string> | undefined;

/** An editor started from a launcher has only the system's PATH; the user's tools are on the login shell's. */
export function recoverLoginPath(env: Environment): Promise<string> {
  const isBare = (env.PATH ?? '').split(delimiter).every((folder) => SYSTEM_FOLDER.test(folder));
  if (process.platform === 'win32' || !isBare || !env.SHELL) return Promise.resolve('');
  const launch = {
    file: env.SHELL,
    args: ['-i', '-l', '-c', 'env'],
    cwd: homedir(),
    env: childEnvironment(env, { pass: [], withhold: [] }),
  };
  loginPath ??= capture(launch, { ms: LOGIN_TIMEOUT_MS, bytes: 1024 * 1024 }).then(
    ({ stdout }) => stdout.toString().match(/^PATH=(.*)$/m)?.[1] ?? '',
    () => '',
  );
  return loginPath;
}

/** One word for bash, whatever it holds. */
export const quoteWord = (word: string) => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);
