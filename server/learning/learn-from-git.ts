import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { KnackError } from '../config/errors.ts';
import { displayPath, realPath } from '../policy/paths.ts';
import { languageOf } from '../recipes/languages.ts';
import type { FileChange } from '../recipes/types.ts';
import type { Git } from '../workspace/git.ts';
import { filesOfCommit, uncommittedFiles } from '../workspace/git-changes.ts';
import { asSource, isGenerated, readSource } from '../workspace/sources.ts';

const MAX_FILES = 2000;

const readUnlessLinked = (path: string) => (realPath(path) === path ? readSource(path) : undefined);

/** The source files that a commit changed, or with no revision those that are not committed yet. */
export async function changesInGit(
  git: Git | undefined,
  root: string,
  revision: string | undefined,
): Promise<{ origin: string; changes: FileChange[] }> {
  if (!git || !existsSync(join(root, '.git')))
    throw new KnackError(
      'invalid',
      'Learning from changes needs git and a repository. Run `git init` and commit, then make your edits.',
    );
  const { commit, files } =
    revision === undefined
      ? { commit: undefined, files: await uncommittedFiles(git, root) }
      : await filesOfCommit(git, root, revision);
  const sources = files.filter(({ path }) => languageOf(path));
  if (sources.length > MAX_FILES)
    throw new KnackError(
      'invalid',
      `${sources.length} source files differ, and the limit is ${MAX_FILES}. Run \`git status\`, or learn from a smaller commit.`,
    );
  const blobs = await git.with([]).blobs(
    root,
    sources.flatMap(({ before, after }) => (commit ? [before, after] : before)),
  );
  const changes = sources.flatMap((file) => {
    const before = asSource(blobs.get(file.before));
    const after = commit ? asSource(blobs.get(file.after)) : readUnlessLinked(file.path);
    const isChanged =
      before !== undefined && after !== undefined && before !== after && !isGenerated(file.path, root, after);
    return isChanged ? { path: displayPath(root, file.path), before, after } : [];
  });
  return { origin: commit ? `commit ${commit.slice(0, 12)}` : 'uncommitted changes', changes };
}
