import { type Dirent, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { settledStamp } from './stamp.ts';

const MAX_FOLDERS = 50_000;
const FOLDERS_PER_SLICE = 200;
/** What marks a folder of packages or build output: nobody keeps secrets there, and certificates look like them. */
export const GENERATED_MARKS = new Set(['CACHEDIR.TAG', 'pyvenv.cfg', 'conda-meta']);
export const UNSURVEYED = ['.git', 'node_modules'];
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

/** Whatever has changed in a tree lies at or below one of these paths. */
export interface TreeChanges {
  changed: string[];
  unwatched: string[];
}

interface Listing {
  stamp: string | undefined;
  folders: string[];
  secrets: string[];
  marks: string[];
}

const contentOf = ({ folders, secrets, marks }: Listing) => JSON.stringify([folders, secrets, marks]);

/** Finds what needs guarding in a repository. After the first walk it reads only the folders that have changed. */
export class Survey {
  private listings = new Map<string, Listing>();
  private findings: Findings | undefined;
  /** The folders that could not be read at the last try. */
  private readonly unread: string[] = [];

  constructor(
    private readonly root: string,
    private readonly isSecret: (path: string) => boolean,
    /** Since its last call, where a watcher can tell. */
    private readonly changes?: () => TreeChanges | undefined,
  ) {}

  /** As of the last walk, or of one made now if there has been none. */
  get isComplete(): boolean {
    return (this.findings ?? this.take()).isComplete;
  }

  /**
   * Reads the folders at leisure, so that the first walk only has to check them, and tells how many it has found so far.
   * It keeps no process alive.
   */
  async readAhead(onFound?: (folders: number) => void): Promise<void> {
    const queue = [this.root];
    for (const [number, folder] of queue.entries()) {
      if (number % FOLDERS_PER_SLICE === 0) await sleep(1, undefined, { ref: false });
      onFound?.(Math.max(queue.length, this.listings.size));
      if (this.findings || number === MAX_FOLDERS) return;
      const listing = this.list(folder);
      this.listings.set(folder, listing);
      for (const inner of listing.folders) queue.push(inner);
    }
  }

  take(): Findings {
    const { changed, unwatched } = this.changes?.() ?? { changed: [], unwatched: [this.root] };
    const doubted = [...changed, ...unwatched, ...this.unread.splice(0)].filter((path) => this.listings.has(path));
    const altered = [...new Set(changed.map(dirname))].filter((folder) => this.relist(folder));
    if (!this.findings || doubted.length + altered.length > 0) this.findings = this.walk(new Set(doubted));
    return this.findings;
  }

  /** It looks at the folders that are new, and at or below the `doubted` ones. */
  private walk(doubted: Set<string>): Findings {
    const findings: Findings = { secrets: [], repositories: [], marked: [], isComplete: true };
    const listings = new Map<string, Listing>();
    const queue = [{ folder: this.root, isBelowDoubt: false }];
    for (const { folder, isBelowDoubt } of queue) {
      findings.isComplete = listings.size < MAX_FOLDERS;
      if (!findings.isComplete) break;
      const isDoubted = isBelowDoubt || doubted.has(folder);
      const listing = (!isDoubted && this.listings.get(folder)) || this.list(folder);
      listings.set(folder, listing);
      for (const inner of listing.folders) queue.push({ folder: inner, isBelowDoubt: isDoubted });
      findings.secrets.push(...listing.secrets);
      if (listing.marks.length > 0) findings.marked.push(folder);
      if (listing.marks.includes('.git')) findings.repositories.push(folder);
    }
    this.listings = listings;
    return findings;
  }

  /** Says whether a known folder differs in what matters here. */
  private relist(folder: string): boolean {
    const known = this.listings.get(folder);
    if (!known) return false;
    const listing = this.list(folder);
    this.listings.set(folder, listing);
    return contentOf(listing) !== contentOf(known);
  }

  private list(folder: string): Listing {
    try {
      const stamp = settledStamp(statSync(folder));
      const known = this.listings.get(folder);
      return stamp && known?.stamp === stamp ? known : this.read(folder, stamp, known);
    } catch {
      this.unread.push(folder);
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
      else if (entry.isDirectory() && !isGenerated && !UNSURVEYED.includes(entry.name)) listing.folders.push(path);
    }
    return listing;
  }

  /** A folder called `.env` is a Python environment, so a folder is judged by what would be in it. */
  private holdsSecrets(entry: Dirent, path: string): boolean {
    return this.isSecret(entry.isDirectory() ? join(path, '_') : path);
  }
}
