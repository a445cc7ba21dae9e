// Where the results of unattended work go.

import { clip } from '../agent/clip.ts';
import { type Home, readSettingsFile } from '../config/home.ts';
import { readKeys } from '../config/settings.ts';
import { isRecord } from '../config/validate.ts';
import { parse } from '../config/yaml.ts';
import { keyVariables } from '../models/providers.ts';
import { Secrets } from '../policy/masking.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { InboxItem, InboxNews } from '../store/inbox.ts';
import { sendToWebhook, WEBHOOK_TOKEN } from './inbox-webhook.ts';

const MAX_TITLE_CHARS = 200;
const MAX_BODY_TOKENS = 4000;

/** Not from the checked settings: a mistake elsewhere in config.yaml must not unmask a key. */
function customKeyVariables(home: Home): string[] {
  try {
    const config = parse(readSettingsFile(home.config), { logLevel: 'error' });
    const providers = isRecord(config) && isRecord(config.providers) ? Object.values(config.providers) : [];
    return providers.flatMap((each) => (isRecord(each) && typeof each.key_env === 'string' ? each.key_env : []));
  } catch {
    return []; // That may be the very failure that is being reported.
  }
}

function secretsOf({ env, home }: Runtime): Secrets {
  const secrets = new Secrets();
  const keys = [WEBHOOK_TOKEN, ...keyVariables(), ...customKeyVariables(home)];
  secrets.learnVariables(env, keys);
  try {
    secrets.learnVariables(readKeys(home), keys);
  } catch {
    // So may an unreadable `.env`.
  }
  return secrets;
}

/** Only stores the item, so that it can be part of a transaction. Undefined if its key was posted before. */
export function addToInbox(runtime: Runtime, news: InboxNews): InboxItem | undefined {
  const secrets = secretsOf(runtime);
  const title = secrets.mask(news.title).replace(/\s+/g, ' ').slice(0, MAX_TITLE_CHARS);
  return runtime.store.inbox.add({ ...news, title, body: clip(secrets.mask(news.body), MAX_BODY_TOKENS) });
}

/** Stores an item, and sends it to the user's webhook if there is one. A failed delivery is noted on the item. */
export async function postToInbox(runtime: Runtime, news: InboxNews): Promise<InboxItem | undefined> {
  const item = addToInbox(runtime, news);
  if (item) await sendToWebhook(runtime, item);
  return item;
}
