import { fileURLToPath } from 'node:url';
import { KnackError } from '../../config/errors.ts';
import { estimateTokens } from '../../models/tokens.ts';
import type { Territory } from '../../policy/territory.ts';
import type { Part } from '../../store/events.ts';
import { PAGE_BYTES } from '../../workspace/page.ts';
import { isText } from '../../workspace/snapshot.ts';
import { toPlain } from '../../workspace/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';

/** A longer message would fail at the provider, and then every later turn of the session with it. */
const MAX_PROMPT_TOKENS = 250_000;
const MAX_ATTACHMENTS = 1000;

export function pathOf(part: Part): string | undefined {
  try {
    return part.type === 'file' ? fileURLToPath(part.uri) : undefined;
  } catch {
    return undefined; // Some other kind of address.
  }
}

/** The text of a linked file, if it is small and needs no approval. Otherwise the model reads it itself. */
async function linkedText(path: string, workspace: Workspace, territory: Territory, signal: AbortSignal) {
  try {
    const target = workspace.target(path);
    if (territory.readConcern(target)) return undefined;
    const { text, bytes } = await workspace.snapshot(target, signal);
    return text !== null && text.length <= PAGE_BYTES && (!bytes || isText(bytes)) ? text : undefined;
  } catch {
    return undefined;
  }
}

/** Names attached files by their path in the workspace, and fills in the text of linked ones. */
export async function resolveAttachments(
  parts: Part[],
  workspace: Workspace,
  territory: Territory,
  signal: AbortSignal,
): Promise<Part[]> {
  if (parts.filter(({ type }) => type !== 'text').length > MAX_ATTACHMENTS)
    throw new KnackError(
      'invalid',
      'The message has over 1,000 attachments and was not sent. Name their folder instead.',
    );
  const resolved = await Promise.all(
    parts.map(async (part) => {
      const path = pathOf(part);
      if (part.type !== 'file' || !path) return part;
      // A fragment such as #L5:9 marks a selection.
      const { hash } = new URL(part.uri);
      const text = part.text ?? (hash ? undefined : await linkedText(path, workspace, territory, signal));
      if (text !== undefined && !hash) workspace.seen.record(workspace.target(path).real, toPlain(text), 1, Infinity);
      return { ...part, name: workspace.display(path) + hash, text };
    }),
  );
  const tokens = resolved.reduce((sum, part) => sum + (part.type === 'image' ? 0 : estimateTokens(part.text ?? '')), 0);
  if (tokens > MAX_PROMPT_TOKENS) {
    throw new KnackError(
      'invalid',
      'The message holds over 1 MB of text and was not sent. Put the text in a file and name that.',
    );
  }
  return resolved;
}
