import { posix } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isInside } from '../../server/policy/paths.ts';

const path = fc
  .array(fc.constantFrom('/', '/', '/a', '/a', '/ab', '/.', '/..', '.', 'a', '\n', '\\'), { maxLength: 5 })
  .map((parts) => parts.join(''));

test('a path is inside a folder exactly when the way to it does not begin by going up', () => {
  fc.assert(
    fc.property(path, path, fc.boolean(), (folder, rest, isJoined) => {
      const other = isJoined ? folder + rest : rest;
      expect(isInside(folder, other, posix)).toBe(posix.relative(folder, other).split('/')[0] !== '..');
    }),
    { numRuns: 20_000 },
  );
});
