import { expect, test } from 'vitest';
import { parseVariables } from '../../server/config/variables.ts';

test('a value of several lines in .env keeps its blank lines, indentation and # signs', () => {
  const key = '-----BEGIN-----\nVersion: 1\n\n  abc\n#def\n-----END-----';

  expect(parseVariables(`# It's "old"\n\tA=1 \nKEY="${key}"\t\n  # B=2\nC='3'\n`)).toEqual({
    A: '1',
    KEY: key,
    C: '3',
  });
});
