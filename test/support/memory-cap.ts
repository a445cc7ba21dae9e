import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { KNACK, put, scratchFolder } from './rig.ts';

// Node 24 would add up to 192 MiB for young objects, where Node 20 adds 48.
const HEAP_CAP = '--max-old-space-size=256 --max-semi-space-size=16';

/** Variables that cap the heap of every Knack process, and the peak resident memory of those that have exited. */
export function memoryCap() {
  const folder = scratchFolder();
  const record = put(join(folder, 'peaks'), '');
  const preload = put(
    join(folder, 'peak.cjs'),
    `if (process.argv[1] === ${JSON.stringify(KNACK[1])}) process.on('exit', () =>
      require('node:fs').appendFileSync(${JSON.stringify(record)}, process.resourceUsage().maxRSS + '\\n'));`,
  );
  return {
    env: { NODE_OPTIONS: `${HEAP_CAP} --require ${JSON.stringify(preload)}` },
    peaksInMib: () => (readFileSync(record, 'utf8').match(/\d+/g) ?? []).map((kib) => Math.round(kib / 1024)),
  };
}
