// Front ends also ask the chat's model for titles, tags and suggestions. Such a request quotes the chat, so an agent
// might do the work in it a second time. It gets one plain model call: no tools, and no session.
import { Model } from '../../models/model.ts';
import { cheapModelName, routeNamed } from '../../models/model-names.ts';
import { assertHasKey, resolveRoute } from '../../models/providers.ts';
import type { Message, ReplyListener } from '../../models/types.ts';
import type { Tokens } from '../../store/usage.ts';
import type { Completion } from './completion.ts';
import type { Site } from './conversations.ts';
import { PURPOSE } from './purpose.ts';
import { type ChatRequest, textOf } from './request.ts';

const MAX_OUTPUT_TOKENS = 2000;

export function isChore({ prompt, instructions }: ChatRequest): boolean {
  const text = (textOf(prompt) || instructions).trimStart();
  // Open WebUI opens a question about an uploaded file in the same way, but does not quote the chat in it.
  const isOpenWebUi = text.startsWith('### Task:') && text.includes('<chat_history>');
  const isLibreChat = /^.{0,40}\b5-word-or-less title for the conversation/.test(text);
  return isOpenWebUi || isLibreChat;
}

function messagesOf({ history, prompt, instructions }: ChatRequest): Message[] {
  return [
    ...history.flatMap(({ asked, answered }): Message[] => [
      { role: 'user', parts: asked },
      { role: 'assistant', text: answered, thought: '', calls: [] },
    ]),
    { role: 'user', parts: prompt.length > 0 ? prompt : [{ type: 'text', text: instructions }] },
  ];
}

export async function doChore(site: Site, request: ChatRequest, completion: Completion, signal: AbortSignal) {
  const { runtime, project } = site;
  const settings = await runtime.settingsFor(project);
  const name = cheapModelName(settings) ?? site.model;
  const route = name ? assertHasKey(routeNamed(settings, name)) : resolveRoute(settings);
  const model = await Model.open(route, runtime.store);

  const listener: ReplyListener = {
    text: (text) => completion.hear({ type: 'text', text }),
    thought: (text) => completion.hear({ type: 'thought', text }),
    textWasThought: () => completion.hear({ type: 'text_was_thought' }),
    dropAttempt: () => completion.hear({ type: 'attempt_dropped' }),
    notice: (text) => completion.hear({ type: 'notice', severity: 'warning', text }),
  };
  const tokens: Tokens = { input: 0, cached: 0, output: 0 };
  const system = (request.prompt.length > 0 && request.instructions) || 'Answer in the form that is asked for.';
  completion.begin();
  const { finish } = await model.call(
    { system, tools: [], messages: messagesOf(request), maxOutputTokens: MAX_OUTPUT_TOKENS },
    {
      listener,
      signal,
      idleSeconds: settings.config.limits.idle_seconds,
      label: { project: project.key, purpose: PURPOSE },
      onSpent(spending) {
        for (const kind of ['input', 'cached', 'output'] as const) tokens[kind] += spending[kind];
      },
    },
  );
  completion.hear({ type: 'reply', provider: route.provider, model: route.model, calls: [] });
  completion.end(finish === 'stop' ? 'done' : finish, tokens);
}
