import { type Findings, newLineTest, newProblems, type Problem } from '../code/problem.ts';
import type { Target } from '../policy/territory.ts';
import type { FileDiff } from '../store/events.ts';
import type { EditorProblems, ProblemSource, Survey } from './problems.ts';

/** The editor opens each file that it is asked about. */
const MAX_FILES = 5;

/** Compares what the editor shows before and after a step's edits. */
export class EditorCheck implements ProblemSource {
  private before: Survey | undefined;
  private readonly paths = new Set<string>();

  constructor(private readonly ask: EditorProblems) {}

  async beforeWrite(targets: Target[], signal: AbortSignal): Promise<void> {
    const fresh = targets
      .map(({ path }) => path)
      .filter((path) => !this.paths.has(path))
      .slice(0, MAX_FILES - this.paths.size);
    if (fresh.length === 0) return;
    for (const path of fresh) this.paths.add(path);
    const now = await this.ask(fresh, false, signal);
    const earlier = this.before ?? now;
    // What other files show by now may be due to this step's earlier writes.
    this.before = {
      diagnostics: [
        ...earlier.diagnostics.filter(({ path }) => !fresh.includes(path)),
        ...now.diagnostics.filter(({ path }) => fresh.includes(path)),
      ],
      unchecked: [...earlier.unchecked, ...now.unchecked],
    };
  }

  async afterStep(diffs: FileDiff[], signal: AbortSignal): Promise<Findings[]> {
    const before = this.before;
    const paths = [...this.paths];
    this.before = undefined;
    this.paths.clear();
    if (!before || diffs.length === 0) return [];
    const after = await this.ask(paths, true, signal);

    const tests = new Map(
      diffs.map(({ path, after: text }) => {
        const first = diffs.find((diff) => diff.path === path);
        return [path, newLineTest(first?.before ?? '', text)];
      }),
    );
    const isOnNewLine = ({ path, line }: Problem) => tests.get(path)?.(line) ?? false;
    const problems = newProblems(before.diagnostics, after.diagnostics, isOnNewLine)
      // A checker that had not looked at a file before reports its old faults along with the new.
      .filter((problem) => !before.unchecked.includes(problem.path) || isOnNewLine(problem));
    return [{ heading: 'The editor shows new problems', problems }];
  }
}
