// Listing a git index takes as long as the repository is large, and the index seldom changes between two commands.
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { settledStampOf } from '../policy/stamp.ts';
import { gitFolderOf } from './project.ts';

const MAX_REPOSITORIES = 200;

export const indexOf = (root: string) => join(gitFolderOf(root), 'index');

/** Stays the same only while the index does. Undefined if that cannot be told. */
export function versionOf(index: string): string | undefined {
  if (!existsSync(index)) return undefined;
  // With `core.splitIndex`, most of it is in another file.
  const shared = readdirSync(dirname(index)).filter((name) => name.startsWith('sharedindex.'));
  return settledStampOf([index, ...shared.map((name) => join(dirname(index), name))]);
}

/** One thing that is read from each repository's index, once for each version of it. */
export class IndexFacts<Fact> {
  private readonly known = new Map<string, { version: string; fact: Fact }>();

  async of(root: string, version: string | undefined, read: () => Promise<Fact>): Promise<Fact> {
    const known = this.known.get(root);
    if (known && known.version === version) return known.fact;
    const fact = await read();
    if (this.known.size >= MAX_REPOSITORIES) this.known.clear();
    if (version) this.known.set(root, { version, fact });
    return fact;
  }

  forget(root: string): void {
    this.known.delete(root);
  }
}
