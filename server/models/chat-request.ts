import type {
  ChatCompletionAssistantMessageParam,
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from 'openai/resources/chat/completions';
import type { Part, ToolSpec } from '../store/events.ts';
import { fields } from './fields.ts';
import { isOwn, WireIds, withUsableTools } from './history.ts';
import { partText } from './part-text.ts';
import { PROVIDERS, type Route } from './providers.ts';
import { type Quirks, usableEffort } from './quirks.ts';
import type { AssistantMessage, Message, ModelRequest } from './types.ts';

/** Google's documented stand-in for the signature of a call that another model made. */
const UNSIGNED = { extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } } };

function userContent(parts: Part[], quirks: Quirks): string | ChatCompletionContentPart[] {
  // Many chat templates take only a string.
  if (quirks.has('no_images') || !parts.some(({ type }) => type === 'image')) return parts.map(partText).join('\n');
  return parts.map((part) =>
    part.type === 'image'
      ? { type: 'image_url', image_url: { url: `data:${part.mimeType};base64,${part.data}` } }
      : { type: 'text', text: partText(part) },
  );
}

function toWireMessages(messages: readonly Message[], route: Route, quirks: Quirks): ChatCompletionMessageParam[] {
  const ids = new WireIds(quirks);
  let reasoningField = quirks.has('reasoning_on_every_reply') ? 'reasoning_content' : undefined;

  function reasoning(message: AssistantMessage, own: boolean): Record<string, unknown> {
    if (quirks.has('no_reasoning_echo')) return {};
    const field = own ? message.reasoningField : undefined;
    reasoningField ??= field;
    // DeepSeek wants its field on every assistant message once it has been used.
    const filler = reasoningField === 'reasoning_content' ? { reasoning_content: '' } : {};
    const reasoning_details = own ? message.extra?.reasoning_details : undefined;
    return { ...filler, ...(field && { [field]: message.thought }), reasoning_details };
  }

  function assistant(message: AssistantMessage): ChatCompletionAssistantMessageParam {
    const own = isOwn(message, route);
    const calls = message.calls.map((call) => ({
      ...(own ? call.wire?.extra : quirks.has('signed_calls') && UNSIGNED),
      id: ids.assign(call, own),
      type: 'function' as const,
      function: { name: call.name, arguments: JSON.stringify(call.arguments) },
    }));
    return {
      role: 'assistant',
      content: message.text,
      ...reasoning(message, own),
      ...(calls.length > 0 && { tool_calls: calls }),
    };
  }

  return messages.map((message) => {
    if (message.role === 'user') return { role: 'user', content: userContent(message.parts, quirks) };
    if (message.role === 'assistant') return assistant(message);
    return { role: 'tool', tool_call_id: ids.of(message.callId), content: message.text };
  });
}

/** Gemini refuses an object with no listed properties, or leaves it empty. `call_tool` takes its JSON as text too. */
function forGemini(tool: ToolSpec): ToolSpec {
  if (tool.name !== 'call_tool') return tool;
  const text = { type: 'string', description: 'A JSON object' };
  const properties = { ...fields(tool.parameters.properties), arguments: text };
  return { ...tool, parameters: { ...tool.parameters, properties } };
}

/** Sends few parameters, because each is one that some server rejects. */
export function chatRequest(given: ModelRequest, route: Route, quirks: Quirks): ChatCompletionCreateParamsStreaming {
  const { system, tools, messages, cacheKey, maxOutputTokens } = withUsableTools(given, quirks);
  const limit = quirks.has('no_token_limit') ? undefined : (maxOutputTokens ?? route.settings.max_output_tokens);
  const asksForCache = PROVIDERS[route.provider]?.cachesOnRequest?.test(route.model) && !quirks.has('no_cache_hints');
  const specs = /gemini/i.test(route.model) ? tools.map(forGemini) : tools;
  return {
    model: route.model,
    messages: [{ role: 'system', content: system }, ...toWireMessages(messages, route, quirks)],
    tools: specs.length ? specs.map((tool) => ({ type: 'function', function: tool })) : undefined,
    stream: true,
    stream_options: quirks.has('no_stream_options') ? undefined : { include_usage: true },
    reasoning_effort: usableEffort(given, route, quirks),
    [quirks.has('max_completion_tokens') ? 'max_completion_tokens' : 'max_tokens']: limit,
    ...(asksForCache && cacheKey !== undefined && { cache_control: { type: 'ephemeral' } }),
  };
}
