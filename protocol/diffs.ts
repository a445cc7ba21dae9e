/** A tool call carries the diffs of at most this many files, though it may change more. */
export const DIFFS_SHOWN = 30;
