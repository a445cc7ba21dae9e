// Where HEAD is and has been, from git's own files. The reflog counts whole seconds.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { statIfExists } from './disk.ts';
import { gitFolderOf } from './project.ts';
import { readSource } from './sources.ts';

interface Move {
  /** Null before the first commit. */
  from: string | null;
  to: string;
  at: number;
  message: string;
}

export interface BranchSwitch {
  from: string;
  to: string;
}

/** Grows with each commit and checkout. */
export const reflogPath = (root: string) => join(gitFolderOf(root), 'logs', 'HEAD');

function movesIn(root: string): Move[] {
  const path = reflogPath(root);
  const entries = existsSync(path) ? readFileSync(path, 'utf8') : '';
  return [...entries.matchAll(/^(\w+) (\w+) [^\t\n]* (\d+) [+-]\d{4}\t?(.*)$/gm)].map(
    ([, from = '', to = '', seconds, message = '']) => ({
      from: /^0+$/.test(from) ? null : from,
      to,
      at: Number(seconds) * 1000,
      message,
    }),
  );
}

const isCommit = ({ message }: Move) => message.startsWith('commit');

/** Undefined where HEAD is detached, or there is no repository. */
export function branchOf(root: string): string | undefined {
  try {
    return readSource(join(gitFolderOf(root), 'HEAD'))?.match(/^ref: refs\/heads\/(\S{1,200})$/m)?.[1];
  } catch {
    return undefined;
  }
}

/** Changes with each checkout, pull, reset and stash, and not with a commit. */
export function gitMoves(root: string): string {
  const lastMove = movesIn(root).findLastIndex((move) => !isCommit(move));
  return `${lastMove} ${statIfExists(join(gitFolderOf(root), 'logs', 'refs', 'stash'))?.mtimeMs}`;
}

/** The commit that was checked out at that time. */
export function headAt(root: string, time: number): string | null {
  return movesIn(root).findLast(({ at }) => at <= time)?.to ?? null;
}

/** How far HEAD has gone since that time by commits that `counts` accepts, up to the first move of another kind. */
export function commitsSince(
  root: string,
  time: number,
  counts: (at: number) => boolean,
): [from: string | null, to: string] | undefined {
  const moves = movesIn(root).filter(({ from, to, at }) => at > time && from !== to);
  const end = moves.findIndex((move) => !isCommit(move) || !counts(move.at));
  const commits = end < 0 ? moves : moves.slice(0, end);
  const [first, last] = [commits[0], commits.at(-1)];
  return first && last && [first.from, last.to];
}

/** Undefined if the branch of that time is checked out now, or one that was made from it there and then. */
export function switchSince(root: string, time: number): BranchSwitch | undefined {
  const switches = movesIn(root).flatMap((move) => {
    const [, from, to] = move.message.match(/^checkout: moving from (\S+) to (\S+)$/) ?? [];
    return from && to && move.at > time ? { from, to, hasMoved: move.from !== move.to } : [];
  });
  const [from, to] = [switches[0]?.from, switches.at(-1)?.to];
  return from && to && from !== to && switches.some(({ hasMoved }) => hasMoved) ? { from, to } : undefined;
}
