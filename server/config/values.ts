// The kinds of value that config.yaml takes.
import * as z from 'zod/mini';

export const name = z.string().check(z.trim(), z.minLength(1));
export const count = z.int().check(z.positive());
export const dollars = z.number().check(z.nonnegative());
export const on = z._default(z.boolean(), true);
export const names = z._default(z.array(name), []);

export const countUpTo = (most: number, usual: number) => z._default(count.check(z.maximum(most)), usual);

/** One of these words, in any letter case. */
export const oneOf = <const Words extends readonly string[]>(words: Words) =>
  z.pipe(z.string().check(z.toLowerCase()), z.enum(words));

export const endpointSchema = z.url({ protocol: /^https?$/, error: 'expected a URL such as http://localhost:8080/v1' });
