// What Knack adds to LSP, so that an editor can ask for an instruction and show a result before it applies it.
import * as z from 'zod/mini';

const REFACTORINGS = ['fix', 'simplify', 'extract', 'document', 'test', 'instruct'] as const;

/** The command behind each refactoring's code action. Its one argument is a `RefactorParams`. */
export const REFACTOR_COMMAND = 'knack.refactor';
/** A request: computes the edit and leaves it to the editor. */
export const REFACTOR = '_knack/refactor';
/** A notification: what the user did with the result of `REFACTOR`. */
export const REFACTOR_VERDICT = '_knack/refactor_verdict';

const position = z.object({ line: z.int().check(z.nonnegative()), character: z.int().check(z.nonnegative()) });
const range = z.object({ start: position, end: position });

export const refactorParams = z.object({
  uri: z.string(),
  range,
  action: z.enum(REFACTORINGS),
  instruction: z.optional(z.string()),
  /** The problems to fix. */
  diagnostics: z.optional(z.array(z.object({ range, message: z.string() }))),
  /** The version of the document that the ranges belong to. If it has another by now, the request is refused. */
  version: z.optional(z.int()),
});
export type RefactorParams = z.infer<typeof refactorParams>;

export interface RefactorResult {
  id: string;
  /** The file to change. For tests it is another than the one asked about, and may not exist yet. */
  uri: string;
  /** The version that the edits fit. Null if the file is not open. */
  version: number | null;
  edits: { range: z.infer<typeof range>; newText: string }[];
}

export const refactorVerdictParams = z.object({ id: z.string(), kept: z.boolean() });
