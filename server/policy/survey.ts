import { type Dirent, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { settledStamp } from './stamp.ts';

const MAX_FOLDERS = 50_000;
const FOLDERS_PER_SLICE = 50;
/** What marks a folder of packages or build output: nobody keeps secrets there, and certificates look like them. */
export const GENERATED_MARKS = new Set(['CACHEDIR.TAG', 'pyvenv.cfg', 'conda-meta']);
const MARKS = new Set(['.git', '.knack', '.agents', '.claude', '.mcp.json']);

export interface Findings {
  /** Secret files, and folders of them. */
  secrets: string[];
  /** The folders that hold a `.git`. */
  repositories: string[];
  /** The folders that hold a `.git`, or settings or skills of agents. */
  marked: string[];
  isComplete: boolean;
}

interface Listing {
  stamp: string | undefined;
  folders: string[];
  secrets: string[];
  marks: string[];
}

/** Finds what needs guarding in a repository. After the first walk it reads only the folders that have changed. */
export class Survey {
  private listings = new Map<string, Listing>();
  private hasWalked = false;

  constructor(
    private readonly root: string,
    private readonly isSecret: (path: string) => boolean,
  ) {}

  /** As of the last walk, or of one made now if there has been none. */
  get isComplete(): boolean {
    return this.hasWalked ? this.listings.size < MAX_FOLDERS : this.take().isComplete;
  }

  /** Reads the folders at leisure, so that the first walk only has to check them. It keeps no process alive. */
  async readAhead(): Promise<void> {
    const queue = [this.root];
    for (const [number, folder] of queue.entries()) {
      if (number % FOLDERS_PER_SLICE === 0) await sleep(1, undefined, { ref: false });
      if (this.hasWalked || number === MAX_FOLDERS) return;
      const listing = this.list(folder);
      this.listings.set(folder, listing);
      for (const inner of listing.folders) queue.push(inner);
    }
  }

  take(): Findings {
    const findings: Findings = { secrets: [], repositories: [], marked: [], isComplete: true };
    const listings = new Map<string, Listing>();
    const queue = [this.root];
    for (const folder of queue) {
      findings.isComplete = listings.size < MAX_FOLDERS;
      if (!findings.isComplete) break;
      const listing = this.list(folder);
      listings.set(folder, listing);
      for (const inner of listing.folders) queue.push(inner);
      findings.secrets.push(...listing.secrets);
      if (listing.marks.length > 0) findings.marked.push(folder);
      if (listing.marks.includes('.git')) findings.repositories.push(folder);
    }
    this.listings = listings;
    this.hasWalked = true;
    return findings;
  }

  private list(folder: string): Listing {
    try {
      const stamp = settledStamp(statSync(folder));
      const known = this.listings.get(folder);
      return stamp && known?.stamp === stamp ? known : this.read(folder, stamp, known);
    } catch {
      return { stamp: undefined, folders: [], secrets: [], marks: [] };
    }
  }

  private read(folder: string, stamp: string | undefined, known: Listing | undefined): Listing {
    const entries = readdirSync(folder, { withFileTypes: true });
    const marks = entries.map(({ name }) => name).filter((name) => MARKS.has(name));
    const listing: Listing = { stamp, folders: [], secrets: [], marks };
    // A command must not uncover secrets by marking their folder as generated.
    const wasSurveyed = folder === this.root || Boolean(known?.folders.length || known?.secrets.length);
    const isGenerated = !wasSurveyed && entries.some(({ name }) => GENERATED_MARKS.has(name));
    for (const entry of entries) {
      const path = join(folder, entry.name);
      if (this.holdsSecrets(entry, path)) listing.secrets.push(path);
      else if (entry.isDirectory() && !isGenerated && !['.git', 'node_modules'].includes(entry.name))
        listing.folders.push(path);
    }
    return listing;
  }

  /** A folder called `.env` is a Python environment, so a folder is judged by what would be in it. */
  private holdsSecrets(entry: Dirent, path: string): boolean {
    return this.isSecret(entry.isDirectory() ? join(path, '_') : path);
  }
}
