// What JSON from outside may hold. Its size alone is no bound: parsed, `{},` takes twenty times its bytes, and deep
// nesting overflows the stack of whatever walks it later.

export const MAX_FRAME_BYTES = 32 * 1024 * 1024;
export const FRAME_EXCESS = 'is over the limit of 32 MiB';
const MAX_DEPTH = 500;
/** `bulk` is for programs whose answers are data: language servers, MCP servers and lists of models. */
const MAX_VALUES = {
  usual: { count: 200_000, text: '200,000' },
  bulk: { count: 2_000_000, text: '2,000,000' },
};

function endOfString(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}

/** The limit that this text passes, in words that follow its name: "The message is nested…". Ask before parsing. */
export function jsonExcess(text: string, kind: keyof typeof MAX_VALUES = 'usual'): string | undefined {
  if (text.length <= 2 * MAX_DEPTH) return undefined;
  const most = MAX_VALUES[kind];
  let depth = 0;
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') at = endOfString(text, at);
    else if (char === ']' || char === '}') depth--;
    else if (char === '[' || char === '{' || char === ',') {
      if (char !== ',' && ++depth > MAX_DEPTH) return `is nested over the limit of ${MAX_DEPTH} levels`;
      if (++values > most.count) return `is over the limit of ${most.text} values`;
    }
  }
  return undefined;
}
