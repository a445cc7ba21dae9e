// Sessions whose commands run on the servers of places.ts.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { openForTools } from './editor.ts';
import { createRig, put } from './rig.ts';

export const ok = (text) => `${text}\n[Exit code 0]`.trimStart();
export const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
export const until = (file) => `until [ -e ${file} ]; do sleep 0.1; done`;

export function settingsFor({ podman, sshd }, rig, place, { container, ssh, ...more } = {}) {
  const args = ['-F', put(join(rig.root, 'ssh_config'), sshd.config)];
  return JSON.stringify({
    place,
    container: { ...podman?.settings, ...container },
    ssh: { host: 'box', folder: join(rig.root, 'remote'), args, ...ssh },
    ...more,
  });
}

export async function openAt(servers, place, { settings, mode = 'auto', via, ...setting } = {}) {
  const rig = await createRig(setting);
  rig.configure(settingsFor(servers, rig, place, settings));
  if (setting.files) rig.commit();
  const copies = () => readdirSync(join(rig.root, 'remote'));
  const remote = (name) => join(rig.root, 'remote', copies()[0], 'files', name);
  return { rig, copies, remote, ...(await openForTools(rig, { mode, via })) };
}

export const hasPrinted = (editor, text) =>
  expect
    .poll(() => editor.since().updates.some((update) => update._meta?.terminal_output?.data.includes(text)), {
      timeout: 60_000,
    })
    .toBe(true);
