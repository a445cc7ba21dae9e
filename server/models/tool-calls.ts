import { jsonExcess } from '../../protocol/json-limits.ts';
import { isRecord, parseJson } from '../config/validate.ts';
import type { ToolCall } from '../store/events.ts';
import { ModelFailure } from './failures.ts';

export interface RawCall {
  id?: string;
  index?: number;
  name: string;
  arguments: string;
  extra?: Record<string, unknown>;
}

const MAX_CALLS = 1000;

export function assertFewCalls({ length }: RawCall[]): void {
  if (length > MAX_CALLS)
    throw new ModelFailure(
      'The model made over 1,000 tool calls in one reply, and none ran. Ask again, or choose another model.',
    );
}

const ID_CHARS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

/** Nine letters and digits is the one form that every provider takes. It has to be unique, not secret. */
export function newCallId(): string {
  return Array.from({ length: 9 }, () => ID_CHARS[Math.floor(Math.random() * ID_CHARS.length)]).join('');
}

/** Arguments are never repaired: a repair would close a cut-off file as if it were whole. */
export function finishCall(raw: RawCall, cutOff: boolean): ToolCall {
  const parsed = raw.arguments.trim() || cutOff ? parseJson(raw.arguments) : {};
  const isEncodedTwice = typeof parsed === 'string';
  const excess = jsonExcess(isEncodedTwice ? parsed : raw.arguments);
  const value = isEncodedTwice && !excess ? parseJson(parsed) : parsed;
  const call: ToolCall = {
    id: newCallId(),
    // The name goes back in the history, where providers check its form.
    name:
      raw.name
        .replace(/^functions\./, '')
        .replace(/[^\w-]/g, '_')
        .slice(0, 64) || 'unnamed',
    arguments: isRecord(value) && !excess ? value : {},
  };
  if (raw.id || raw.extra) call.wire = { id: raw.id, extra: raw.extra };
  if (excess) call.defect = `The call ${excess}, so it did not run. Do the work in smaller calls.`;
  else if (!isRecord(value)) {
    call.defect = cutOff
      ? 'The call was cut off by the output limit and did not run. Do the work in smaller calls.'
      : 'The arguments were not a valid JSON object, so the call did not run. Send it again, whole.';
  }
  return call;
}
