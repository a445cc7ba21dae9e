// Keys go into the home's `.env` on request, and nowhere else.

import { readKeys } from '../config/settings.ts';
import { PROVIDERS } from '../models/providers.ts';
import { saveVariable } from '../runtime/setup/save-settings.ts';
import type { Plan } from './plan.ts';
import { OAUTH_TOKEN } from './secrets.ts';

export const NO_LOGINS = 'OAuth tokens are never copied, since two holders of one log each other out';
const OAUTH = /OAUTH|REFRESH_TOKEN|^ANTHROPIC_TOKEN$/i;
const ALIASES: Record<string, string> = { GOOGLE_API_KEY: 'GEMINI_API_KEY', LM_API_KEY: 'LM_API_TOKEN' };

export const variableName = (...words: string[]) =>
  words
    .join('_')
    .toUpperCase()
    .replace(/\W+/g, '_')
    .replace(/^(?=\d)/, '_');

export class Keys {
  private readonly wanted = new Map<string, string>();
  private readonly used = new Set<string>();

  constructor(
    private readonly plan: Plan,
    private readonly variables: Record<string, string | undefined>,
  ) {
    plan.secrets.learnVariables(variables, []);
  }

  /** A value that stood in a settings file. */
  literal(name: string, value: string): void {
    this.plan.secrets.learnVariables({ [name]: value }, [name]);
    if (!this.wanted.has(name)) this.wanted.set(name, value);
  }

  /** A variable that an imported setting names. */
  refer(name: string, as = name): void {
    const value = this.variables[name];
    this.used.add(name);
    if (value && !this.wanted.has(as)) this.wanted.set(as, value);
  }

  /** Puts in the values of the source's variables, for a setting that holds no secret. */
  expand(text: string): string {
    return text.replace(/\$\{(\w+)\}/g, (whole, name: string) => this.variables[name] ?? whole);
  }

  finish(): void {
    const { plan } = this;
    const { home } = plan.runtime;
    for (const { keyEnv, urlEnv } of Object.values(PROVIDERS)) {
      // A key that was meant for a gateway must not go to the provider's own address.
      if (!(urlEnv && this.variables[urlEnv])) this.refer(keyEnv);
    }
    for (const [name, as] of Object.entries(ALIASES)) this.refer(name, as);
    const own = readKeys(home);
    for (const [name, value] of this.wanted) {
      if (OAUTH.test(name) || value.match(OAUTH_TOKEN)) plan.leave('key', name, NO_LOGINS);
      else if (own[name]) plan.taken('key', name, own[name] === value);
      else if (!plan.bringsKeys) plan.leave('key', name, 'keys come only with --keys');
      else plan.add('key', name, () => saveVariable(home, name, value));
    }
    for (const name of Object.keys(this.variables).filter((each) => !this.used.has(each)))
      plan.leave('key', name, OAUTH.test(name) ? NO_LOGINS : 'no imported setting uses it');
  }
}
