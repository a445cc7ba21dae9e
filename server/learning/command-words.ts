// A loose reading of commands, for comparing them. What may run is decided by the policy's strict parse.
import { asReading } from '../policy/read-only.ts';

const ASSIGNMENT = /^\w+=/;
const IDLE = /^(cd|echo|sleep|true|false|export|set|mkdir|touch|which|tee|test|\[)$/;

const HERE_DOCUMENT = /<<-?\s*["']?(\w+)["']?([^\n]*)\n[\s\S]*?^\s*\1$/gm;

const logicalLines = (command: string) => command.replace(HERE_DOCUMENT, '$2').replaceAll('\\\n', ' ');

/** The simple commands of a line, each as its words without quotes and redirections. */
export function segmentsOf(command: string): string[][] {
  return logicalLines(command)
    .replace(/\d?>&\d|&?\d?>+\s*\/dev\/null/g, '')
    .split(/&&|\|\||[;|\n]/)
    .map((segment) => segment.replace(/["']/g, '').trim().split(/\s+/).filter(Boolean))
    .filter((words) => words.length > 0);
}

export function withoutAssignments(words: string[]): string[] {
  const program = words.findIndex((word) => !ASSIGNMENT.test(word));
  return words.slice(Math.max(0, program));
}

/** The parts that do work: looking around is no procedure, and a `grep` that finds nothing is no failure. */
export function workIn(command: string): string[][] {
  return segmentsOf(command)
    .map(withoutAssignments)
    .filter((words) => !IDLE.test(words[0] ?? '') && !asReading(words));
}

/** After `| tail` or `|| true`, the exit code says nothing of the work. */
export function showsOwnExitCode(command: string): boolean {
  const separators = command.includes('pipefail') ? /\|\||[;\n]/ : /[;|\n]/;
  const parts = logicalLines(command).split(separators);
  return workIn(parts.findLast((part) => part.trim()) ?? '').length > 0;
}

/** What a command does, without what differs from one run to the next: `npm run build`, `git commit`. */
export function gistOf(words: string[]): string {
  const [program = '', ...rest] = words;
  const flag = rest.findIndex((word) => word.startsWith('-') && word !== '-m');
  const [verb, object] = rest.slice(0, flag < 0 ? 2 : flag);
  const takesObject = verb === 'run' || verb === 'exec' || (verb === '-m' && program.startsWith('python'));
  return [program, verb === '-m' && !takesObject ? undefined : verb, takesObject ? object : undefined]
    .filter(Boolean)
    .join(' ');
}

/** Whether two commands look like tries at one thing, such as `pytest` and `python -m pytest`. */
export function areAlike(first: string, second: string): boolean {
  const earlier = workIn(first);
  const later = workIn(second);
  // A launcher such as `npm` says nothing, unless it is the whole command or is launched by the other.
  const marks = ([, ...rest]: string[]) => rest.filter((word) => word !== 'run' && word.replace(/^-+/, '').length > 2);
  return earlier.some((a) =>
    later.some(
      (b) => gistOf(a) === gistOf(b) || marks(b).some((mark) => a.includes(mark)) || marks(a).includes(b[0] ?? ''),
    ),
  );
}
