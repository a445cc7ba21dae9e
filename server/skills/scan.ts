import { proseOf } from '../config/saved-text.ts';
import { findInjection } from '../policy/injection.ts';
import type { Secrets } from '../policy/masking.ts';
import type { SkillFiles } from '../store/skills.ts';

/** What must not go into a skill: injected orders, and secrets. Each finding names its file and line. */
export function scanFiles(files: SkillFiles, secrets: Secrets): string[] {
  return [...files].flatMap(([name, { bytes }]) => {
    const text = proseOf(bytes) ?? '';
    const injection = findInjection(text);
    const masked = secrets.mask(text).split('\n');
    const secretAt = text.split('\n').findIndex((line, index) => line !== masked[index]);
    return [
      ...(injection ? [`${name}, line ${injection.line}, looks like ${injection.sign}`] : []),
      ...(secretAt >= 0 ? [`${name}, line ${secretAt + 1}, holds a secret`] : []),
    ];
  });
}
