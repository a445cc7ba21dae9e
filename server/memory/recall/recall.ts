import { existsSync, rmSync } from 'node:fs';
import { KnackError } from '../../config/errors.ts';
import { damagedPath, indexPath } from './index-file.ts';
import type { ProjectIndex } from './project-index.ts';
import type { RecallParts, RecallRequest } from './types.ts';

/** Leaves the moments after a turn to the editor, and lets `knack -p` end first. */
const BACKGROUND_DELAY_MS = 300;
const INCOMPLETE = '[The index is still catching up, so this may be incomplete.]';

/** Search over past sessions and notes, as one project sees them. It loads the rest of recall when that is needed. */
export class ProjectRecall {
  private opened: ProjectIndex | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isPaused = false;
  private isClosed = false;

  constructor(private readonly parts: RecallParts) {}

  async search(request: RecallRequest): Promise<string> {
    if (!this.isOn) throw new KnackError('invalid', 'Recall is off. Set learning.recall to true in config.yaml.');
    const { text, isComplete } = await (await this.open()).search(request);
    if (isComplete) return text;
    this.catchUpSoon();
    return `${text}\n\n${INCOMPLETE}`;
  }

  /** During a turn, a backlog would slow each step. */
  pause(): void {
    this.isPaused = true;
  }

  /** Indexes what is new, in the background. Called when a session has warmed up, and after each turn. */
  catchUpSoon(): void {
    this.isPaused = false;
    if (this.timer || !this.isOn) return;
    this.timer = setTimeout(async () => {
      this.timer = undefined;
      try {
        const isWanted = () => this.isOn && !this.isPaused;
        if (isWanted()) await (await this.open()).catchUp(isWanted);
      } catch {
        // Whatever fails here fails again, visibly, at the next search.
      }
    }, BACKGROUND_DELAY_MS).unref();
  }

  /** Brings the index of notes and memories in line with the files, so that what was forgotten is gone from it. */
  async refreshNotes(): Promise<void> {
    const { home } = this.parts;
    rmSync(damagedPath(home), { force: true });
    try {
      if (existsSync(indexPath(home))) await (await this.open()).indexNotes();
    } catch (error) {
      // A command that has saved an entry ends without waiting. The next search makes up for it.
      if (!this.isClosed) throw error;
    }
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
    this.opened?.close();
  }

  private get isOn(): boolean {
    return !this.isClosed && this.parts.settings().recall;
  }

  private async open(): Promise<ProjectIndex> {
    const { ProjectIndex } = await import('./project-index.ts');
    this.opened ??= new ProjectIndex(this.parts);
    if (this.isClosed) this.opened.close();
    return this.opened;
  }
}
