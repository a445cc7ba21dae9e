// Reads servers from a workspace's `.mcp.json` and from the editor, which describe them alike.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import JSON5 from 'json5';
import * as z from 'zod/mini';
import { messageOf } from '../../config/errors.ts';
import { addressShape, port, type ServerAddress } from '../../config/mcp-schema.ts';
import { isRecord, validate } from '../../config/validate.ts';
import { Secrets } from '../../policy/masking.ts';
import { displayPath } from '../../policy/paths.ts';
import type { Demand } from '../../policy/trust.ts';
import type { Project } from '../../workspace/project.ts';
import { hashOf } from '../../workspace/text.ts';
import { readWorkspaceFile, scriptHashes } from '../workspace-settings.ts';

const MAX_SERVERS = 50;

/** Keys that other programs read are ignored. */
const entrySchema = z.object({
  ...addressShape,
  disabled: z.optional(z.boolean()),
  oauth: z.optional(z.object({ clientId: z.optional(z.string()), callbackPort: z.optional(port) })),
});

export interface Listing {
  name: string;
  source: string;
  /** Or what is wrong with it. */
  address: ServerAddress | string;
  isDisabled?: boolean;
  /** Where it starts, if not in the workspace. */
  folder?: string;
  /** What must be trusted first. */
  demand?: Demand;
}

export function readListing(name: string, source: string, entry: unknown): Listing {
  try {
    const { disabled, oauth, ...address } = validate(entrySchema, entry, (problems) => problems);
    const login = oauth && { client_id: oauth.clientId, callback_port: oauth.callbackPort };
    return { name, source, address: { ...address, oauth: login }, isDisabled: disabled };
  } catch (error) {
    return { name, source, address: messageOf(error) };
  }
}

/** Variables stay as they are written, so the user sees which of their secrets the server would get. */
function demandOf({ name, source }: Listing, address: ServerAddress, folder: string, project: Project): Demand {
  const { command, args, url, type: _type, ...more } = address;
  const what = [command ? `runs ${JSON.stringify([command, ...args])}` : [], url ? `connects to ${url}` : []].flat();
  const details = Object.entries(more)
    .map(([key, value]) => `${key} ${JSON.stringify(value ?? {})}`)
    .filter((detail) => !detail.endsWith(' {}'));
  const effect = `${[...what, ...details].join(', with ')}, as the MCP server ${JSON.stringify(name)}`;
  return {
    source,
    effects: [new Secrets().mask(effect)],
    contents: [hashOf(JSON.stringify(address)), ...scriptHashes(address, folder, project)],
  };
}

/** Each server is trusted by itself, so a change to one stops no other. */
export function readMcpFile(project: Project): { listings: Listing[]; problem?: string } {
  const file = [project.workspace, project.repository].map((folder) => join(folder, '.mcp.json')).find(existsSync);
  if (!file) return { listings: [] };
  const source = displayPath(project.repository, file);
  const folder = dirname(file);
  try {
    const content: unknown = JSON5.parse(readWorkspaceFile(file, project).trim() || '{}');
    const servers =
      isRecord(content) && Object.keys(content).length > 0 ? (content.mcpServers ?? content.servers) : content;
    if (!isRecord(servers)) throw new Error('It should hold {"mcpServers": {"NAME": {"command": …}}}');
    if (Object.keys(servers).length > MAX_SERVERS) throw new Error(`It names more than ${MAX_SERVERS} servers`);
    const listings = Object.entries(servers).map(([name, entry]) => {
      const listing = readListing(name, source, entry);
      const { address, isDisabled } = listing;
      const wouldStart = typeof address !== 'string' && !isDisabled && (address.command || address.url);
      return wouldStart ? { ...listing, folder, demand: demandOf(listing, address, folder, project) } : listing;
    });
    return { listings };
  } catch (error) {
    const cause = messageOf(error)
      .replace(/^JSON5: /, 'It is not valid JSON: ')
      .replace(/\.?$/, '.');
    return { listings: [], problem: `${source} was not loaded. ${cause}` };
  }
}
