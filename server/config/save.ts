import { KnackError } from './errors.ts';

export function assertStorableKey(key: string): void {
  if (!/^[\x21-\x7e]+$/.test(key) || key.includes("'")) {
    throw new KnackError('invalid', 'That key holds a space, a quote or a character outside ASCII. Copy it again.');
  }
}
