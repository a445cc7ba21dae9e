import { counted } from '../../protocol/plural.ts';
import type { Watcher } from '../jobs/batch/batch.ts';
import type { Result } from '../jobs/batch/folder.ts';
import type { Run } from '../jobs/batch/plan.ts';
import { describeSpent, type Spent } from '../jobs/spent.ts';
import { stderr } from './terminal.ts';

const BAR_CELLS = 20;
const REDRAW_MS = 500;
const STYLES = { passed: 'green', failed: 'red', error: 'red', unchecked: undefined, answered: undefined } as const;

/** A line on stderr for each run. In a terminal, a bar stays below them. */
export class BatchProgress implements Watcher {
  private state = { total: 0, finished: 0, spent: { tokens: 0, cost: null } as Spent };
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly namesArms: boolean) {}

  warn = (text: string): void => {
    this.clear();
    stderr.line(text, 'yellow');
  };

  started(state: typeof this.state): void {
    this.state = state;
    const { finished, total } = state;
    if (finished > 0) stderr.line(`${finished} of ${total} runs were finished earlier. --fresh runs them again.`);
    if (process.stderr.isTTY) this.timer = setInterval(() => this.draw(), REDRAW_MS).unref();
    this.draw();
  }

  ended({ prompt, arm }: Run, result: Result): void {
    const { state, steps, trouble, checkOutput } = result;
    const name = this.namesArms ? `${prompt.id} (${arm.model}, learning ${arm.learning})` : prompt.id;
    const count = `[${++this.state.finished}/${this.state.total}]`;
    this.clear();
    stderr.line(`${count} ${name}: ${state}, ${counted(steps, 'step')}, ${describeSpent(result)}`, STYLES[state]);
    const lastLines = state === 'failed' ? (checkOutput?.split('\n').slice(-3) ?? []) : [];
    for (const line of [...(trouble?.split('\n') ?? []), ...lastLines]) stderr.line(`  ${line}`, 'dim');
    this.draw();
  }

  close(): void {
    this.clear();
    clearInterval(this.timer);
    this.timer = undefined;
  }

  private draw(): void {
    if (!this.timer) return;
    const { finished, total, spent } = this.state;
    const bar = '█'.repeat(Math.floor((BAR_CELLS * finished) / total)).padEnd(BAR_CELLS, '░');
    this.clear();
    // A line that wraps could not be cleared.
    process.stderr.write(
      `${bar} ${finished}/${total}  ${describeSpent(spent)}`.slice(0, (process.stderr.columns || 80) - 1),
    );
  }

  private clear(): void {
    if (!this.timer) return;
    process.stderr.cursorTo(0);
    process.stderr.clearLine(1);
  }
}
