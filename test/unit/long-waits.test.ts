import { expect, onTestFinished, test, vi } from 'vitest';
import { CircleWatch } from '../../server/agent/circles.ts';
import { SilenceWatch } from '../../server/models/silence.ts';

test('the idle limit counts from the last sign of life, and the user hears of the wait each minute', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const reports = [];
  const watch = new SilenceWatch(new AbortController().signal, 900, (text) => reports.push(text));

  vi.advanceTimersByTime(600_000);
  expect(reports).toHaveLength(11);
  watch.heard();
  vi.advanceTimersByTime(899_000);
  expect(watch.signal.aborted).toBe(false);
  vi.advanceTimersByTime(2000);
  expect(watch.signal.aborted).toBe(true);
});

test('waiting for a job goes on while it prints news, and ends within a dozen silent looks', () => {
  const watch = new CircleWatch();
  const look = (output) =>
    watch.observe([{ call: { name: 'job', arguments: { id: 1 } }, result: { ok: true, output, waiting: true } }]);

  for (let polls = 1; polls < 30; polls++) expect(look('.'.repeat(polls))).toBe('fine');
  expect(Array.from({ length: 12 }, () => look(''))).toContain('stop');
});
