// The one model call of a refactoring.
import { Budget } from '../../agent/budget.ts';
import { ReplyStream } from '../../agent/reply-stream.ts';
import { KnackError } from '../../config/errors.ts';
import { effortFor } from '../../models/model-names.ts';
import type { Route } from '../../models/providers.ts';
import { estimateRequest } from '../../models/tokens.ts';
import type { ModelRequest } from '../../models/types.ts';
import type { OpenSession } from '../open-session.ts';
import { Fallbacks } from '../turn/fallbacks.ts';
import type { ModelConnection } from '../turn/model-connection.ts';

export interface CallContext {
  /** Its turn is open, with the user's request as the last message. */
  session: OpenSession;
  connection: ModelConnection;
  signal: AbortSignal;
}

export async function callWithFallbacks(request: ModelRequest, context: CallContext): Promise<string> {
  const { session, signal } = context;
  const budget = new Budget(session.settings.config.limits, session.runtime.store.usage);
  budget.assertUnderCaps();
  const fallbacks = new Fallbacks(session, budget);
  for (let { route } = session; ; ) {
    const effort = effortFor(session.settings, route, session.log.state.effort);
    try {
      return await callOnce({ ...request, effort }, route, fallbacks.hasNext, context);
    } catch (error) {
      signal.throwIfAborted();
      route = fallbacks.after(error);
    }
  }
}

/** Streams the reply into the log, and returns its text without the thoughts. The session's history is not sent. */
async function callOnce(
  request: ModelRequest,
  route: Route,
  hasFallback: boolean,
  { session, connection, signal }: CallContext,
): Promise<string> {
  const { log, project, id } = session;
  const { limits } = session.settings.config;
  const { model, window } = await connection.open(route);
  connection.warnOfUnknownPrice(model);
  signal.throwIfAborted();

  const { usage } = log.state;
  const listener = new ReplyStream(log);
  const sent = estimateRequest(request);
  let cost = usage?.cost ?? null;
  const reply = await model
    .call(
      { ...request, window: window.statedSize },
      {
        listener,
        signal,
        hasFallback,
        idleSeconds: limits.idle_seconds,
        label: { project: project.key, session: id, purpose: 'refactor' },
        onSpent(spending) {
          if (spending.cost !== null) cost = (cost ?? 0) + spending.cost;
        },
      },
    )
    .finally(() => {
      listener.flush();
      log.append({ type: 'usage', used: usage?.used ?? sent, size: usage?.size ?? window.knownSize, cost });
    });
  log.append({ type: 'reply', provider: model.route.provider, model: model.route.model, calls: [] });
  const { warning } = await window.read(sent, reply.tokens?.input);
  if (warning) log.notice('warning', warning);

  if (reply.finish === 'length')
    throw new KnackError(
      'failed',
      'The reply was cut off at its length limit, so nothing was changed. Select less, or raise max_output_tokens.',
    );
  if (reply.finish === 'refused')
    throw new KnackError('failed', 'The provider refused to answer, so nothing was changed.');
  const { transcript } = log.state;
  const last = transcript.messages.at(-1);
  return last?.role === 'assistant' && !transcript.endsWithoutAnswer ? last.text : '';
}
