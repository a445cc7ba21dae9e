import { existsSync, readFileSync, rmSync } from 'node:fs';
import { hashOfFiles, type SkillFiles, type SkillStore } from '../store/skills.ts';
import { writeWhole } from '../workspace/disk.ts';
import { filesAt, type PackedFiles, pack, removeFiles, unpack, writeFiles } from './folders.ts';

interface Intent {
  folder: string;
  before: PackedFiles;
  after: PackedFiles;
}

/** Returns the files to `before`, except those that someone has changed to something else than `after`. */
function takeBack(folder: string, before: SkillFiles, after: SkillFiles): void {
  const current = filesAt(folder);
  const restored = new Map(current);
  for (const name of new Set([...before.keys(), ...after.keys()])) {
    const [old, intended, found] = [before, after, current].map((files) => files.get(name));
    if (found && intended ? !found.bytes.equals(intended.bytes) : found !== intended) continue;
    if (old) restored.set(name, old);
    else restored.delete(name);
  }
  if (restored.size > 0) writeFiles(folder, current, restored);
  else removeFiles(folder, current);
}

/**
 * Changes a skill's files together with its records, or neither. Half a version would be broken, and one that is on
 * the disk alone would pass for a person's. So the intent is saved first, and a write that was cut off is taken back.
 */
export class SkillWriter {
  constructor(
    private readonly store: SkillStore,
    private readonly intentFile: string,
  ) {}

  /** `work` gets the folder's files, and returns the new ones once it has recorded them as a version. */
  write(folder: string, work: (current: SkillFiles) => SkillFiles): void {
    try {
      this.store.exclusively(() => {
        this.settleIntent();
        const before = filesAt(folder);
        const after = work(before);
        const intent: Intent = { folder, before: pack(before), after: pack(after) };
        writeWhole(this.intentFile, Buffer.from(JSON.stringify(intent)), 0o600);
        writeFiles(folder, before, after);
      });
    } finally {
      this.recover();
    }
  }

  recover(): void {
    if (existsSync(this.intentFile)) this.store.exclusively(() => this.settleIntent());
  }

  /** Only under the store's lock, where no write can still be under way. */
  private settleIntent(): void {
    if (!existsSync(this.intentFile)) return;
    const { folder, before, after }: Intent = JSON.parse(readFileSync(this.intentFile, 'utf8'));
    const hash = this.store.versions(folder).at(-1)?.hash;
    if (hash !== hashOfFiles(unpack(after)) && existsSync(folder)) takeBack(folder, unpack(before), unpack(after));
    rmSync(this.intentFile);
  }
}
