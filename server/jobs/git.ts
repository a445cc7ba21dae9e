import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { KnackError } from '../config/errors.ts';
import type { Environment } from '../config/home.ts';
import { childEnvironment } from '../shell/environment.ts';
import { Git } from '../workspace/git.ts';

/** Set while a hook runs, and would point git at the user's own index. */
const GIT_PLACES = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE'];

/** Throws if there is no git or no repository. `job` completes "… needs git". */
export function requireGit(job: string, env: Environment, repository: string): Git {
  const git = Git.find(childEnvironment(env, { pass: [], withhold: GIT_PLACES }), repository);
  if (!git) throw new KnackError('setup', `${job} needs git, which is not on the PATH. Install it.`);
  if (!existsSync(join(repository, '.git')))
    throw new KnackError('setup', `${repository} is no git repository. Run \`git init\` there, and commit.`);
  return git;
}

export const lineOf = async (output: Promise<Buffer>) => (await output).toString().trim();

/** The output of a command that was given `-z`. */
export const pathsIn = (listing: Buffer) => listing.toString().split('\0').slice(0, -1);
