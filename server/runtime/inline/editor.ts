// What inline work and its front door hand each other. Offsets count UTF-16 units of plain text.
import type { Learned } from '../../../protocol/learned.ts';
import type { Approver } from '../../policy/gate.ts';
import type { Span } from '../refactor/task.ts';

/** A file as the editor has it at one moment, or as it would open it. */
export interface EditorFile {
  uri: string;
  /** As the editor spells it. Undefined for text that has no file. */
  path: string | undefined;
  /** Null if it is not open. */
  version: number | null;
  language: string;
  /** With its own line endings. */
  raw: string;
  text: string;
}

export interface FileEdit {
  file: EditorFile;
  isNew?: boolean;
  /** In order, and none inside another. */
  splices: (Span & { replacement: string })[];
}

/** A place that a recipe would rewrite. */
export interface Hint extends Span {
  skill: string;
  description: string;
}

/** What the user can do about a hint. */
export interface HintOffer {
  hint: Hint;
  here: FileEdit;
  inFile: FileEdit;
}

export interface InlineEditor {
  showHints(file: EditorFile, hints: Hint[]): void;
  /** Throws if the editor does not make the edits. */
  apply(label: string, edits: FileEdit[]): Promise<void>;
  approve: Approver;
  warn(text: string): void;
  onLearned(learned: Learned): void;
}
