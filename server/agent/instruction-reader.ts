import { existsSync } from 'node:fs';
import { dirname, resolve, sep } from 'node:path';
import { messageOf } from '../config/errors.ts';
import { NOT_TEXT, proseOf, readSaved } from '../config/saved-text.ts';
import { findInjection } from '../policy/injection.ts';
import { displayPath, realPath } from '../policy/paths.ts';
import type { Territory } from '../policy/territory.ts';
import { statIfExists } from '../workspace/disk.ts';
import { hashOf } from '../workspace/text.ts';
import { fairShare } from './clip.ts';
import { matchesAny, parseCursorRule } from './cursor-rule.ts';
import { isCursorRule } from './instruction-files.ts';

const MAX_FILE_MIB = 1;
/** Of files that give the model text, and of all that are looked at: most Cursor rules are switched off. */
const MAX_FILES = { loaded: 200, read: 2000 };
const MAX_TOTAL_BYTES = 8 * 1024 * 1024;
const MAX_IMPORT_DEPTH = 10;
const IMPORT = /^@(\S+\.(?:md|mdc|txt))[ \t]*$/gim;

export interface Instruction {
  path: string;
  /** Empty if it is left out. */
  text: string;
  hash: string;
  problem?: string;
}

/** Reads instruction files in order: each text once, imports followed, and nothing that is not safe to show. */
export class InstructionReader {
  readonly instructions: Instruction[] = [];
  private readonly known = new Set<string>();
  private readonly spent = { files: 0, bytes: 0 };
  private isFull = false;

  constructor(
    private readonly territory: Territory,
    /** The real paths that work has touched, which switch on Cursor rules. */
    private readonly touched: string[],
  ) {}

  /** `isOwn` marks a file of the user's home: it may be a link to anywhere, and a finding in it only warns. */
  read(path: string, isOwn = false, depth = 0): void {
    if (this.isFull) return;
    try {
      const real = realPath(path);
      const stats = statIfExists(real);
      if (!stats || stats.isDirectory() || !this.isNew(real)) return;
      this.assertRoom();
      if (depth > MAX_IMPORT_DEPTH) throw new Error(`imports lead over ${MAX_IMPORT_DEPTH} deep. Import it directly`);
      const concern = isOwn ? undefined : this.territory.readConcern({ path, real });
      if (concern) throw new Error(concern);
      const bytes = readSaved(real, MAX_FILE_MIB) ?? Buffer.alloc(0);
      this.spent.bytes += bytes.length;
      const source = proseOf(bytes);
      if (source === undefined) throw new Error(NOT_TEXT);
      this.add(path, source, isOwn, depth);
    } catch (error) {
      this.leaveOut(path, messageOf(error));
    }
  }

  /** The first file too many is reported, for all that follow it. */
  private assertRoom(): void {
    const excess =
      (this.instructions.length >= MAX_FILES.loaded && '200 instruction files are loaded') ||
      (this.spent.files++ >= MAX_FILES.read && '2,000 instruction files are read') ||
      (this.spent.bytes >= MAX_TOTAL_BYTES && '8 MiB of instruction files are read');
    this.isFull = Boolean(excess);
    if (excess) throw new Error(`at most ${excess}, so later ones are left out too. Remove some`);
  }

  private add(path: string, source: string, isOwn: boolean, depth: number): void {
    const finding = findInjection(source);
    const suspicion = finding && `line ${finding.line} looks like ${finding.sign}`;
    if (suspicion && !isOwn)
      this.leaveOut(path, `${suspicion}. Check the file, and reword that line if it is harmless`);
    else {
      const imports = new Set<string>();
      const body = isCursorRule(path) ? this.cursorText(path, source) : source;
      const text = body
        .replace(IMPORT, (line, name: string) => {
          const imported = resolve(dirname(path), name);
          if (!existsSync(imported)) return line;
          imports.add(imported);
          return '';
        })
        .trim();
      const hash = hashOf(text);
      if (text && this.isNew(hash))
        this.instructions.push({ path, text, hash, problem: suspicion && `loaded, although ${suspicion}` });
      for (const imported of imports) this.read(imported, isOwn, depth + 1);
    }
  }

  private cursorText(path: string, source: string): string {
    const { body, always, description, globs } = parseCursorRule(source);
    const folder = path.slice(0, path.lastIndexOf(`${sep}.cursor${sep}`));
    const touched = () => this.touched.map((file) => displayPath(folder, file));
    if (always || matchesAny(globs, touched())) return body;
    return description && globs.length === 0 ? `Read this file when it applies: ${description}` : '';
  }

  private leaveOut(path: string, reason: string): void {
    this.instructions.push({ path, text: '', hash: hashOf(reason), problem: `not loaded: ${reason}` });
  }

  private isNew(key: string): boolean {
    return !this.known.has(key) && Boolean(this.known.add(key));
  }
}

/** Shares out the characters evenly: small files stay whole, so a huge root file cannot crowd out the nearest one. */
export function fitInto(instructions: Instruction[], budget: number): Instruction[] {
  const sizes = instructions.map(({ text }) => text.length);
  const share = fairShare(sizes, budget, 0);
  return instructions.map((each) => cutTo(each, share, 'Shorten it, or raise limits.instruction_chars in config.yaml'));
}

export function cutTo(instruction: Instruction, chars: number, remedy: string): Instruction {
  const { text } = instruction;
  if (text.length <= chars) return instruction;
  const kept = text.slice(0, chars).replace(/\n[^\n]{0,500}$/, '');
  return {
    ...instruction,
    text: `${kept}\n[Cut at ${kept.length} of ${text.length} characters. Read the file for the rest.]`,
    problem: `cut at ${kept.length} of ${text.length} characters. ${remedy}`,
  };
}
