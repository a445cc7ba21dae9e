// Real Podman with an image made of this machine's files, and a real sshd on loopback with keys of its own.
import { execFileSync, spawn } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from './free-port.ts';
import { put } from './rig.ts';

const output = (file, args, options = {}) => execFileSync(file, args, { encoding: 'utf8', stdio: 'pipe', ...options });
const which = (name) => output('sh', ['-c', `command -v ${name}`]).trim();

function buildRoot(root, programs) {
  for (const folder of ['bin', 'tmp', 'etc']) mkdirSync(join(root, folder), { recursive: true });
  const copy = (from, to) => cpSync(realpathSync(from), join(root, to));
  copy(which('busybox'), 'bin/busybox');
  for (const name of output('busybox', ['--list']).trim().split('\n'))
    if (name !== 'busybox') symlinkSync('busybox', join(root, 'bin', name));
  for (const name of programs) {
    copy(which(name), `bin/${name}`);
    for (const library of output('ldd', [which(name)]).match(/\/\S+/g)) copy(library, library);
  }
}

/** `image` has bash and git; `bare` has only BusyBox. */
export function startPodman() {
  const folder = mkdtempSync(join(tmpdir(), 'knack-pod-'));
  const flags = [
    `--root ${folder}/store --runroot ${folder}/run --tmpdir ${folder}/tmp --storage-driver vfs`,
    '--runtime runc --cgroup-manager cgroupfs --events-backend none',
  ];
  const engine = put(join(folder, 'podman'), `#!/bin/sh\nexec podman ${flags.join(' ')} "$@"\n`);
  chmodSync(engine, 0o755);
  const build = (name, programs) => {
    buildRoot(join(folder, name), programs);
    output('sh', ['-c', `tar -C ${name} -c . | ./podman import - localhost/${name}:1`], { cwd: folder });
    return `localhost/${name}:1`;
  };
  // Podman's own limits are above what some CI machines allow.
  const args = ['--ulimit', 'nofile=1024:1024', '--ulimit', 'nproc=4096:4096'];
  return {
    settings: { engine, image: build('tools', ['bash', 'git']), args },
    bare: build('bare', []),
    containers: () => output(engine, ['ps', '--all', '--quiet']).split('\n').filter(Boolean),
    stop() {
      output(engine, ['rm', '--all', '--force']);
      output(engine, ['rmi', '--all']);
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** The host `box` works. `stranger` has a key that is not known, and `keyless` would need a password. */
export async function startSshd() {
  const folder = mkdtempSync(join(tmpdir(), 'knack-ssh-'));
  const at = (name) => join(folder, name);
  for (const key of ['host', 'id']) output('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', at(key)]);
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true });
  const port = await freePort();
  put(at('known_hosts'), `[127.0.0.1]:${port} ${readFileSync(at('host.pub'))}`);
  // Login scripts that print something are common, and must not confuse Knack.
  put(at('home/.bashrc'), '[ -e ~/chatty ] && echo Welcome');
  const options = [
    ...['ListenAddress=127.0.0.1', `AuthorizedKeysFile=${at('id.pub')}`, 'StrictModes=no', 'PidFile=none'],
    `SetEnv=HOME=${at('home')} PATH=${at('home/bin')}:/usr/bin:/bin`,
  ];
  const args = [
    '-D',
    '-e',
    '-f',
    '/dev/null',
    '-h',
    at('host'),
    '-p',
    port,
    ...options.flatMap((each) => ['-o', each]),
  ];
  const sshd = spawn('/usr/sbin/sshd', args, { stdio: ['ignore', 'ignore', 'pipe'] });
  await new Promise((resolve, reject) => {
    let log = '';
    sshd.stderr.on('data', (data) => {
      log += data;
      if (log.includes('Server listening')) resolve();
    });
    sshd.on('error', reject).on('exit', () => reject(new Error(log)));
  });
  const config = `Host stranger\n  UserKnownHostsFile ${at('none')}\nHost keyless\n  PubkeyAuthentication no
Host *\n  HostName 127.0.0.1\n  Port ${port}\n  IdentityFile ${at('id')}\n  IdentitiesOnly yes\n  IdentityAgent none
  UserKnownHostsFile ${at('known_hosts')}\n  GlobalKnownHostsFile /dev/null\n  KexAlgorithms curve25519-sha256\n`;
  return {
    home: at('home'),
    config,
    stop() {
      sshd.kill();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** The processes of this machine, in any container or login, whose arguments hold the mark. */
export const processesWith = (mark) =>
  output('ps', ['-A', '-ww', '-o', 'args='])
    .split('\n')
    .filter((line) => line.includes(mark));
