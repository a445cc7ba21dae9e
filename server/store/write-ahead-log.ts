// SQLite takes a damaged frame for the end of its log, and drops the commits after it without a word.
// The format is at https://www.sqlite.org/fileformat2.html#walformat
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';

const HEADER = 32;
const FRAME_HEADER = 24;
const PAGE = 4096;
const FRAME = FRAME_HEADER + PAGE;
/** Damage that is wider than this, and has spared nothing near it, looks like the end of the log. */
const FRAMES_AHEAD = 8;

type Sums = [number, number];

const saltOf = (header: Buffer) => header.subarray(16, 24);
const sumsAt = (log: Buffer, at: number): Sums => [log.readUInt32BE(at), log.readUInt32BE(at + 4)];

/** Whether the log seems to go on after the frames that SQLite has accepted. It reads a fixed amount. */
export function goesOnAfter(path: string, frames: number): boolean {
  const file = openSync(path, 'r');
  const read = (position: number, length: number) => {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(file, bytes, 0, length, position));
  };
  try {
    const ahead = read(HEADER + frames * FRAME, FRAMES_AHEAD * FRAME);
    return ahead.length > 0 && (frames === 0 || ahead.includes(saltOf(read(0, HEADER))));
  } finally {
    closeSync(file);
  }
}

/**
 * Whether a commit lies behind a damaged frame. A write that was cut off leaves bad frames too, but never a commit
 * on which the next frame builds. The caller keeps writers out.
 */
export function hasLostCommits(path: string): boolean {
  const log = readFileSync(path);
  if (log.length < HEADER + FRAME) return false;
  const wordAt = (at: number) => (log.readUInt32BE(0) & 1 ? log.readUInt32BE(at) : log.readUInt32LE(at));
  function add([first, second]: Sums, start: number, length: number): Sums {
    for (let at = start; at < start + length; at += 8) {
      first = (first + wordAt(at) + second) >>> 0;
      second = (second + wordAt(at + 4) + first) >>> 0;
    }
    return [first, second];
  }
  const areStored = (sums: Sums, at: number) => sums.join() === sumsAt(log, at).join();

  if (!areStored(add([0, 0], 0, 24), 24)) return true;
  let previous = sumsAt(log, 24);
  let isBroken = false;
  let followsCommit = false;
  for (let at = HEADER; at + FRAME <= log.length; at += FRAME) {
    const isCurrent = log.subarray(at + 8, at + 16).equals(saltOf(log));
    const isSound = isCurrent && areStored(add(add(previous, at, 8), at + FRAME_HEADER, PAGE), at + 16);
    if (isBroken && followsCommit && isSound) return true;
    isBroken ||= !isSound;
    followsCommit = log.readUInt32BE(at + 4) > 0;
    previous = sumsAt(log, at + 16);
  }
  return false;
}
