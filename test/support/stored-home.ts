import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { KNACK, ROOT } from './rig.ts';

/** Where the stored homes were written. A home knows projects and skills by their paths. */
export const NEUTRAL = { root: '/knack', user: '/knack/user', project: '/knack/project' };
export const MADE_UP_KEY = 'made-up-key-0123456789';

export const storedHome = (version) => join(ROOT, 'fixtures/homes', `knack-${version}`);

/** Has the rig's commands see its folder at the neutral path, and take model and key from the home. */
export function moveToNeutralPath(rig) {
  const machine = readdirSync('/').flatMap((name) => ['--dev-bind-try', `/${name}`, `/${name}`]);
  const command = [
    ...['bwrap', '--die-with-parent', '--unshare-uts', '--hostname', 'localhost', ...machine],
    ...['--bind', rig.root, NEUTRAL.root, '--chdir', NEUTRAL.project, ...KNACK],
  ];
  Object.assign(rig.env, { HOME: NEUTRAL.user, TZ: 'UTC', KNACK_MODEL: undefined, OPENAI_API_KEY: undefined });
  const { start, knack } = rig;
  rig.start = () => Object.assign(start({ command }), { cwd: NEUTRAL.project });
  rig.knack = (args, options) => knack(args, { ...options, command });
  return rig;
}
