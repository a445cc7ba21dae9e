import fc from 'fast-check';

const { KNACK_PROPERTY_RUNS: runs, KNACK_PROPERTY_SEED: seed = '1' } = process.env;

/** The option that lifts a test's time limit in the long form. */
export const LONG = { timeout: runs ? 0 : 240_000 };

/** Tries `shortRuns` cases, or KNACK_PROPERTY_RUNS. The same seed gives the same cases, and a failure names it. */
export function check(property, shortRuns = 100, options = {}) {
  const numRuns = Number(runs ?? shortRuns);
  if (!(Number.isInteger(numRuns) && numRuns > 0 && Number.isInteger(Number(seed))))
    throw new Error('KNACK_PROPERTY_RUNS must be a count, and KNACK_PROPERTY_SEED a whole number.');
  return fc.assert(property, { numRuns, seed: Number(seed), ...options });
}

export const oneOf = (...values) => fc.constantFrom(...values);
export const mostly = (usual, rare, weight = 5) =>
  fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 });
export const textOf = (pieces, maxLength = 10) => fc.string({ unit: oneOf(...pieces), maxLength, size: 'max' });

/** Sizes for `cut`. */
export const cuts = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 });

/** Cuts text or bytes into pieces of these sizes, over and over. */
export function cut(whole, sizes) {
  const pieces = [];
  for (let at = 0; at < whole.length; at += pieces.at(-1).length) {
    pieces.push(whole.slice(at, at + sizes[pieces.length % sizes.length]));
  }
  return pieces;
}
