import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type OAuthClientProvider, UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js';
import {
  type OAuthClientInformationMixed,
  OAuthClientInformationSchema,
  type OAuthClientMetadata,
  type OAuthTokens,
  OAuthTokensSchema,
} from '@modelcontextprotocol/sdk/shared/auth.js';
import * as z from 'zod/mini';
import type { Home } from '../../config/home.ts';
import type { Secrets } from '../../policy/masking.ts';
import { writeWhole } from '../../workspace/disk.ts';
import { hashOf } from '../../workspace/text.ts';

const loginSchema = z.object({
  client: z.looseObject(OAuthClientInformationSchema.shape),
  tokens: OAuthTokensSchema,
});

export const clientMetadataFor = (redirectUrl: string): OAuthClientMetadata => ({
  client_name: 'Knack',
  redirect_uris: [redirectUrl],
  grant_types: ['authorization_code', 'refresh_token'],
  response_types: ['code'],
  token_endpoint_auth_method: 'none',
});

/**
 * The OAuth login to one address, which all of the user's processes share. It renews its tokens, and never begins a
 * login: only the user does that.
 */
export class SavedLogin implements OAuthClientProvider {
  /** Never visited. Without one, the SDK would take this for a client that needs no user. */
  readonly redirectUrl = 'http://127.0.0.1/callback';
  readonly clientMetadata = clientMetadataFor(this.redirectUrl);
  private readonly file: string;
  private lastGiven: string | undefined;

  constructor(
    home: Home,
    url: string,
    private readonly secrets: Secrets,
  ) {
    this.file = join(home.mcp, 'logins', `${hashOf(url).slice(0, 32)}.json`);
  }

  get exists(): boolean {
    return this.read() !== undefined;
  }

  async save(client: OAuthClientInformationMixed, tokens: OAuthTokens): Promise<void> {
    mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
    writeWhole(this.file, Buffer.from(JSON.stringify({ client, tokens })), 0o600);
  }

  forget(): void {
    rmSync(this.file, { force: true });
  }

  tokens(): OAuthTokens | undefined {
    const tokens = this.read()?.tokens;
    this.lastGiven = tokens?.access_token;
    const named = { MCP_ACCESS_TOKEN: tokens?.access_token, MCP_REFRESH_TOKEN: tokens?.refresh_token };
    this.secrets.learnVariables(named, Object.keys(named));
    return tokens;
  }

  clientInformation(): OAuthClientInformationMixed {
    const client = this.read()?.client;
    if (!client) throw new UnauthorizedError();
    return client;
  }

  saveTokens(tokens: OAuthTokens): Promise<void> {
    return this.save(this.clientInformation(), tokens);
  }

  /** A refresh token may work only once, and another process may just have used it and saved the next. */
  invalidateCredentials(): void {
    if (this.read()?.tokens.access_token === this.lastGiven) this.forget();
  }

  saveCodeVerifier(): void {}

  redirectToAuthorization(): void {}

  codeVerifier(): never {
    throw new UnauthorizedError();
  }

  private read(): z.infer<typeof loginSchema> | undefined {
    try {
      return loginSchema.parse(JSON.parse(readFileSync(this.file, 'utf8')));
    } catch {
      return undefined; // The next login replaces a damaged one.
    }
  }
}
