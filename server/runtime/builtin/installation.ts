import { mkdirSync, statfsSync } from 'node:fs';
import type { DownloadProgress } from '../../../protocol/editor.ts';
import { formatBytes } from '../../../protocol/sizes.ts';
import { sum } from '../../agent/clip.ts';
import { KnackError } from '../../config/errors.ts';
import type { Environment } from '../../config/home.ts';
import { Download } from '../../models/builtin/download.ts';
import { assertGguf, BuiltinFolder } from '../../models/builtin/folder.ts';
import { Hub } from '../../models/builtin/hub.ts';
import { parseName, withFullPath } from '../../models/builtin/names.ts';
import { tryLock } from '../../store/lock.ts';
import type { Runtime } from '../runtime.ts';
import { assertEngineExists, ENGINE_BYTES, installEngine } from './engine.ts';
import { toolEnvironment } from './environment.ts';

const REPORT_EVERY_MS = 200;
/** The engine is about twice as large once unpacked. */
const ENGINE_DISK_BYTES = 200e6;

const cancelled = () => new KnackError('failed', 'Cancelled. The next setup continues where this one stopped.');

/** What is still missing before a model can run, and the work of getting it. */
export class Installation {
  private constructor(
    private readonly runtime: Runtime,
    private readonly folder: BuiltinFolder,
    private readonly env: Environment,
    /** The name to save: a full path, or OWNER/REPO/FILE. */
    readonly model: string,
    private readonly downloads: Download[] = [],
  ) {}

  /** Asks the hub only about a model that is not here yet. */
  static async plan(runtime: Runtime, given: string, signal: AbortSignal): Promise<Installation> {
    assertEngineExists();
    const { config, env } = await runtime.settings();
    const folder = new BuiltinFolder(runtime.home);
    const planned = (model: string, downloads?: Download[]) =>
      new Installation(runtime, folder, toolEnvironment(runtime.env, config), model, downloads);
    const name = parseName(withFullPath(given));
    if ('path' in name) {
      assertGguf(name.path);
      return planned(name.path);
    }
    const downloaded = folder.findDownloaded(name);
    if (downloaded) return planned(downloaded);
    const hub = new Hub(env);
    const files = await hub.filesOf(name, signal).catch((error: unknown) => {
      throw signal.aborted ? cancelled() : error;
    });
    const downloads = files.map((file) => new Download(hub, file, folder.pathOf(file.name)));
    return planned(files[0]?.name ?? given, downloads);
  }

  /** What it will download and where to, or undefined if nothing is missing. */
  get summary(): string | undefined {
    const rest = this.received > 0 ? ` left of ${formatBytes(this.total)}` : '';
    const parts = [
      this.downloads.length > 0 && `${this.model} (${formatBytes(this.total - this.received)}${rest})`,
      !this.folder.hasEngine && `the engine, node-llama-cpp (about ${formatBytes(ENGINE_BYTES)}, through npm)`,
    ].filter(Boolean);
    return parts.length > 0 ? `This downloads ${parts.join(' and ')} into ${this.folder.root}.` : undefined;
  }

  async run(report: (progress: DownloadProgress) => void, signal: AbortSignal): Promise<void> {
    if (!this.summary) return;
    const { home } = this.runtime;
    mkdirSync(home.root, { recursive: true, mode: 0o700 });
    const lock = tryLock(home, 'builtin-download');
    if (!lock) throw new KnackError('busy', 'Another window is downloading. Wait for it, or cancel it there.');
    try {
      this.assertRoom();
      // The small part comes first, so that a machine without npm learns it before the long wait.
      if (!this.folder.hasEngine) {
        report({ step: 'Installing the engine' });
        await installEngine(this.folder.engine, this.env, signal);
      }
      if (this.downloads.length > 0) await this.fetchFiles(report, signal);
    } catch (error) {
      throw signal.aborted ? cancelled() : error;
    } finally {
      lock.release();
    }
  }

  private get total(): number {
    return sum(this.downloads.map(({ file }) => file.bytes));
  }

  private get received(): number {
    return sum(this.downloads.map(({ received }) => received));
  }

  private async fetchFiles(report: (progress: DownloadProgress) => void, signal: AbortSignal): Promise<void> {
    let reported: number | undefined;
    const reportNews = () => {
      const { received, total } = this;
      if (received !== reported) report({ step: 'Downloading the model', bytes: { received, total } });
      reported = received;
    };
    const timer = setInterval(reportNews, REPORT_EVERY_MS);
    try {
      reportNews();
      for (const download of this.downloads) await download.run(signal);
      reportNews();
    } finally {
      clearInterval(timer);
    }
  }

  private assertRoom(): void {
    const { root, hasEngine } = this.folder;
    mkdirSync(root, { recursive: true });
    const { bavail, bsize } = statfsSync(root);
    const needed = this.total - this.received + (hasEngine ? 0 : ENGINE_DISK_BYTES);
    if (needed > bavail * bsize)
      throw new KnackError(
        'failed',
        `This needs ${formatBytes(needed)} in ${root}, and ${formatBytes(bavail * bsize)} are free. Make room, or choose a smaller model.`,
      );
  }
}
