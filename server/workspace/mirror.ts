import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { quarantineIn } from '../config/home.ts';
import { isInside, realPath } from '../policy/paths.ts';
import type { Territory } from '../policy/territory.ts';
import { type Entry, type Listing, RemoteFolder } from '../shell/remote-folder.ts';
import type { SshHost } from '../shell/ssh.ts';
import type { FileState } from '../store/changes.ts';
import {
  MAX_EDIT_BYTES,
  missingFolder,
  newFileMode,
  readState,
  removeEmptyFolders,
  withExecutable,
  withFileLock,
  writeWhole,
} from './disk.ts';
import type { Journal } from './journal.ts';
import { entryAt, generatedIn, LEFT_OUT, listLocal, sharingRule } from './mirror-listing.ts';
import { type Agreement, MirrorRecord, type MirrorRecords } from './mirror-record.ts';

const MAX_FILE_BYTES = 100 * 1024 * 1024;
const NAMES_SHOWN = 5;

export interface Occasion {
  journal: Journal;
  command: string;
  /** Narrows what may come back, by real path. */
  mayChange(path: string): boolean;
  signal?: AbortSignal;
}

const stampOf = (entry: Entry | undefined) => entry?.stamp ?? '';

/** A checkout's copy on an SSH host. */
export class Mirror {
  private readonly isShared: (path: string) => boolean;

  private constructor(
    readonly folder: RemoteFolder,
    private readonly territory: Territory,
    private readonly record: MirrorRecord,
  ) {
    this.isShared = sharingRule(territory, folder.leftOut);
  }

  static async open(
    host: SshHost,
    territory: Territory,
    records: MirrorRecords,
    signal?: AbortSignal,
  ): Promise<Mirror> {
    const home = await host.home(signal);
    const record = new MirrorRecord(records, territory.repository, `${host.name}:${home}`);
    const fresh = `${basename(territory.repository).replace(/\W/g, '_')}-${randomBytes(4).toString('hex')}`;
    const name = await record.hold(fresh, async (known) => known.name, signal);
    const orphans = record.orphans();
    if (orphans.length > 0) {
      await host.run(`rm -rf ${orphans.map((orphan) => `${home}/${orphan.name}`).join(' ')}; :`, { signal });
      for (const orphan of orphans) orphan.forget();
    }
    const folder = new RemoteFolder(host, `${home}/${name}`, [...LEFT_OUT, ...host.settings.exclude]);
    return new Mirror(folder, territory, record);
  }

  /** Brings back what changed there, and sends what changed here. Gives what the user and the model should hear. */
  exchange(occasion: Occasion): Promise<string[]> {
    const { folder, territory, record } = this;
    const work = (agreement: Agreement) => new Exchange(folder, territory, agreement, occasion, this.isShared).run();
    return record.hold(basename(folder.path), work, occasion.signal);
  }
}

/** One round of it. Wherever the two sides disagree, the user's side wins and the other's file is kept aside. */
class Exchange {
  private local: Listing = new Map();
  private remote: Listing = new Map();
  /** The paths at which the host is to get what is here. */
  private readonly outgoing = new Set<string>();
  private readonly conflicts: string[] = [];
  private readonly refused: string[] = [];
  private readonly stranded: string[] = [];
  private readonly quarantine: string;
  private readonly agreed: Agreement['agreed'];

  constructor(
    private readonly folder: RemoteFolder,
    private readonly territory: Territory,
    private readonly agreement: Agreement,
    private readonly occasion: Occasion,
    private readonly isShared: (path: string) => boolean,
  ) {
    this.agreed = agreement.agreed;
    this.quarantine = quarantineIn(territory.home, randomBytes(4).toString('hex'));
  }

  async run(): Promise<string[]> {
    const { signal } = this.occasion;
    const { listing, hasRun, round } = await this.folder.look(this.agreement.round, signal);
    // As after a restored snapshot, or a change of the machine behind the name. Its files are old, not news.
    const isStale = round < this.agreement.round;
    if (!isStale) this.agreement.round = round;
    this.remote = listing;
    this.local = listLocal(this.territory.repository, this.isShared);
    const all = [...new Set([...this.local.keys(), ...listing.keys(), ...this.agreed.keys()])];
    const isGenerated = generatedIn(all.filter((path) => this.local.has(path) || listing.has(path)));
    const incoming: string[] = [];
    // Children come first, so that a folder is empty by the time that it is removed.
    for (const path of all.sort().reverse()) {
      const here = this.local.get(path);
      const there = listing.get(path);
      const [wasHere = '', wasThere = ''] = this.agreed.get(path) ?? [];
      if (stampOf(here) === wasHere && stampOf(there) === wasThere) continue;
      if (isGenerated(path) || !this.isShared(path) || !(here || there)) this.agreed.delete(path);
      else if ([here, there].some((entry) => entry && entry.size > MAX_FILE_BYTES)) this.strand(path);
      // What vanishes while no command runs was tidied away on the host, and is not the user's wish.
      else if (isStale || stampOf(there) === wasThere || (!there && !hasRun)) this.outgoing.add(path);
      else if (there?.kind === 'link' && here?.kind !== 'link') this.strand(path);
      else if (there) incoming.push(path);
      else await this.receive(path, null);
    }
    const isFile = (path: string) => listing.get(path)?.kind === 'file';
    for (const path of incoming.toReversed()) if (!isFile(path)) await this.receive(path, null);
    for await (const [path, bytes] of this.folder.fetch(incoming.filter(isFile), listing, signal)) {
      if (bytes) await this.receive(path, bytes);
      else this.strand(path);
    }
    await this.send();
    if (isStale) await this.folder.setRound(this.agreement.round, signal);
    return this.remarks();
  }

  /** Leaves both sides as they are, and says so once. */
  private strand(path: string): void {
    this.stranded.push(path);
    this.agreed.set(path, [stampOf(this.local.get(path)), stampOf(this.remote.get(path))]);
  }

  /** `bytes` is null for all but a file. */
  private receive(path: string, bytes: Buffer | null): Promise<void> {
    const real = join(this.territory.repository, path);
    return withFileLock(real, async () => {
      const objection = this.accept(path, real, bytes);
      if (!objection) {
        this.agreed.set(path, [stampOf(entryAt(real)), stampOf(this.remote.get(path))]);
        if (!this.remote.has(path) && !entryAt(real)) this.agreed.delete(path);
        return;
      }
      objection.push(path);
      this.outgoing.add(path);
      const aside = join(this.quarantine, path);
      if (bytes && isInside(this.quarantine, aside)) writeWhole(aside, bytes, 0o600);
    });
  }

  /** Makes the host's change here, or gives the list of those that were not made for the same reason. */
  private accept(path: string, real: string, bytes: Buffer | null): string[] | undefined {
    const here = entryAt(real);
    const there = this.remote.get(path);
    // A link, or another spelling of a name, leads to a file that the host did not mean.
    const resolved = here?.kind === 'link' ? join(realPath(join(real, '..')), basename(real)) : realPath(real);
    if (resolved !== real) return this.refused;
    const isSameMode = process.platform === 'win32' || ((here?.mode ?? 0) & 0o100) === ((there?.mode ?? 0) & 0o100);
    if (here?.kind === 'folder' && there?.kind === 'folder') return undefined;
    if (here?.kind === 'file' && isSameMode && bytes?.equals(readFileSync(real))) return undefined;
    if (stampOf(here) !== (this.agreed.get(path)?.[0] ?? '')) return this.conflicts;
    const isAllowed = !this.territory.writeConcern({ path: real, real }) && this.occasion.mayChange(real);
    if (!isAllowed || there?.kind === 'link') return this.refused;
    try {
      if (here?.kind === 'folder') removeEmptyFolders(join(real, '_'), real);
      else if (here && (!bytes || here.kind === 'link')) this.write(real, null);
      if (there?.kind === 'folder') mkdirSync(real, { recursive: true });
      const mode = here?.kind === 'file' ? here.mode : newFileMode();
      if (bytes) this.write(real, { bytes, mode: withExecutable(mode, Boolean((there?.mode ?? 0) & 0o100)) });
      return undefined;
    } catch {
      return this.refused; // Something of the user's is in the way, or this system forbids the name.
    }
  }

  private write(path: string, after: FileState): void {
    const { journal, command } = this.occasion;
    const before = readState(path);
    let confirm: ((after: FileState) => void) | undefined;
    if (before === undefined || (after && after.bytes.length > MAX_EDIT_BYTES))
      journal.leaveOut({ kind: 'file', subject: path });
    else confirm = journal.intend({ path, before, after, command, madeFolder: missingFolder(path) });
    if (after) writeWhole(path, after.bytes, after.mode);
    else rmSync(path);
    confirm?.(after);
  }

  private async send(): Promise<void> {
    const { local, remote, outgoing, agreed } = this;
    if (outgoing.size === 0) return;
    const paths = [...outgoing];
    const gone = paths.filter((path) => remote.has(path) && remote.get(path)?.kind !== local.get(path)?.kind);
    const sent = paths.filter((path) => local.has(path) && entryAt(join(this.territory.repository, path)));
    // If this breaks off, what it leaves on the host must meet a conflict, and not pass for a command's change.
    for (const path of paths) agreed.set(path, ['unsent', stampOf(remote.get(path))]);
    this.agreement.save();
    const after = await this.folder.update(this.territory.repository, sent, local, gone, this.occasion.signal);
    for (const path of paths) {
      if (local.has(path) || after.has(path)) agreed.set(path, [stampOf(local.get(path)), stampOf(after.get(path))]);
      else agreed.delete(path);
    }
  }

  private remarks(): string[] {
    const host = this.folder.host.name;
    const say = (paths: string[], text: string) => {
      const more = paths.length > NAMES_SHOWN ? ` and ${paths.length - NAMES_SHOWN} more` : '';
      return paths.length > 0 ? [`${paths.toSorted().slice(0, NAMES_SHOWN).join(', ')}${more}: ${text}.`] : [];
    };
    const aside = `Any file that ${host} had there is in ${this.quarantine}`;
    return [
      ...say(this.conflicts, `changed both here and on ${host}. The version here was kept. ${aside}`),
      ...say(this.refused, `the command may not change this, so the change on ${host} was taken back. ${aside}`),
      ...say(
        this.stranded,
        `not the same here and on ${host}, as new links, unreadable files and files over 100 MiB are not copied`,
      ),
    ];
  }
}
