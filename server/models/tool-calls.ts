import { randomInt } from 'node:crypto';
import { jsonExcess } from '../../protocol/json-limits.ts';
import { isRecord, parseJson } from '../config/validate.ts';
import type { ToolCall } from '../store/events.ts';
import { ModelFailure } from './failures.ts';
import { jsonLength } from './text-tools.ts';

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

const text = (value: unknown) => (typeof value === 'string' ? value : '');
const isWholeObject = (json: string) => json.trimEnd().endsWith('}') && isRecord(parseJson(json));

/** Joins streamed fragments into calls. Servers omit, repeat and reuse both `index` and `id`. */
export class CallAccumulator {
  readonly calls: RawCall[] = [];

  add(delta: Record<string, unknown>): void {
    const { id, index, type: _type, function: given, ...extra } = delta;
    const named = isRecord(given) ? given : {};
    const fragment: RawCall = {
      id: text(id) || undefined,
      index: typeof index === 'number' ? index : undefined,
      name: text(named.name),
      arguments: isRecord(named.arguments) ? JSON.stringify(named.arguments) : text(named.arguments),
    };
    const open = this.openCallFor(fragment);
    const call = open ?? fragment;
    if (open) {
      open.id ??= fragment.id;
      open.name ||= fragment.name;
      open.arguments += fragment.arguments;
    } else this.calls.push(call);
    assertFewCalls(this.calls);
    for (const [key, value] of Object.entries(extra)) if (value) call.extra = { ...call.extra, [key]: value };
  }

  private openCallFor(fragment: RawCall): RawCall | undefined {
    const sameSlot = this.calls.filter((call) => fragment.index === undefined || call.index === fragment.index);
    const open = sameSlot.findLast((call) => fragment.id && call.id === fragment.id) ?? sameSlot.at(-1);
    if (!open) return fragment.id || fragment.name ? undefined : this.calls.at(-1);
    if (fragment.name && open.name && fragment.name !== open.name) return undefined;
    const hasNewId = fragment.id && open.id && fragment.id !== open.id;
    if (hasNewId && fragment.name) return undefined;
    if (!/^\s*\{/.test(fragment.arguments) || !isWholeObject(open.arguments)) return open;
    // A second object after a whole one is a second call, unless the first was only a placeholder.
    if (open.arguments.trim() === '{}' && !fragment.name && !hasNewId) {
      open.arguments = '';
      return open;
    }
    fragment.name ||= open.name;
    return undefined;
  }
}

/** Some gateways join the arguments of several calls to one tool before they send them. */
export function splitJoined(call: RawCall): RawCall[] {
  const objects: string[] = [];
  for (let rest = call.arguments.trim(); rest; ) {
    const object = rest.slice(0, jsonLength(rest));
    if (!isWholeObject(object)) return [call];
    objects.push(object);
    rest = rest.slice(object.length);
  }
  const filled = objects.filter((object) => object !== '{}');
  if (filled.length === 0) return [call];
  return filled.map((object, index) => ({ ...(index === 0 && call), name: call.name, arguments: object }));
}

const ID_CHARS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

/** Nine letters and digits is the one form that every provider takes. */
export function newCallId(): string {
  return Array.from({ length: 9 }, () => ID_CHARS[randomInt(ID_CHARS.length)]).join('');
}

/** Arguments are never repaired: a repair would close a cut-off file as if it were whole. */
export function finishCall(raw: RawCall, cutOff: boolean): ToolCall {
  const parsed = raw.arguments.trim() || cutOff ? parseJson(raw.arguments) : {};
  const excess = jsonExcess(typeof parsed === 'string' ? parsed : raw.arguments);
  const value = excess ? undefined : typeof parsed === 'string' ? parseJson(parsed) : parsed;
  const call: ToolCall = {
    id: newCallId(),
    // The name goes back in the history, where providers check its form.
    name:
      raw.name
        .replace(/^functions\./, '')
        .replace(/[^\w-]/g, '_')
        .slice(0, 64) || 'unnamed',
    arguments: isRecord(value) ? value : {},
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
