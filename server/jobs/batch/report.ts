import type { BatchFolder, Result } from './folder.ts';
import type { Arm, Run } from './plan.ts';

export type Results = ReadonlyMap<string, Result>;

export const isFinished = (result: Result | undefined): result is Result =>
  result !== undefined && result.state !== 'answered' && result.state !== 'error';

function totalOf(arm: Arm, runs: Run[], results: Results) {
  const all = runs.filter((run) => run.arm === arm).map(({ key }) => results.get(key));
  const finished = all.filter(isFinished);
  const count = (state: Result['state']) => all.filter((result) => result?.state === state).length;
  const sum = (field: 'steps' | 'tokens' | 'cost') => finished.reduce((total, each) => total + (each[field] ?? 0), 0);
  const passed = count('passed');
  const failed = count('failed');
  return {
    ...arm,
    runs: all.length,
    finished: finished.length,
    passed,
    failed,
    unchecked: count('unchecked'),
    errors: count('error'),
    passRate: passed + failed > 0 ? passed / (passed + failed) : null,
    steps: sum('steps'),
    tokens: sum('tokens'),
    cost: finished.some(({ cost }) => cost === null) ? null : sum('cost'),
  };
}

function describeRun({ key, prompt: { id, line }, arm }: Run, result: Result | undefined, folder: BatchFolder) {
  if (!result || result.state === 'answered') return { id, line, key, ...arm, state: 'pending' as const };
  const { stoppedAt: _stoppedAt, ...shown } = result;
  return { id, line, key, ...arm, ...shown, patch: folder.patchOf(key) };
}

export function reportOf(arms: Arm[], runs: Run[], results: Results, folder: BatchFolder) {
  return {
    summary: arms.map((arm) => totalOf(arm, runs, results)),
    runs: runs.map((run) => describeRun(run, results.get(run.key), folder)),
  };
}
