// SEED picks the mixes, and KNACK_SOAK_MIXES says how many.
import { expect, test } from 'vitest';
import { liveADay, mixOf } from '../support/saved-files.ts';
import { CLEAN, SINGLE_CHANGES } from '../support/saved-forms.ts';

const { SEED = 2, KNACK_SOAK_MIXES = 3 } = process.env;
const seeds = Array.from({ length: Number(KNACK_SOAK_MIXES) }, (_, index) => Number(SEED) + index);
let clean;

async function expectAsClean(formOf) {
  clean ??= await liveADay(() => CLEAN);
  expect(await liveADay(formOf)).toEqual(clean);
}

test.for(SINGLE_CHANGES)('every file saved with %j', (change) => expectAsClean(() => ({ ...CLEAN, ...change })));

test.for(seeds)('each file in a form of its own, from seed %i', (seed) => expectAsClean(mixOf(seed)));
