export interface Problem {
  path: string;
  line: number;
  severity: 'error' | 'warning';
  message: string;
  source?: string;
}

/** New problems, with who found them. */
export interface Findings {
  /** Completes "… after your edit:". */
  heading: string;
  problems: Problem[];
}

/** Without its line, which any edit above it changes. */
const keyOf = ({ path, severity, message, source }: Problem) => JSON.stringify([path, severity, message, source]);

/** Tells whether a line of the new text is not in the old one. */
export function newLineTest(before: string, after: string): (line: number) => boolean {
  const old = new Set(before.split('\n'));
  const lines = after.split('\n');
  return (line) => {
    const text = lines[line - 1];
    return text !== undefined && !old.has(text);
  };
}

export function newProblems(
  before: Problem[],
  after: Problem[],
  isOnNewLine: (problem: Problem) => boolean,
): Problem[] {
  const known = new Map<string, number>();
  for (const key of before.map(keyOf)) known.set(key, (known.get(key) ?? 0) + 1);
  const isKnown = (problem: Problem) => {
    const count = known.get(keyOf(problem)) ?? 0;
    known.set(keyOf(problem), count - 1);
    return count > 0;
  };
  // Of two like problems, the one on a new line is the new one.
  return [...after.filter((each) => !isOnNewLine(each)), ...after.filter(isOnNewLine)].filter((each) => !isKnown(each));
}
