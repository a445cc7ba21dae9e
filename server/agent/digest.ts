// The parts of a summary that code writes. They hold no tool output.
import { estimateTokens } from '../models/tokens.ts';
import type { PlanEntry, ToolCall } from '../store/events.ts';
import { clip, lastThatFit } from './clip.ts';
import type { Entry } from './entries.ts';
import type { SessionState } from './session-state.ts';

const SAID_CHARS = 240;
const SUBJECT_CHARS = 120;

function inOneLine(text: string, chars: number): string {
  const line = [
    ...text
      .slice(0, chars * 4)
      .replace(/\s+/g, ' ')
      .trim(),
  ];
  return line.slice(0, chars).join('') + (line.length > chars ? '…' : '');
}

const lineTokens = (line: string) => estimateTokens(line) + 1;

/** Stands in for the model's summary: the earlier one, and then the latest things that the model said and did. */
export function digestOf(entries: readonly Entry[], tokens: number): string {
  const failed = new Set(
    entries.flatMap(({ message, failed }) => (message.role === 'tool' && failed ? message.callId : [])),
  );
  function describe({ id, name, arguments: { command, pattern, path } }: ToolCall): string {
    const subject = inOneLine(String(command ?? pattern ?? path ?? ''), SUBJECT_CHARS);
    return `- I called ${name}${subject && ` (${subject})`}${failed.has(id) ? ', which failed' : ''}.`;
  }
  const lines = entries.flatMap(({ message, summary }) => {
    if (message.role !== 'assistant' || summary !== undefined) return [];
    const said = inOneLine(message.text, SAID_CHARS);
    return [...(said ? [`- I said: ${said}`] : []), ...message.calls.map(describe)];
  });
  const earlier = entries.flatMap(({ summary }) => (summary ? clip(summary, tokens / 2) : []));
  return [...earlier, ...lastThatFit(lines, tokens - estimateTokens(earlier.join('')), lineTokens)].join('\n');
}

function listFiles(title: string, paths: string[], tokens: number): string {
  const distinct = [...new Set(paths.toReversed())].reverse();
  const listed = lastThatFit(distinct, tokens, lineTokens);
  const more = distinct.length - listed.length;
  return listed.length > 0 ? `${title}: ${listed.join(', ')}${more > 0 ? `, and ${more} more` : ''}` : '';
}

function listPlan(plan: PlanEntry[], tokens: number): string {
  const lines = (entries: PlanEntry[]) => entries.map(({ status, content }) => `- [${status}] ${content}`).join('\n');
  const fits = estimateTokens(lines(plan)) <= tokens;
  const text = clip(lines(fits ? plan : plan.filter(({ status }) => status !== 'completed')), tokens);
  return text && `${fits ? 'My plan' : 'What remains of my plan'}:\n${text}`;
}

/** The plan and the files touched, which no summary may forget or get wrong. */
export function stateOfWork({ files, plan }: SessionState, display: (path: string) => string, tokens: number): string {
  const changed = [...files.changed].map(display);
  const read = [...files.read].map(display);
  const planned = listPlan(plan, tokens * 0.6);
  const changes = listFiles('Files that I changed', changed, (tokens - estimateTokens(planned)) * 0.7);
  const isChanged = new Set(changed);
  const onlyRead = read.filter((path) => !isChanged.has(path));
  const reads = listFiles('Files that I read', onlyRead, tokens - estimateTokens(planned + changes));
  return [planned, changes, reads].filter(Boolean).join('\n');
}
