// Reads a Chat Completions request. Parameters that it does not name are ignored, since front ends send many.
import * as z from 'zod/mini';
import { validate } from '../../config/validate.ts';
import type { Part } from '../../store/events.ts';
import { ApiError, quoted } from './errors.ts';

export const MODEL_NAME = 'knack';
const MAX_MESSAGES = 5000;
const GO_ON: Part = { type: 'text', text: 'Continue where you stopped.' };

const partSchema = z.object({
  type: z.string(),
  text: z.nullish(z.string()),
  refusal: z.nullish(z.string()),
  image_url: z.nullish(z.union([z.string(), z.object({ url: z.string() })], 'expected an object with "url"')),
});
const messageSchema = z.object({
  role: z.enum(['system', 'developer', 'user', 'assistant', 'tool', 'function']),
  content: z.nullish(z.union([z.string(), z.array(partSchema)], 'expected a string, or a list of content parts')),
});
const requestSchema = z.object({
  model: z.nullish(z.string()),
  messages: z.array(messageSchema).check(z.minLength(1)),
  stream: z.nullish(z.boolean()),
  stream_options: z.nullish(z.object({ include_usage: z.nullish(z.boolean()) })),
  n: z.nullish(z.literal(1, 'expected 1, since a turn has one answer')),
  response_format: z.nullish(
    z.object({ type: z.string(), json_schema: z.nullish(z.object({ schema: z.optional(z.unknown()) })) }),
  ),
});
const lengthSchema = z.object({ messages: z.array(z.unknown()).check(z.maxLength(MAX_MESSAGES)) });

type Message = z.infer<typeof messageSchema>;
type Body = z.infer<typeof requestSchema>;

export interface Exchange {
  asked: Part[];
  answered: string;
}

export interface ChatRequest {
  /** All that is no part of the conversation itself, such as system messages. */
  instructions: string;
  history: Exchange[];
  /** Empty if there are only instructions. */
  prompt: Part[];
  isStream: boolean;
  wantsUsage: boolean;
}

export const textOf = (parts: Part[]) => parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n');

export function checkModel(name: string): void {
  if (name === MODEL_NAME) return;
  throw new ApiError(404, 'model_not_found', `There is no model ${quoted(name)} here. Use "${MODEL_NAME}".`, 'model');
}

export function readChatRequest(json: unknown): ChatRequest {
  const explain = (problems: string) => `The request is malformed: ${problems}. Correct that, and send it again.`;
  validate(lengthSchema, json, explain);
  const body = validate(requestSchema, json, explain);
  checkModel(body.model ?? MODEL_NAME);

  const instructions: string[] = [];
  const history: Exchange[] = [];
  let prompt: Part[] = [];
  const newest = body.messages.findLastIndex(({ role }) => role === 'user');
  for (const [index, message] of body.messages.entries()) {
    const parts = partsOf(message, index, index >= newest);
    const text = textOf(parts);
    const previous = history.at(-1);
    if (message.role === 'user') prompt = prompt.concat(parts);
    else if (!text) continue;
    else if (message.role === 'system' || message.role === 'developer') instructions.push(text);
    // Another model in the same chat may have used the front end's tools.
    else if (message.role !== 'assistant') prompt.push({ type: 'file', uri: 'tool:', name: 'tool result', text });
    else if (prompt.length > 0) history.push({ asked: prompt.splice(0), answered: text });
    else if (previous) previous.answered += `\n\n${text}`;
    else instructions.push(`You opened the chat with: ${text}`);
  }
  // The "continue" button of a front end sends no new message.
  if (prompt.length === 0 && history.length > 0 && body.messages.at(-1)?.role === 'assistant') prompt = [GO_ON];

  return {
    instructions: [...instructions, ...formatWish(body)].join('\n\n'),
    history,
    prompt,
    isStream: body.stream ?? false,
    wantsUsage: body.stream_options?.include_usage ?? false,
  };
}

function formatWish({ response_format: format }: Body): string[] {
  if (!format?.type.startsWith('json')) return [];
  const schema = format.json_schema?.schema;
  const fitting = schema ? ` It must fit this schema: ${JSON.stringify(schema)}` : '';
  return [`Write nothing but one JSON object, with no code fence.${fitting}`];
}

/** The front end sends an old message again and again, so refusing a part of that would end the chat for good. */
function partsOf({ content }: Message, index: number, isNew: boolean): Part[] {
  const given = typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);
  return given.flatMap((each, at): Part | Part[] => {
    const part = readPart(each);
    if (typeof part !== 'string') return part.type === 'text' && !part.text.trim() ? [] : part;
    if (!isNew) return { type: 'text', text: '[An attachment that could not be read.]' };
    const param = `messages.${index}.content.${at}`;
    throw new ApiError(400, 'unsupported_content', `${param}: ${part}`, param);
  });
}

/** The part, or why it cannot be used. */
function readPart({ type, text, refusal, image_url: image }: z.infer<typeof partSchema>): Part | string {
  if (type === 'text' || type === 'refusal') return { type: 'text', text: text ?? refusal ?? '' };
  if (type !== 'image_url') return `a part of type ${quoted(type)} is not supported. Send text or an image.`;
  const url = (typeof image === 'string' ? image : image?.url) ?? '';
  // It is not fetched: the model gets the address, and the rules for the web apply.
  if (/^https?:\/\//i.test(url)) return { type: 'file', uri: url, name: url };
  const [head = '', mimeType] = url.match(/^data:(image\/(?:png|jpeg|gif|webp));base64,/i) ?? [];
  const data = url.slice(head.length);
  if (mimeType && data && !/[^\w+/=\s-]/.test(data)) return { type: 'image', mimeType: mimeType.toLowerCase(), data };
  return 'an image must be PNG, JPEG, GIF or WebP, as a base64 data URL. Convert it and attach it again.';
}
