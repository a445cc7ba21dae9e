import { counted } from '../../../protocol/plural.ts';
import type { AgentEvent } from '../../agent/log.ts';
import { KnackError, messageOf } from '../../config/errors.ts';
import type { Environment } from '../../config/home.ts';
import { wasCheckedOut } from '../../learning/authorship.ts';
import { isInside, realPath } from '../../policy/paths.ts';
import { languageOf } from '../../recipes/languages.ts';
import { damageNotices } from '../../store/set-aside.ts';
import { findProject } from '../../workspace/project.ts';
import { type Span, wholeLines } from '../refactor/task.ts';
import { Runtime } from '../runtime.ts';
import type { EditorFile, HintOffer, InlineEditor } from './editor.ts';
import { InlineFiles, type OpenFile } from './files.ts';
import { InlineFolder } from './folder.ts';
import type { InlineProposal, InlineRequest } from './refactoring.ts';

/** Hints wait for a pause in typing. */
const TYPING_MS = 60;
const MAX_UNJUDGED = 50;

type Listener = (event: AgentEvent) => void;

/** All that Knack does for one language client, across its workspace folders. */
export class InlineWork {
  private readonly runtime: Runtime;
  private readonly files = new InlineFiles();
  private readonly folders = new Map<string, Promise<InlineFolder>>();
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly unjudged = new Map<string, (isKept: boolean) => void>();
  private readonly warned = new Set<string>();
  private roots: { cwd: string; real: string }[] = [];

  constructor(
    env: Environment,
    private readonly editor: InlineEditor,
  ) {
    this.runtime = new Runtime(env);
  }

  async setFolders(paths: string[]): Promise<void> {
    this.roots = paths.map((cwd) => ({ cwd, real: realPath(cwd) }));
    const gone = [...this.folders].filter(([cwd]) => !paths.includes(cwd));
    for (const [cwd] of gone) this.folders.delete(cwd);
    this.showAllHints();
    await Promise.all(gone.map(([, folder]) => folder.then((each) => each.close()).catch(() => {})));
  }

  async opened(file: EditorFile): Promise<void> {
    const open = this.files.update(file);
    await this.showHints(open);
    await (await this.watching(open))?.edits.warm(open.target?.real ?? '', file.text);
  }

  changed(file: EditorFile): void {
    const open = this.files.update(file);
    clearTimeout(this.timers.get(file.uri));
    this.timers.set(file.uri, setTimeout(() => void this.showHints(open), TYPING_MS).unref());
  }

  async saved(uri: string): Promise<void> {
    const open = this.files.find(uri);
    if (!open?.target) return;
    const { real } = open.target;
    const cwd = this.rootOf(open);
    const changes = open.history.saved(cwd !== undefined && wasCheckedOut(findProject(cwd).repository, real));
    (await this.watching(open))?.edits.saved(real, changes);
  }

  closed(uri: string): void {
    const open = this.files.find(uri);
    clearTimeout(this.timers.get(uri));
    this.timers.delete(uri);
    this.files.close(uri);
    if (open) this.editor.showHints(open.file, []);
  }

  /** Empty if the file has changed since. */
  async offersAt(file: EditorFile, span: Span): Promise<HintOffer[]> {
    const open = this.files.find(file.uri);
    const folder = open && (await this.watching(open));
    return folder && open.file === file ? folder.hints.offersAt(open, span, wholeLines(file.text, span)) : [];
  }

  async hintApplied(uri: string, skill: string): Promise<void> {
    (await this.recipeFolder(uri)).hints.noteUse(skill);
  }

  /** Returns a line for the user. */
  async applyEverywhere(uri: string, skill: string, signal: AbortSignal): Promise<string> {
    const { hints } = await this.recipeFolder(uri);
    const edits = await hints.editsEverywhere(skill, signal);
    if (edits.length === 0) return 'Nothing is left to rewrite.';
    await this.editor.apply(skill, edits);
    hints.noteUse(skill);
    const places = edits.reduce((sum, { splices }) => sum + splices.length, 0);
    return `${skill} rewrote ${counted(places, 'place')} in ${counted(edits.length, 'file')}.`;
  }

  /** Returns a line for the user. */
  async dismissHint(uri: string, skill: string, start: number): Promise<string> {
    const folder = await this.recipeFolder(uri);
    const lesson = await folder.hints.dismiss(this.files.get(uri), skill, start);
    await folder.refresh();
    return lesson;
  }

  /** For an editor that shows the edit first, and reports the user's verdict to `judge`. */
  async propose(request: InlineRequest, signal: AbortSignal, onEvent: Listener): Promise<InlineProposal> {
    const proposal = await this.refactor(request, signal, onEvent);
    const { file } = proposal.edit;
    const history = this.files.historyOf(file);
    const change = { before: file.text, after: proposal.after };
    history.expect(change);
    this.unjudged.set(proposal.id, (isKept) => {
      proposal.recordVerdict(isKept);
      if (!isKept || !file.path) return;
      history.confirm(change);
      const target = { path: file.path, real: realPath(file.path) };
      void this.watching({ target }).then((folder) => folder?.edits.kept(target.real, change));
    });
    for (const id of [...this.unjudged.keys()].slice(0, -MAX_UNJUDGED)) this.unjudged.delete(id);
    return proposal;
  }

  judge(id: string, isKept: boolean): void {
    this.unjudged.get(id)?.(isKept);
    this.unjudged.delete(id);
  }

  /** For any other editor: makes the edit, and returns its file's name. Saving or undoing it is the verdict. */
  async refactorAndApply(request: InlineRequest, signal: AbortSignal, onEvent: Listener): Promise<string> {
    const { title, name, edit, after, recordVerdict } = await this.refactor(request, signal, onEvent);
    const change = { before: edit.file.text, after, isExample: true, onSettled: recordVerdict };
    this.files.historyOf(edit.file).expect(change);
    await this.editor.apply(title, [edit]);
    return name;
  }

  async close(): Promise<void> {
    for (const timer of this.timers.values()) clearTimeout(timer);
    await this.setFolders([]);
  }

  /** Text outside every folder is refactored by the rules of the first. */
  private async refactor(request: InlineRequest, signal: AbortSignal, onEvent: Listener): Promise<InlineProposal> {
    const { runtime, files } = this;
    const { desk } = await this.folderAt(
      this.rootOf(files.get(request.file.uri)) ?? this.roots[0]?.cwd ?? process.cwd(),
    );
    const { proposeInline } = await import('./refactoring.ts');
    return proposeInline(request, { runtime, desk, files, hasNoFolder: this.roots.length === 0, signal, onEvent });
  }

  /** The innermost folder that holds the file. */
  private rootOf({ target }: Pick<OpenFile, 'target'>): string | undefined {
    const holders = this.roots.filter(({ real }) => target && isInside(real, target.real));
    return holders.sort((a, b) => b.real.length - a.real.length)[0]?.cwd;
  }

  /** One that fails to open, as over a mistake in the settings, is tried again when next needed. */
  private folderAt(cwd: string): Promise<InlineFolder> {
    const known = this.folders.get(cwd);
    if (known) return known;
    const folder = InlineFolder.open(this.runtime, cwd, this.editor, this.files, () => this.showAllHints());
    this.folders.set(cwd, folder);
    folder.catch(() => this.folders.delete(cwd));
    return folder;
  }

  /** The folder whose recipes apply to the file, if any can. Nobody asked, so a failure is told only once. */
  private async watching(open: Pick<OpenFile, 'target'>): Promise<InlineFolder | undefined> {
    const cwd = this.rootOf(open);
    if (cwd === undefined || !languageOf(open.target?.real ?? '')) return undefined;
    try {
      return await (await this.folderAt(cwd)).follow();
    } catch (error) {
      this.warnOnce(messageOf(error));
      return undefined;
    }
  }

  private warnOnce(text: string): void {
    if (!this.warned.has(text)) this.editor.warn(text);
    this.warned.add(text);
  }

  private async recipeFolder(uri: string): Promise<InlineFolder> {
    const folder = await this.watching(this.files.get(uri));
    if (!folder) throw new KnackError('invalid', 'Recipes apply only to source files in a workspace folder.');
    return folder;
  }

  private async showHints(open: OpenFile): Promise<void> {
    const folder = await this.watching(open);
    for (const notice of damageNotices(this.runtime.home)) this.warnOnce(notice);
    if (this.files.find(open.file.uri) === open) this.editor.showHints(open.file, folder?.hints.hintsIn(open) ?? []);
  }

  private showAllHints(): void {
    for (const open of this.files.all) void this.showHints(open);
  }
}
