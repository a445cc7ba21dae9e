// Models, MCP servers and command rules, once a reader has put them into common terms.
import { isDeepStrictEqual } from 'node:util';
import { readSettingsFile } from '../config/home.ts';
import { serverSchema } from '../config/mcp-schema.ts';
import { type Api, configSchema } from '../config/schema.ts';
import { validate } from '../config/validate.ts';
import { parse } from '../config/yaml.ts';
import { PROVIDERS } from '../models/providers.ts';
import { isSecretName } from '../policy/secret-files.ts';
import { type ConfigChange, saveConfig } from '../runtime/setup/save-settings.ts';
import { type Keys, variableName } from './keys.ts';
import type { Kind, Plan } from './plan.ts';
import { dig, type Fields, fieldsOf, listOf, textOf } from './source.ts';

export interface OwnProvider {
  name: string;
  url: string;
  api: Api | undefined;
  /** A key, or `${VARIABLE}`. */
  key: string | undefined;
}

export interface ModelName {
  provider: string;
  model: string;
}

const VARIABLE = /\$\{(?:env:)?(\w+)\}/g;
/** Secrets that stand inside a longer value, where no variable does. */
const EMBEDDED = [
  /:\/\/\S*[?&][^=\s]+=[^$&\s]/, // a query
  /:\/\/[^\s/@]*:[^$\s/@][^\s/@]*@|https?:\/\/[^$\s/@]+@/, // a login
  /:\/\/\S*\/(?=[\w-]*\d)[\w-]{24}/, // a path that cannot be guessed
  /\b(password|pwd)=[^$]/i, // a connection string
];
const PLAIN_HEADER = /^(accept.*|content-type|user-agent|.*-version)$/i;
const ALIASES: Record<string, string> = { 'openai-api': 'openai', google: 'gemini', 'nous-api': 'nous' };

export class SettingsImport {
  private readonly written: unknown;
  /** Knack's names for the source's own providers. Undefined for one that did not come. */
  private readonly providers = new Map<string, string | undefined>();

  constructor(
    private readonly plan: Plan,
    readonly keys: Keys,
  ) {
    this.written = parse(readSettingsFile(plan.runtime.home.config));
  }

  /** It never takes the name of one of Knack's providers, whose key would then go to this address. */
  provider({ name: given, url, api, key }: OwnProvider): void {
    const { plan, keys } = this;
    const slug = given.toLowerCase().replace(/[^a-z0-9]+/g, '-');
    const name = Object.hasOwn(PROVIDERS, slug) ? `${plan.peer}-${slug}` : slug;
    const variable = key?.match(/^\$\{(\w+)\}$/)?.[1];
    const keyEnv = variable ?? variableName(plan.peer, slug, 'API_KEY');
    if (variable) keys.refer(variable);
    else if (key) keys.literal(keyEnv, key);
    this.providers.set(given.toLowerCase(), undefined);
    plan.attempt('model', `provider ${name}`, () => {
      if (!api) return plan.leave('model', `provider ${name}`, 'Knack does not speak its API');
      const address = keys.expand(url);
      if (/[@?]/.test(address) || plan.secrets.mask(address) !== address)
        return plan.leave('model', `provider ${name}`, 'its address may hold a key');
      // Anthropic's clients add the version to the address.
      const base = api === 'messages' ? address.replace(/(\/v1)?\/*$/, '/v1') : address;
      const value = { base_url: base, api, key_env: keyEnv };
      validate(configSchema, { providers: { [name]: value } }, (problems) => problems);
      if (this.set('model', `provider ${name}`, ['providers', name], value))
        this.providers.set(given.toLowerCase(), name);
    });
  }

  models(main: ModelName | undefined, fallbacks: ModelName[]): void {
    const { plan } = this;
    const { config } = plan.settings;
    const [chosen] = main ? this.resolved(main) : [];
    if (chosen) {
      const name = `${chosen.provider}:${chosen.model}`;
      if (config.provider || config.model) plan.taken('model', name, `${config.provider}:${config.model}` === name);
      else plan.add('model', name, () => this.save([['provider'], chosen.provider], [['model'], chosen.model]));
    }
    const names = fallbacks.flatMap((each) => this.resolved(each)).map((each) => `${each.provider}:${each.model}`);
    if (names.length === 0) return;
    const name = `fallback ${names.join(', ')}`;
    // A fallback receives the conversation, which a user who chose another model for Knack may not want.
    const isTheirs = chosen && (config.model ?? chosen.model) === chosen.model;
    if (isTheirs) this.set('model', name, ['fallback'], names);
    else plan.leave('model', name, 'the model that it stands in for did not come');
  }

  /** `switches` are in Knack's terms already. Secrets become variables. */
  server(name: string, given: Fields, switches: Fields): void {
    const { plan } = this;
    plan.attempt('mcp', name, () => {
      if (!textOf(given.command) && !textOf(given.url)) throw new Error('it has neither a command nor a url');
      const hide = (label: string, value: unknown, isSecret = false) =>
        this.withoutSecret(name, label, value, isSecret);
      const each = (values: unknown, isSecret: (key: string) => boolean) =>
        values &&
        Object.fromEntries(
          Object.entries(fieldsOf(values)).map(([key, value]) => [key, hide(key, value, isSecret(key))]),
        );
      const namesSecret = (word: unknown) =>
        isSecretName(variableName(String(word).replace(/^-+/, ''))) || /cookie$/i.test(String(word));
      const args = listOf(given.args).map((arg, index, all) => {
        const flag = String(arg).match(/^([\w-]+)[=:]/)?.[1] ?? String(all[index - 1]).match(/^--[\w-]+$/)?.[0];
        return hide(
          `ARG_${index + 1}`,
          arg,
          Boolean(flag) && (namesSecret(flag) || /^authorization$/i.test(flag ?? '')),
        );
      });
      const server = {
        command: given.command && hide('COMMAND', given.command),
        args: args.length > 0 ? args : undefined,
        cwd: given.cwd,
        env: each(given.env, namesSecret),
        url: given.url && hide('URL', given.url, /[?@]|\/[\w-]{24}/.test(String(given.url))),
        headers: each(given.headers, (header) => !PLAIN_HEADER.test(header)),
        ...switches,
      };
      const value = JSON.parse(JSON.stringify(server, (_key, inner) => inner ?? undefined));
      validate(serverSchema, value, (problems) => problems);
      const login = given.auth === 'oauth' ? `log in again with \`knack mcp login ${name}\`` : undefined;
      this.set('mcp', name, ['mcp_servers', name], value, login);
    });
  }

  rule(list: 'allow' | 'deny', rule: string, reason?: string): void {
    const { plan } = this;
    const name = `${list} ${rule}`;
    if (plan.secrets.mask(rule) !== rule) return void plan.leave('rule', name, 'it holds a secret');
    if (plan.settings.config.permissions[list].includes(rule)) return void plan.taken('rule', name, true);
    const write = async () => {
      const rules = (await plan.runtime.settings()).config.permissions[list];
      if (!rules.includes(rule))
        await this.save(
          rules.length > 0 ? [['permissions', list, rules.length], rule] : [['permissions', list], [rule]],
        );
    };
    plan.add('rule', name, write, { reason });
  }

  private resolved({ provider: given, model }: ModelName): ModelName[] {
    const id = given.toLowerCase().replace(/^custom:/, '');
    const usual = ALIASES[id] ?? id;
    const provider = this.providers.has(id) ? this.providers.get(id) : PROVIDERS[usual]?.baseUrl && usual;
    if (provider) return [{ provider, model }];
    this.plan.leave('model', `${given}:${model}`, 'Knack does not have its provider. Run `knack setup`');
    return [];
  }

  private withoutSecret(server: string, label: string, given: unknown, isSecret: boolean): unknown {
    const { keys, plan } = this;
    const value = isSecret && typeof given === 'number' ? String(given) : given;
    if (typeof value !== 'string') return value;
    const names = [...value.matchAll(VARIABLE)].map(([, name = '']) => name);
    for (const name of names) keys.refer(name);
    const text = value.replace(VARIABLE, '$${$1}');
    const holdsSecret = plan.secrets.mask(value) !== value || EMBEDDED.some((shape) => shape.test(value));
    if (!value || !(holdsSecret || (isSecret && names.length === 0))) return text;
    const [, scheme = '', secret = ''] = keys.expand(text).match(/^(Bearer |Basic )?(.*)$/is) ?? [];
    const variable = variableName('MCP', server, label);
    keys.literal(variable, secret);
    return `${scheme}\${${variable}}`;
  }

  /** Whether Knack will have that value. */
  private set(kind: Kind, name: string, path: string[], value: ConfigChange[1], reason?: string): boolean {
    const own = dig(this.written, ...path);
    if (own == null) this.plan.add(kind, name, () => this.save([path, value]), { reason });
    else this.plan.taken(kind, name, isDeepStrictEqual(own, value));
    return own == null || isDeepStrictEqual(own, value);
  }

  private save(...changes: ConfigChange[]): Promise<void> {
    return saveConfig(this.plan.runtime.home, changes);
  }
}
