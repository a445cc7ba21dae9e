import { Budget } from '../../agent/budget.ts';
import { ReplyText } from '../../agent/reply-text.ts';
import type { Config } from '../../config/schema.ts';
import { Model } from '../../models/model.ts';
import { isPriced } from '../../models/prices.ts';
import { type Route, routeKey } from '../../models/providers.ts';
import type { ModelRequest } from '../../models/types.ts';
import type { Runtime } from '../runtime.ts';

const REQUEST: ModelRequest = {
  system: 'You are testing a connection.',
  tools: [{ name: 'ready', description: 'Report that you are ready.', parameters: { type: 'object', properties: {} } }],
  messages: [{ role: 'user', parts: [{ type: 'text', text: 'Call the ready tool.' }] }],
};
const IDLE_SECONDS = 120;

/** Makes one small real call, and says whether the model used the tool that it was asked to use. */
export async function tryModel(
  runtime: Runtime,
  route: Route,
  limits: Config['limits'],
  purpose: string,
  notice: (text: string) => void,
) {
  const { store } = runtime;
  new Budget(limits, store.usage).assertUnderCaps();
  // The server may have been upgraded or restarted with other flags since its quirks were learned.
  store.facts.forget('quirks', routeKey(route));
  const model = await Model.open(route, store);
  const { calls } = await model.call(REQUEST, {
    label: { project: '-', purpose },
    listener: new ReplyText(notice),
    signal: new AbortController().signal,
    idleSeconds: IDLE_SECONDS,
  });
  return { callsTools: calls.length > 0, isPriced: isPriced(model.tariff) };
}

export const NO_TOOLS_ADVICE =
  'It answered without calling the test tool. A model that cannot call tools can only chat.';
