// Hides a tracked secret file behind an unreadable one of the same size and time, which git takes for unchanged.
// Behind anything else, `git diff`, `git stash` and `git commit -a` would all fail.
import { chmodSync, existsSync, mkdirSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../config/sha256.ts';
import type { GitSetting } from '../policy/git-settings.ts';

export const JUDGE_BY_SIZE_AND_TIME: GitSetting[] = [
  { key: 'core.checkstat', value: 'minimal' },
  { key: 'core.trustctime', value: 'false' },
];

/** The blank for each of these files, made in `folder`. */
export function blanksFor(paths: string[], folder: string): Map<string, string> {
  return new Map(
    paths.map((path) => {
      const { size, mtimeMs, mode } = statSync(path);
      const blank = join(folder, sha256(`${size} ${mtimeMs} ${mode}`).slice(0, 16));
      if (!existsSync(blank)) {
        mkdirSync(folder, { recursive: true, mode: 0o700 });
        writeFileSync(blank, '');
        truncateSync(blank, size);
        utimesSync(blank, mtimeMs / 1000, mtimeMs / 1000);
        chmodSync(blank, mode & 0o100);
      }
      return [path, blank];
    }),
  );
}
