import { EditorEdits } from '../../learning/editor-edits.ts';
import { type Desk, openDesk } from '../desk.ts';
import type { Runtime } from '../runtime.ts';
import { ShelfWatch } from '../skills/shelf-watch.ts';
import type { InlineEditor } from './editor.ts';
import type { InlineFiles } from './files.ts';
import { InlineHints } from './hints.ts';

/** How soon another process's archive, rollback or lesson shows. */
const POLL_MS = 500;

/** One workspace folder of a language client: it learns from the edits there, and keeps its hints up to date. */
export class InlineFolder {
  readonly hints: InlineHints;
  readonly edits: EditorEdits;
  private watch: { shelves: ShelfWatch; poll: NodeJS.Timeout } | undefined;
  private refreshing: Promise<void> = Promise.resolve();
  private isClosed = false;

  private constructor(
    private readonly runtime: Runtime,
    readonly desk: Desk,
    files: InlineFiles,
    private readonly onHintsChanged: () => void,
  ) {
    const { bench } = desk;
    this.hints = new InlineHints(bench, files);
    this.edits = new EditorEdits({
      workspace: bench.workspace,
      kit: bench.skills,
      learner: bench.learner,
      changes: runtime.store.changes,
      beforeLearning: async () => {
        const isEnabled = await this.isEnabled();
        if (isEnabled) bench.learnSecrets();
        else await this.refresh();
        return isEnabled;
      },
      afterLearning: () => this.refresh(),
    });
  }

  static async open(
    runtime: Runtime,
    cwd: string,
    editor: InlineEditor,
    files: InlineFiles,
    onHintsChanged: () => void,
  ) {
    return new InlineFolder(runtime, await openDesk(runtime, cwd, editor), files, onHintsChanged);
  }

  /** Resolves once the hints are known. From the first call on, they follow the library. */
  async follow(): Promise<this> {
    if (!this.watch && !this.isClosed) {
      const { database } = this.runtime.store;
      let seen = database.foreignWrites;
      const look = () => {
        try {
          if (seen !== database.foreignWrites) void this.refresh();
          seen = database.foreignWrites;
        } catch {
          // Whatever the user does next meets the same fault, and reports it.
        }
      };
      const shelves = new ShelfWatch(this.desk.bench.skills.library, () => void this.refresh());
      this.watch = { shelves, poll: setInterval(look, POLL_MS).unref() };
      void this.refresh();
    }
    await this.refreshing;
    return this;
  }

  /** If it fails, the hints stay as they are. */
  refresh(): Promise<void> {
    const read = async () => {
      if (!this.isClosed && (await this.hints.refresh(await this.isEnabled()))) this.onHintsChanged();
    };
    this.refreshing = this.refreshing.then(read).catch((error) => console.error(error));
    return this.refreshing;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearInterval(this.watch?.poll);
    await Promise.all([this.watch?.shelves.close(), this.edits.close(), this.desk.close()]);
  }

  private async isEnabled(): Promise<boolean> {
    const { watch_saves, recipes } = (await this.desk.rereadSettings()).config.learning;
    return watch_saves && recipes;
  }
}
