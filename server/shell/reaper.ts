// What ends Knack's processes, and removes its drafts, when Knack itself cannot.
import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { basename, join } from 'node:path';
import type { Environment } from '../config/home.ts';

const IS_WINDOWS = process.platform === 'win32';
const IS_LINUX = process.platform === 'linux';
const SWEEP_MS = 1000;
/** Each child leads a process group and a session, both of which have its number. */
const leaders = new Set<number>();
const exitedLeaders = new Set<number>();
let reaper: ChildProcess | undefined;
let sweeper: NodeJS.Timeout | undefined;
let watchedDraft = '';

/** Editors end Knack without warning. This shell sees its input close, and clears away what it last heard of. */
const REAPER_SCRIPT = `
while IFS= read -r line; do
  case $line in leaders:*) leaders=\${line#*:} ;; draft:*) draft=\${line#*:} ;; esac
done
for leader in $leaders; do kill -s KILL -- "-$leader"; done
[ -z "$draft" ] || PATH=/usr/bin:/bin:$PATH rm -rf -- "$(printf %b "$draft")"
[ -z "$leaders" ] || for entry in /proc/[0-9]*; do
  read -r stat < "$entry/stat" || continue
  set -f -- \${stat##*) }
  case " $leaders " in *" $4 "*) kill -s KILL -- "-\${entry##*/}" "\${entry##*/}" ;; esac
done`;

function tellReaper(topic: 'leaders' | 'draft', news: string): void {
  if (IS_WINDOWS) return;
  if (!reaper) {
    reaper = spawn('/bin/sh', ['-c', REAPER_SCRIPT], {
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
      env: {},
      cwd: '/',
    });
    const forget = () => {
      reaper = undefined;
    };
    reaper.on('error', forget).on('exit', forget).unref();
    (reaper.stdin as Socket | undefined)?.on('error', forget).unref();
  }
  reaper.stdin?.write(`${topic}:${news}\n`);
}

function watchDraft(path: string): void {
  watchedDraft = path;
  tellReaper('draft', path.replaceAll('\\', '\\\\').replaceAll('\n', '\\n'));
}

/** Gives `work` a free path in `folder` to build something at. What it does not move away is removed, after a kill too. */
export function withDraft<T>(folder: string, work: (draft: string) => T): T {
  const draft = join(folder, `.knack-${randomBytes(6).toString('hex')}.tmp`);
  const outer = watchedDraft;
  // A draft inside another goes with it.
  if (!outer || !folder.includes(basename(outer))) watchDraft(draft);
  try {
    return work(draft);
  } finally {
    rmSync(draft, { recursive: true, force: true });
    if (watchedDraft !== outer) watchDraft(outer);
  }
}

function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false; // It has ended.
  }
}

/** `timeout` and shells with job control move into groups of their own, but stay in the session. Only Linux tells. */
function listProcesses(): { group: number; session: number }[] {
  return (IS_LINUX ? readdirSync('/proc') : []).flatMap((pid) => {
    try {
      const stat = /^\d/.test(pid) ? readFileSync(`/proc/${pid}/stat`, 'utf8') : '';
      const [, , group, session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
      return session ? { group: Number(group), session: Number(session) } : [];
    } catch {
      return []; // It has ended.
    }
  });
}

function forget(leader: number): void {
  exitedLeaders.delete(leader);
  if (leaders.delete(leader)) tellReaper('leaders', [...leaders].join(' '));
}

/** Watches for the last member to go, since the system may then give the number to a stranger. */
function sweep(): void {
  const emptied = [...exitedLeaders].filter((leader) => !signalGroup(leader, 0));
  const sessions = new Set(emptied.length > 0 ? listProcesses().map(({ session }) => session) : []);
  for (const leader of emptied) if (!sessions.has(leader)) forget(leader);
  if (exitedLeaders.size > 0) return;
  clearInterval(sweeper);
  sweeper = undefined;
}

/** A child and all that it starts. It is ended when Knack ends, however that happens. */
export class ProcessTree {
  constructor(private readonly pid: number) {
    leaders.add(pid);
    tellReaper('leaders', [...leaders].join(' '));
  }

  get isAlive(): boolean {
    return leaders.has(this.pid);
  }

  leaderExited(): void {
    if (IS_WINDOWS || !(IS_LINUX || signalGroup(this.pid, 0))) forget(this.pid);
    if (!this.isAlive) return;
    exitedLeaders.add(this.pid);
    sweeper ??= setInterval(sweep, SWEEP_MS).unref();
  }

  signal(signal: 'SIGTERM' | 'SIGKILL'): void {
    if (!this.isAlive) return;
    if (IS_WINDOWS) {
      const taskkill = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe');
      spawn(taskkill, ['/pid', String(this.pid), '/t', '/f'], { stdio: 'ignore', windowsHide: true }).on(
        'error',
        () => {},
      );
    } else {
      const others = listProcesses().flatMap(({ group, session }) => (session === this.pid ? group : []));
      for (const group of new Set([this.pid, ...others])) signalGroup(group, signal);
    }
    if (signal === 'SIGKILL') forget(this.pid);
  }

  /** Ends what an exited leader left in its own group. Unlike `signal`, it does not read the table of processes. */
  killGroup(): void {
    if (this.isAlive) signalGroup(this.pid, 'SIGKILL');
    forget(this.pid);
  }
}

/** After Knack's death it runs twice, since what it cleans up may still be in the making. */
const WILL_SCRIPT = 'read -r order || { "$@"; sleep 2; }; [ "$order" = revoke ] || exec "$@"';
const WILL_WAIT_MS = 15_000;

/** Has a command run when Knack ends, however that happens, unless it is executed or revoked before. */
export function leaveWill(argv: string[], env: Environment): { execute(): Promise<void>; revoke(): void } {
  const executor = spawn('/bin/sh', ['-c', WILL_SCRIPT, 'sh', ...argv], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
    env,
    cwd: '/',
  });
  const ended = new Promise((resolve) => executor.on('error', resolve).on('exit', resolve));
  executor.unref();
  (executor.stdin as Socket).on('error', () => {}).unref();
  return {
    execute: () =>
      new Promise((resolve) => {
        const timer = setTimeout(resolve, WILL_WAIT_MS);
        executor.stdin.end('execute\n');
        void ended.then(() => resolve(clearTimeout(timer)));
      }),
    revoke: () => void executor.stdin.end('revoke\n'),
  };
}
