import type { Effort, Mode } from '../config/schema.ts';
import type { Database } from './database.ts';

/** Ways in which an endpoint was seen to differ from the API that it speaks. */
export type Quirk =
  | 'no_stream_options'
  | 'max_completion_tokens'
  | 'no_token_limit'
  | 'no_reasoning_echo'
  | 'own_call_ids'
  | 'no_images'
  | 'text_tools'
  | 'opens_in_thought'
  | 'no_cache_hints'
  | 'no_reasoning_summary'
  | 'no_encrypted_reasoning'
  | 'no_thinking'
  | 'thinking_by_budget'
  | `no_effort_${Effort}`
  | 'signed_calls'
  | 'reasoning_on_every_reply';

interface Facts {
  /** By project id. */
  mode: Mode;
  /** By project id: the fingerprints of what the user has trusted. */
  trust: string[];
  /** By endpoint and model. */
  quirks: Quirk[];
  /** By endpoint and model: the window that the server named, when, and what the user's setting was then. */
  window: { size: number; at: number; configured?: number };
  /** By endpoint: the models that it last listed. */
  models: string[];
  /** By the hash of something in another agent's home: when it was brought over. */
  migrated: number;
  /** By source: the marks of what a migration has set out to bring, until it ends. */
  migrating: { mark: string; nameMark: string }[];
}

/** Small things that Knack remembers between sessions. */
export class FactStore {
  constructor(private readonly database: Database) {}

  get<Scope extends keyof Facts>(scope: Scope, key: string): Facts[Scope] | undefined {
    const row = this.database.get<{ value: string }>('SELECT value FROM facts WHERE scope = ? AND key = ?', scope, key);
    return row && JSON.parse(row.value);
  }

  set<Scope extends keyof Facts>(scope: Scope, key: string, value: Facts[Scope]): void {
    this.database.run('INSERT OR REPLACE INTO facts VALUES (?, ?, ?)', scope, key, JSON.stringify(value));
  }

  forget(scope: keyof Facts, key: string): void {
    this.database.run('DELETE FROM facts WHERE scope = ? AND key = ?', scope, key);
  }
}
