import { createHash } from 'node:crypto';

export const SEED = Number(process.env.SEED ?? 1);
export const IS_FULL = process.env.KNACK_SOAK === 'full';

/** Numbers from 0 up to 1 that depend only on the seed and on `name`, so that one campaign can be replayed alone. */
export function randomFor(name) {
  let drawn = 0;
  const random = () => createHash('sha256').update(`${SEED} ${name} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  const below = (limit) => Math.floor(random() * limit);
  return Object.assign(random, { below, pick: (items) => items[below(items.length)] });
}
