import { stdout } from './terminal.ts';

export interface JsonFlag {
  json?: boolean;
}

/** Prints the words of an answer, or with `--json` its data. */
export function printReport(
  { text, data, failed }: { text: string; data: unknown; failed?: boolean },
  { json }: JsonFlag,
): void {
  if (json) stdout.json(data);
  else stdout.line(text);
  if (failed) process.exitCode = 1;
}
