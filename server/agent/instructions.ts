import { dirname, relative } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { estimateTokens } from '../models/tokens.ts';
import { displayPath, isInside } from '../policy/paths.ts';
import type { Territory } from '../policy/territory.ts';
import type { InstructionSource } from '../store/events.ts';
import { statIfExists } from '../workspace/disk.ts';
import {
  foldersDownTo,
  homeFiles,
  isCursorRule,
  mayHoldInstructions,
  memoryFiles,
  workspaceFiles,
} from './instruction-files.ts';
import { cutTo, fitInto, type Instruction, InstructionReader } from './instruction-reader.ts';

/** A workspace's MEMORY.md grows without bound, and recall searches all of it. */
const MAX_MEMORY_FILE_CHARS = 8000;

function changedAt(path: string): number | undefined {
  try {
    return statIfExists(path)?.ctimeMs;
  } catch {
    return undefined; // Reading the file reports what is wrong with it.
  }
}

const stampOf = (paths: string[]) => paths.map(changedAt).join();

/** Instruction files that the model has not been given in their present form. */
export interface InstructionNews {
  texts: string[];
  sources: InstructionSource[];
}

/** The instruction files that apply to a session, as work moves through folders and people edit them. */
export class Instructions {
  private readonly folders: string[];
  private readonly nested = new Set<string>();
  private readonly touched = new Set<string>();
  private readonly watchers = new Map<string, FSWatcher>();
  private hasCursorRules = false;
  private hasHeard = true;
  private inHome = { paths: [] as string[], stamp: '' };

  constructor(
    private readonly territory: Territory,
    /** The real path of the profile's home. */
    private readonly home: string,
  ) {
    this.folders = foldersDownTo(territory.repository, territory.workspace);
  }

  /** Something happened that may have changed which texts apply. */
  get isStale(): boolean {
    return this.hasHeard || stampOf(this.inHome.paths) !== this.inHome.stamp;
  }

  markStale(): void {
    this.hasHeard = true;
  }

  /** Work has reached this real path, a file or a folder. */
  enter(path: string): void {
    if (this.touched.has(path) || !isInside(this.territory.repository, path)) return;
    this.touched.add(path);
    const folder = statIfExists(path)?.isFile() ? dirname(path) : path;
    if (this.nested.has(folder) && !this.hasCursorRules) return;
    // A dependency's instructions are not the project's.
    const isOwn = (each: string) =>
      !/(^|[/\\])(node_modules|\.git)([/\\]|$)/.test(relative(this.territory.workspace, each));
    const fresh = foldersDownTo(this.territory.repository, folder).filter(
      (each) => !this.folders.includes(each) && !this.nested.has(each) && isOwn(each),
    );
    for (const each of fresh) this.nested.add(each);
    this.hasHeard ||= this.hasCursorRules || workspaceFiles([], fresh).length > 0;
  }

  /** Compares the files as they are now with what the model was given. */
  news(given: ReadonlyMap<string, InstructionSource>, budget: number, withMemory = false): InstructionNews {
    const current = this.readAll(given, budget, withMemory);
    const changed = current.filter(({ path, hash }) => given.get(path)?.hash !== hash);
    const gone = [...given.keys()].filter((path) => !current.some((instruction) => instruction.path === path));
    const withdrawn = [...gone, ...changed.filter(({ text }) => !text).map(({ path }) => path)].filter(
      (path) => given.get(path)?.tokens,
    );
    return {
      texts: [
        ...changed
          .filter(({ text }) => text)
          .map((instruction) => this.render(instruction, given.has(instruction.path))),
        ...withdrawn.map((path) => `The instructions from ${this.label(path)} no longer apply.`),
      ],
      sources: [
        ...changed.map(({ path, hash, text, problem }) => ({ path, hash, tokens: estimateTokens(text), problem })),
        ...gone.map((path) => ({ path, hash: '', tokens: 0 })),
      ],
    };
  }

  label(path: string): string {
    const { workspace, repository } = this.territory;
    return isInside(repository, path) ? relative(workspace, path).replaceAll('\\', '/') : displayPath(workspace, path);
  }

  /**
   * Starts to watch the folders that apply, and nested ones that hold a file. The home is asked at each step instead,
   * since each write to the database there would wake a watcher.
   */
  watch(given: Iterable<string>): void {
    const holders = [...given].map((path) => dirname(path)).filter((folder) => this.nested.has(folder));
    for (const folder of [...this.folders, ...holders]) {
      if (this.watchers.has(folder)) continue;
      const ignored = (path: string) => !mayHoldInstructions(relative(folder, path));
      const watcher = watch(folder, { ignored, ignoreInitial: true, depth: 5 });
      watcher.on('all', () => this.markStale());
      // Each turn starts by reading the files, so a failed watch only delays the news.
      watcher.on('error', () => {});
      this.watchers.set(folder, watcher);
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.watchers.values()].map((watcher) => watcher.close()));
  }

  private readAll(given: ReadonlyMap<string, InstructionSource>, budget: number, withMemory: boolean): Instruction[] {
    const reader = new InstructionReader(this.territory, [...this.touched]);
    const files = workspaceFiles(this.folders, [...this.nested]);
    this.hasCursorRules = files.some(isCursorRule);
    this.hasHeard = false;
    const own = homeFiles(this.home);
    this.inHome = { paths: [this.home, ...own], stamp: stampOf([this.home, ...own]) };
    for (const path of own) reader.read(path, true);
    // Before the rules, which refine what is merely remembered.
    const memories = withMemory ? memoryFiles(this.folders) : [];
    for (const path of [...memories, ...files]) reader.read(path);
    const all = reader.instructions.map((each) =>
      memories.includes(each.path) ? cutTo(each, MAX_MEMORY_FILE_CHARS, 'Recall finds the rest') : each,
    );
    // What was given keeps its room, and a later file may always take a quarter of the budget.
    const isGiven = ({ path, hash }: Instruction) => given.get(path)?.hash === hash;
    const used = all.filter(isGiven).reduce((sum, { text }) => sum + text.length, 0);
    const fresh = fitInto(
      all.filter((each) => !isGiven(each)),
      Math.max(budget - used, Math.ceil(budget / 4)),
    );
    return [...all.filter(isGiven), ...fresh];
  }

  private render({ path, text }: Instruction, isUpdate: boolean): string {
    const update = isUpdate ? ' replaces="its earlier text"' : '';
    return `<instructions from=${JSON.stringify(this.label(path))}${update}>\n${text}\n</instructions>`;
  }
}
