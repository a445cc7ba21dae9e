// The tool calls of a Chat Completions stream, which come in fragments.
import { isRecord, parseJson } from '../config/validate.ts';
import { type Fields, fields, textIn } from './fields.ts';
import { jsonLength } from './text-tools.ts';
import { assertFewCalls, type RawCall } from './tool-calls.ts';

const isWholeObject = (json: string) => json.trimEnd().endsWith('}') && isRecord(parseJson(json));

/** Joins streamed fragments into calls. Servers omit, repeat and reuse both `index` and `id`. */
export class CallAccumulator {
  readonly calls: RawCall[] = [];

  add(delta: Fields): void {
    const { id, index, type: _type, function: given, ...extra } = delta;
    const named = fields(given);
    const fragment: RawCall = {
      id: textIn(id) || undefined,
      index: typeof index === 'number' ? index : undefined,
      name: textIn(named.name),
      arguments: isRecord(named.arguments) ? JSON.stringify(named.arguments) : textIn(named.arguments),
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
