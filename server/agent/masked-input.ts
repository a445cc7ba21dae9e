import { KnackError } from '../config/errors.ts';
import { newMarker } from '../policy/masking.ts';

/** A model copies the marker of a secret as if it were the value. */
export function assertNoMarker(input: string): void {
  const marker = newMarker('', input);
  if (marker) throw new KnackError('invalid', `${marker} stands in for a secret that you cannot see. Leave it out.`);
}
