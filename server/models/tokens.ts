import type { Message, ModelRequest } from './types.ts';

const CHARS_PER_TOKEN = 4;
export const TOKENS_PER_IMAGE = 1000;

/** A rough count that needs no tokenizer. Bytes, not characters, keep it near the truth for CJK text. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / CHARS_PER_TOKEN);
}

const sizes = new WeakMap<Message, number>();

function measure(message: Message): number {
  if (message.role === 'tool') return estimateTokens(message.text);
  if (message.role === 'assistant') {
    const calls = message.calls.map((call) => JSON.stringify(call.arguments));
    // Reasoning takes room only where it is sent back. For the other APIs' sealed blocks, only the provider's count
    // tells how much.
    const reasoning = [
      message.reasoningField ? message.thought : '',
      message.extra?.reasoning_details ? JSON.stringify(message.extra) : '',
    ];
    return estimateTokens([message.text, ...calls, ...reasoning].join(''));
  }
  return message.parts.reduce(
    (sum, part) => sum + (part.type === 'image' ? TOKENS_PER_IMAGE : estimateTokens(part.text ?? '')),
    0,
  );
}

export function estimateMessages(messages: readonly Message[]): number {
  return messages.reduce((sum, message) => {
    const size = sizes.get(message) ?? measure(message);
    sizes.set(message, size);
    return sum + size;
  }, 0);
}

/** A session's prompt and tools stay the same, and each step asks for their size several times. */
const openings = new WeakMap<ModelRequest['tools'], { system: string; size: number }>();

function estimateOpening({ system, tools }: ModelRequest): number {
  const known = openings.get(tools);
  if (known?.system === system) return known.size;
  const size = estimateTokens(system + JSON.stringify(tools));
  openings.set(tools, { system, size });
  return size;
}

export function estimateRequest(request: ModelRequest): number {
  return estimateOpening(request) + estimateMessages(request.messages);
}
