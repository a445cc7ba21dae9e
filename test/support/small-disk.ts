import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { KNACK, ROOT } from './rig.ts';

const MOUNT = `cp -a "$1" "$1.copy" && mount -t tmpfs -o size=64m tmpfs "$1" && cp -a "$1.copy/." "$1" && rm -r "$1.copy" &&
  echo mounted && exec cat`;

/**
 * Moves one of the rig's folders to a real file system of 64 MiB, which only the rig's commands see.
 * `reach(path)` is where the test finds what they see at `path`.
 */
export async function moveToSmallDisk(rig, folder) {
  const holder = spawn('unshare', ['--map-root-user', '--mount', 'sh', '-c', MOUNT, 'sh', folder], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, 'data');
  const inside = ['--target', String(holder.pid), '--user', '--mount', '--preserve-credentials'];
  const command = ['nsenter', ...inside, 'env', '--chdir', rig.cwd, ...KNACK];
  const { start, knack } = rig;
  rig.start = () => start({ command });
  rig.knack = (args, options) => knack(args, { ...options, command });

  const reach = (path) => `/proc/${holder.pid}/root${path}`;
  const filler = reach(join(folder, 'filler'));
  const empty = () => rmSync(filler, { force: true });
  return {
    reach,
    empty,
    /** Leaves this many pages of 4 KiB free. */
    fill(pages = 0) {
      empty();
      const { bavail, bsize } = statfsSync(reach(folder));
      try {
        writeFileSync(filler, Buffer.alloc(Math.max(0, bavail * bsize - pages * 4096)));
      } catch (error) {
        // Knack has written meanwhile.
        if (error.code !== 'ENOSPC') throw error;
      }
    },
    emptyLog() {
      const script = `require('better-sqlite3')(process.argv[1]).pragma('wal_checkpoint(TRUNCATE)')`;
      const node = [process.execPath, '-e', script, join(rig.home, 'state.db')];
      execFileSync('nsenter', [...inside, 'env', '--chdir', ROOT, ...node]);
    },
    remount: (option) => execFileSync('nsenter', [...inside, 'mount', '-o', `remount,bind,${option}`, folder]),
  };
}
