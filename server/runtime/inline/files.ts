import { pathToFileURL } from 'node:url';
import { KnackError } from '../../config/errors.ts';
import { BufferHistory } from '../../learning/buffer-history.ts';
import { pathKey, realPath } from '../../policy/paths.ts';
import type { Target } from '../../policy/territory.ts';
import { readIfExists } from '../../workspace/disk.ts';
import { isText } from '../../workspace/snapshot.ts';
import { toPlain } from '../../workspace/text.ts';
import type { EditorFile } from './editor.ts';

export interface OpenFile {
  /** The latest version. */
  file: EditorFile;
  readonly target: Target | undefined;
  readonly history: BufferHistory;
}

/** The editor's buffers. Editors spell one path in several ways, so a file is known by its real path too. */
export class InlineFiles {
  private readonly byUri = new Map<string, OpenFile>();
  /** Of files that Knack has asked the editor to change, and that it has yet to open. By real path. */
  private readonly unopened = new Map<string, BufferHistory>();

  get all(): OpenFile[] {
    return [...this.byUri.values()];
  }

  find(uri: string): OpenFile | undefined {
    return this.byUri.get(uri);
  }

  get(uri: string): OpenFile {
    const open = this.find(uri);
    if (!open) throw new KnackError('not_found', `${uri.slice(0, 200)} is not open. Open it in the editor first.`);
    return open;
  }

  at(real: string): OpenFile | undefined {
    return this.all.find(({ target }) => target && pathKey(target.real) === pathKey(real));
  }

  /** A new buffer, or a new version of one. */
  update(file: EditorFile): OpenFile {
    const open = this.find(file.uri) ?? this.open(file);
    open.file = file;
    open.history.changed(file.text);
    return open;
  }

  close(uri: string): void {
    this.find(uri)?.history.closed();
    this.byUri.delete(uri);
  }

  /** The buffer, or else the disk. Undefined if there is neither. */
  current(target: Target): EditorFile | undefined {
    const open = this.at(target.real);
    if (open) return open.file;
    const bytes = readIfExists(target.real)?.bytes;
    if (bytes && !isText(bytes))
      throw new KnackError(
        'invalid',
        `${target.path} is not UTF-8 text, and an edit would damage it. Convert it first.`,
      );
    return bytes && unopenedFile(target, bytes.toString());
  }

  historyOf({ uri, path, text }: EditorFile): BufferHistory {
    const open = this.find(uri);
    if (open || !path) return open?.history ?? new BufferHistory(undefined, text);
    const real = realPath(path);
    const history = this.unopened.get(pathKey(real)) ?? new BufferHistory(real, text);
    this.unopened.set(pathKey(real), history);
    return history;
  }

  private open(file: EditorFile): OpenFile {
    const target = file.path === undefined ? undefined : { path: file.path, real: realPath(file.path) };
    const key = pathKey(target?.real ?? '');
    const history = this.unopened.get(key) ?? new BufferHistory(target?.real, file.text);
    const open = { file, target, history };
    this.unopened.delete(key);
    this.byUri.set(file.uri, open);
    return open;
  }
}

/** An editor hides the byte-order mark of a file that it opens, so positions do not count it. */
export function unopenedFile({ path }: Target, content: string): EditorFile {
  const raw = content.replace(/^\uFEFF/, '');
  return { uri: pathToFileURL(path).href, path, version: null, language: '', raw, text: toPlain(content) };
}
