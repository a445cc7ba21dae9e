import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { KNACK, put, scratchFolder } from './rig.ts';

const HEAP_MIB = 256;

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
    env: { NODE_OPTIONS: `--max-old-space-size=${HEAP_MIB} --require ${JSON.stringify(preload)}` },
    peaksInMib: () => (readFileSync(record, 'utf8').match(/\d+/g) ?? []).map((kib) => Math.round(kib / 1024)),
  };
}
